"""Undoes the packing and the filters in a block, and notes the steps that redo them.

Each step is rebuilt and compared before it is noted. Whatever fails stays where it is.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rcode.encoder.files.excerpts import Inflated, Unit
from rcode.encoder.files.finds import Chunk, Member
from rcode.encoder.files.runs import DeflateRun
from rcode.errors import FormatError
from rcode.format.packing import Packing
from rcode.format.transforms.layout import ranges, steps
from rcode.format.transforms.layout.filters import Filter
from rcode.format.transforms.layout.ranges import Range, Ranges
from rcode.format.transforms.layout.steps import (
    ZLIB_HEADER_BYTES,
    ZLIB_TRAILER_BYTES,
    PackingStep,
    StepKind,
)

if TYPE_CHECKING:  # it loads Numba
    from rcode.encoder.packing import Unpacked

# Bytes that deflate shrank less than this, and that hold no array, are noise.
_LEAST_SHRINKING = 0.98
_STEP_BYTES = 2**16  # are compared at once, within the cache


class FileWorkspace:
    """A block's bytes, and behind them all that they unpack to."""

    def __init__(self, block: np.ndarray, needs_steps: bool = True) -> None:
        self._areas, self._starts = [block], [0]
        self.block_bytes = self.size = block.size
        self.steps: list[PackingStep] = []
        self._needs_steps = needs_steps

    @property
    def is_packed(self) -> bool:
        return any(step.kind not in steps.FILTERS for step in self.steps)

    def gather(self, wanted: Iterable[Range]) -> np.ndarray:
        parts = []
        for start, stop in wanted:
            while start < stop:
                at = bisect.bisect_right(self._starts, start) - 1
                parts.append(self._areas[at][start - self._starts[at] : stop - self._starts[at]])
                start += parts[-1].size or stop
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def unpacked(self, units: Sequence[Unit]) -> tuple[list[Chunk], list[Member]]:
        """The chunks and members, each at the place where its plain bytes now lie."""
        chunks, members = [], []
        while units:
            chunks += [unit for unit in units if isinstance(unit, Chunk)]
            members += [unit for unit in units if isinstance(unit, Member)]
            units = self._inflate([unit for unit in units if isinstance(unit, Inflated)])
        batches: dict[Any, list[Chunk]] = defaultdict(list)
        for chunk in chunks:
            is_zlib = chunk.packing == StepKind.ZLIB
            header = self.gather([(chunk.start, chunk.start + 2)]).tobytes() if is_zlib else b""
            batches[chunk.packing, header].append(chunk)
        by_filters = defaultdict(list)
        for (packing, header), batch in batches.items():
            for chunk in batch if packing is None else self._decompress(packing, header, batch):
                by_filters[chunk.filters].append(chunk)
        return [*itertools.chain(*itertools.starmap(self._unfilter, by_filters.items()))], members

    def unfiltered(self, rule: Filter, targets: Ranges) -> int | None:
        """Undo a filter, and return the place of the plain bytes."""
        packed = self.gather(targets)
        try:
            plain, corrections = rule.unpack(packed)
        except FormatError:
            return None
        plain = plain.reshape(-1).view(np.uint8)
        if self._needs_steps and not _are_equal(rule.pack(plain, corrections), packed):
            return None
        start = self._append(plain)
        self.steps.append(
            steps.of_filter(rule, self._source(start, plain.size), targets, corrections)
        )
        return start

    def _append(self, area: np.ndarray) -> int:
        self._areas.append(area)
        self._starts.append(self.size)
        self.size += area.size
        return self._starts[-1]

    def _source(self, start: int, size: int) -> Range:
        return start - self.block_bytes, start - self.block_bytes + size

    def _corrections(self, unpacked: "Unpacked") -> bytes | None:
        return unpacked.corrections() if self._needs_steps else b""

    def _inflate(self, units: list[Inflated]) -> list[Unit]:
        """What the units hold. Whole streams from one writer share a step."""
        groups: dict[Any, list[Inflated]] = defaultdict(list)
        for number, unit in enumerate(filter(_may_gain, units)):
            is_whole = unit.excerpt.data.size == sum(
                run.plain_size * (not run.piece) for run in unit.runs
            )
            groups[unit.runs[0].writer if is_whole else number].append(unit)
        found: list[Unit] = []
        for group in groups.values():
            plain = (
                np.concatenate([unit.excerpt.data for unit in group])
                if group[1:]
                else group[0].excerpt.data
            )
            offsets = list(
                itertools.accumulate((unit.excerpt.data.size for unit in group), initial=0)
            )
            runs = [
                run._replace(
                    spans=[(unit.start + low, unit.start + high) for low, high in run.spans],
                    plain_start=offset + run.plain_start,
                )
                for unit, offset in zip(group, offsets, strict=False)
                for run in unit.runs
            ]
            batches = itertools.groupby(runs, lambda run: run.piece and run.plain_start + 1)
            made = [self._deflate_step(list(batch), plain) for _, batch in batches]
            if all(made):
                self.steps += filter(None, made)
                start = self._append(plain)
                for unit, offset in zip(group, offsets, strict=False):
                    found += (_moved(inner, start + offset) for inner in unit.excerpt.units)
        return found

    def _deflate_step(self, runs: list[DeflateRun], plain: np.ndarray) -> PackingStep | None:
        """The step for one piece or for whole streams, if `plain` becomes the next area."""
        from rcode.encoder.packing import unpack

        targets = [span for run in runs for span in run.spans]
        packed = self.gather(targets)
        packed_sizes = [ranges.total(run.spans) for run in runs]
        plain_sizes = [run.plain_size for run in runs]
        if runs[0].piece:
            unpacked, original = runs[0].piece
            if original != packed.tobytes():
                return None
        else:
            ends = np.cumsum(packed_sizes)
            unpacked = unpack(Packing.DEFLATE, packed, ends - packed_sizes, ends, sum(plain_sizes))
        start, size = runs[0].plain_start, sum(plain_sizes)
        is_sound = (
            (unpacked.plain_sizes.tolist(), unpacked.packed_sizes.tolist())
            == (plain_sizes, packed_sizes)
            and unpacked.history <= start
            and _are_equal(unpacked.plain, plain[start - unpacked.history : start + size])
        )
        if not is_sound or (corrections := self._corrections(unpacked)) is None:
            return None
        source = self._source(self.size + start, size)
        fields = source, ranges.merged(targets), plain_sizes, packed_sizes, corrections
        return PackingStep(StepKind.DEFLATE, (unpacked.history,), *fields)

    def _decompress(self, kind: StepKind, header: bytes, chunks: list[Chunk]) -> list[Chunk]:
        from rcode.encoder.packing import unpack

        packed = self.gather(ranges.merged(chunk[:2] for chunk in chunks))
        lengths = np.array([chunk.stop - chunk.start for chunk in chunks])
        ends, sizes = np.cumsum(lengths), [chunk.filtered_size for chunk in chunks]
        before, after = (ZLIB_HEADER_BYTES, ZLIB_TRAILER_BYTES) if header else (0, 0)
        method = Packing.DEFLATE if header else Packing(kind)
        # Some writers fill up the last strip of an image.
        unpacked = unpack(method, packed, ends - lengths + before, ends - after, 2 * sum(sizes))
        sound = np.flatnonzero(unpacked.plain_sizes).tolist()
        if not sound or (corrections := self._corrections(unpacked)) is None:
            return []
        chunks, sizes = [chunks[at] for at in sound], [sizes[at] for at in sound]
        plain_sizes, packed_sizes = (
            unpacked.plain_sizes[sound].tolist(),
            unpacked.packed_sizes[sound].tolist(),
        )
        targets = [
            (chunk.start + before, chunk.start + before + size)
            for chunk, size in zip(chunks, packed_sizes, strict=True)
        ]
        parameters: tuple[int, ...] = ()
        if header:
            wrapped = ranges.merged((start - before, stop + after) for start, stop in targets)
            parameters = (int.from_bytes(header),)
            streams = unpacked.plain, plain_sizes, self.gather(targets), packed_sizes
            if _are_equal(steps.with_zlib_wrappers(parameters[0], *streams), self.gather(wrapped)):
                targets, packed_sizes = wrapped, [before + size + after for size in packed_sizes]
            elif self._needs_steps:
                kind, parameters = StepKind.DEFLATE, (0,)
            else:
                return []
        start = self._append(unpacked.plain)
        source = self._source(start, unpacked.plain.size)
        self.steps.append(
            PackingStep(
                kind,
                parameters,
                source,
                ranges.merged(targets),
                plain_sizes,
                packed_sizes,
                corrections,
            )
        )
        starts = itertools.accumulate(plain_sizes, initial=start)
        return [
            chunk._replace(start=start, stop=start + size, packing=None)
            for chunk, start, size, plain_size in zip(
                chunks, starts, sizes, plain_sizes, strict=False
            )
            if size <= plain_size
        ]

    def _unfilter(self, filters: tuple[Filter, ...], chunks: list[Chunk]) -> list[Chunk]:
        if not filters:
            return chunks
        targets = ranges.merged(chunk[:2] for chunk in chunks)
        for rule in filters:
            if (start := self.unfiltered(rule, targets)) is None:
                return []
            targets = [(start, self.size)]
        starts = itertools.accumulate((chunk.size for chunk in chunks), initial=targets[0][0])
        return [
            chunk._replace(start=start, stop=start + chunk.size, filters=())
            for chunk, start in zip(chunks, starts, strict=False)
        ]


def _may_gain(unit: Inflated) -> bool:
    has_arrays = any(not isinstance(inner, Member) for inner in unit.excerpt.units)
    return has_arrays or unit.stop - unit.start < _LEAST_SHRINKING * unit.excerpt.data.size


def _moved(unit: Unit, distance: int) -> Unit:
    return unit._replace(start=unit.start + distance, stop=unit.stop + distance)


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    first = first.reshape(-1).view(np.uint8)
    starts = range(0, max(first.size, second.size), _STEP_BYTES)
    return all(
        first[at : at + _STEP_BYTES].tobytes() == second[at : at + _STEP_BYTES].tobytes()
        for at in starts
    )
