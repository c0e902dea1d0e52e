"""Counts of independent events."""

import dataclasses
import math

from rcode import exact
from rcode.theory.families.base import Scalar


@dataclasses.dataclass(frozen=True)
class Poisson(Scalar):
    """Counts whose variance is their mean."""

    name = "poisson"

    def variance(self, mean: float) -> float:
        return mean

    def divergence(self, mean: float, other: float) -> float:
        return exact.deviance(mean, other)

    def arc(self, mean: float) -> float:
        return 2 * math.sqrt(mean)

    def mean_at(self, arc: float) -> float:
        return arc * arc / 4

    def peak_correction(self, total: float, count: float) -> float:
        return -exact.stirling_error(total)

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        a = (1 - alpha) / 2
        return exact.log_gamma_excess(total, a) - a * exact.log(seen)

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        return exact.identric_mean(low, high) / trial

    def member_ratio(self, mean: float, x: float) -> float:
        return mean / (x + 1)

    def mixture_ratio(self, seen: float, total: float, alpha: float, x: float) -> float:
        return (total + (1 - alpha) / 2 + x) / ((seen + 1) * (x + 1))

    def mixture_zero(self, seen: float, total: float, alpha: float) -> float:
        return exact.exp(-(total + (1 - alpha) / 2) * exact.log_growth(seen, 1.0))
