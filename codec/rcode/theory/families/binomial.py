"""Successes in a fixed number of trials."""

import dataclasses
import math

from rcode import exact
from rcode.theory import parameters
from rcode.theory.families.base import Scalar

MAX_TRIALS = 1 << 40


@dataclasses.dataclass(frozen=True)
class Binomial(Scalar):
    """Counts from 0 to `trials`."""

    name = "binomial"
    tilt_is_proper = True

    trials: int = parameters.FITTED

    def __post_init__(self) -> None:
        parameters.check_whole("trials", self.trials, 1, MAX_TRIALS)

    def highest(self) -> float:
        return self.trials

    def alphabet(self) -> int:
        return 2 if self.trials == 1 else 0

    def variance(self, mean: float) -> float:
        return mean * (self.trials - mean) / self.trials

    def divergence(self, mean: float, other: float) -> float:
        return exact.deviance(mean, other) + exact.deviance(self.trials - mean, self.trials - other)

    def arc(self, mean: float) -> float:
        angle = exact.angle(math.sqrt(mean), math.sqrt(self.trials - mean))
        return 2 * math.sqrt(self.trials) * angle

    def mean_at(self, arc: float) -> float:
        sine = min(exact.sin(arc / (2 * math.sqrt(self.trials))), 1.0)
        return self.trials * sine * sine

    def peak_correction(self, total: float, count: float) -> float:
        trials = count * self.trials
        error = exact.stirling_error
        return error(trials) - error(total) - error(trials - total)

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        a, trials = (1 - alpha) / 2, seen * self.trials
        excess = exact.log_gamma_excess
        beta = excess(total, a) + excess(trials - total, a) - excess(trials, 2 * a)
        return beta + a * exact.log(self.trials)

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        successes = exact.identric_mean(low, high)
        failures = exact.identric_mean(trial * self.trials - high, trial * self.trials - low)
        return self.trials * successes / (successes + failures)

    def member_ratio(self, mean: float, x: float) -> float:
        return (self.trials - x) * mean / ((x + 1) * (self.trials - mean))

    def mixture_ratio(self, seen: float, total: float, alpha: float, x: float) -> float:
        a = (1 - alpha) / 2
        failures = (seen + 1) * self.trials - total - x - 1
        return (self.trials - x) * (total + x + a) / ((x + 1) * (failures + a))
