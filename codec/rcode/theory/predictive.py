"""The Jeffreys mixtures' laws for the next value, in closed form and in exact arithmetic."""

import math

from rcode import exact
from rcode.kernels.records import shared


@shared
def count_log_mass(count: float, total: float, weight: float) -> float:
    """ln q(count) after Poisson counts of this total weight and weighted sum.

    It is the negative binomial with shape total + ½ and p = weight/(weight + 1).
    """
    shape = total + 0.5
    ways = exact.log_gamma(count + shape) - exact.log_gamma(count + 1) - exact.log_gamma(shape)
    return ways - shape * exact.log_growth(weight, 1.0) - count * exact.log_growth(1.0, weight)


@shared
def residual_mass_within(ratio: float, seen: int) -> float:
    """P(|residual| < ratio × s) after `seen` Gaussian residuals of mean square s².

    It is Student's t with `seen` degrees of freedom, whose integral is a finite series.
    """
    length = math.sqrt(seen + ratio * ratio)
    sine, cosine = ratio / length, math.sqrt(seen) / length
    is_odd = seen % 2
    series, term = 0.0, cosine if is_odd else 1.0
    for k in range(2 + is_odd, seen + 1, 2):
        series += term
        term *= cosine * cosine * (k - 1) / k
    return (exact.angle(sine, cosine) + sine * series) * (2 / math.pi) if is_odd else sine * series
