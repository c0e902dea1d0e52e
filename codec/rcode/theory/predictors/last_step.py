"""Takimoto and Warmuth's strategies, which predict with one member of the family."""

import dataclasses
import math
from typing import Any

import numpy as np

from rcode import exact
from rcode.coders.laws import Law
from rcode.theory import parameters
from rcode.theory.families.base import Family, Scalar
from rcode.theory.families.categorical import Categorical
from rcode.theory.families.gaussian import Gaussian
from rcode.theory.families.poisson import Poisson
from rcode.theory.families.sample import Sample, least
from rcode.theory.predictors.base import (
    QUICK_MEAN,
    Additive,
    Bound,
    NumberRule,
    Ranged,
    Strategy,
    SymbolRule,
)
from rcode.theory.predictors.snml import HindsightSymbols, hindsight_weight, theorem_1

MAX_LOOKAHEAD = 256  # each value takes time in proportion

_RANGE_STEPS = 30  # a fitted end is rounded outwards by at most this fraction of the range


@dataclasses.dataclass(frozen=True)
class PlugIn(NumberRule):
    """The minimax member for a last value from `low` to `high`. If they meet, this is Forward."""

    low: float
    high: float

    def next_mean(self, seen: float, total: float) -> float:
        if self.low == self.high:
            return (total + self.low) / (seen + 1)
        return self.family.last_step_mean(total + self.low, total + self.high, seen + 1)

    def law(self, seen: float, total: float, scratch: np.ndarray) -> Law:
        return self.family.law_around(seen, total, self.next_mean(seen, total), 0.0)

    def log_density(self, law: Law, x: float) -> float:
        return self.family.log_member(law.mean, x)

    def zero_mass(self, seen: float, total: float) -> tuple[float, float]:
        if not self.family.discrete or total > QUICK_MEAN * seen:
            return 0.0, 0.0
        mean = self.next_mean(seen, total)
        return exact.exp(-self.family.divergence(0.0, mean)) if mean < QUICK_MEAN else 0.0, mean

    def mass_ratio(self, seen: float, mean: float, x: float) -> float:
        return self.family.member_ratio(mean, x)


@dataclasses.dataclass(frozen=True)
class Lookahead(SymbolRule):
    """Plays NML on bits as if `steps` of them remained."""

    coupled = True

    steps: int

    def weight(self, counts: np.ndarray, symbol: int) -> float:
        own, other = counts[symbol], counts[1 - symbol]
        scale = own + other + self.steps / 2  # keeps the products near one
        term = total = hindsight_weight(own)
        for more in range(1, int(self.steps)):
            term *= (self.steps - more) / more * (hindsight_weight(own + more) / scale)
            total = total * (hindsight_weight(other + (self.steps - 1 - more)) / scale) + term
        return total


def theorem_2_slope(family: Scalar, low: float, high: float) -> float:
    """M: the most that (μ − A)(B − μ)/(2V(μ)) reaches from A to B."""

    def negated(log_odds: float) -> float:
        below, above = ((high - low) / (1 + math.exp(x)) for x in (-log_odds, log_odds))
        variance = family.variance(low + below)
        return -below * above / (2 * variance) if variance > 0 else 0.0

    rough = least(negated, -60, 20)  # the most may be a limit at A = 0
    return -least(negated, rough.x - 0.01, rough.x + 0.01).cost


def theorem_2(family: Scalar, length: int, low: float, high: float, whole: bool) -> Bound:
    slope = theorem_2_slope(family, low, high)
    if (isinstance(family, Gaussian) and not whole) or (isinstance(family, Poisson) and low == 0):
        formula = f"Theorem 2: M (1 + ln n), M = {slope:.4g}"
        return Bound(slope * (1 + math.log(length)), formula, proven=True)
    return Bound(slope * math.log(length), f"Theorem 2: M ln n + O(1), M = {slope:.4g}", False)


