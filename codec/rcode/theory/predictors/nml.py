"""Shtarkov's normalised maximum likelihood, whose regret is the least that any code can promise.

Its one-step rule is too slow to use. The same probability factors into that of the sufficient
statistic and that of the sequence given the statistic, and both are quick to code.
"""

import dataclasses
from typing import Any

import numpy as np

from rcode import exact
from rcode.coders.stream import Stream
from rcode.kernels import jit
from rcode.theory import laws
from rcode.theory.families import minimax
from rcode.theory.families.binomial import Binomial
from rcode.theory.laws import Law
from rcode.theory.predictors.base import NumberRule, Ranged, SymbolRule

MAX_SYMBOL_WORK = 1 << 31  # values times symbols: coding the counts takes time in proportion


@dataclasses.dataclass(frozen=True)
class Bridge(NumberRule):
    """Codes the sum of `length` values, and then each value given that the sum is `goal`."""

    length: int
    low: float
    high: float
    log_sum: float
    goal: float = 0.0

    def law(self, seen: float, total: float, scratch: np.ndarray) -> Law:
        family = self.family
        if seen == minimax.BEFORE_TOTAL:
            return minimax.totals_law(family, self.length, self.low, self.high, self.log_sum)
        rest, others = self.goal - total, self.length - seen - 1
        free = family.law_around(seen, total, rest / (others + 1), 0.0)
        first = max(free.first, laws.whole(rest - others * free.last))
        last = min(free.last, laws.whole(rest - others * free.first))
        start = free.start if first == free.first else first - 0.5
        log_scale = family.log_peak(rest, others + 1)
        return Law(seen, total, free.mean, free.centre, free.spread, log_scale, first, last, start)

    def log_density(self, law: Law, x: float) -> float:
        family = self.family
        if law.seen == minimax.BEFORE_TOTAL:
            return family.log_peak(x, self.length) - law.log_scale
        rest, others = self.goal - law.total - x, self.length - law.seen - 1
        if others == 0:
            return 0.0
        later = family.log_peak(rest, others) - others * family.divergence(rest / others, law.mean)
        return family.log_member(law.mean, x) + later - law.log_scale


@dataclasses.dataclass(frozen=True)
class Urn(SymbolRule):
    """Draws symbols without replacement from a `stock` of each."""

    stock: np.ndarray

    def weight(self, counts: np.ndarray, symbol: int) -> float:
        return self.stock[symbol] - counts[symbol]


@jit.kernel
def _log_split_mass(both: Binomial, left: int, right: int, start: int, stop: int) -> float:
    """ln of Shtarkov's sum over sequences with from `start` to `stop` − 1 symbols on the left."""
    top, mass = -np.inf, 0.0
    for count in range(start, stop):
        term = both.log_peak(float(count), 1.0) + minimax.log_symbols_sum(left, float(count))
        term += minimax.log_symbols_sum(right, both.trials - count)
        if term > top:
            top, mass = term, mass * exact.exp(top - term)
        mass += exact.exp(term - top)
    return top + exact.log(mass)


def code_counts(stream: Stream, counts: np.ndarray, length: int) -> None:
    """Code how `length` values share out among the symbols, half of the alphabet at a time."""
    if counts.size == 1 or length == 0:
        counts[:] = length
        return
    left, right = np.split(counts, [counts.size // 2])
    on_left, both = int(left.sum()), Binomial(length)
    start, stop = 0, length + 1
    while stop - start > 1:
        middle = (start + stop) // 2
        below = _log_split_mass(both, left.size, right.size, start, middle)
        above = _log_split_mass(both, left.size, right.size, middle, stop)
        is_below = stream.bit(1 / (1 + exact.exp(above - below)), on_left < middle)
        start, stop = (start, middle) if is_below else (middle, stop)
    code_counts(stream, left, start)
    code_counts(stream, right, length - start)


@dataclasses.dataclass(frozen=True)
class Nml(Ranged):
    """Shtarkov's NML over the sequences whose mean is from `low` to `high`: the yardstick."""

    name = "nml"

    def rule(self, family: Any, length: int | None) -> Any:
        raise ValueError("nml looks at all the values before it predicts any: use snml or jeffreys")

    def first_part(self, family: Any, length: int, whole: bool) -> Bridge | Urn:
        """The rule, with its statistic still to be filled in."""
        self.require_finite_integral(family)
        low, high = self.mean_range(family)
        symbols = family.alphabet()
        if symbols and (low, high) == (0, family.highest()):
            if symbols * length > MAX_SYMBOL_WORK:
                raise ValueError(
                    f"nml takes up to 2³¹ values times symbols, not {length:,} × {symbols:,}:"
                    " use tilted"
                )
            return Urn(symbols, np.zeros(symbols))
        means = low, high
        if whole and not family.discrete:  # the bins of the outermost sums reach further
            sums = minimax.totals_law(family, length, low, high, 0.0)
            means = sums.start / length, (sums.last + 0.5) / length
        return Bridge(family, False, length, low, high, minimax.log_sum(family, length, *means))
