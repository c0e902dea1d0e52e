"""The least worst-case regret that any code can have: Shtarkov's sum, and its limit."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from rcode import exact
from rcode.kernels.records import Record, shared
from rcode.theory import cells, laws
from rcode.theory.families.base import Scalar
from rcode.theory.laws import Law

MAX_TOTAL = 1 << 53  # up to which a sum is exact as a double
BEFORE_TOTAL = -1.0  # what a law has `seen` when it is the law of the whole sum

_SERIES_FROM = 1000  # values, from which Ramanujan's series is exact to a double
_LARGE = 1e200  # a sum is rescaled above this, and so never overflows


@shared
def _binary_sum(length: float) -> float:
    if length >= _SERIES_FROM:
        root, inverse = math.sqrt(math.pi * length / 2), 1 / length
        odd = 1 + inverse * (1 / 12 + inverse * (1 / 288 - inverse * (139 / 51840)))
        return root * odd + (2 / 3 - inverse * (4 / 135 - inverse * (8 / 2835)))
    total, term, left = 0.0, 1.0, length
    while total + term > total:
        total += term
        term *= left / max(length, 1.0)
        left -= 1
    return total


@shared
def log_symbols_sum(symbols: int, length: float) -> float:
    """ln C(m, n) for m symbols, by Kontkanen and Myllymäki's recurrence."""
    if symbols == 1:
        return 0.0
    earlier, latest, log_scale = 1.0, _binary_sum(length), 0.0
    for fewer in range(1, symbols - 1):
        earlier, latest = latest, latest + length / fewer * earlier
        if latest > _LARGE:
            earlier, latest, log_scale = earlier / latest, 1.0, log_scale + exact.log(latest)
    return log_scale + exact.log(latest)


@shared
def totals_law(family: Scalar, length: float, low: float, high: float, log_scale: float) -> Law:
    """The whole sums that `length` values can have if their mean is from `low` to `high`."""
    least = family.law_around(0.0, 0.0, 1.0, 0.0).first * float(length)
    first, last = laws.whole(max(low * length, least)), laws.whole(high * length)
    first, last = first + (first / length < low), last - (last / length > high)
    centre, spread = (first + last) / 2, (last - first) / 4
    return Law(
        BEFORE_TOTAL, 0.0, centre / length, centre, spread, log_scale, first, last, first - 0.5
    )


@dataclasses.dataclass(frozen=True)
class _Totals(Record):
    """Weighs each sum by the maximised likelihood of all the sequences that have it."""

    family: Any
    length: float

    def log_density(self, law: Law, x: float) -> float:
        return self.family.log_peak(x, self.length)


@functools.lru_cache
def log_sum(family: Any, length: int, low: float, high: float) -> float:
    """ln Σ p(xⁿ | θ̂) over the sequences whose mean is from `low` to `high`: the minimax regret."""
    whole_space = (low, high) == (family.lowest, family.highest())
    if not isinstance(family, Scalar):
        return log_symbols_sum(family.alphabet(), length)
    if whole_space and math.isfinite(high):  # a binomial is so many bits
        return log_symbols_sum(2, length * high)
    if math.isinf(log_jeffreys_integral(family, low, high)):
        return math.inf
    if not family.discrete:
        return asymptote(family, length, low, high) + family.peak_correction(1.0, length)
    if high * length > MAX_TOTAL:
        return asymptote(family, length, low, high)
    law = totals_law(family, length, low, high, 0.0)
    mass = cells.total_mass(_Totals(family, length), law, np.empty(laws.SCRATCH_SIZE))
    return exact.log(float(mass))


def log_jeffreys_integral(family: Any, low: float, high: float) -> float:
    """ln C_J, the mass of √det J over the means from `low` to `high`."""
    if isinstance(family, Scalar):
        return exact.log(family.arc(high) - family.arc(low))
    half = family.alphabet() / 2
    return half * exact.log(math.pi) - exact.log_gamma(half)


def dimension(family: Any) -> int:
    return max(1, family.alphabet() - 1)


def asymptote(family: Any, length: float, low: float, high: float) -> float:
    """(d/2) ln(n/2π) + ln C_J, to which the minimax regret tends."""
    growth = dimension(family) / 2 * exact.log(length / (2 * math.pi))
    return growth + log_jeffreys_integral(family, low, high)
