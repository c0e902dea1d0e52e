"""Chooses the law of each segment of numbers: geometric, a histogram, or that of the one before."""

import math

import numpy as np

from rcode import exact
from rcode.format.transforms.csr import segments
from rcode.format.transforms.csr.segments import (
    BASES,
    GEOMETRIC,
    HISTOGRAM,
    MEANS,
    RAW_BITS,
    SAME,
    SHARES,
    TOKENS,
    share_out,
)
from rcode.kernels.jit import helper, kernel
from rcode.kernels.vector import highest_one

_NUMBERS_A_LANE = 2**12  # a lane's state takes 4 bytes
# A count is uncertain by its square root, so its root is stored, in steps of about two.
_ROOT_STEP = 1.5
_HIGHEST_LEVEL = 256  # beyond this a law's shares cannot tell two levels apart


def encode(sizes: np.ndarray, numbers: np.ndarray) -> bytes:
    """Code uint32 numbers in segments of the given sizes."""
    counts = np.zeros((sizes.size + 4, TOKENS), np.int64)
    laws = np.empty((sizes.size + 1) * (TOKENS + 2), np.int64)
    tokens = segments.tokens_of(numbers)
    length = _choose(sizes, tokens, counts, np.zeros(TOKENS + 1, np.int64), laws)
    groups = 1 + numbers.size // (_NUMBERS_A_LANE * segments.GROUP)
    lanes = min(groups * segments.GROUP, segments.MOST_LANES)
    return segments.write(segments.SegmentPlan(lanes, laws[:length], tokens), sizes, numbers)


@helper
def _describe(counts: np.ndarray, kind: int, laws: np.ndarray, at: int) -> None:
    """Put at `at` the law of this kind that suits the tokens' counts."""
    alphabet, total, most, number_sum = 0, 0, 0, 0.0
    for token in range(TOKENS):
        if counts[token]:
            alphabet, total, most = token + 1, total + counts[token], max(most, counts[token])
            number_sum += counts[token] * (BASES[token] + ((1 << RAW_BITS[token]) - 1) / 2)
    laws[at], laws[at + 1] = kind, alphabet
    if kind == GEOMETRIC:
        rounded = int(number_sum / total * 1024 * 1.08)  # half a step up, as a code rounds down
        octave = highest_one(rounded | 4) - 2
        laws[at + 2] = min(max(4 * octave + (rounded >> octave) - 4, 0), MEANS - 1)
        return
    step, previous = max(_ROOT_STEP, math.sqrt(most) / _HIGHEST_LEVEL), 0
    for token in range(alphabet):
        level = max(int(math.sqrt(counts[token]) / step + 0.5), min(counts[token], 1))
        rise, previous = level - previous, level
        laws[at + 2 + token] = 2 * rise if rise >= 0 else -2 * rise - 1


@helper
def _best_law(counts: np.ndarray, ends: np.ndarray, laws: np.ndarray, at: int) -> float:
    """Put the best law at `at`, and return the bits that it and the tokens take."""
    best, best_kind = math.inf, np.int64(GEOMETRIC)
    for kind in range(GEOMETRIC, HISTOGRAM + 1):
        _describe(counts, kind, laws, at)
        bits = 0.0
        for place in range(at, share_out(laws, at, ends)):
            bits += 2 * highest_one(laws[place] + 1) + 1
        for token in range(laws[at + 1]):
            if counts[token]:
                bits += counts[token] * exact.log2(SHARES / (ends[token + 1] - ends[token]))
        if bits < best:
            best, best_kind = bits, np.int64(kind)
    _describe(counts, best_kind, laws, at)
    return best


@helper
def _count(tokens: np.ndarray, tallies: np.ndarray, counts: np.ndarray) -> None:
    """Four tallies take turns, since adding to one number must wait for the time before."""
    for token in range(TOKENS):
        tallies[0, token] = tallies[1, token] = tallies[2, token] = tallies[3, token] = 0
    for start in range(0, tokens.size - 3, 4):
        for turn in range(4):
            tallies[turn, tokens[np.uint64(start + turn)]] += 1
    for token in tokens[tokens.size & ~3 :]:
        counts[token] += 1
    for token in range(TOKENS):
        for turn in range(4):
            counts[token] += tallies[turn, token]


@kernel
def _choose(
    sizes: np.ndarray, tokens: np.ndarray, counts: np.ndarray, ends: np.ndarray, laws: np.ndarray
) -> int:
    """Fill `laws`, and return their length. A segment joins those before it where that pays."""
    first, at = 0, np.int64(0)
    group, members, group_bits, joined = 0, 0, 0.0, counts[sizes.size]
    for segment in range(sizes.size + 1):
        bits = 0.0
        if segment < sizes.size:
            if not sizes[segment]:
                continue
            own = counts[segment]
            _count(tokens[first : first + sizes[segment]], counts[sizes.size :], own)
            first += sizes[segment]
            bits = _best_law(own, ends, laws, at)
            for token in range(TOKENS):
                joined[token] = own[token] + counts[group, token]
            joined_bits = _best_law(joined, ends, laws, at)
            if members and joined_bits <= group_bits + bits:
                for token in range(TOKENS):
                    counts[group, token] = joined[token]
                members, group_bits = members + 1, joined_bits
                continue
        if members:
            _best_law(counts[group], ends, laws, at)
            at = share_out(laws, at, ends)
            for _ in range(members - 1):
                laws[at] = SAME
                at += 1
        group, members, group_bits = segment, 1, bits
    return int(at)
