"""The walk over a sparse matrix, which visits cells of about the same rate together.

Rows and columns have classes that are logarithms of their totals, so the sum of a cell's two
classes, its context, tells its rate. A tile is the cells of one row class and one column class.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.transforms.csr import segments
from rcode.format.transforms.csr.run import Rows, require
from rcode.kernels.jit import helper, inline, kernel

CLASSES = 128  # class 0 is for those that have no entries
MOST_WRITTEN_ROWS = 2**32 // CLASSES  # the writer keeps a row's class and place in 32 bits
LONGEST_GAP = 2**32 - 1

# A tile's cursor, for the writer: its next entry, its first, its latest cell and its height.
_NEXT, _FIRST, _LATEST, _HEIGHT, _CURSOR = range(5)

_NEW_COLUMN = np.uint64(2**31)  # in a record, between its row and its number

# For a report: a list to which each walk that is read adds its gaps and values.
TRACES: ContextVar[list[segments.SegmentTrace] | None] = ContextVar("traces", default=None)

EncodeSegments = Callable[[np.ndarray, np.ndarray], bytes]


class _WalkTiles(NamedTuple):
    """Rows and then columns are numbered in one range, as are their classes."""

    classes: np.ndarray  # of each row, then of each column
    height: int
    members: np.ndarray  # the rows by rising class, then the columns
    bounds: np.ndarray  # where each class begins in `members`; columns' classes from CLASSES on
    starts: np.ndarray  # for each row and column: where its entries begin, or next go


def _tiles(classes: np.ndarray, height: int) -> _WalkTiles:
    members, starts = np.empty(classes.size, np.uint32), np.zeros(classes.size + 1, np.uint32)
    return _WalkTiles(classes, height, members, np.zeros(2 * CLASSES + 2, np.int64), starts)


def write(
    classes: np.ndarray,
    lengths: np.ndarray,
    columns: np.ndarray,
    numbers: np.ndarray,
    encode: EncodeSegments,
) -> bytes | None:
    """Code rising columns and numbers from 1, unless a gap is too long. Lengths alone are int64."""
    height, count = lengths.size, columns.size
    tiles, sizes = _tiles(classes, height), np.zeros(2 * CLASSES, np.int64)
    coded, records = np.empty(2 * count, np.uint32), np.empty(count, np.uint64)
    cursors = np.zeros((CLASSES * (int(classes.max()) + 1), _CURSOR), np.int64)
    places = np.empty_like(classes)
    if not _gather(tiles, Rows(lengths, columns, numbers), places, cursors, records, sizes, coded):
        return None
    sizes = np.trim_zeros(sizes, "b")
    return b"".join(
        (
            encode(np.array([height, classes.size - height]), classes),
            wire.varint(sizes.size, *sizes.tolist()),
            encode(np.tile(sizes, 2), coded),
        )
    )


def read(reader: wire.Reader, width: int, out: Rows) -> None:
    height, count = out.lengths.size, out.indices.size
    classes = segments.read(reader, np.array([height, width]), height + width)
    sizes = [reader.varint(count) for _ in range(reader.varint(2 * CLASSES - 3))]
    require(sum(sizes) == count and classes.max() < CLASSES)
    context_sizes = np.array(2 * sizes)
    # One allocation, because glibc keeps only twice the largest for the next call.
    scratch = np.empty(2 * count + segments.MOST_LANES, np.uint64)
    records = scratch[: count + 1]
    room = scratch[count + 1 :].view(np.uint32)
    coded = segments.read(reader, context_sizes, 2 * count, room, TRACES.get())
    columns = (
        out.indices.view(np.uint32) if out.indices.itemsize == 4 else np.empty_like(coded[:count])
    )
    ordered = Rows(out.lengths, columns, coded[count:])
    require(_scatter(_tiles(classes, height), context_sizes[: len(sizes)], coded, records, ordered))
    if out.indices.itemsize != 4:
        out.indices[:] = columns
    with np.errstate(over="ignore"):
        out.values[:] = ordered.values


@helper
def _sort_by_class(tiles: _WalkTiles) -> None:
    classes, bounds = tiles.classes, tiles.bounds
    for member in range(classes.size):
        bounds[np.uint64(classes[member] + CLASSES * (member >= tiles.height) + 2)] += 1
    for place in range(2, bounds.size):
        bounds[place] += bounds[place - 1]
    for member in range(classes.size):
        number = np.uint64(classes[member] + CLASSES * (member >= tiles.height) + 1)
        tiles.members[np.uint64(bounds[number])] = member
        bounds[number] += 1


@inline
def _size(tiles: _WalkTiles, number: int) -> int:
    return tiles.bounds[number + 1] - tiles.bounds[number]


@inline
def _row_classes(context: int, classes: int) -> tuple[int, int]:
    """The range of row classes of a context's tiles. Contexts count from the classes 1 and 1."""
    return max(1, context + 3 - classes), min(context + 2, classes)


@inline
def _cursor(row_class: int, column_class: int) -> np.uint64:
    return np.uint64(np.int64(column_class) * CLASSES + row_class)


@inline
def _counts_to_starts(starts: np.ndarray, first: int, stop: int) -> None:
    total = 0
    for place in range(np.uint64(first), np.uint64(stop)):
        starts[place], total = total, total + starts[place]


