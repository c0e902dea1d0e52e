"""Kernels that estimate, on a sample, which earlier values predict a stream."""

import numpy as np
from numba import float32, int64, uint64

from rcode.format.models.nibbles import hashed
from rcode.format.transforms.table.header import PRECISIONS
from rcode.format.transforms.table.streams import rounded
from rcode.kernels import jit
from rcode.kernels.vector import highest_one

BIT = 2**23  # costs are in these units
_ONE = 127 * BIT
_TOKEN_BITS = 3  # of a wide number, that estimates tell apart
_KEY_SAMPLING = 32
_FEW = 32  # different values; a context with more is also tried rounded
_PRIOR = np.float32(3)  # how many observations it takes for a context to count half
_DOUBT = np.float32(0.25)  # the mixer can ignore a context where it fails


@jit.inline
def _log2(positive: float) -> int:
    """A float's bits are its logarithm, within a tenth of a bit."""
    return int64(np.float32(positive).view(np.int32)) - _ONE


@jit.inline
def _clear(counts: np.ndarray) -> None:
    for place in range(counts.size):
        counts[place] = 0


@jit.inline
def _place(counts: np.ndarray, seed: int, value: int) -> np.uint64:
    return uint64(hashed(seed, value) & (counts.size - 1))


@jit.kernel
def residual_costs(targets: np.ndarray, bases: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """What the targets cost with no contexts, less each row of `bases` in turn."""
    costs, size = np.empty(len(bases), np.int64), targets.size
    for row in range(len(bases)):
        _clear(counts)
        for index in range(size):
            residual = targets[index] - bases[row, index]
            counts[_place(counts, 1, residual)] += 1
            counts[_place(counts, 2, rounded(residual, _TOKEN_BITS))] += 1
        total = 0
        for index in range(size):
            residual = targets[index] - bases[row, index]
            same = counts[_place(counts, 1, residual)]
            alike = counts[_place(counts, 2, rounded(residual, _TOKEN_BITS))]
            raw_bits = max(highest_one(abs(residual) | 1) + 1 - _TOKEN_BITS, 0)
            spelled = _log2(size) - _log2(alike) + raw_bits * BIT
            # A value that recurs is spelled once.
            total += min(spelled, _log2(size) - _log2(same) + (spelled + BIT) // same)
        costs[row] = total
    return costs


@jit.helper
def _odds(
    keys: np.ndarray, symbols: np.ndarray, rarity: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> None:
    """How much likelier each symbol is among the earlier ones with its key than among all."""
    _clear(counts)
    for index in range(keys.size):
        context = _place(counts, 1, keys[index])
        pair = _place(counts, keys[index] + 2, symbols[index])
        seen, same = float32(counts[context]), float32(counts[pair])
        out[index] = (same * rarity[index] + _PRIOR) / (seen + _PRIOR)
        counts[context] += 1
        counts[pair] += 1


@jit.inline
def _precision(least: int, greatest: int) -> int:
    """As many top bits as leave a few different values."""
    top = highest_one(max(greatest, -least, 1))
    octaves = 2 * top + 2 if least < 0 else top - highest_one(max(least, 1)) + 1
    return min(1 + highest_one(max(_FEW // octaves, 1)), PRECISIONS - 1)


@jit.kernel
def choose_contexts(
    targets: np.ndarray, is_category: bool, columns: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Choose three contexts greedily, each a column times `PRECISIONS` plus a precision.

    The third is -1 if the first two are better taken as a pair. Also returns each column's gain.
    """
    size, most = targets.size, 2 * len(columns) + 1
    symbols, rarity = np.empty((2, size), np.int64), np.empty((2, size), np.float32)
    for coarse in range(2):
        _clear(counts)
        for index in range(size):
            symbols[coarse, index] = rounded(targets[index], _TOKEN_BITS * (coarse > is_category))
            counts[_place(counts, 1, symbols[coarse, index])] += 1
        for index in range(size):
            rarity[coarse, index] = size / counts[_place(counts, 1, symbols[coarse, index])]

    odds, codes = np.empty((most, size), np.float32), np.empty(most, np.int64)
    keys, tried = np.empty(size, np.int64), 0
    for column in range(len(columns)):
        least = greatest = columns[column, 0]
        for index in range(size):
            least, greatest = (
                min(least, columns[column, index]),
                max(greatest, columns[column, index]),
            )
        is_wide = (greatest >> 1) - (least >> 1) > _FEW // 2
        for variant in range(1 + is_wide if least < greatest or not column else 0):
            precision = _precision(least, greatest) * variant
            for index in range(size):
                keys[index] = rounded(columns[column, index], precision)
            coarse = int64(variant or not is_wide)
            _odds(keys, symbols[coarse], rarity[coarse], counts, odds[tried])
            codes[tried] = column * PRECISIONS + precision
            tried += 1

    chosen, gains = np.zeros(3, np.int64), np.zeros(len(columns), np.int64)
    mixed = np.empty(size, np.float32)
    for index in range(size):
        mixed[index] = _DOUBT
    for turn in range(3):
        if turn == 2:
            for index in range(size):
                first = rounded(columns[chosen[0] // PRECISIONS, index], chosen[0] % PRECISIONS)
                second = rounded(columns[chosen[1] // PRECISIONS, index], chosen[1] % PRECISIONS)
                keys[index] = hashed(first, second)
            _odds(keys, symbols[1], rarity[1], counts, odds[tried])
            codes[tried] = -1
            tried += 1
        best, greatest_gain = 0, -(2**62)
        for variant in range(tried):
            gain = 0
            for index in range(size):
                gain += _log2(mixed[index] + odds[variant, index])
            if not turn:
                column = codes[variant] // PRECISIONS
                gains[column] = max(gains[column], gain - size * _log2(1 + _DOUBT))
            is_taken = (turn > 0 and codes[variant] == chosen[0]) or (
                turn > 1 and codes[variant] == chosen[1]
            )
            if gain > greatest_gain and not is_taken:
                best, greatest_gain = variant, gain
        chosen[turn] = codes[best]
        for index in range(size):
            mixed[index] += odds[best, index]
    return chosen, gains


@jit.kernel
def share_foretold(residuals: np.ndarray, followers: np.ndarray) -> float:
    """How often a change is what followed the same two residuals before, however long ago."""
    tried = foretold = 0
    for index in range(2, residuals.size):
        key, residual = hashed(residuals[index - 2], residuals[index - 1]), residuals[index]
        # The key decides what is sampled, so that all copies of a stretch are sampled alike.
        if key % _KEY_SAMPLING == 0 and residual and residual != residuals[index - 1]:
            place = (key // _KEY_SAMPLING) & (followers.size - 1)
            tried, foretold = tried + 1, foretold + (followers[place] == residual)
            followers[place] = residual
    return foretold / (tried + _KEY_SAMPLING)
