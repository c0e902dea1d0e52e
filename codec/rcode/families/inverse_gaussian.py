"""Times of first passage: a family that is steep but not regular, since μ = ∞ belongs to it."""

import dataclasses
import math
from typing import TYPE_CHECKING

from rcode import exact, parameters
from rcode.families.base import Continuous

if TYPE_CHECKING:
    from rcode.families.sample import Sample

_MAX_TERMS = 30
_NEGLIGIBLE_TERM = 1e-17


@dataclasses.dataclass(frozen=True)
class InverseGaussian(Continuous):
    """Positive numbers whose variance is μ³/`shape`."""

    name = "inverse-gaussian"

    shape: float = parameters.FITTED

    def __post_init__(self) -> None:
        parameters.check("shape", self.shape, parameters.SMALLEST)

    def fitted(self, sample: "Sample") -> "InverseGaussian":
        if self.shape is not None:
            return self
        mean = sample.mean
        inverse = sample.average(lambda x: (x - mean) * (x - mean) / x) / (mean * mean)
        if sample.whole:  # keep the deviation above a tenth of a bin
            inverse = max(inverse, 0.01 / (mean * mean * mean))
        return InverseGaussian(parameters.rounded_scale(1 / (inverse or 1), sample.size))

    def variance(self, mean: float) -> float:
        return mean * mean * mean / self.shape

    def divergence(self, mean: float, other: float) -> float:
        if not (mean > 0 and other > 0):
            return math.inf
        gap = mean / other - 1
        return self.shape * gap * gap / (2 * mean)

    def arc(self, mean: float) -> float:
        return -2 * math.sqrt(self.shape / mean) if mean > 0 else -math.inf

    def mean_at(self, arc: float) -> float:
        return 4 * self.shape / (arc * arc) if arc < 0 else math.inf

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        # 1/μ is Gaussian under the likelihood, and the prior is a power of it. The series of its
        # moments is exact to a double while μ = ∞ is implausible, and is used only then.
        mean = total / seen
        power, spread = (3 * alpha - 1) / 2, mean / (seen * self.shape)
        term = moments = 1.0
        for k in range(_MAX_TERMS):
            term *= (power - 2 * k) * (power - 2 * k - 1) * spread / (2 * k + 2)
            moments += term
            if abs(term) < _NEGLIGIBLE_TERM:
                break
        tilt = alpha * exact.log(self.variance(mean)) if alpha > 0 else 0.0
        return (exact.log(2 * math.pi * moments * moments / seen) - tilt) / 2

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        return math.sqrt(low * high) / trial
