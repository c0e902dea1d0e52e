"""The steps from a run of rows to its bytes. Each but the layouts wraps the step after it.

A step is its number, its fields, the next step and its parts. docs/format/csr.md specifies them.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import partial

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.transforms import parts
from rcode.format.transforms.csr import palettes
from rcode.format.transforms.csr.run import (
    Rows,
    are_within,
    read_integers,
    read_lengths,
    read_places,
    read_values,
    require,
)

MOST_STEPS = 12
# These bound a reader's work by the entries and rows that it was asked for.
MOST_CELLS_AN_ENTRY = 256
MOST_COLUMNS_AN_ENTRY = 64
MOST_WALKED_CELLS = 2**50


class RowStep(IntEnum):
    LISTS = 0
    WALK = 1
    TABLE = 2
    APART = 3
    RANKS = 4
    EXCEPTIONS = 5
    LABELS = 6
    SHEARED = 7
    SYMMETRIC = 8
    REPEATS = 9
    SHUFFLED = 10
    REVERSED = 11


class Palettes(IntEnum):
    """Which entries share a palette."""

    ALL = 0
    ROWS = 1
    COLUMNS = 2


Inner = Callable[[Rows], None]


def write(step: RowStep, fields: tuple[int, ...], *rest: bytes) -> bytes:
    """`rest` is the next step, unless this is a layout, and then the parts."""
    return b"".join((bytes([step]), wire.signed_varint(*fields), *rest))


def read(reader: wire.Reader, out: Rows, depth: int = 1) -> None:
    """Fill at least one row with at least one entry in all."""
    step, fields = _head(reader, depth)
    _STEPS[step][0](reader, out, partial(read, reader, depth=depth + 1), *fields)


def describe(reader: wire.Reader, depth: int = 1) -> str:
    step, _ = _head(reader, depth)
    name = step.name.lower()
    if step == RowStep.LISTS:
        parts.describe_integers(reader)  # the rows' lengths, which come before their gaps
    if step in (RowStep.LISTS, RowStep.TABLE):
        return f"{name}: {parts.describe_integers(reader)}"
    return name if step == RowStep.WALK else f"{name}, {describe(reader, depth + 1)}"


def _head(reader: wire.Reader, depth: int) -> tuple[RowStep, list[int]]:
    require(depth <= MOST_STEPS)
    if (number := reader.byte()) >= len(RowStep):
        raise FormatError(
            f"sparse step {number} is unknown: upgrade rcode, or else the data is damaged"
        )
    return RowStep(number), [
        reader.signed_varint(2**63 - 1) for _ in range(_STEPS[RowStep(number)][1])
    ]


def _lists(reader: wire.Reader, out: Rows, _: Inner) -> None:
    out.lengths[:] = read_lengths(reader, out.lengths.size, out.indices.size)
    gaps, firsts = read_integers(reader, out.indices.size), out.starts()[out.lengths > 0]
    # A row's first gap counts from the first index of the row before, so it undoes that row.
    gaps[firsts[1:]] -= (np.add.reduceat(gaps, firsts) - gaps[firsts])[:-1]
    out.indices[:] = np.cumsum(gaps, out=gaps)
    read_values(reader, out.values)


def _walk(reader: wire.Reader, out: Rows, _: Inner, width: int) -> None:
    from rcode.format.transforms.csr import walk

    require(
        0 < width <= MOST_COLUMNS_AN_ENTRY * out.indices.size and width + out.lengths.size < 2**31
    )
    require(width * out.lengths.size <= MOST_WALKED_CELLS and out.indices.size < 2**31)
    walk.read(reader, width, out)


def _table(reader: wire.Reader, out: Rows, _: Inner, width: int, band: int) -> None:
    height, count, filled = out.lengths.size, out.indices.size, 0
    require(0 < height * width <= MOST_CELLS_AN_ENTRY * count)
    require(0 < band * width <= catalog.MAX_BLOCK_VALUES)
    for top in range(0, height, band):
        rows = min(band, height - top)
        with catalog.spread_over(rows * width):
            cells = parts.decode_integers(reader, (rows, width)).reshape(-1)
        places = np.flatnonzero(cells != 0)
        entries = slice(filled, filled := filled + places.size)
        require(filled <= count)
        row_starts = np.arange(rows + 1) * width
        lengths = out.lengths[top : top + rows] = np.diff(np.searchsorted(places, row_starts))
        out.indices[entries] = places - np.repeat(row_starts[:-1], lengths)
        with np.errstate(over="ignore"):
            out.values[entries] = cells[places]
    require(filled == count)


def _apart(reader: wire.Reader, out: Rows, inner: Inner) -> None:
    inner(out._replace(values=np.empty(out.values.size, np.uint8)))
    read_values(reader, out.values)


def _ranks(reader: wire.Reader, out: Rows, inner: Inner, shared: int, scaling: int) -> None:
    count = out.values.size
    ranks = np.empty(count, np.int32)
    inner(out._replace(values=ranks))
    require(ranks.min() > 0 and 0 <= shared < len(Palettes))
    if shared == Palettes.COLUMNS:
        require(are_within(out.indices, MOST_COLUMNS_AN_ENTRY * count))
        sizes = np.zeros(int(out.indices.max()) + 1, np.int32)
        np.maximum.at(sizes, out.indices, ranks)
    else:
        lengths = out.lengths[out.lengths > 0] if shared == Palettes.ROWS else np.array([count])
        sizes = np.maximum.reduceat(ranks, np.cumsum(lengths) - lengths)
    ends = np.cumsum(sizes, dtype=np.int64)
    require(ends[-1] <= count)
    values = np.empty(ends[-1], out.values.dtype)
    palettes.read(reader, scaling, sizes, values)
    befores = ends - sizes - 1
    places = befores[out.indices] if shared == Palettes.COLUMNS else np.repeat(befores, lengths)
    places += ranks
    values.take(places, out=out.values, mode="wrap")  # which, unlike the default, needs no buffer


def _exceptions(reader: wire.Reader, out: Rows, inner: Inner, count: int) -> None:
    require(0 < count <= out.values.size)
    inner(out)
    places = read_places(reader, count, out.values.size)
    out.values[places] = read_values(reader, np.empty(count, out.values.dtype))


def _labels(reader: wire.Reader, out: Rows, inner: Inner, count: int) -> None:
    require(0 < count <= out.indices.size)
    inner(out)
    require(are_within(out.indices, count))
    labels = np.cumsum(read_integers(reader, count)).astype(out.indices.dtype)
    out.indices[:] = labels.take(out.indices)


def _sheared(_: wire.Reader, out: Rows, inner: Inner, origin: int, sign: int, slope: int) -> None:
    require(sign in (-1, 1) and slope in (0, 1))
    inner(out)
    shift = np.array(origin).astype(out.indices.dtype)
    (np.add if sign > 0 else np.subtract)(shift, out.indices, out=out.indices)
    if slope:
        np.add(out.indices, out.row_numbers(), out=out.indices)


def _symmetric(_: wire.Reader, out: Rows, inner: Inner, count: int) -> None:
    from rcode.format.transforms.csr import moves

    require(0 < count <= out.indices.size)
    inner(half := out.resized(count))
    height = out.lengths.size
    require(are_within(half.indices, height))
    mirrored = half.indices[half.indices != half.row_numbers()]
    require(count + mirrored.size == out.indices.size)
    np.add(half.lengths, np.bincount(mirrored, minlength=height), out=out.lengths)
    sources = np.empty(out.indices.size, np.int64)
    moves.mirror(half.lengths, half.indices, out.starts(), out.indices, sources)
    half.values.take(sources, out=out.values, mode="wrap")


def _repeats(reader: wire.Reader, out: Rows, inner: Inner, count: int) -> None:
    require(0 < count < out.indices.size)
    inner(once := out.resized(out.indices.size - count))
    places = read_places(reader, count, once.indices.size)
    values = read_values(reader, np.empty(count, out.values.dtype))
    out.indices[:] = np.insert(once.indices, places + 1, once.indices[places])
    out.values[:] = np.insert(once.values, places + 1, values)
    rows = np.searchsorted(np.cumsum(once.lengths), places, "right")
    np.add(once.lengths, np.bincount(rows, minlength=out.lengths.size), out=out.lengths)


def _shuffled(reader: wire.Reader, out: Rows, inner: Inner) -> None:
    from rcode.format.transforms.csr import moves, segments

    inner(out)
    order, (sizes, cursors) = np.arange(out.indices.size), moves.swap_segments(out.lengths)
    require(moves.shuffle(out.lengths, segments.read(reader, sizes, order.size), cursors, order))
    out.indices[:], out.values[:] = out.indices.take(order), out.values.take(order)


def _reversed(_: wire.Reader, out: Rows, inner: Inner) -> None:
    inner(out)
    out.indices[:], out.values[:] = out.reversed()[1:]


# Each step's reader, and the number of its fields.
_STEPS: dict[RowStep, tuple[Callable[..., None], int]] = {
    RowStep.LISTS: (_lists, 0),
    RowStep.WALK: (_walk, 1),
    RowStep.TABLE: (_table, 2),
    RowStep.APART: (_apart, 0),
    RowStep.RANKS: (_ranks, 2),
    RowStep.EXCEPTIONS: (_exceptions, 1),
    RowStep.LABELS: (_labels, 1),
    RowStep.SHEARED: (_sheared, 3),
    RowStep.SYMMETRIC: (_symmetric, 1),
    RowStep.REPEATS: (_repeats, 1),
    RowStep.SHUFFLED: (_shuffled, 0),
    RowStep.REVERSED: (_reversed, 0),
}
