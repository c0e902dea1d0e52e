"""Finds that a sparse matrix, or each row or column of it, has few distinct values."""

from typing import NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.entropy import entropy_bits
from rcode.encoder.sparse import counting
from rcode.encoder.sparse.parts import PartCoder
from rcode.format.transforms.csr import palettes
from rcode.format.transforms.csr.palettes import Scaling, bits_of
from rcode.format.transforms.csr.run import Rows
from rcode.format.transforms.csr.steps import Palettes

_ENTRIES_A_VALUE = 3  # with fewer, palettes take as much as the values themselves
_SAMPLE = 2**14
_LEAST_CURVED = 32  # values; fewer do not pay for two more parts
_LARGEST_COUNT = 2**31
_MOST_FIRST_COUNT = 8


class Ranks(NamedTuple):
    shared: Palettes
    ranks: np.ndarray  # of each entry, from 1
    values: np.ndarray  # the palettes, one after another
    sizes: np.ndarray
    bits: int  # an estimate


def find(rows: Rows, most_bits: int | None = None) -> Ranks | None:
    """The palettes that take fewest bits, if there are any within `most_bits`."""
    if rows.values.itemsize > 8:
        return None
    best = None
    for shared, groups in (
        (Palettes.ROWS, rows.row_numbers()),
        (Palettes.COLUMNS, rows.indices),
        (Palettes.ALL, np.zeros(rows.values.size, np.int64)),
    ):
        # A value costs a byte at least, which ends a hopeless search early.
        most = min(groups.size // _ENTRIES_A_VALUE, (most_bits or 8 * groups.size) // 8)
        found = _ranked(shared, groups.astype(np.int64, copy=False), rows.values, most)
        if found and (most_bits is None or found.bits < most_bits):
            best, most_bits = found, found.bits
    return best


def _ranked(shared: Palettes, groups: np.ndarray, values: np.ndarray, most: int) -> Ranks | None:
    words = values.view(f"u{values.itemsize}").astype(np.uint64)
    table = np.zeros(2 << most.bit_length(), np.int32)
    firsts, ids = np.empty(most, np.int32), np.empty(values.size, np.int32)
    firsts = firsts[: counting.number_pairs(groups, words, table, firsts, ids)]
    if not firsts.size:
        return None
    # Small values are the common ones, whatever their sign.
    if values.dtype.kind == "i":
        keys = np.abs(values[firsts]).astype(np.uint64)
    else:
        sign_bit = (values.dtype.kind == "f") << (8 * values.itemsize - 1)
        keys = words[firsts] & ~np.uint64(sign_bit)
    order = np.lexsort((keys, groups[firsts]))
    sizes = np.bincount(groups[firsts])
    sizes = sizes[sizes > 0]
    ranks = np.empty(firsts.size, np.uint32)
    ranks[order] = np.arange(1, firsts.size + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    ranks = ranks.take(ids)
    bits = sampled_bits(ranks) + 8 * min(values.itemsize, 4) * firsts.size
    return Ranks(shared, ranks, values[firsts[order]], sizes, bits)


def sampled_bits(numbers: np.ndarray) -> int:
    sample = sampling.points(numbers, _SAMPLE)
    return entropy_bits(sample) * numbers.size // sample.size


def encode_palettes(found: Ranks, parts: PartCoder) -> tuple[Scaling, bytes]:
    """The palettes as a list or, if that is smaller, as counts under a scaling."""
    values, sizes = found.values, found.sizes
    listed = parts.values(values)
    if values.dtype.kind != "f" or values.size - sizes.size < _LEAST_CURVED:
        return Scaling.LISTED, listed
    ends = np.cumsum(sizes)
    few = int(np.searchsorted(ends, _SAMPLE // 8)) + 1
    head = values[: sizes[:few].sum()], sizes[:few]
    scaling = min(
        list(Scaling)[1:], key=lambda scaling: sum(map(entropy_bits, _fit(scaling, *head)))
    )
    rises, misses = _fit(scaling, values, sizes)
    curved = parts.values(values[ends - sizes]) + parts.integers(rises) + parts.integers(misses)
    return (scaling, curved) if len(curved) < len(listed) else (Scaling.LISTED, listed)


def _fit(scaling: Scaling, values: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the counts rise within each palette, and by how many steps each value is missed."""
    starts = np.cumsum(sizes) - sizes
    numbers = palettes.unbent(scaling, values)
    leading = np.repeat(numbers[starts], sizes)
    with np.errstate(over="ignore"):
        ratios = np.minimum(numbers / np.where(leading > 0, leading, 1), _LARGEST_COUNT)
    # The least count is nearly always 1. Otherwise it is what makes the ratios whole.
    first_counts = np.ones(sizes.size)
    for count in range(_MOST_FIRST_COUNT, 0, -1):
        is_near = np.abs(ratios * count - np.rint(ratios * count)) < 1 / 64
        first_counts[np.logical_and.reduceat(is_near, starts)] = count
    counts = np.clip(np.rint(ratios * np.repeat(first_counts, sizes)), 1, _LARGEST_COUNT)
    rises = np.maximum(np.diff(counts.astype(np.int64), prepend=0), 0)
    rises[starts] = counts[starts] - 1
    guesses = palettes.predicted(scaling, values[starts], sizes, rises)
    return rises, bits_of(values) - bits_of(guesses)
