"""Data as a family sees it: how often each value occurs, and the best member in hindsight."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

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
class _FixedMean(Record):
    """The rule that predicts with the member that has the law's mean."""

    family: Any

    def log_density(self, law: Law, x: float) -> float:
        return self.family.log_member(law.mean, x)


@jit.kernel
def _nats_under(
    rule: _FixedMean,
    means: np.ndarray,
    members: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    whole: bool,
) -> np.ndarray:
    scratch, nats = np.empty(laws.SCRATCH_SIZE), np.zeros(len(means))
    for index in range(len(values)):
        x, law = values[index], rule.family.law_around(0.0, 0.0, means[members[index]], 0.0)
        log_mass = (
            rule.family.log_mass(rule, law, x, scratch) if whole else rule.log_density(law, x)
        )
        nats[members[index]] -= counts[index] * log_mass
    return nats


class Minimum(NamedTuple):
    cost: Any
    x: Any


def least(cost: Callable[[Any], Any], low: Any, high: Any) -> Minimum:
    """The minimum of a function with one valley, by golden sections; or of an array of such."""
    choose: Any = np.where if np.ndim(low) else lambda test, yes, no: yes if test else no
    best = low + _GOLDEN_SHARE * (high - low)
    least_cost = cost(best)
    for _ in range(_SEARCH_STEPS):
        x = best + _GOLDEN_SHARE * (choose(best - low > high - best, low, high) - best)
        at_x = cost(x)
        wins = (at_x < least_cost) | ((at_x == least_cost) & (x < best))
        best, worse = choose(wins, x, best), choose(wins, best, x)
        least_cost = choose(wins, at_x, least_cost)
        low, high = choose(worse < best, worse, low), choose(worse < best, high, worse)
    return Minimum(least_cost, best)


class Groups(NamedTuple):
    """The histograms of the values in each context, end to end."""

    keys: np.ndarray  # of each context
    sizes: np.ndarray
    members: np.ndarray  # the context, by number, of each of `values`
    values: np.ndarray  # rising within a context
    counts: np.ndarray

    def sums(self, terms: np.ndarray) -> np.ndarray:
        """For each context, the sum of `terms` over its values."""
        if self.keys.size == 1:
            return np.array([math.fsum(terms * self.counts)])
        return np.bincount(self.members, terms * self.counts)

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        edges = np.searchsorted(self.members, np.arange(self.keys.size + 1))
        return self.values[edges[:-1]], self.values[edges[1:] - 1]


class Sample:
    """Some values, in one context or in those of their `keys`.

    Unless they are `whole`, a continuous family gives them its density.
    """

    def __init__(
        self, values: np.ndarray | Histogram, whole: bool, keys: np.ndarray | None = None
    ) -> None:
        self._source = values
        self.whole = whole
        self.keys = keys
        self.size = values.size

    @functools.cached_property
    def histogram(self) -> Histogram:
        return self._source if isinstance(self._source, Histogram) else Histogram.of(self._source)

    @functools.cached_property
    def groups(self) -> Groups:
        distinct, counts = self.histogram.values.astype(np.float64), self.histogram.counts
        if self.keys is None or isinstance(self._source, Histogram):
            members = np.zeros(distinct.size, np.int64)
            return Groups(members[:1], np.array([self.size]), members, distinct, counts)
        contexts = Histogram.of(self.keys)
        cells = contexts.ranks(self.keys) * distinct.size + self.histogram.ranks(self._source)
        joint = Histogram.of(cells)
        members, ranks = np.divmod(joint.values, distinct.size)
        return Groups(contexts.values, contexts.counts, members, distinct[ranks], joint.counts)

    @property
    def low(self) -> float:
        return float(self.histogram.values[0])

    @property
    def high(self) -> float:
        return float(self.histogram.values[-1])

    @functools.cached_property
    def total(self) -> float:
        return math.fsum(self.histogram.values.astype(np.float64) * self.histogram.counts)

    @property
    def mean(self) -> float:
        return min(max(self.total / self.size, self.low), self.high)

    @functools.cached_property
    def means(self) -> np.ndarray:
        """Of each context."""
        groups = self.groups
        return np.clip(groups.sums(groups.values) / groups.sizes, *groups.extremes())

    @property
    def median(self) -> float:
        middle = np.searchsorted(self.histogram.counts.cumsum(), self.size / 2)
        return float(self.histogram.values[middle])

    def nats_under(self, family: Scalar, means: np.ndarray) -> np.ndarray:
        """−ln p(values | μ) in each context."""
        _, _, members, values, counts = self.groups
        return _nats_under(_FixedMean(family), means, members, values, counts, self.whole)

    def ideal_nats(self, family: Any) -> float:
        """−ln p(values | θ̂), for the core of a family, with a θ̂ for each context."""
        if family.alphabet():
            groups = self.groups
            return math.fsum(groups.counts * np.log(groups.sizes[groups.members] / groups.counts))
        nats = self.nats_under(family, self.means)
        if self.whole and not family.discrete:
            # Bins move the best mean away from the average, though by less than one of them.
            low = np.maximum(self.means - 1, family.lowest)
            best = least(functools.partial(self.nats_under, family), low, self.means + 1)
            nats = np.minimum(nats, best.cost)
        return math.fsum(nats)
