"""The walk over a sparse table: by class of columns, then by row, then by column."""

from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.kernels.jit import kernel


class Nonzeros(NamedTuple):
    """Row by row, as in a CSR matrix."""

    row_ends: np.ndarray
    columns: np.ndarray
    entries: np.ndarray


class Order(NamedTuple):
    """Rows and columns by rising class. Class 0 has no non-zeros and is left out."""

    width: int
    rows: np.ndarray
    columns: np.ndarray  # empty if they have no classes
    class_widths: np.ndarray


def words_of(array: np.ndarray) -> np.ndarray:
    return array.view(f"u{array.itemsize}")


def order_of(shape: tuple[int, ...], row_classes: np.ndarray, column_classes: np.ndarray) -> Order:
    """Either array of classes is empty if that axis has none."""
    rows = _by_class(row_classes) if row_classes.size else np.arange(shape[0], dtype=np.uint32)
    widths = np.bincount(column_classes)[1:] if column_classes.size else np.array(shape[1:])
    return Order(shape[1], rows, _by_class(column_classes), widths[widths > 0].astype(np.int64))


def _by_class(classes: np.ndarray) -> np.ndarray:
    empty = classes.size - np.count_nonzero(classes)
    return np.argsort(classes, kind="stable")[empty:].astype(np.uint32)


def gather(found: Nonzeros, order: Order) -> tuple[np.ndarray, np.ndarray]:
    """The number of zeros before each non-zero of the walk, and those non-zeros."""
    count, widths = int(found.row_ends[-1]), order.class_widths
    # For each column: its class, and its place among that class's columns.
    places = np.zeros((order.width if order.columns.size else 0, 2), np.uint32)
    if order.columns.size:
        classes = np.repeat(np.arange(len(widths)), widths)
        places[order.columns, 0] = classes
        places[order.columns, 1] = np.arange(len(classes)) - (np.cumsum(widths) - widths)[classes]
    cells, entries = np.empty(count + 1, np.uint32), np.empty(count, found.entries.dtype)
    _gather(found, order, places, np.zeros((len(widths), 2), np.uint32), cells, entries)
    cells[0] = 0
    gaps = np.diff(cells)
    gaps -= 1
    return gaps, entries


@kernel
def _gather(
    found: Nonzeros,
    order: Order,
    places: np.ndarray,
    cursors: np.ndarray,
    cells: np.ndarray,
    entries: np.ndarray,
) -> None:
    """A counting sort. Each class's cursor holds its next index and its present row's cell."""
    for index in range(entries.size if places.size else 0):
        cursors[places[found.columns[index], 0], 0] += 1
    filled, walked = 0, 1
    for group, width in enumerate(order.class_widths):
        filled, cursors[group, 0], cursors[group, 1] = filled + cursors[group, 0], filled, walked
        walked += width * order.rows.size
    for row in order.rows:
        for index in range(found.row_ends[row - 1] if row else np.uint32(0), found.row_ends[row]):
            kind, place = np.uint32(0), found.columns[index]
            if places.size:
                kind, place = places[place, 0], places[place, 1]
            at = cursors[kind, 0]
            cells[at + np.uint32(1)], entries[at] = cursors[kind, 1] + place, found.entries[index]
            cursors[kind, 0] = at + 1
        for group, width in enumerate(order.class_widths):
            cursors[group, 1] += width


def scatter(gaps: np.ndarray, entries: np.ndarray, order: Order, out: np.ndarray) -> None:
    words, cursors = words_of(out.reshape(-1)), np.empty((order.class_widths.size, 3), np.int64)
    words[:] = 0
    if not _scatter(gaps, words_of(entries), order, cursors, words):
        raise FormatError("the data is damaged: a sparse block's gaps run past its end")


@kernel
def _scatter(
    gaps: np.ndarray, entries: np.ndarray, order: Order, cursors: np.ndarray, out: np.ndarray
) -> bool:
    """Fill the table a row at a time, which stays in cache; say if every entry had a place.

    A class's cursor holds its next index, its last, and its latest cell less the present row's.
    """
    index, cell = 0, -1
    for group, width in enumerate(order.class_widths):
        cursors[group, 0], cursors[group, 2] = index, cell
        while index < gaps.size and cell + gaps[np.uint64(index)] + 1 < width * order.rows.size:
            index, cell = index + 1, cell + gaps[np.uint64(index)] + 1
        cursors[group, 1], cell = index, cell - width * order.rows.size
    if index < gaps.size:
        return False
    for row in order.rows:
        row_start, first_column = row * order.width, 0
        for group, width in enumerate(order.class_widths):
            index, end, cell = cursors[group, 0], cursors[group, 1], cursors[group, 2]
            while index < end and cell + gaps[np.uint64(index)] + 1 < width:
                cell += gaps[np.uint64(index)] + 1
                column = (
                    order.columns[np.uint64(first_column + cell)] if order.columns.size else cell
                )
                out[np.uint64(row_start + column)] = entries[np.uint64(index)]
                index += 1
            cursors[group, 0], cursors[group, 2] = index, cell - width
            first_column += width
    return True
