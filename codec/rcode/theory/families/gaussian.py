"""Readings with noise of a fixed size."""

import dataclasses
import math
from typing import TYPE_CHECKING

from rcode import exact
from rcode.theory import parameters
from rcode.theory.families.base import Continuous

if TYPE_CHECKING:
    from rcode.theory.families.sample import Sample

_BIN_VARIANCE = 1 / 12  # what rounding to whole numbers adds


@dataclasses.dataclass(frozen=True)
class Gaussian(Continuous):
    """The normal distribution with standard deviation `sigma`."""

    name = "gaussian"
    lowest = -math.inf
    signed = True

    sigma: float = parameters.FITTED

    def __post_init__(self) -> None:
        parameters.check("sigma", self.sigma, parameters.SMALLEST)

    def fitted(self, sample: "Sample") -> "Gaussian":
        if self.sigma is not None:
            return self
        variance = sample.average(lambda x: (x - sample.mean) * (x - sample.mean))
        if sample.whole:
            variance = max(variance - _BIN_VARIANCE, min(variance, _BIN_VARIANCE), 0.01)
        return Gaussian(parameters.rounded_scale(math.sqrt(variance) or 1, sample.size))

    def variance(self, mean: float) -> float:
        return self.sigma * self.sigma

    def divergence(self, mean: float, other: float) -> float:
        return (mean - other) * (mean - other) / (2 * self.sigma * self.sigma)

    def arc(self, mean: float) -> float:
        return mean / self.sigma

    def mean_at(self, arc: float) -> float:
        return arc * self.sigma

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        return exact.log(2 * math.pi / seen) / 2 - alpha * exact.log(self.sigma)

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        return (low + high) / (2 * trial)
