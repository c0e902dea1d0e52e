"""Takes the parameters that were left out from the data, rounded to be cheap to store."""

import dataclasses
import decimal
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rcode import exact
from rcode.encoder.named import checks
from rcode.theory.families import minimax
from rcode.theory.families.base import Family, Scalar
from rcode.theory.families.binomial import MAX_TRIALS, Binomial
from rcode.theory.families.categorical import MAX_SYMBOLS, Categorical
from rcode.theory.families.gaussian import Gaussian
from rcode.theory.families.inverse_gaussian import InverseGaussian
from rcode.theory.families.negative_binomial import MAX_SHAPE, MIN_SHAPE, NegativeBinomial
from rcode.theory.pair import Pair
from rcode.theory.parameters import LARGEST, SMALLEST
from rcode.theory.predictors.base import Ranged, Strategy
from rcode.theory.predictors.jeffreys import Endpoint, Tilted
from rcode.theory.predictors.last_step import Forward, LastStep
from rcode.theory.predictors.nml import Nml
from rcode.theory.sample import Sample, least

Member = TypeVar("Member", bound=Scalar)

_NEARLY_POISSON = 64  # trials for each success in the greatest value
_BIN_VARIANCE = 1 / 12  # what rounding to whole numbers adds
_LEAST_WINDOW = 4
_MARGIN = 2.0  # a range of means reaches this many deviations of one value beyond their average
_RANGE_STEPS = 30  # an end of last-step's range is rounded outwards by at most this fraction


def fit(given: Pair, values: np.ndarray, sample: Sample) -> Pair:
    """`given` with nothing left out. It raises OutsideModel if a value does not suit it."""
    extremes = values.min(), values.max()
    checks.check_unfitted(given.family, values, extremes, sample.whole)
    family = given.family
    if given.left_out():
        family = _family(family, _in_windows(values, sample, given.predictor.discount))
    checks.check(Pair(family, given.predictor), values, extremes, sample.whole)
    return Pair(family, _predictor(given.predictor, family.core(sample.whole), sample))


def _in_windows(values: np.ndarray, sample: Sample, discount: float | None) -> Sample:
    """Under a discount, the spread that counts is that about a recent mean."""
    if discount is None or discount == 1:
        return sample
    flat, window = values.reshape(-1), max(_LEAST_WINDOW, round(2 / (1 - discount)))
    keys = np.arange(flat.size) // window
    if sample.keys is not None:
        order = np.argsort(sample.keys, kind="stable")
        flat, ordered = flat[order], sample.keys[order]
        keys[1:] += np.cumsum(ordered[1:] != ordered[:-1])
    return Sample(flat, sample.whole, keys)


def _family(family: Family, sample: Sample) -> Family:
    match family:
        case Categorical():
            return Categorical(max(2, min(int(sample.high) + 1, MAX_SYMBOLS)))
        case Binomial():
            fewest = max(1, min(int(sample.high), MAX_TRIALS))
            most = min(_NEARLY_POISSON * fewest, MAX_TRIALS)
            return _likeliest(sample, lambda trials: Binomial(round(trials)), fewest, most)
        case NegativeBinomial() if sample.high == 0:
            return NegativeBinomial(1)
        case NegativeBinomial():
            best = _likeliest(sample, NegativeBinomial, MIN_SHAPE, MAX_SHAPE)
            return NegativeBinomial(_rounded_scale(best.shape, sample.size))
        case Gaussian():
            variance = _spread(sample, lambda x, mean: (x - mean) * (x - mean))
            if sample.whole:
                variance = max(variance - _BIN_VARIANCE, min(variance, _BIN_VARIANCE), 0.01)
            return Gaussian(_rounded_scale(math.sqrt(variance) or 1, sample.size))
    mean = sample.mean
    inverse = _spread(sample, lambda x, own: (x - own) * (x - own) / (x * own * own))
    if sample.whole:  # keep the deviation above a tenth of a bin
        inverse = max(inverse, 0.01 / (mean * mean * mean))
    return InverseGaussian(_rounded_scale(1 / (inverse or 1), sample.size))