@dataclasses.dataclass(frozen=True)
class LastStep(Ranged):
    """Last-step Minimax for values in [A, B] = [`low`, `high`].

    On bits, `q` above 1 plays as if that many trials remained.
    """

    name = "last-step"

    q: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parameters.check_whole("q", self.q, 1, MAX_LOOKAHEAD)

    @classmethod
    def applies_to(cls, family: type[Family]) -> bool:
        return family is not Categorical

    def value_range(self, family: Any) -> tuple[float, float]:
        return self.mean_range(family)

    def fitted(self, family: Any, sample: Sample) -> "LastStep":
        if family.alphabet() or None not in (self.low, self.high):
            return self
        low = sample.low if self.low is None else self.low
        high = sample.high if self.high is None else self.high
        if low == high:
            gap = max(1, abs(low) / 1e9)
            can_rise = self.high is None and high + gap <= family.highest()
            low, high = (low, high + gap) if can_rise else (low - gap, high)
        resolution = max((high - low) / _RANGE_STEPS, float(sample.whole))
        lower = parameters.rounded_outwards(low, low, min(resolution, low - family.lowest or 1))[0]
        higher = min(parameters.rounded_outwards(high, high, resolution)[1], family.highest())
        return LastStep(
            lower if self.low is None else low, higher if self.high is None else high, self.q
        )

    def _is_on_bits(self, family: Any) -> bool:
        return family.alphabet() == 2 and self.mean_range(family) == (0, 1)

    def rule(self, family: Any, length: int | None) -> Any:
        steps = int(self.q or 1)
        if self._is_on_bits(family):
            return HindsightSymbols(2) if steps == 1 else Lookahead(2, steps)
        if steps > 1:
            raise ValueError("q-last-step is for the bernoulli family on [0, 1]: leave out q")
        self.require_finite_integral(family)
        low, high = self.mean_range(family)
        if math.isinf(high):
            raise ValueError("last-step needs a limit to the values: give it high=")
        return PlugIn(family, False, low, high)

    def bound(self, family: Any, length: int, means: tuple[float, float], whole: bool) -> Bound:
        if self._is_on_bits(family):
            return theorem_1(length)._replace(proven=(self.q or 1) == 1)
        return theorem_2(family, length, *self.mean_range(family), whole)


@dataclasses.dataclass(frozen=True)
class Forward(Strategy):
    """The Forward algorithm: the member with mean (`a` + S)/(n + 1), for a first guess `a`."""

    name = "forward"

    a: float | None = None

    def __post_init__(self) -> None:
        parameters.check("a", self.a)

    def fitted(self, family: Any, sample: Sample) -> "Forward":
        if self.a is not None or family.alphabet():
            return self
        mean = sample.mean
        if not family.lowest < mean < family.highest():
            return Forward(mean + 0.5 if mean == family.lowest else mean - 0.5)
        room = min(mean - family.lowest, family.highest() - mean)
        return Forward(parameters.rounded(mean, min(room, math.sqrt(family.variance(mean)))))

    def rule(self, family: Any, length: int | None) -> Any:
        symbols = family.alphabet()
        if symbols and self.a in (None, 1 / symbols):
            return Additive(symbols, 1 / symbols)
        if not isinstance(family, Scalar):
            raise ValueError(f"the first guess for {symbols} symbols is 1/{symbols}: leave out a")
        if self.a is None or not family.lowest < self.a < family.highest():
            raise ValueError(
                f"forward needs a first guess a= strictly between {family.lowest:g} and"
                f" {family.highest():g}, not {self.a}"
            )
        return PlugIn(family, False, float(self.a), float(self.a))

    def bound(self, family: Any, length: int, means: tuple[float, float], whole: bool) -> Bound:
        if family.alphabet():
            return super().bound(family, length, means, whole)
        # Forward is last-step to first order; no bound of its own is known for every family.
        return theorem_2(family, length, *means, whole)._replace(proven=False)
