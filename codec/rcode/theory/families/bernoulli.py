"""Bits."""

import dataclasses

from rcode.theory.families.base import Family
from rcode.theory.families.binomial import Binomial


@dataclasses.dataclass(frozen=True)
class Bernoulli(Family):
    """Zeros and ones: the binomial of one trial."""

    name = "bernoulli"

    def highest(self) -> float:
        return 1.0

    def core(self, whole: bool) -> Binomial:
        return Binomial(1)

    def alphabet(self) -> int:
        return 2
