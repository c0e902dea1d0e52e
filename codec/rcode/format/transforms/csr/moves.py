"""Kernels that put a sparse matrix's entries back in their places, and restore their values."""

import numpy as np

from rcode import exact
from rcode.format.transforms.csr.segments import TOKENS, token_of
from rcode.kernels.jit import kernel


@kernel
def mirror(
    lengths: np.ndarray,
    columns: np.ndarray,
    cursors: np.ndarray,
    indices: np.ndarray,
    sources: np.ndarray,
) -> None:
    """Spread a triangle over rows that begin at `cursors`. `sources` names each entry's origin."""
    first = 0
    for row in range(lengths.size):
        for entry in range(np.uint64(first), np.uint64(first + lengths[row])):
            column = np.uint64(columns[entry])
            at = np.uint64(cursors[row])
            indices[at], sources[at] = column, entry
            cursors[row] += 1
            if column != np.uint64(row):
                at = np.uint64(cursors[column])
                indices[at], sources[at] = row, entry
                cursors[column] += 1
        first += lengths[row]


@kernel
def _count_choices(lengths: np.ndarray, sizes: np.ndarray) -> None:
    """Count the swaps by the token of their number of choices, which is their segment."""
    for length in lengths:
        for choices in range(1, length + 1):
            sizes[token_of(choices)] += 1


@kernel
def shuffle(lengths: np.ndarray, swaps: np.ndarray, cursors: np.ndarray, order: np.ndarray) -> bool:
    """Fisher and Yates's shuffle of each row of `order`; say if every swap stayed in its row."""
    stop = 0
    for length in lengths:
        stop += length
        for entry in range(stop - length, stop):
            segment = token_of(stop - entry)
            other = entry + swaps[cursors[segment]]
            if other >= stop:
                return False
            cursors[segment] += 1
            order[entry], order[other] = order[other], order[entry]
    return True


def swap_segments(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The size and the start of each segment of swaps."""
    _count_choices(lengths, sizes := np.zeros(TOKENS, np.int64))
    return sizes, np.cumsum(sizes) - sizes


@kernel
def logarithms(numbers: np.ndarray, scale: float) -> None:
    """scale × ln(1 + x), in place."""
    for place in range(numbers.size):
        numbers[place] = scale * exact.log_growth(1.0, numbers[place])


@kernel
def exponentials(numbers: np.ndarray, scale: float) -> None:
    """Undo `logarithms`."""
    for place in range(numbers.size):
        numbers[place] = exact.exp(numbers[place] / scale) - 1


@kernel
def spread(lengths: np.ndarray, columns: np.ndarray, values: np.ndarray, table: np.ndarray) -> None:
    """Fill a table a row at a time, so that the zeros are still in cache for the entries."""
    first = 0
    for row in range(lengths.size):
        cells = table[row]
        for column in range(cells.size):
            cells[column] = 0
        for entry in range(np.uint64(first), np.uint64(first + lengths[row])):
            cells[np.uint32(columns[entry])] = values[entry]
        first += lengths[row]
