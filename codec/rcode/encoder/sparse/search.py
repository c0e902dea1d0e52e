"""Chooses the steps for a run of rows: each takes away one oddity or one regularity.

The methods of `RowSearch` read top to bottom, and each passes its result to the next.
"""

from typing import NamedTuple

import numpy as np

from rcode.encoder.sparse import counting, laws, layouts, ranks, shapes
from rcode.encoder.sparse.parts import EncodeRows, PartCoder
from rcode.encoder.sparse.shapes import may_be_symmetric, width_of
from rcode.format.transforms.csr import moves, steps
from rcode.format.transforms.csr.run import Rows
from rcode.format.transforms.csr.steps import RowStep

_LEAST_ENTRIES = 48  # fewer do not pay for the walk's laws and states
_FEW = 1 / 16  # the share of entries up to which odd ones are listed, and the rest left as they are
COLUMNS_AN_ENTRY = 8  # beyond this, a class for each empty column takes too long
_COLUMNS_A_USED_ONE = 8
# Of the walk's size. Lists decode about twice as slowly, and a table up to 100 times.
_LISTS_PAY, _TABLE_PAYS = 0.97, 0.9
_LISTS_MAY_PAY = 1.04  # before any contexts
_LARGEST_WHOLE = 2.0**53
_SMALL_NUMBER = 2


