"""Estimates of a block's coded size under some contexts, from a few surveyed points."""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import GROUP
from rcode.jit import inline, kernel
from rcode.models.lanes import tokens
from rcode.models.lanes.contexts import MANTISSA_BITS, clip
from rcode.models.lanes.recipe import Scale
from rcode.models.lanes.tokens import MAX_PREDICTION, Rule
from rcode.vector import convert, full, load, store, total, view

_FAINTEST = 2.0**-12  # a rate below this costs next to nothing however it is modelled
_OCTAVES = 20  # that one scale spans, at most
_OVERFIT_BITS = 1.0  # by which each fitted count flatters the points; 0.72 when they are many
_LEARNING_BITS = 3.0  # that a mixture pays to learn each count


class Symbols(NamedTuple):
    tokens: np.ndarray
    alphabet: int
    raw_bits: float


class Binned(NamedTuple):
    scale: Scale
    bins: np.ndarray  # of each point


def symbols_of(rule: Rule, values: np.ndarray, level: np.ndarray) -> Symbols:
    found = np.empty(values.size, np.int32)
    raw_bits = _tokenize(rule, values, level, found)
    return Symbols(found, int(found.max()) + 1, raw_bits)


def binned(plane: int, estimates: np.ndarray, fineness: int) -> Binned:
    """The scale that spans a plane's estimates, with an octave to spare at each end."""
    steps = np.maximum(estimates, _FAINTEST).view(np.int32) >> MANTISSA_BITS - fineness
    highest = int(steps.max()) + (1 << fineness)
    lowest = max(int(steps.min()) - (1 << fineness), highest - (_OCTAVES << fineness))
    return Binned(Scale(plane, fineness, lowest, highest - lowest + 1), (steps - lowest).clip(0))


def coded_bits(symbols: Symbols, contexts: np.ndarray, count: int, size: int) -> float:
    """The bits for `size` values like the points, in `count` contexts."""
    counts = np.zeros(count * -(-symbols.alphabet // GROUP) * GROUP, np.float32)
    entropy, fitted = _entropy(contexts, symbols.tokens, counts.reshape(count, -1))
    points = contexts.size
    overfit = _OVERFIT_BITS * fitted * (1 - points / max(size, points))
    return (entropy + overfit + symbols.raw_bits) * size / points + fitted * _LEARNING_BITS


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
def _times_log2(count: np.ndarray) -> np.ndarray:
    """count * log2(count), and 0 for 0. The series in z = (m - 1)/(m + 1) is good to 1e-6."""
    bits = view(count, np.int32)
    mantissa = view(bits & (1 << MANTISSA_BITS) - 1 | 127 << MANTISSA_BITS, np.float32)
    z = (mantissa - 1) / (mantissa + 1)
    square = z * z
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9))))
    return count * (convert((bits >> MANTISSA_BITS) - 127, np.float32) + z * series * 2.88539008)


@kernel
def _entropy(contexts: np.ndarray, symbols: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The points' bits under maximum likelihood, and the number of counts that this fits."""
    for point in range(contexts.size):
        counts[np.uint32(contexts[point]), np.uint32(symbols[point])] += 1
    entropy = fitted = 0.0
    width = counts.shape[1]
    for context in range(len(counts)):
        seen = terms = used = full(GROUP, np.float32(0))
        for token in range(0, width, GROUP):
            count = load(counts, context * width + token, GROUP)
            seen, terms, used = seen + count, terms + _times_log2(count), used + clip(count, 0, 1)
        entropy += total(_times_log2(full(1, total(seen)))) - total(terms)
        fitted += total(used)
    return entropy, fitted
