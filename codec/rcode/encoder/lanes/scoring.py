"""Estimates of a block's coded size under some contexts, from a few surveyed points."""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import GROUP
from rcode.format.models.lanes import tokens
from rcode.format.models.lanes.contexts import MANTISSA_BITS, ONE_BITS, bin_of, clip
from rcode.format.models.lanes.recipe import Scale
from rcode.format.models.lanes.tokens import MAX_PREDICTION, Rule
from rcode.kernels.jit import inline, kernel
from rcode.kernels.vector import Vector, convert, full, load, store, to_bits, total, view

_FAINTEST = 2.0**-12  # a rate below this costs next to nothing however it is modelled
_OCTAVES = 20  # that one scale spans, at most
_OVERFIT_BITS = 1.0  # by which each fitted count flatters the points; 0.72 when they are many
_LEARNING_BITS = 3.0  # that a mixture pays to learn each count
_TWO_OVER_LN2 = 2.88539008


class Symbols(NamedTuple):
    """The tokens of the surveyed points."""

    tokens: np.ndarray
    alphabet: int
    raw_bits: float


class Contexts(NamedTuple):
    """The contexts of the surveyed points, and the bits that the block needs under them."""

    bits: float
    scales: tuple[Scale, ...]
    of_points: np.ndarray
    size: int
    fitted: float  # counts that are not zero


def symbols_of(rule: Rule, values: np.ndarray, level: np.ndarray) -> Symbols:
    found = np.empty(values.size, np.int32)
    raw_bits = _tokenize(rule, values, level, found)
    return Symbols(found, int(found.max()) + 1, raw_bits)


def scale_of(plane: int, estimates: np.ndarray, fineness: int) -> Scale:
    """The scale that spans a plane's estimates, with an octave to spare at each end."""
    ends = np.array([max(estimates.min(), _FAINTEST), max(estimates.max(), _FAINTEST)], np.float32)
    least, most = (ends.view(np.int32) >> (MANTISSA_BITS - fineness)).tolist()
    highest = most + (1 << fineness)
    lowest = max(least - (1 << fineness), highest - (_OCTAVES << fineness))
    return Scale(plane, fineness, lowest, highest - lowest + 1)


def one_context(symbols: Symbols, block_size: int) -> Contexts:
    none = Contexts(0.0, (), np.zeros(symbols.tokens.size, np.int32), 1, 0.0)
    flat = refined(none, Scale(0, 0, 0, 1), none.of_points.view(np.float32), symbols, block_size)
    return none._replace(bits=flat.bits, fitted=flat.fitted)


def refined(
    contexts: Contexts, scale: Scale, estimates: np.ndarray, symbols: Symbols, block_size: int
) -> Contexts:
    """The contexts with one more scale, which becomes their most significant."""
    size, points = contexts.size * scale.bins, estimates.size
    counts = np.zeros((size, -(-symbols.alphabet // GROUP) * GROUP), np.float32)
    joint = contexts.of_points.copy()
    cuts = (MANTISSA_BITS - scale.fineness, scale.lowest, scale.bins)
    entropy, fitted = _entropy(joint, contexts.size, estimates, cuts, symbols.tokens, counts)
    overfit = _OVERFIT_BITS * fitted * (1 - points / max(block_size, points))
    bits = (entropy + overfit + symbols.raw_bits) * block_size / points + fitted * _LEARNING_BITS
    return Contexts(bits, (scale, *contexts.scales), joint, size, fitted)


@kernel
def _tokenize(rule: Rule, values: np.ndarray, levels: np.ndarray, found: np.ndarray) -> float:
    raw_bits = 0.0
    for point in range(0, values.size, GROUP):
        value = convert(clip(load(values, point, GROUP), -MAX_PREDICTION, MAX_PREDICTION), np.int32)
        level = clip(load(levels, point, GROUP), -MAX_PREDICTION, MAX_PREDICTION)
        token, raw_count, _ = tokens.split(rule, tokens.fold(rule, value, level))
        store(found, point, token)
        raw_bits += total(convert(raw_count, np.float32))
    return raw_bits


@inline
def _times_log2(count: Vector) -> Vector:
    """count * log2(count), and 0 for 0. The series in z = (m - 1)/(m + 1) is good to 1e-6."""
    bits = view(count, np.int32)
    mantissa = view(bits & (1 << MANTISSA_BITS) - 1 | ONE_BITS, np.float32)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9))))
    exponent = convert((bits - ONE_BITS) >> MANTISSA_BITS, np.float32)
    return count * (exponent + z * series * _TWO_OVER_LN2)


@kernel
def _entropy(
    contexts: np.ndarray,
    size: int,
    estimates: np.ndarray,
    cuts: tuple[int, int, int],
    symbols: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, float]:
    """Refine the contexts; return the bits under maximum likelihood, and the counts fitted."""
    for point in range(0, contexts.size, GROUP):
        bins = bin_of(load(estimates, point, GROUP), cuts[0], cuts[1], cuts[2])
        store(contexts, point, load(contexts, point, GROUP) + bins * size)
    for point in range(contexts.size):
        counts[np.uint32(contexts[point]), np.uint32(symbols[point])] += np.float32(1)
    entropy = fitted = 0.0
    width = counts.shape[1]
    for context in range(len(counts)):
        seen = terms = used = full(GROUP, np.float32(0))
        for token in range(0, width, GROUP):
            count = load(counts, context * width + token, GROUP)
            if to_bits(count > 0):
                seen, used = seen + count, used + clip(count, 0, 1)
                terms += _times_log2(count)
        entropy += total(_times_log2(full(1, total(seen)))) - total(terms)
        fitted += total(used)
    return entropy, fitted
