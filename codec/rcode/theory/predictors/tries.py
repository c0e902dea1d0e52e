"""Runs a rule for symbols in many contexts, each of which keeps only the symbols that it has seen.

A context is a binary trie of rows. A row holds, for each of its two halves, the weight that the
half has gained since the start, and then the half's own row, or at the last level its count.
"""

from typing import Any

import numpy as np

from rcode import exact
from rcode.coders import serial
from rcode.coders.serial import Coder
from rcode.coders.stream import Stream
from rcode.kernels import jit
from rcode.theory import contexts
from rcode.theory.contexts import ContextMemory, ContextTable
from rcode.theory.predictors import catalog  # noqa: F401  (the kernels depend on every rule)
from rcode.theory.predictors.base import FORGOTTEN, SymbolRule

_BELOW = 2  # where a row's links start


@jit.inline
def _count(rows: np.ndarray, row: int, symbol: int, top: int) -> float:
    """How often `symbol` has come. `top` is the highest bit that a symbol can have."""
    while top > 1:
        row, top = int(rows[row, _BELOW + ((symbol & top) != 0)]), top // 2
    return rows[row, _BELOW + (symbol & 1)]


@jit.inline
def _gains(rows: np.ndarray, row: int, both: float, discount: float) -> tuple[float, float]:
    """A discount reaches a row only when it is visited, by scaling its gains to their sum."""
    left, right = rows[row, 0], rows[row, 1]
    if discount == 1:
        return left, right
    if both < FORGOTTEN or left + right < FORGOTTEN:
        return 0.0, 0.0
    scale = both / (left + right)
    return left * scale, right * scale


@jit.inline
def _weight_of(rule: Any, count: float, scratch: np.ndarray) -> float:
    if rule.coupled:
        return 0.0
    scratch[0] = count
    return rule.weight(scratch, 0)


@jit.inline
def _learn(
    rule: Any,
    table: ContextTable,
    row: int,
    symbol: int,
    top: int,
    times: float,
    discount: float,
    scratch: np.ndarray,
) -> None:
    rows = table.rows
    count = _count(rows, row, symbol, top)
    gain = _weight_of(rule, count + times, scratch) - _weight_of(rule, count, scratch)
    both = (rows[row, 0] + rows[row, 1]) * discount
    while top:
        half = int((symbol & top) != 0)
        rows[row, 0], rows[row, 1] = _gains(rows, row, both, discount)
        both = rows[row, half]
        rows[row, half] += gain
        if top == 1:
            rows[row, _BELOW + half] += times
        else:
            if rows[row, _BELOW + half] == 0:
                rows[row, _BELOW + half] = contexts.new_row(table)
            row = int(rows[row, _BELOW + half])
        top //= 2


@jit.inline
def _coupled_weight(rule: Any, counts: np.ndarray, first: int, stop: int) -> float:
    weight = 0.0
    for symbol in range(first, stop):
        weight += rule.weight(counts, symbol)
    return weight


@jit.kernel
def _run(
    coder: Coder,
    buffer: np.ndarray,
    rule: Any,
    table: ContextTable,
    top: int,
    discount: float,
    values: np.ndarray,
    nats: np.ndarray,
) -> Coder:
    """Code the values or, if there is room for them in `nats`, measure them."""
    rows, symbols = table.rows, int(rule.symbols)
    counts = np.zeros(symbols if rule.coupled else 1)
    unseen = _weight_of(rule, 0.0, counts)
    for index in range(len(values)):
        if not len(nats) and serial.is_spent(coder, buffer):
            break
        root = row = contexts.next_row(table, index)
        if rule.coupled:
            for symbol in range(symbols):
                counts[symbol] = _count(rows, root, symbol, top)
        symbol, half, both, chance = 0, top, rows[row, 0] + rows[row, 1], 1.0
        while half:
            left_gain, right_gain = _gains(rows, row, both, discount)
            middle, stop = symbol + half, min(symbol + 2 * half, symbols)
            is_right = False
            if middle < stop:
                left, right = left_gain + half * unseen, right_gain + (stop - middle) * unseen
                if rule.coupled:
                    left = _coupled_weight(rule, counts, symbol, middle)
                    right = _coupled_weight(rule, counts, middle, stop)
                is_right = (values[index] & half) != 0
                if len(nats):
                    chance *= (right if is_right else left) / (left + right)
                else:
                    coder, is_right = serial.code_bit(
                        coder, buffer, right / (left + right), is_right
                    )
            symbol, both = (middle, right_gain) if is_right else (symbol, left_gain)
            row, half = int(rows[row, _BELOW + is_right]), half // 2
        values[index] = symbol
        if len(nats):
            nats[index] = -exact.log(chance)
        _learn(rule, table, root, symbol, top, 1.0, discount, counts)
        contexts.remember(table, symbol)
    return coder


@jit.kernel
def _learn_counts(
    rule: Any,
    table: ContextTable,
    top: int,
    roots: np.ndarray,
    symbols: np.ndarray,
    counts: np.ndarray,
) -> None:
    scratch = np.zeros(1)
    for index in range(len(roots)):
        _learn(rule, table, roots[index], symbols[index], top, counts[index], 1.0, scratch)


class TrieRun:
    """A rule and its place in a sequence. Each value first scales its context by `discount`."""

    dtype = np.int64  # of what `code` takes

    def __init__(self, rule: SymbolRule, contexts: ContextMemory, discount: float) -> None:
        self.rule = rule
        self.contexts = contexts
        self._discount = discount
        self._levels = (rule.symbols - 1).bit_length()
        self._top = 1 << (self._levels - 1)

    def learn(self, keys: np.ndarray, symbols: np.ndarray, counts: np.ndarray) -> None:
        """Take it that each symbol has come so often in the context of its key."""
        roots = self.contexts.rows_of(keys, self._levels)
        entries = symbols.astype(np.int64), counts.astype(np.float64)
        _learn_counts(self.rule, self.contexts.table, self._top, roots, *entries)

    def code(self, stream: Stream, values: np.ndarray) -> None:
        """Write `values` to the stream, or fill them from it."""
        self._run(stream, values, np.empty(0))

    def nats(self, values: np.ndarray) -> np.ndarray:
        """−ln q of each value in turn."""
        nats = np.empty(values.size)
        self._run(Stream(), values.astype(np.int64), nats)
        return nats

    def _run(self, stream: Stream, values: np.ndarray, nats: np.ndarray) -> None:
        table = self.contexts.for_next(values.size, self._levels)
        stream.coder = _run(
            stream.coder, stream.buffer, self.rule, table, self._top, self._discount, values, nats
        )
        self.contexts.check_size()
