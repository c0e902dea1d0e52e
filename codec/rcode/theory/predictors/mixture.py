"""The Bayes mixture over a range of means, under the Jeffreys prior or a variant of it.

With R(n, S) for the mixture's likelihood over the best member's, every such mixture predicts

    q(x) = [the change in the maximised likelihood] · R(n + 1, S + x)/R(n, S).

The family knows R over all means. Near an end of the range it is found by quadrature.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from rcode import exact
from rcode.kernels.records import shared
from rcode.theory import quadrature
from rcode.theory.laws import Law
from rcode.theory.predictors.base import QUICK_MEAN, NumberRule

_NEARLY_CERTAIN = -0.01  # nats
# An average this unlikely under the range's nearer end pins the posterior there. It is then
# exponential in θ, and its closed form is more exact than a ratio of such integrals would be.
_PINNING_NATS = 1e7
_PINNED = math.inf  # the `log_scale` that marks such a law


@shared
def _log_posterior(context: tuple[Any, float, float, float], arc: float) -> float:
    family, seen, average, alpha = context
    mean = family.mean_at(arc)
    height = -seen * family.divergence(average, mean) if seen > 0 else 0.0
    variance = family.variance(mean)
    return height - alpha / 2 * exact.log(variance) if alpha > 0 and variance > 0 else height


@dataclasses.dataclass(frozen=True)
class Mixture(NumberRule):
    low: float
    high: float
    restricted: bool  # to less than all of the family's means
    guess: float  # a mean in the range, for before the first value
    alpha: float  # the tilt: the prior is V^(−α/2) dφ
    end_mass: float  # the prior's point mass at μ = ∞, on the scale of C_J

    def is_clear_of(self, seen: float, mean: float, edge: float) -> bool:
        if edge == math.inf or self.family.variance(edge) == 0:  # the family itself ends here
            return True
        return not seen * self.family.divergence(mean, edge) < quadrature.NEGLIGIBLE_NATS

    def is_clear(self, seen: float, mean: float) -> bool:
        """Whether the posterior is what it would be over all means."""
        inside = self.low <= mean <= self.high
        return (
            inside
            and self.is_clear_of(seen, mean, self.low)
            and self.is_clear_of(seen, mean, self.high)
        )

    def log_mixed(self, seen: float, total: float) -> float:
        """ln R(n, S). For n = 0 this is the mass of the prior."""
        family = self.family
        mean = total / seen if seen > 0 else self.guess
        if not self.restricted or self.is_clear(seen, mean):
            spread = family.log_evidence(seen, total, self.alpha)
        else:
            low, high = family.arc(self.low), family.arc(self.high)
            context = (family, seen, mean, self.alpha)
            width = 1 / math.sqrt(seen) if seen > 0 else high - low
            spread = quadrature.log_integral(
                _log_posterior, context, low, high, family.arc(mean), width
            )
        if self.end_mass == 0:
            return spread
        end = exact.log(self.end_mass) - seen * family.divergence(mean, math.inf)
        return exact.log_add(spread, end)

    def law(self, seen: float, total: float, scratch: np.ndarray) -> Law:
        family = self.family
        average = total / seen if seen > 0 else self.guess
        mean = min(max(average, self.low), self.high)
        is_beyond = mean != average and self.end_mass == 0
        if is_beyond and seen * family.divergence(average, mean) > _PINNING_NATS:
            return family.law_around(seen, total, mean, _PINNED)
        return family.law_around(seen, total, mean, self.log_mixed(seen, total))

    def log_density(self, law: Law, x: float) -> float:
        if law.log_scale == _PINNED:
            pull = (x - law.mean) / (law.total - law.seen * law.mean)
            return self.family.log_member(law.mean, x) - exact.log_growth(1.0, max(pull, -0.5))
        mixed = self.log_mixed(law.seen + 1, law.total + x) - law.log_scale
        return self.family.log_hindsight(law.seen, law.total, x) + mixed

    def zero_mass(self, seen: float, total: float) -> tuple[float, float]:
        if total < QUICK_MEAN * seen and (not self.restricted or self.is_clear(seen, total / seen)):
            return self.family.mixture_zero(seen, total, self.alpha), total
        return 0.0, 0.0

    def mass_ratio(self, seen: float, total: float, x: float) -> float:
        return self.family.mixture_ratio(seen, total, self.alpha, x)

    def is_costly(self) -> bool:
        family = self.family
        cuts = (edge for edge in (self.low, self.high) if 0 < family.variance(edge) < math.inf)
        return not family.discrete or any(
            family.log_member(edge, value) > _NEARLY_CERTAIN
            for edge in cuts
            for value in (0.0, float(round(edge)))
        )
