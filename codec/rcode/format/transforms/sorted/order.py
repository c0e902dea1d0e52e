"""Keeps the columns in order of their latest values, row after row."""

import numpy as np

from rcode.kernels.jit import kernel


def sort_rows(table: np.ndarray, key_bits: int, undoing: bool) -> np.ndarray:
    """A new table with each row in that order, or taken back out of it."""
    result, width = np.empty_like(table), table.shape[1]
    columns = np.arange(width, dtype=np.uint32)
    source, target = table.view(np.uint8), result.view(np.uint8)
    passes = min(key_bits, 1) if table.dtype == bool else key_bits
    _sort_rows(source, target, undoing, passes, columns, np.empty_like(columns))
    return result


@kernel
def _sort_rows(
    source: np.ndarray,
    target: np.ndarray,
    undoing: bool,
    passes: int,
    columns: np.ndarray,
    waiting: np.ndarray,
) -> None:
    natural = target if undoing else source
    for row in range(len(source)):
        for place in range(columns.size):
            if undoing:
                target[row, columns[place]] = source[row, place]
            else:
                target[row, place] = source[row, columns[place]]
        # A stable radix sort. Each column goes to both lists, and only one of them grows.
        for bit in range(passes):
            zeros = ones = np.uint32(0)
            for place in range(columns.size):
                column = columns[zeros] = waiting[ones] = columns[place]
                is_one = (natural[row, column] >> bit) & 1
                zeros, ones = np.uint32(zeros + 1 - is_one), np.uint32(ones + is_one)
            for place in range(ones):
                columns[np.uint32(zeros + place)] = waiting[place]
