"""Finds the values of a table whose bits are not all zero."""

import numpy as np

from rcode.format.transforms.csr.run import Rows
from rcode.kernels.jit import kernel
from rcode.kernels.vector import count_ones, load, lowest_one, to_bits

SCAN = 64  # values tested at a time, and the least size of a table
_AT_A_TIME = 4


def find(table: np.ndarray) -> Rows:
    words = table.view(f"u{table.itemsize}")
    words.flags.writeable = False  # so that the kernel has one type for each width
    lengths = np.empty(len(table), np.int64)
    # Pages that are never touched cost nothing.
    columns, values = np.empty(table.size + _AT_A_TIME, np.int32), np.empty(table.size, words.dtype)
    count = _find(words, lengths, columns, values)
    return Rows(lengths, columns[:count], values[:count].view(table.dtype))


@kernel
def _find(table: np.ndarray, lengths: np.ndarray, columns: np.ndarray, values: np.ndarray) -> int:
    rows, width = table.shape
    count = np.uint32(0)
    for row in range(rows):
        first = count
        for start in range(0, width, SCAN):
            cell = min(row * width + start, table.size - SCAN)
            mask = np.uint64(to_bits(load(table, cell, SCAN) != 0))
            mask >>= np.uint64(row * width + start - cell)
            mask &= ~np.uint64(0) >> np.uint64(max(start + SCAN - width, 0))
            at, count = count, np.uint32(count + count_ones(mask))
            while at < count:  # several at a time, so that most words take one turn
                for _ in range(_AT_A_TIME):
                    columns[at] = np.uint64(start) + lowest_one(mask)
                    mask, at = mask & (mask - np.uint64(1)), np.uint32(at + 1)
        for index in range(first, count):
            values[index] = table[row, np.uint32(columns[index])]
        lengths[row] = count - first
    return int(count)
