"""Counts that vary more than Poisson's."""

import dataclasses
import math

from rcode import exact
from rcode.theory import parameters
from rcode.theory.families.base import Scalar

MIN_SHAPE = 1e-6
MAX_SHAPE = 1e12

_LIKELY_NATS = 4


@dataclasses.dataclass(frozen=True)
class NegativeBinomial(Scalar):
    """Counts whose variance is μ + μ²/`shape`."""

    name = "negative-binomial"
    tilt_is_proper = True

    shape: float = parameters.FITTED

    def __post_init__(self) -> None:
        parameters.check("shape", self.shape, MIN_SHAPE, MAX_SHAPE)

    def variance(self, mean: float) -> float:
        return mean * (1 + mean / self.shape)

    def divergence(self, mean: float, other: float) -> float:
        scale = (mean + self.shape) / (other + self.shape)
        return exact.deviance(mean, scale * other) + exact.deviance(self.shape, scale * self.shape)

    def arc(self, mean: float) -> float:
        sinh = math.sqrt(mean / self.shape)
        gain = sinh + sinh * sinh / (1 + math.sqrt(1 + sinh * sinh)) if sinh < math.inf else sinh
        return 2 * math.sqrt(self.shape) * exact.log_growth(1.0, gain)

    def mean_at(self, arc: float) -> float:
        sinh = exact.sinh(arc / (2 * math.sqrt(self.shape)))
        return self.shape * sinh * sinh

    def bulk(self, mean: float) -> tuple[float, float]:
        # Under a small shape, zero stays likely at any mean.
        if self.divergence(0.0, mean) < _LIKELY_NATS:
            return 0.0, 1.0
        return mean, math.sqrt(abs(self.variance(mean)))

    def peak_correction(self, total: float, count: float) -> float:
        shape = count * self.shape
        error = exact.stirling_error
        return error(total + shape) - error(total) - error(shape)

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        a, shape = (1 - alpha) / 2, seen * self.shape
        excess = exact.log_gamma_excess
        beta = excess(total, a) + excess(shape, alpha) - excess(total + shape, a + alpha)
        return beta if self.shape == 1 else beta + a * exact.log(self.shape)

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        shape = trial * self.shape
        events = exact.identric_mean(low, high)
        stops = exact.identric_mean(low + shape, high + shape) - events
        return self.shape * events / max(stops, shape)

    def member_ratio(self, mean: float, x: float) -> float:
        return (x + self.shape) * mean / ((x + 1) * (mean + self.shape))

    def mixture_ratio(self, seen: float, total: float, alpha: float, x: float) -> float:
        events = total + (1 - alpha) / 2 + x
        return (x + self.shape) * events / ((x + 1) * (events + (seen + 1) * self.shape + alpha))
