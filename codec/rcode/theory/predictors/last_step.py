"""Takimoto and Warmuth's strategies, which predict with one member of the family."""

import dataclasses
import math
from typing import Any

import numpy as np

from rcode import exact
from rcode.theory import parameters
from rcode.theory.families.base import Family, Scalar
from rcode.theory.families.categorical import Categorical
from rcode.theory.laws import Law
from rcode.theory.predictors.base import (
    QUICK_MEAN,
    Additive,
    NumberRule,
    Ranged,
    Strategy,
    SymbolRule,
)
from rcode.theory.predictors.snml import HindsightSymbols, hindsight_weight

MAX_LOOKAHEAD = 256  # each value takes time in proportion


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

    def is_on_bits(self, family: Any) -> bool:
        return family.alphabet() == 2 and self.mean_range(family) == (0, 1)

    def rule(self, family: Any, length: int | None) -> Any:
        steps = int(self.q or 1)
        if self.is_on_bits(family):
            return HindsightSymbols(2) if steps == 1 else Lookahead(2, steps)
        if steps > 1:
            raise ValueError("q-last-step is for the bernoulli family on [0, 1]: leave out q")
        self.require_finite_integral(family)
        low, high = self.mean_range(family)
        if math.isinf(high):
            raise ValueError("last-step needs a limit to the values: give it high=")
        return PlugIn(family, False, low, high)


@dataclasses.dataclass(frozen=True)
class Forward(Strategy):
    """The Forward algorithm: the member with mean (`a` + S)/(n + 1), for a first guess `a`."""

    name = "forward"
    is_conjugate = True

    a: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parameters.check("a", self.a)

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
