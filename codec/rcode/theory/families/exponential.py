"""Waiting times."""

import dataclasses

from rcode import exact
from rcode.theory.families.base import Continuous, Scalar
from rcode.theory.families.negative_binomial import NegativeBinomial


@dataclasses.dataclass(frozen=True)
class Exponential(Continuous):
    """The gamma distribution of unit shape."""

    name = "exponential"

    def core(self, whole: bool) -> Scalar:
        # An exponential that is rounded down is exactly geometric.
        return NegativeBinomial(1) if whole else self

    def variance(self, mean: float) -> float:
        return mean * mean

    def divergence(self, mean: float, other: float) -> float:
        return exact.deviance(1.0, mean / other)

    def arc(self, mean: float) -> float:
        return exact.log(mean)

    def mean_at(self, arc: float) -> float:
        return exact.exp(arc)

    def peak_correction(self, total: float, count: float) -> float:
        return -exact.stirling_error(count)

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        return exact.log_gamma_excess(seen, alpha) - alpha * exact.log(total)

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        return exact.logarithmic_mean(low, high) / trial
