"""The walk over a sparse table: by class of columns, then by row, then by column."""

from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.kernels.jit import kernel


class Order(NamedTuple):
    """Rows and columns by rising class. Class 0 has no non-zeros and is left out."""

    width: int
    rows: np.ndarray
    columns: np.ndarray  # empty if they have no classes
    class_widths: np.ndarray


def _words(array: np.ndarray) -> np.ndarray:
    return array.view(f"u{array.itemsize}")


def order_of(shape: tuple[int, ...], row_classes: np.ndarray, column_classes: np.ndarray) -> Order:
    """Either array of classes is empty if that axis has none."""
    rows = _by_class(row_classes) if row_classes.size else np.arange(shape[0], dtype=np.uint32)
    widths = np.bincount(column_classes)[1:] if column_classes.size else np.array(shape[1:])
    return Order(shape[1], rows, _by_class(column_classes), widths[widths > 0].astype(np.int64))


def _by_class(classes: np.ndarray) -> np.ndarray:
    empty = classes.size - np.count_nonzero(classes)
    return np.argsort(classes, kind="stable")[empty:].astype(np.uint32)


def scatter(gaps: np.ndarray, entries: np.ndarray, order: Order, out: np.ndarray) -> None:
    words, cursors = _words(out.reshape(-1)), np.empty((order.class_widths.size, 3), np.int64)
    words[:] = 0
    if not _scatter(gaps, _words(entries), order, cursors, words):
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