def _spread(sample: Sample, term: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> float:
    """The average of a term in a value and its context's mean. Each further mean costs a value."""
    groups = sample.groups
    total = math.fsum(groups.sums(term(groups.values, sample.means[groups.members])))
    return total / (sample.size - groups.keys.size + 1)


def _likeliest(sample: Sample, build: Callable[[float], Member], low: float, high: float) -> Member:
    """The family whose positive parameter, from `low` to `high`, fits the values best."""

    def at(log_parameter: float) -> Member:
        return build(min(max(exact.exp(log_parameter), low), high))

    def nats(family: Member) -> float:
        return math.fsum(sample.nats_under(family, sample.means))

    best = least(lambda x: nats(at(x)), exact.log(low), exact.log(high))
    return min(build(low), at(best.x), key=nats)


def _predictor(predictor: Strategy, family: Any, sample: Sample) -> Strategy:
    match predictor:
        case Tilted() if predictor.is_proper_everywhere(family):
            return predictor
        case Tilted() | Endpoint():
            return _with_finite_integral(predictor, family, sample)
        case Nml():
            _check_nml(predictor, family, sample)
            return _with_finite_integral(predictor, family, sample)
        case LastStep() if not family.alphabet() and None in (predictor.low, predictor.high):
            return _last_step(predictor, family, sample)
        case Forward(a=None) if not family.alphabet():
            return dataclasses.replace(predictor, a=_first_guess(family, sample.mean))
    return predictor


def _check_nml(predictor: Nml, family: Any, sample: Sample) -> None:
    low, high = predictor.mean_range(family)
    if not low <= sample.mean <= high:
        raise ValueError(
            f"the values' mean, {sample.mean:g}, is outside nml's range [{low:g}, {high:g}]:"
            " widen the range, or leave it out to have it fitted"
        )
    if sample.whole and sample.groups.sums(np.abs(sample.groups.values))[0] >= minimax.MAX_TOTAL:
        raise ValueError("nml takes values that add up to less than 2⁵³: use jeffreys")


def _with_finite_integral(predictor: Ranged, family: Any, sample: Sample) -> Ranged:
    """Close the range, a little beyond the contexts' means, at each end where C_J diverges."""
    if predictor.has_finite_integral(family):
        return predictor
    low, high = predictor.mean_range(family)
    lowest, highest = np.clip([sample.means.min(), sample.means.max()], low, high).tolist()
    ends: dict[str, Any] = {}
    if predictor.low is None and math.isinf(family.arc(low)):
        # An outlier lifts the mean. The values before it would lie at the edge, which is slow.
        usual = (
            sample.median
            if family.arc(sample.median) < family.arc(lowest) - _MARGIN / 2
            else lowest
        )
        edge = min(family.mean_at(family.arc(usual) - _MARGIN), math.nextafter(usual, low))
        ends["low"] = _rounded(edge, min(usual - edge, edge - low) / 2, decimal.ROUND_FLOOR)
    if predictor.high is None and math.isinf(family.arc(high)):
        edge = max(family.mean_at(family.arc(highest) + _MARGIN), math.nextafter(highest, high))
        edge = min(edge, LARGEST)
        ends["high"] = _rounded(edge, (edge - highest) / 2, decimal.ROUND_CEILING)
    return dataclasses.replace(predictor, **ends)


def _last_step(given: LastStep, family: Scalar, sample: Sample) -> LastStep:
    low = sample.low if given.low is None else given.low
    high = sample.high if given.high is None else given.high
    if low == high:
        gap = max(1, abs(low) / 1e9)
        can_rise = given.high is None and high + gap <= family.highest()
        low, high = (low, high + gap) if can_rise else (low - gap, high)
    resolution = max((high - low) / _RANGE_STEPS, float(sample.whole))
    if given.low is None:
        low = _rounded(low, min(resolution, low - family.lowest or 1), decimal.ROUND_FLOOR)
    if given.high is None:
        high = min(_rounded(high, resolution, decimal.ROUND_CEILING), family.highest())
    return dataclasses.replace(given, low=low, high=high)


def _first_guess(family: Scalar, mean: float) -> float:
    if not family.lowest < mean < family.highest():
        return mean + 0.5 if mean == family.lowest else mean - 0.5
    room = min(mean - family.lowest, family.highest() - mean)
    return _rounded(mean, min(room, math.sqrt(family.variance(mean))))


def _rounded(value: float, resolution: float, rounding: str = decimal.ROUND_HALF_EVEN) -> float:
    """`value` as a multiple of the largest power of ten within `resolution`: quick to spell."""
    if not math.isfinite(value):
        return value
    step = decimal.Decimal((0, (1,), decimal.Decimal(max(resolution, SMALLEST)).adjusted()))
    context = decimal.Context(prec=decimal.MAX_PREC, rounding=rounding)
    return float(context.quantize(decimal.Decimal(value), step))


def _rounded_scale(value: float, count: int) -> float:
    """A positive scale, to the precision with which `count` values determine it."""
    value = min(max(value, SMALLEST), LARGEST)
    return _rounded(value, value * min(1.0, 2 / math.sqrt(count)))
