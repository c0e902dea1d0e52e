"""Takeuchi and Barron's strategies: the Jeffreys mixture and the variants of its prior."""

import dataclasses
import math
from typing import Any

from rcode import exact
from rcode.theory import parameters
from rcode.theory.families.base import Family
from rcode.theory.families.inverse_gaussian import InverseGaussian
from rcode.theory.families.poisson import Poisson
from rcode.theory.predictors.base import Additive, Ranged
from rcode.theory.predictors.mixture import Mixture

MAX_ALPHA = 0.5  # the papers' tilt tends to zero; a steeper one defeats the quadrature


@dataclasses.dataclass(frozen=True)
class Jeffreys(Ranged):
    """The Jeffreys mixture over the means G = [`low`, `high`], by default all of them.

    Where that prior is improper, the first value is spelled out and the mixture takes over from
    the second. `enlarge` mixes over Gₙ instead, which spares a mean on the edge of G one bit.
    """

    name = "jeffreys"
    is_conjugate = True

    enlarge: bool = False

    def support(self, family: Any, length: int | None) -> tuple[float, float]:
        """The means that the prior covers."""
        low, high = self.mean_range(family)
        whole_space = family.lowest, family.highest()
        if not self.enlarge or (low, high) == whole_space:
            return low, high
        length = self.known_length(length)
        margin = math.sqrt(exact.log(float(length)) / length)
        lower, higher = family.arc(low) - margin, family.arc(high) + margin
        return (
            family.mean_at(lower) if lower > family.arc(whole_space[0]) else whole_space[0],
            family.mean_at(higher) if higher < family.arc(whole_space[1]) else whole_space[1],
        )

    def spells_first(self, family: Any) -> bool:
        return not self.has_finite_integral(family)

    def rule(self, family: Any, length: int | None) -> Any:
        return self._mixture(family, length)

    def _mixture(
        self, family: Any, length: int | None, alpha: float = 0.0, end_mass: float = 0.0
    ) -> Any:
        low, high = self.support(family, length)
        whole_space = (low, high) == (family.lowest, family.highest())
        if whole_space and family.alphabet():
            return Additive(family.alphabet(), (1 - alpha) / 2)
        middle = (family.arc(low) + family.arc(high)) / 2
        guess = family.mean_at(middle) if math.isfinite(middle) else 1.0
        spelled = self.spells_first(family)
        return Mixture(family, spelled, low, high, not whole_space, guess, alpha, end_mass)


@dataclasses.dataclass(frozen=True)
class Tilted(Jeffreys):
    """The mixture under the prior J^((1−α)/2), which favours the boundary.

    `alpha` follows a schedule in the length unless it is given.
    """

    name = "tilted"

    alpha: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parameters.check("alpha", self.alpha, 1e-9, MAX_ALPHA)

    def is_proper_everywhere(self, family: Any) -> bool:
        whole_space = self.mean_range(family) == (family.lowest, family.highest())
        return whole_space and (family.alphabet() or family.tilt_is_proper)

    def spells_first(self, family: Any) -> bool:
        return False

    def _scheduled_alpha(self, family: Any, length: int) -> float:
        if family.alphabet():
            per_symbol = length / family.alphabet()
        elif isinstance(family, Poisson):
            per_symbol = length * self.mean_range(family)[1]
        else:
            trials = family.highest() if math.isfinite(family.highest()) else 1
            per_symbol = length * trials / 2
        return 1 / exact.log2(8 + 3 * per_symbol)

    def rule(self, family: Any, length: int | None) -> Any:
        if not self.is_proper_everywhere(family):
            self.require_finite_integral(family)
        alpha = self.alpha or self._scheduled_alpha(family, self.known_length(length))
        return self._mixture(family, length, alpha=float(alpha))


@dataclasses.dataclass(frozen=True)
class Endpoint(Jeffreys):
    """The Jeffreys mixture over the means from `low` up, with a mass `epsilon` at μ = ∞.

    `epsilon` follows a schedule in the length unless it is given.
    """

    name = "endpoint"

    epsilon: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parameters.check("epsilon", self.epsilon, 1e-12, 1 - 1e-12)

    @classmethod
    def applies_to(cls, family: type[Family]) -> bool:
        return family is InverseGaussian

    def rule(self, family: Any, length: int | None) -> Any:
        self.require_finite_integral(family)
        if self.epsilon is None:  # ε = 1/(1 + C_J √(n/2π))
            end_mass = math.sqrt(2 * math.pi / self.known_length(length))
        else:
            low, high = self.support(family, length)
            end_mass = (family.arc(high) - family.arc(low)) * self.epsilon / (1 - self.epsilon)
        return self._mixture(family, length, end_mass=float(end_mass))
