"""Sequential NML: each value in proportion to the maximised likelihood if it came next."""

import dataclasses
import math
from typing import Any

import numpy as np

from rcode import exact
from rcode.kernels.records import shared_inline
from rcode.theory import cells
from rcode.theory.families.base import Family
from rcode.theory.laws import Law
from rcode.theory.predictors.base import NumberRule, Strategy, SymbolRule

# A family with more variance at a mean of 1 can be nearly all zeros and yet have a long tail.
_LONG_TAILED = 21
_SERIES_FROM = 128
_SMALL_WEIGHTS = np.array([(k + 1) ** (k + 1) / k**k / math.e for k in range(_SERIES_FROM)])


@shared_inline
def hindsight_weight(count: float) -> float:
    """w(k) = (k + 1)^(k+1)/(e·k^k): the worth in hindsight of a symbol seen k times."""
    if count < _SERIES_FROM:
        return float(_SMALL_WEIGHTS[int(count)])
    middle = count + 0.5
    inverse = 1 / middle
    return middle - (1 / 24 + (13 / 5760) * (inverse * inverse)) * inverse


@dataclasses.dataclass(frozen=True)
class HindsightSymbols(SymbolRule):
    """For two symbols this is also the Last-step Minimax rule."""

    def weight_of(self, count: float) -> float:
        return hindsight_weight(count)


@dataclasses.dataclass(frozen=True)
class HindsightNumbers(NumberRule):
    def law(self, seen: float, total: float, scratch: np.ndarray) -> Law:
        mean = total / seen if seen > 0 else self.family.highest() / 2
        mass = cells.total_mass(self, self.family.law_around(seen, total, mean, 0.0), scratch)
        # The true sum is never below one, but the cells miss what lies beyond 2⁶¹.
        return self.family.law_around(seen, total, mean, exact.log(max(mass, 1.0)))

    def log_density(self, law: Law, x: float) -> float:
        return self.family.log_hindsight(law.seen, law.total, x) - law.log_scale

    def is_costly(self) -> bool:
        return self.family.variance(1.0) > _LONG_TAILED


@dataclasses.dataclass(frozen=True)
class Snml(Strategy):
    """Sequential normalised maximum likelihood, for symbols and counts. It needs no range."""

    name = "snml"

    @classmethod
    def applies_to(cls, family: type[Family]) -> bool:
        return family.discrete

    def spells_first(self, family: Any) -> bool:
        return math.isinf(family.highest())

    def rule(self, family: Any, length: int | None) -> Any:
        if family.alphabet():
            return HindsightSymbols(family.alphabet())
        return HindsightNumbers(family, self.spells_first(family))
