"""Readings with noise of a fixed size."""

import dataclasses
import math

from rcode import exact
from rcode.theory import parameters
from rcode.theory.families.base import Continuous


@dataclasses.dataclass(frozen=True)
class Gaussian(Continuous):
    """The normal distribution with standard deviation `sigma`."""

    name = "gaussian"
    lowest = -math.inf
    signed = True

    sigma: float = parameters.FITTED

    def __post_init__(self) -> None:
        parameters.check("sigma", self.sigma, parameters.SMALLEST)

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
