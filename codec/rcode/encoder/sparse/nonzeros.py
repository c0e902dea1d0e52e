"""Finds the non-zeros of a table, and the totals of its rows and columns."""

from typing import NamedTuple

import numpy as np

from rcode.format.transforms.sparse.walk import Nonzeros, words_of
from rcode.kernels.jit import kernel
from rcode.kernels.vector import load, lowest_one, to_bits

SCAN = 64  # values tested at a time, and the least size of a table
_COUNTED = 63  # of one entry, so that no total overflows and no outlier decides a class


class Totals(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray  # empty for a single row


def find(table: np.ndarray) -> tuple[Nonzeros, Totals, int]:
    """The non-zeros, their totals and the sum of their squares, each counted up to the limit."""
    words = words_of(table)
    words.flags.writeable = False  # so that the kernel has one type for each width
    rows, width = table.shape
    columns = np.empty(table.size, np.uint32)  # pages that are never touched cost nothing
    found = Nonzeros(np.empty(rows, np.uint32), columns, np.empty(table.size, words.dtype))
    totals = Totals(np.empty(rows, np.uint32), np.zeros(width if rows > 1 else 0, np.uint32))
    return found, totals, _find(words, found, totals)


@kernel
def _find(table: np.ndarray, found: Nonzeros, totals: Totals) -> np.int64:
    rows, width = table.shape
    count, squares = np.uint32(0), np.int64(0)
    for row in range(rows):
        first = count
        for start in range(0, width, SCAN):
            at = min(row * width + start, table.size - SCAN)
            mask = np.uint64(to_bits(load(table, at, SCAN) != 0))
            mask >>= np.uint64(row * width + start - at)
            mask &= ~np.uint64(0) >> np.uint64(max(start + SCAN - width, 0))
            while mask:
                found.columns[count] = np.uint64(start) + lowest_one(mask)
                mask &= mask - np.uint64(1)
                count = np.uint32(count + 1)
        total = np.int64(0)
        for index in range(first, count):
            column = found.columns[index]
            found.entries[index] = table[row, column]
            counted = np.int64(min(table[row, column], np.uint8(_COUNTED)))
            total, squares = total + counted, squares + counted * counted
            if totals.columns.size:
                totals.columns[column] += counted
        found.row_ends[row], totals.rows[row] = count, total
    return squares
