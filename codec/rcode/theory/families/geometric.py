"""Waiting times in whole ticks."""

import dataclasses

from rcode.theory.families.base import Family
from rcode.theory.families.negative_binomial import NegativeBinomial


@dataclasses.dataclass(frozen=True)
class Geometric(Family):
    """Failures before the first success: the negative binomial of shape 1."""

    name = "geometric"

    def core(self, whole: bool) -> NegativeBinomial:
        return NegativeBinomial(1)
