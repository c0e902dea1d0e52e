"""A distribution of the next number, and the mass it gives to runs of integers.

A rule is a record with a method `log_density(law, x)`, smooth in a real x, and a `family` that
says whether it is `discrete`. An integer's mass is the density there for a discrete family, and
its integral over [x − ½, x + ½) for a continuous one.
"""

from typing import Any, NamedTuple

import numpy as np

from rcode import exact
from rcode.kernels.records import shared, shared_inline
from rcode.theory import quadrature
from rcode.theory.quadrature import POINTS

SCRATCH_SIZE = 2 * POINTS + 1  # a polynomial, then its integral
FARTHEST = float(1 << 61)  # runs of integers end here, so that their widths fit 64 bits

_RUN_TOLERANCE = 1e-5  # keeps a run's mass within about 10⁻⁹ and each integer's within 10⁻⁶
_GRAIN = 1 / (1 << 48)  # no fit is finer than the doubles are where it lies
_BIN_TOLERANCE = 1e-7
_NEGLIGIBLE_MASS = 1e-13


class Law(NamedTuple):
    """What a rule works out once for each value."""

    seen: float  # how many values came before
    total: float  # their sum
    mean: float  # of the member of the family that is most like this law
    centre: float  # near the bulk of the mass
    spread: float  # about the width of that bulk
    log_scale: float  # the rule subtracts this to make the masses sum to one
    first: int  # the least integer that can come
    last: int
    start: float  # where the bin of `first` starts


@shared
def whole(x: float) -> int:
    """The nearest integer within `FARTHEST`, for any double at all."""
    x = min(x, FARTHEST) if x > -FARTHEST else -FARTHEST
    fraction = x - int(x)  # exact, whereas x + ½ would move an odd number above 2⁵²
    return int(x) + int(fraction >= 0.5) - int(fraction < -0.5)


@shared_inline
def log_density(context: tuple[Any, Law], x: float) -> float:
    return context[0].log_density(context[1], x)


@shared
def _bin_start(law: Law, x: float) -> float:
    return law.start if x == law.first else x - 0.5


@shared
def log_bin_mass(rule: Any, law: Law, x: float, scratch: np.ndarray) -> float:
    """ln of the density's integral over the bin of `x`, accurate however far out that is."""
    low, high = _bin_start(law, x), x + 0.5
    level = rule.log_density(law, x)
    if low == high:  # beyond 2⁵², doubles cannot tell the ends of a bin apart
        return level
    error = quadrature.interpolate(log_density, (rule, law), low, high, level, scratch)
    average = 0.0
    for power in range(0, POINTS, 2):
        average += scratch[power] / (power + 1)
    if error < _BIN_TOLERANCE * average:
        return level + exact.log(average * (high - low))
    return quadrature.log_integral(log_density, (rule, law), low, high, law.centre, law.spread)


@shared
def fit_run(rule: Any, law: Law, first: int, last: int, scratch: np.ndarray) -> tuple[float, float]:
    """Prepare `mass_below` for the integers from `first` to `last`.

    It returns their mass, and the error of the fit as a multiple of what is tolerated.
    """
    discrete = rule.family.discrete
    low = float(first) if discrete else _bin_start(law, float(first))
    high = float(last) if discrete else last + 0.5
    error = quadrature.interpolate(log_density, (rule, law), low, high, 0.0, scratch)
    half = (high - low) / 2
    scratch[POINTS] = 0.0
    for power in range(POINTS):
        scratch[POINTS + power + 1] = scratch[power] * (half / (power + 1))
    if discrete:  # Euler and Maclaurin: a sum is the integral less 1/24 of the slope
        for power in range(1, POINTS):
            scratch[POINTS + power - 1] -= scratch[power] * (power / (24 * half))
    mass = mass_below(rule, law, first, last, last + 1, scratch)
    mass -= mass_below(rule, law, first, last, first, scratch)
    tolerance = max(_RUN_TOLERANCE, _GRAIN * abs(high) / (last - first))
    return mass, error * (high - low) / (tolerance * abs(mass) + _NEGLIGIBLE_MASS)


@shared
def mass_below(rule: Any, law: Law, first: int, last: int, x: int, scratch: np.ndarray) -> float:
    """The mass of the fitted run's integers below `x`, give or take a constant."""
    if rule.family.discrete:
        z = (2 * (x - first) - 1) / (last - first) - 1
    else:
        extra = first - 0.5 - law.start if first == law.first else 0.0
        z = 2 * ((x - first) + extra) / ((last - first + 1) + extra) - 1 if x > first else -1.0
    even = odd = 0.0  # two short chains are quicker than one long one
    for power in range(POINTS, 0, -2):
        even = even * (z * z) + scratch[POINTS + power - 1]
        odd = odd * (z * z) + scratch[POINTS + power]
    return even + z * odd