class RowSearch(NamedTuple):
    """A thorough search codes the rows whole in each layout, and not just a sample."""

    parts: PartCoder
    is_thorough: bool = False
    tries_table: bool = True

    def encode(self, rows: Rows) -> bytes:
        """Rows as stored, with at least one entry."""
        if rows.indices.size < _LEAST_ENTRIES:
            return self._lists(rows)
        least, greatest = int(rows.indices.min()), int(rows.indices.max())
        if least < 0:
            return self._labelled(rows, self.encode)
        steps_on = np.diff(rows.indices)
        ends = np.cumsum(rows.lengths)
        steps_on[ends[(ends > 0) & (ends < ends[-1])] - 1] = 1  # from one row to the next
        if steps_on.min() > 0:
            return self.rising(rows)
        falls = np.count_nonzero(steps_on < 0)
        if 4 * falls > 3 * (rows.indices.size - np.count_nonzero(rows.lengths)):
            if may_be_symmetric(rows):  # which flipping the columns, though quicker, would hide
                return steps.write(RowStep.REVERSED, (), self.encode(rows.reversed()))
            flipped = self.encode(rows._replace(indices=greatest - rows.indices))
            return steps.write(RowStep.SHEARED, (greatest, -1, 0), flipped)
        if not falls:
            return self._repeating(rows)
        if falls > _FEW * rows.indices.size and (coded := self._in_shared_order(rows, steps_on)):
            return coded
        return self._best(rows, self._shuffled, self._lists)

    def _lists(self, rows: Rows) -> bytes:
        return layouts.encode_lists(rows, self.parts)

    def _in_shared_order(self, rows: Rows, steps_on: np.ndarray) -> bytes | None:
        """Picking a matrix's columns in a new order leaves all rows unsorted in the same way."""
        if (width := width_of(rows)) > rows.indices.size:
            return None
        is_link = (steps_on != 0) & (np.diff(rows.row_numbers()) == 0)
        leaders, followers = rows.indices[:-1][is_link], rows.indices[1:][is_link]
        waiting, is_used = np.bincount(followers, minlength=width), np.bincount(rows.indices) > 0
        starts = np.append(0, np.cumsum(np.bincount(leaders, minlength=width)))
        followers = np.sort(leaders.astype(np.int64) * width + followers) % width
        order, ready = np.empty(is_used.sum(), np.int64), np.flatnonzero(is_used & (waiting == 0))
        order[: ready.size] = ready
        if counting.sort_topologically(starts, followers, waiting, order, ready.size) < order.size:
            return None
        places = np.zeros(width, rows.indices.dtype)
        places[order] = np.arange(order.size)
        inner = self._repeating(rows._replace(indices=places[rows.indices]))
        return steps.write(RowStep.LABELS, (order.size,), inner, self.parts.differences(order))

    def _shuffled(self, rows: Rows) -> bytes:
        by_index = shapes.sorted_order(rows)
        order, swaps = np.empty_like(by_index), np.empty(by_index.size, np.uint32)
        order[by_index] = entries = np.arange(order.size)
        sizes, cursors = moves.swap_segments(rows.lengths)
        counting.find_swaps(rows.lengths, order, entries, entries.copy(), cursors, swaps)
        inner = self._repeating(Rows(rows.lengths, rows.indices[by_index], rows.values[by_index]))
        return steps.write(RowStep.SHUFFLED, (), inner, laws.encode(sizes, swaps))

    def _repeating(self, rows: Rows) -> bytes:
        """Rows whose indices never fall."""
        row_numbers = rows.row_numbers()
        repeats = np.flatnonzero((np.diff(rows.indices) == 0) & (np.diff(row_numbers) == 0)) + 1
        if not repeats.size:
            return self.rising(rows)
        lengths = rows.lengths - np.bincount(row_numbers[repeats], minlength=rows.lengths.size)
        once = Rows(lengths, np.delete(rows.indices, repeats), np.delete(rows.values, repeats))
        places = self.parts.differences(repeats - np.arange(1, repeats.size + 1))
        values = self.parts.values(rows.values[repeats])
        return steps.write(RowStep.REPEATS, (repeats.size,), self.rising(once), places, values)

    def rising(self, rows: Rows) -> bytes:
        """Rows whose indices rise from 0 or more."""
        if (mirrors := shapes.mirror_images(rows)) is None:
            return self._banded(rows)
        row_numbers, values = rows.row_numbers(), rows.values
        is_upper, items = rows.indices >= row_numbers, values.view(f"V{values.itemsize}")
        odd = np.flatnonzero((items != items[mirrors]) & ~is_upper)
        if is_upper.all() or odd.size > _FEW * values.size:
            return self._banded(rows)
        lengths = np.bincount(row_numbers[is_upper], minlength=rows.lengths.size)
        half = Rows(lengths, rows.indices[is_upper], values[is_upper])
        coded = steps.write(RowStep.SYMMETRIC, (half.indices.size,), self._banded(half))
        return self._excepting(coded, odd, values) if odd.size else coded

    def _excepting(self, inner: bytes, places: np.ndarray, values: np.ndarray) -> bytes:
        listed = self.parts.differences(places), self.parts.values(values[places])
        return steps.write(RowStep.EXCEPTIONS, (places.size,), inner, *listed)

    def _banded(self, rows: Rows) -> bytes:
        """Diagonals become columns, if entries share them more than they share columns."""
        height = rows.lengths.size
        picks = shapes.spot_checks(rows.indices.size)
        columns = rows.indices[picks].astype(np.int64)
        diagonals = columns - np.searchsorted(np.cumsum(rows.lengths), picks, "right")
        has_room = width_of(rows) + height < np.iinfo(rows.indices.dtype).max
        if (
            not has_room
            or shapes.equal_pairs(diagonals) <= 2 * shapes.equal_pairs(columns) + picks.size // 8
        ):
            return self._compact(rows)
        indices = rows.indices - rows.row_numbers()
        origin = int(indices.min())
        inner = self._compact(rows._replace(indices=indices - origin))
        return steps.write(RowStep.SHEARED, (origin, 1, 1), inner)

    def _compact(self, rows: Rows) -> bytes:
        """Drops the empty columns, if nearly all are."""
        width, count = width_of(rows), rows.indices.size
        if width > COLUMNS_AN_ENTRY * count:
            return self._best(rows, lambda some: self._labelled(some, self._valued), self._lists)
        picks = np.sort(rows.indices[shapes.spot_checks(count)])
        used = np.count_nonzero(np.diff(picks)) + 1
        if 2 * used < picks.size and _COLUMNS_A_USED_ONE * used < width:
            return self._labelled(rows, self._valued)
        return self._valued(rows)

    def _labelled(self, rows: Rows, then: EncodeRows) -> bytes:
        labels, columns = np.unique(rows.indices, return_inverse=True)
        inner = then(rows._replace(indices=columns.astype(rows.indices.dtype)))
        return steps.write(RowStep.LABELS, (labels.size,), inner, self.parts.differences(labels))

    def _valued(self, rows: Rows) -> bytes:
        """Turns the values into whole numbers other than zero."""
        values = rows.values
        if values.dtype.kind in "iu" and values.min() > 0:
            return self._whole(rows)
        is_whole = _are_whole(values)
        with np.errstate(invalid="ignore"):  # signalling NaN
            is_count = is_whole & (values.real > 0)
        for is_usual in (is_count, is_whole):
            odd = values.size - np.count_nonzero(is_usual)
            if not odd:
                return self._whole(rows)
            if odd <= _FEW * values.size:
                places = np.flatnonzero(~is_usual)
                (usual := values.copy())[places] = 1
                return self._excepting(self._whole(rows._replace(values=usual)), places, values)
        return self._ranked(rows, ranks.find(rows), self._whole)

    def _ranked(self, rows: Rows, found: ranks.Ranks | None, then: EncodeRows) -> bytes:
        """The values' ranks in their palettes or, without those, the values apart."""
        if not found:
            pattern = then(rows._replace(values=np.ones(rows.values.size, np.uint8)))
            return steps.write(RowStep.APART, (), pattern, self.parts.values(rows.values))
        scaling, palettes = ranks.encode_palettes(found, self.parts)
        inner = then(rows._replace(values=found.ranks))
        return steps.write(RowStep.RANKS, (found.shared, scaling), inner, palettes)

    def _whole(self, rows: Rows) -> bytes:
        if self.tries_table and layouts.suits_table(rows):
            return self._best(rows, self._walked, self._lists, self._table)
        return self._best(rows, self._walked, self._lists)

    def _table(self, rows: Rows) -> bytes:
        return layouts.encode_table(rows, self.parts)

    def _walked(self, rows: Rows) -> bytes:
        def walk(numbers: Rows) -> bytes:
            return layouts.encode_walk(numbers, self.parts)

        values = rows.values
        if not 0 < int(values.min()) <= int(values.max()) < 2**32:
            return self._ranked(rows, ranks.find(rows), walk)
        picks = values[shapes.spot_checks(values.size)]
        is_scaled = np.count_nonzero(picks <= _SMALL_NUMBER) < _FEW * picks.size
        if is_scaled and (found := ranks.find(rows, ranks.sampled_bits(values))):
            return self._ranked(rows, found, walk)
        return walk(rows)

    def _best(self, rows: Rows, quickest: EncodeRows, *others: EncodeRows) -> bytes:
        """A slower way is tried on a sample, and then whole if it seems to pay."""
        best = quickest(rows)
        if self.is_thorough:
            return min([best, *(encode(rows) for encode in others)], key=len)
        if layouts.lists_estimate(rows) > _LISTS_MAY_PAY * len(best):
            others = tuple(encode for encode in others if encode != self._lists)
        if not others:
            return best
        sample, size = shapes.sample_of(rows), len(best)
        sample_size = size if sample is rows else len(quickest(sample))
        for encode in others:
            pays = _LISTS_PAY if encode == self._lists else _TABLE_PAYS
            if len(tried := encode(sample)) < pays * sample_size:
                coded = tried if sample is rows else encode(rows)
                best = coded if len(coded) < min(pays * size, len(best)) else best
        return best


def _are_whole(values: np.ndarray) -> np.ndarray:
    """Which values are whole numbers other than zero, that a cast to integers and back keeps."""
    if values.dtype.kind in "iu":
        return values != 0
    if values.dtype.kind == "c" or values.itemsize > 8:
        return np.zeros(values.size, bool)
    with np.errstate(invalid="ignore"):
        sizes = np.abs(values)
        return (np.rint(values) == values) & (sizes > 0) & (sizes < np.float64(_LARGEST_WHOLE))
