"""Times of first passage: a family that is steep but not regular, since μ = ∞ belongs to it."""

import dataclasses
import math

from rcode import exact
from rcode.kernels.records import shared
from rcode.theory import parameters
from rcode.theory.families.base import Continuous

_ASYMPTOTIC_FROM = 80.0  # the precision from which u = 0 is too far out to matter to a double
_MAX_TERMS = 300
_NEGLIGIBLE = 1e-17


@shared
def _log_moment(power: float, precision: float) -> float:
    """ln ∫ u^power N(u; 1, 1/precision) du over u > 0: a parabolic cylinder function."""
    if precision >= _ASYMPTOTIC_FROM:
        term = total = 1.0
        for k in range(0, _MAX_TERMS, 2):
            term *= (power - k) * (power - k - 1) / ((k + 2) * precision)
            total += term
            if not abs(term) > _NEGLIGIBLE:
                break
        return exact.log(total)
    log_even = exact.log_gamma((power + 1) / 2)
    even, total = 1.0, 0.0
    odd = math.sqrt(2 * precision) * exact.exp(exact.log_gamma(power / 2 + 1) - log_even)
    for k in range(0, _MAX_TERMS, 2):
        total += even + odd
        even *= precision * (power + k + 1) / ((k + 1) * (k + 2))
        odd *= precision * (power + k + 2) / ((k + 2) * (k + 3))
        if not even > _NEGLIGIBLE * total:
            break
    scale = ((power - 1) * exact.LN2 - power * exact.log(precision) - precision) / 2
    return exact.log(total) + log_even + scale - exact.LOG_ROOT_TWO_PI


@dataclasses.dataclass(frozen=True)
class InverseGaussian(Continuous):
    """Positive numbers whose variance is μ³/`shape`."""

    name = "inverse-gaussian"

    shape: float = parameters.FITTED

    def __post_init__(self) -> None:
        parameters.check("shape", self.shape, parameters.SMALLEST)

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

    def bulk(self, mean: float) -> tuple[float, float]:
        skew = 1.5 / self.shape
        mode = 1 / (math.sqrt(1 / (mean * mean) + skew * skew) + skew)
        return mode, min(mode, math.sqrt(self.variance(mean)))

    def log_evidence(self, seen: float, total: float, alpha: float) -> float:
        # Under the likelihood 1/μ is Gaussian, and the prior is a power of it.
        mean = total / seen
        moment = _log_moment((3 * alpha - 1) / 2, seen * self.shape / mean)
        tilt = alpha * exact.log(self.variance(mean)) if alpha > 0 else 0.0
        return moment + (exact.log(2 * math.pi / seen) - tilt) / 2

    def last_step_mean(self, low: float, high: float, trial: float) -> float:
        return math.sqrt(low * high) / trial
