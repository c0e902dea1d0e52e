"""Runs a rule for symbols along a sequence: to code it, to measure it or to forecast it.

The weights are the leaves of a binary tree in which each node is the sum of its two children.
A symbol is coded as its path from the root, in time that grows with the logarithm of the alphabet.
"""

from typing import Any

import numpy as np

from rcode import exact
from rcode.coders import serial
from rcode.coders.serial import Coder
from rcode.coders.stream import Stream
from rcode.kernels import jit
from rcode.kernels.records import shared, shared_inline
from rcode.theory.predictors import catalog  # noqa: F401  (the kernels depend on every rule)
from rcode.theory.predictors.base import FORGOTTEN, SymbolRule
from rcode.theory.predictors.nml import Urn

_RING = 512  # weights of each bit that are at hand


@shared
def _weigh(rule: Any, counts: np.ndarray, tree: np.ndarray, first: int, stop: int) -> None:
    """Bring the tree up to date for the symbols from `first` to `stop` − 1."""
    leaves = len(tree) // 2
    for symbol in range(first, stop):
        tree[leaves + symbol] = rule.weight(counts, symbol)
    low, high = leaves + first, leaves + stop - 1
    while low > 1:
        low, high = low // 2, high // 2
        for node in range(low, high + 1):
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@shared
def _take(rule: Any, counts: np.ndarray, tree: np.ndarray, symbol: int) -> None:
    counts[symbol] += 1
    first, stop = (0, len(counts)) if rule.coupled else (symbol, symbol + 1)
    _weigh(rule, counts, tree, first, stop)


@jit.kernel
def _code(
    coder: Coder,
    buffer: np.ndarray,
    rule: Any,
    counts: np.ndarray,
    tree: np.ndarray,
    values: np.ndarray,
) -> Coder:
    leaves = len(tree) // 2
    _weigh(rule, counts, tree, 0, len(counts))
    for index in range(len(values)):
        node, place = 1, leaves // 2
        while place:
            is_right = tree[2 * node] == 0
            if not is_right and tree[2 * node + 1] > 0:
                chance = tree[2 * node + 1] / tree[node]
                coder, is_right = serial.code_bit(
                    coder, buffer, chance, (values[index] & place) != 0
                )
            node, place = 2 * node + int(is_right), place // 2
        values[index] = min(node - leaves, len(counts) - 1)
        _take(rule, counts, tree, values[index])
    return coder


@shared_inline
def _scaled_chance(weights: np.ndarray, zeros: int, ones: int) -> int:
    # Masking shows the compiler that the indices are not negative.
    zero, one = weights[0, zeros & (_RING - 1)], weights[1, ones & (_RING - 1)]
    return int(one * serial.CERTAIN / (zero + one))


@shared_inline
def _code_stride(
    coder: Coder, buffer: np.ndarray, weights: np.ndarray, zeros: int, ones: int, bits: np.ndarray
) -> tuple[Coder, int]:
    chance = _scaled_chance(weights, zeros, ones)
    for index in range(len(bits)):
        if coder.decoding:  # both next chances are worked out while it waits for this bit
            after_zero = _scaled_chance(weights, zeros + 1, ones)
            after_one = _scaled_chance(weights, zeros, ones + 1)
        coder, bit = serial.code_scaled(coder, buffer, chance, int(np.int64(bits[index])))
        zeros, ones = zeros + 1 - bit, ones + bit
        if coder.decoding:
            bits[index], chance = bit, after_zero + ((after_one - after_zero) & -bit)
        else:
            chance = _scaled_chance(weights, zeros, ones)
    return coder, ones


@jit.kernel
def _code_bits(
    coder: Coder, buffer: np.ndarray, rule: Any, counts: np.ndarray, values: np.ndarray
) -> Coder:
    """`_code` for two symbols whose weights each follow their own count, and are tabled ahead."""
    weights = np.empty((2, _RING))
    tabled = np.empty(2, np.int64)
    tabled[0], tabled[1] = counts[0], counts[1]
    for start in range(0, len(values), _RING - 1):
        bits = values[start : start + _RING - 1]
        zeros, ones = int(counts[0]), int(counts[1])
        for symbol, count in enumerate((zeros, ones)):
            for ahead in range(tabled[symbol], count + _RING):
                weights[symbol, ahead & (_RING - 1)] = rule.weight_of(float(ahead))
            tabled[symbol] = count + _RING
        # Each direction gets a loop of its own, without the other's branches.
        _, low, width, position = coder
        if coder.decoding:
            reader = Coder(True, low, width, position)
            coder, total = _code_stride(reader, buffer, weights, zeros, ones, bits)
        else:
            writer = Coder(False, low, width, position)
            coder, total = _code_stride(writer, buffer, weights, zeros, ones, bits)
        counts[0], counts[1] = zeros + len(bits) - (total - ones), total
    return coder


@jit.kernel
def _measure(
    rule: Any, counts: np.ndarray, tree: np.ndarray, discount: float, values: np.ndarray
) -> np.ndarray:
    nats = np.empty(len(values))
    _weigh(rule, counts, tree, 0, len(counts))
    for index in range(len(values)):
        nats[index] = exact.log(tree[1] / tree[len(tree) // 2 + values[index]])
        if discount < 1:
            for symbol in range(len(counts)):
                counts[symbol] = counts[symbol] * discount if counts[symbol] > FORGOTTEN else 0.0
            _weigh(rule, counts, tree, 0, len(counts))
        _take(rule, counts, tree, values[index])
    return nats


class SymbolRun:
    """A rule and its place in a sequence. A `discount` is for forecasts: files use `TrieRun`."""

    def __init__(self, rule: SymbolRule, discount: float = 1.0) -> None:
        self._discount = discount
        self.rule = rule
        self._counts = np.zeros(rule.symbols)
        self._tree = np.zeros(2 << (rule.symbols - 1).bit_length())
        self._has_bits = rule.symbols == 2 and not rule.coupled and not isinstance(rule, Urn)
        self.dtype = np.uint8 if self._has_bits else np.int64  # of what `code` takes

    def code(self, stream: Stream, values: np.ndarray) -> None:
        """Write `values` to the stream, or fill them from it."""
        state = (stream.coder, stream.buffer, self.rule, self._counts)
        if self._has_bits:
            stream.coder = _code_bits(*state, values)
        else:
            stream.coder = _code(*state, self._tree, values)

    def nats(self, values: np.ndarray) -> np.ndarray:
        """−ln q of each value in turn."""
        return _measure(
            self.rule, self._counts, self._tree, self._discount, values.astype(np.int64)
        )

    def forecast(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges of one bin for each symbol, and their masses."""
        if not self._tree[1]:
            self.nats(np.empty(0))  # weighs the symbols for the first time
        weights = self._tree[self._tree.size // 2 :][: self.rule.symbols]
        return np.arange(self.rule.symbols + 1), weights / self._tree[1]

    def log_chance(self, value: np.ndarray) -> float:
        """ln q of the one symbol in `value`, which is not learned."""
        return exact.log(float(self.forecast()[1][int(value.item())]))

    def cdf(self, x: float) -> float:
        """The chance that the next symbol is at most `x`, a whole number."""
        return float(self.forecast()[1][: int(x) + 1].sum())
