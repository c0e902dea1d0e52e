"""Data as a family sees it: how often each value occurs, and the best member in hindsight."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rcode import exact
from rcode.kernels import jit
from rcode.kernels.records import Record
from rcode.theory import laws
from rcode.theory.families import catalog  # noqa: F401  (the kernel depends on every family)
from rcode.theory.families.base import Scalar
from rcode.theory.histogram import Histogram
from rcode.theory.laws import Law

_GOLDEN_SHARE = (3 - math.sqrt(5)) / 2
_SEARCH_STEPS = 24  # narrows the range of a search by 10⁵


@dataclasses.dataclass(frozen=True)
class _Member(Record):
    """The rule that predicts with the member that has the law's mean."""

    family: Any

    def log_density(self, law: Law, x: float) -> float:
        return self.family.log_member(law.mean, x)


@jit.kernel
def _nats_under(
    rule: _Member, mean: float, values: np.ndarray, counts: np.ndarray, whole: bool
) -> float:
    scratch = np.empty(laws.SCRATCH_SIZE)
    law = rule.family.law_around(0.0, 0.0, mean, 0.0)
    nats = 0.0
    for index in range(len(values)):
        x = values[index]
        log_mass = (
            rule.family.log_mass(rule, law, x, scratch) if whole else rule.log_density(law, x)
        )
        nats -= counts[index] * log_mass
    return nats


class Minimum(NamedTuple):
    cost: float
    x: float


def least(cost: Callable[[float], float], low: float, high: float) -> Minimum:
    """The minimum of a function with one valley, by golden sections."""
    x = low + _GOLDEN_SHARE * (high - low)
    best = Minimum(cost(x), x)
    for _ in range(_SEARCH_STEPS):
        far = low if best.x - low > high - best.x else high
        x = best.x + _GOLDEN_SHARE * (far - best.x)
        best, worse = sorted([best, Minimum(cost(x), x)])
        low, high = (worse.x, high) if worse.x < best.x else (low, worse.x)
    return best


class Sample:
    """Some values. Unless they are `whole`, a continuous family gives them its density."""

    def __init__(self, values: np.ndarray | Histogram, whole: bool) -> None:
        self._source = values
        self.whole = whole
        self.size = values.size

    @functools.cached_property
    def histogram(self) -> Histogram:
        return self._source if isinstance(self._source, Histogram) else Histogram.of(self._source)

    @functools.cached_property
    def _distinct(self) -> np.ndarray:
        return self.histogram.values.astype(np.float64)

    @property
    def low(self) -> float:
        return float(self._distinct[0])

    @property
    def high(self) -> float:
        return float(self._distinct[-1])

    @functools.cached_property
    def total(self) -> float:
        return math.fsum(self._distinct * self.histogram.counts)

    @property
    def mean(self) -> float:
        return min(max(self.total / self.size, self.low), self.high)

    @property
    def median(self) -> float:
        return float(self._distinct[np.searchsorted(self.histogram.counts.cumsum(), self.size / 2)])

    def average(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        return math.fsum(function(self._distinct) * self.histogram.counts) / self.size

    def nats_under(self, family: Scalar, mean: float) -> float:
        """−ln p(values | μ)."""
        return _nats_under(_Member(family), mean, self._distinct, self.histogram.counts, self.whole)

    def ideal_nats(self, family: Any) -> float:
        """−ln p(values | θ̂), for the core of a family."""
        if family.alphabet():
            return self.histogram.ideal_bits * exact.LN2
        nats = self.nats_under(family, self.mean)
        if family.discrete or not self.whole:
            return nats
        # Bins move the best mean away from the average, though by less than one of them.
        low = max(self.mean - 1, family.lowest)
        return min(nats, least(lambda mean: self.nats_under(family, mean), low, self.mean + 1).cost)
