"""What the papers say of a predictor's regret."""

import functools
import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from rcode.coders import serial
from rcode.exact import LN2
from rcode.theory import papers
from rcode.theory.families import minimax
from rcode.theory.families.base import Scalar
from rcode.theory.families.gaussian import Gaussian
from rcode.theory.families.poisson import Poisson
from rcode.theory.predictors.base import Strategy
from rcode.theory.predictors.last_step import Forward, LastStep
from rcode.theory.predictors.nml import Nml
from rcode.theory.predictors.snml import Snml
from rcode.theory.sample import Sample, least

# How many contexts have each length and each least and greatest mean.
Ranges = Counter[tuple[int, float, float]]


class Bound(NamedTuple):
    """One that is not `proven` is no bound: it is the leading terms, or what they tend to."""

    nats: float
    formula: str
    proven: bool


def bound(
    predictor: Strategy, family: Any, length: int, means: tuple[float, float], whole: bool
) -> Bound:
    theorem_1 = Bound(papers.theorem_1(length), "Theorem 1: ½ ln(n + 1) + ½", proven=True)
    match predictor:
        case Nml():
            nats = minimax.log_sum(family, length, *means)
            return Bound(nats, "Shtarkov's sum", proven=family.discrete or not whole)
        case Snml() if family.alphabet() == 2:
            return theorem_1
        case LastStep() if predictor.is_on_bits(family):
            return theorem_1._replace(proven=(predictor.q or 1) == 1)
        case LastStep():
            return _theorem_2(family, length, *predictor.mean_range(family), whole)
        case Forward() if not family.alphabet():
            # Forward is last-step to first order; no bound of its own is known for every family.
            return _theorem_2(family, length, *means, whole)._replace(proven=False)
    nats = minimax.asymptote(family, length, *means)
    return Bound(nats, "(d/2) log(n/2π) + log C_J", proven=False)


def over_contexts(predictor: Strategy, family: Any, ranges: Ranges, whole: bool) -> Bound:
    each = [
        (times, bound(predictor, family, length, (low, high), whole))
        for (length, low, high), times in ranges.items()
    ]
    return each[0][1]._replace(nats=math.fsum(times * one.nats for times, one in each))


def after_first_values(family: Scalar, values: np.ndarray, sample: Sample) -> Bound:
    """With no range G, the price of a context's first value takes the place of log C_J."""
    places = [0] if sample.keys is None else np.unique(sample.keys, return_index=True)[1]
    nats = math.fsum(np.log(sample.groups.sizes / (2 * math.pi)) / 2)
    for first, times in Counter(values.reshape(-1)[places].tolist()).items():
        spelling = serial.integer_bits(family.signed, int(first)) * LN2 if sample.whole else 0.0
        prior_mass = family.log_peak(first, 1.0) + family.log_evidence(1.0, first, 0.0)
        nats += times * (spelling + prior_mass)
    return Bound(nats, "(d/2) log(n/2π) + the first value's price, for log C_J", proven=False)


@functools.lru_cache
def theorem_2_slope(family: Scalar, low: float, high: float) -> float:
    """M: the most that (μ − A)(B − μ)/(2V(μ)) reaches from A to B."""

    def negated(log_odds: float) -> float:
        below, above = ((high - low) / (1 + math.exp(x)) for x in (-log_odds, log_odds))
        variance = family.variance(low + below)
        return -below * above / (2 * variance) if variance > 0 else 0.0

    rough = least(negated, -60, 20)  # the most may be a limit at A = 0
    return -least(negated, rough.x - 0.01, rough.x + 0.01).cost


def _theorem_2(family: Scalar, length: int, low: float, high: float, whole: bool) -> Bound:
    slope = theorem_2_slope(family, low, high)
    if (isinstance(family, Gaussian) and not whole) or (isinstance(family, Poisson) and low == 0):
        formula = f"Theorem 2: M (1 + ln n), M = {slope:.4g}"
        return Bound(slope * (1 + math.log(length)), formula, proven=True)
    return Bound(slope * math.log(length), f"Theorem 2: M ln n + O(1), M = {slope:.4g}", False)
