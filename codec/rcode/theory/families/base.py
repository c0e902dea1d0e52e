"""What a family must say about itself. The predictors work out the rest."""

import dataclasses
import math
from typing import Any, ClassVar

import numpy as np

from rcode import exact
from rcode.kernels.records import Record, inlined
from rcode.theory import laws
from rcode.theory.laws import Law


@dataclasses.dataclass(frozen=True)
class Family(Record):
    """A family of distributions. Its fields are parameters that stay fixed; None means "fit it"."""

    name: ClassVar[str]
    discrete: ClassVar[bool] = True
    lowest: ClassVar[float] = 0.0  # the end of the range of values, and of means

    def highest(self) -> float:
        return math.inf

    def core(self, whole: bool) -> Any:
        """The family that does the arithmetic, for whole numbers or for real ones."""
        return self

    def alphabet(self) -> int:
        """The number of symbols if this family is every distribution over them, and else 0."""
        return 0


@dataclasses.dataclass(frozen=True)
class Scalar(Family):
    """A one-dimensional exponential family, told by its mean μ.

    Everything is put in terms of the divergence between two members, which stays accurate where
    the logarithms of the likelihoods would cancel.
    """

    signed: ClassVar[bool] = False
    tilt_is_proper: ClassVar[bool] = False  # whether the tilted prior has finite mass on all means

    def variance(self, mean: float) -> float:
        """V(μ), which is also the Fisher information in the natural parameter."""
        raise NotImplementedError

    def divergence(self, mean: float, other: float) -> float:
        """Kullback and Leibler's D(mean ‖ other), in nats."""
        raise NotImplementedError

    def arc(self, mean: float) -> float:
        """φ(μ) = ∫ dμ/√V, in which the Jeffreys prior is flat."""
        raise NotImplementedError

    def mean_at(self, arc: float) -> float:
        """The inverse of `arc`."""
        raise NotImplementedError

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        """ln ∫ exp(−n·D(x̄ ‖ μ)) V^(−α/2) dφ over all means: the mixture over the best member."""
        raise NotImplementedError

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        """Takimoto and Warmuth's equation 11, when the sum will be from `low` to `high`."""
        raise NotImplementedError

    def peak_correction(self, total: float, count: float) -> float:
        """By how much `log_peak` differs from the peak of a Gaussian of the same variance."""
        return 0.0

    def bulk(self, mean: float) -> tuple[float, float]:
        """Roughly where a member's mass lies, and how widely. A coder starts its search there."""
        return mean, math.sqrt(abs(self.variance(mean)))

    def log_peak(self, total: float, count: float) -> float:
        """ln p(the sum of `count` values is `total`) under the member that fits it best."""
        variance = count * self.variance(total / count)
        if variance == 0:
            return 0.0
        return self.peak_correction(total, count) - exact.log(2 * math.pi * variance) / 2

    def log_member(self, mean: float, x: float) -> float:
        """ln p(x | μ)."""
        return self.log_peak(x, 1.0) - self.divergence(x, mean)

    def log_hindsight(self, seen: float, total: float, x: float) -> float:
        """ln of the factor by which one more value, x, changes the maximised likelihood."""
        mean = (total + x) / (seen + 1)
        regret = seen * self.divergence(total / seen, mean) if seen > 0 else 0.0
        return self.log_member(mean, x) - regret

    def law_around(self, seen: float, total: float, mean: float, log_scale: float) -> Law:
        """A law over all of the family's integers that is much like the member with this mean."""
        first = laws.whole(self.lowest if self.discrete else self.lowest + 1)
        last, start = laws.whole(self.highest()), max(self.lowest, first - 1.0)
        centre, spread = self.bulk(mean)
        return Law(seen, total, mean, centre, spread, log_scale, first, last, start)

    def log_mass(self, rule: Any, law: Law, x: float, scratch: np.ndarray) -> float:
        """ln of the mass that a rule gives to the integer x."""
        return rule.log_density(law, x)

    # Families of counts add the next two, by which small counts are coded quickly.

    def member_ratio(self, mean: float, x: float) -> float:
        """p(x + 1 | μ)/p(x | μ)."""
        return 0.0

    def mixture_ratio(self, seen: float, total: float, alpha: float, x: float) -> float:
        """q(x + 1)/q(x) for the mixture over all means."""
        return 0.0

    @inlined
    def mixture_zero(self, seen: float, total: float, alpha: float) -> float:
        """q(0) for the mixture over all means."""
        gain = self.log_evidence(seen + 1, total, alpha) - self.log_evidence(seen, total, alpha)
        return exact.exp(self.log_hindsight(seen, total, 0.0) + gain)


@dataclasses.dataclass(frozen=True)
class Continuous(Scalar):
    """A family of densities. It codes the integer x as the bin [x − ½, x + ½)."""

    discrete = False

    def log_mass(self, rule: Any, law: Law, x: float, scratch: np.ndarray) -> float:
        return laws.log_bin_mass(rule, law, x, scratch)

    def mixture_zero(self, seen: float, total: float, alpha: float) -> float:
        return 0.0
