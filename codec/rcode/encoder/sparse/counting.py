"""Kernels that count a sparse matrix's entries and learn their order."""

import numpy as np

from rcode.format.transforms.csr.segments import token_of
from rcode.kernels.jit import helper, kernel
from rcode.kernels.vector import highest_one

_DISPERSED = 2  # variance over that of chance, from which totals tell more than they cost
_OFFSET = 2  # small totals are mostly chance, and this merges them
_LARGEST_TOTAL = 2**30
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@helper
def _classify(totals: np.ndarray, squares: int, classes: np.ndarray) -> None:
    """0 for a total of 0, then two classes to an octave; all 1 if the totals are alike.

    `squares` sums the squares of the entries' weights, which is how much totals vary by chance.
    """
    total, total_squares, least = 0.0, 0.0, _LARGEST_TOTAL
    for own in totals:
        total, total_squares = total + own, total_squares + float(own) * own
        least = min(least, own if own else _LARGEST_TOTAL)
    is_dispersed = total_squares - total * total / totals.size >= _DISPERSED * squares
    lowest = highest_one((least + _OFFSET) * (least + _OFFSET))
    for place in range(totals.size):
        own = min(totals[place], _LARGEST_TOTAL)
        level = highest_one((own + _OFFSET) * (own + _OFFSET)) - lowest + 1
        classes[place] = level * (own > 0) if is_dispersed else 1


@kernel
def classify(
    lengths: np.ndarray,
    columns: np.ndarray,
    numbers: np.ndarray,
    totals: np.ndarray,
    classes: np.ndarray,
) -> None:
    """The class of each row and then of each column. `totals` is as many zeros."""
    height, first, squares = lengths.size, 0, np.int64(0)
    column_totals = totals[height:]
    for row in range(height):
        total = 0
        for entry in range(np.uint64(first), np.uint64(first + lengths[row])):
            weight = token_of(numbers[entry])  # a logarithm from 8 on, so no outlier decides
            column_totals[columns[entry]] += weight
            total, squares = total + weight, squares + weight * weight
        first, totals[row] = first + lengths[row], total
    _classify(totals[:height], squares, classes[:height])
    _classify(column_totals, squares, classes[height:])


@kernel
def find_swaps(
    lengths: np.ndarray,
    order: np.ndarray,
    places: np.ndarray,
    held: np.ndarray,
    cursors: np.ndarray,
    swaps: np.ndarray,
) -> None:
    """The swaps with which `moves.shuffle` makes `order`. `places` and `held` start as ranges."""
    stop = 0
    for length in lengths:
        stop += length
        for entry in range(stop - length, stop):
            other, segment = places[order[entry]], token_of(stop - entry)
            swaps[cursors[segment]], held[other] = other - entry, held[entry]
            places[held[entry]] = other
            cursors[segment] += 1


@kernel
def sort_topologically(
    starts: np.ndarray, followers: np.ndarray, waiting: np.ndarray, order: np.ndarray, count: int
) -> int:
    """Kahn's algorithm. `order` begins with the `count` that wait for none; return its length."""
    done = 0
    while done < count:
        for follower in followers[starts[order[done]] : starts[order[done] + 1]]:
            waiting[follower] -= 1
            if not waiting[follower]:
                order[count] = follower
                count += 1
        done += 1
    return count


@kernel
def number_pairs(
    groups: np.ndarray, words: np.ndarray, table: np.ndarray, firsts: np.ndarray, ids: np.ndarray
) -> int:
    """Number the distinct pairs of group and word; return how many, or 0 if `firsts` overflows.

    `firsts` takes each pair's first entry. `table` is zeros, a power of two and twice as many.
    """
    count, shift = 0, np.uint64(64 - highest_one(table.size))
    for entry in range(words.size):
        mixed = (words[entry] ^ (words[entry] >> np.uint64(32))) * _GOLDEN
        slot = np.int64(((mixed + np.uint64(groups[entry])) * _GOLDEN) >> shift)
        while table[slot]:
            first = firsts[table[slot] - 1]
            if words[first] == words[entry] and groups[first] == groups[entry]:
                break
            slot = (slot + 1) & (table.size - 1)
        if not table[slot]:
            if count == firsts.size:
                return 0
            firsts[count], table[slot] = entry, count + 1
            count += 1
        ids[entry] = table[slot] - 1
    return count