@kernel
def _gather(
    tiles: _WalkTiles,
    rows: Rows,
    places: np.ndarray,
    cursors: np.ndarray,
    records: np.ndarray,
    sizes: np.ndarray,
    coded: np.ndarray,
) -> bool:
    """Two counting sorts, by column and then by tile, put the entries in the walk's order."""
    classes, height, starts, count = tiles.classes, tiles.height, tiles.starts, records.size
    _sort_by_class(tiles)
    for number in range(2 * CLASSES):
        for place in range(_size(tiles, number)):
            places[tiles.members[tiles.bounds[number] + place]] = place
    column_starts, column_classes = starts[height:], classes[height:]
    for column in rows.indices:
        column_starts[column] += 1
    _counts_to_starts(starts, height, classes.size)
    first = 0
    for row in range(height):
        key = np.int64(places[row]) * CLASSES + classes[row]
        for entry in range(np.uint64(first), np.uint64(first + rows.lengths[row])):
            column = rows.indices[entry]
            records[column_starts[column]] = key | (np.int64(rows.values[entry] - 1) << 32)
            column_starts[column] += 1
            cursors[_cursor(key % CLASSES, column_classes[column]), _NEXT] += 1
        first += rows.lengths[row]

    first, known = 0, len(cursors) // CLASSES
    for context in range(2 * known - 3):
        for row_class in range(*_row_classes(context, known)):
            cursor = cursors[_cursor(row_class, context + 2 - row_class)]
            size = cursor[_NEXT]
            cursor[_NEXT] = cursor[_FIRST] = first
            cursor[_LATEST], cursor[_HEIGHT] = -1, _size(tiles, row_class)
            first, sizes[context] = first + size, sizes[context] + size

    first, widest, numbers = 0, 0, coded[count:]
    for member in range(height, classes.size):
        column_class, column_place = classes[member], np.int64(places[member])
        for entry in range(np.uint64(first), np.uint64(starts[member])):
            record = np.int64(records[entry])
            own = _cursor(record & (CLASSES - 1), column_class)
            cell = column_place * cursors[own, _HEIGHT] + (record & 0xFFFFFFFF) // CLASSES
            target, gap = np.uint64(cursors[own, _NEXT]), cell - cursors[own, _LATEST] - 1
            cursors[own, _NEXT] += 1
            cursors[own, _LATEST], widest = cell, widest | gap
            coded[target], numbers[target] = gap, record >> 32
        first = starts[member]

    for context in range(2 * known - 3):
        passed = 0  # the zeros that ended the tiles before belong to a tile's first gap
        for row_class in range(*_row_classes(context, known)):
            cursor = cursors[_cursor(row_class, context + 2 - row_class)]
            if cursor[_NEXT] > cursor[_FIRST]:
                passed += coded[cursor[_FIRST]]
                coded[cursor[_FIRST]], widest, passed = passed, widest | passed, 0
            cells = cursor[_HEIGHT] * _size(tiles, CLASSES + context + 2 - row_class)
            passed += cells - 1 - cursor[_LATEST]
    return widest <= LONGEST_GAP


@kernel
def _scatter(
    tiles: _WalkTiles, sizes: np.ndarray, coded: np.ndarray, records: np.ndarray, out: Rows
) -> bool:
    """Find each entry's cell; then two counting sorts, by column and by row, undo the walk.

    Until the last sort, `out.indices` holds rows, and `out.values` may be the end of `coded`.
    """
    height, members, starts, count = tiles.height, tiles.members, tiles.starts, coded.size // 2
    _sort_by_class(tiles)
    gaps, numbers = coded[:count], coded[count:]
    stop = np.uint64(0)
    for context in range(sizes.size):
        entry, stop, cell = stop, stop + np.uint64(sizes[context]), -1
        for row_class in range(*_row_classes(context, np.int64(CLASSES))):
            column_class = CLASSES + context + 2 - row_class
            tall, wide = _size(tiles, row_class), _size(tiles, column_class)
            top, left = tiles.bounds[row_class], tiles.bounds[column_class]
            inverse = 1 / max(tall, 1)  # exact enough: a tile has under 2**50 cells
            while entry < stop and cell + gaps[entry] + 1 < tall * wide:
                cell += gaps[entry] + 1
                across = int((cell + 0.5) * inverse)
                row = members[np.uint64(top + cell - across * tall)]
                column = members[np.uint64(left + across)]
                gaps[entry], out.indices[entry] = column, row
                starts[row] += 1
                starts[column] += 1
                entry += np.uint64(1)
            cell -= tall * wide
        if entry < stop:
            return False
    for own_row in range(height):
        out.lengths[own_row] = starts[own_row]
    _counts_to_starts(starts, 0, height)
    _counts_to_starts(starts, height, members.size)
    for place in range(count):
        column = gaps[place]
        records[starts[column]] = out.indices[place] | (np.int64(numbers[place]) << 32)
        starts[column] += 1
    # A loop for each column would be mispredicted. So each column's first record is marked,
    # and the columns that have any are listed.
    first, used = np.uint32(0), np.uint64(0)
    for member in range(np.uint64(height), np.uint64(members.size)):
        records[first] |= _NEW_COLUMN
        members[used + np.uint64(1)] = member - np.uint64(height)
        used, first = used + np.uint64(starts[member] != first), starts[member]
    used = np.uint64(0)
    for record in records[:count]:
        used += np.uint64((record & _NEW_COLUMN) != 0)
        target_row = record & (_NEW_COLUMN - np.uint64(1))
        at = starts[target_row]
        out.indices[at], out.values[at] = members[used], (record >> np.uint64(32)) + np.uint64(1)
        starts[target_row] = at + 1
    return True
