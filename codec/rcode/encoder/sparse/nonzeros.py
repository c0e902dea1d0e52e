"""Finds the values of a table whose bits are not all zero."""

import numpy as np

from rcode.format.transforms.csr.run import Rows
from rcode.kernels.jit import kernel
from rcode.kernels.vector import load, lowest_one, to_bits

SCAN = 64  # values tested at a time, and the least size of a table


def find(table: np.ndarray) -> Rows:
    words = table.view(f"u{table.itemsize}")
    words.flags.writeable = False  # so that the kernel has one type for each width
    lengths = np.empty(len(table), np.int64)
    # Pages that are never touched cost nothing.
    columns, values = np.empty(table.size, np.int32), np.empty(table.size, words.dtype)
    count = _find(words, lengths, columns, values)
    return Rows(lengths, columns[:count], values[:count].view(table.dtype))


@kernel
def _find(table: np.ndarray, lengths: np.ndarray, columns: np.ndarray, values: np.ndarray) -> int:
    rows, width = table.shape
    count = np.uint32(0)
    for row in range(rows):
        first = count
        for start in range(0, width, SCAN):
            at = min(row * width + start, table.size - SCAN)
            mask = np.uint64(to_bits(load(table, at, SCAN) != 0))
            mask >>= np.uint64(row * width + start - at)
            mask &= ~np.uint64(0) >> np.uint64(max(start + SCAN - width, 0))
            while mask:
                columns[count] = np.uint64(start) + lowest_one(mask)
                mask &= mask - np.uint64(1)
                count = np.uint32(count + 1)
        for index in range(first, count):
            values[index] = table[row, np.uint32(columns[index])]
        lengths[row] = count - first
    return int(count)
