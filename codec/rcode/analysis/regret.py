"""The worst-case and the expected regret of a predictor against the length n, with no data."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rcode import exact
from rcode.analysis import bounds, outside, worst_case
from rcode.encoder.named import naming
from rcode.exact import LN2
from rcode.theory.families import minimax
from rcode.theory.families.base import Family, Scalar
from rcode.theory.families.binomial import Binomial
from rcode.theory.families.inverse_gaussian import InverseGaussian
from rcode.theory.histogram import Histogram
from rcode.theory.pair import Pair, spelled
from rcode.theory.predictors.base import Additive, Ranged, SymbolRule
from rcode.theory.predictors.last_step import Forward, LastStep, PlugIn
from rcode.theory.predictors.mixture import Mixture
from rcode.theory.predictors.nml import Nml
from rcode.theory.predictors.symbols import SymbolRun
from rcode.theory.predictors.xie_barron import Faces
from rcode.theory.sample import least

MAX_LENGTH = 10**7
FARTHEST_MEAN = 1e12  # where the search of a range without an upper end stops

# With no data to fit them to, parameters that are left out take these values.
_EXAMPLES = {"trials": 10, "symbols": 4, "shape": 1, "sigma": 1}
_SEARCHED_BITS = 10_000  # the longest sequences of which every order is searched
_SEARCHED_NUMBERS = 2_000
_GRID = 200  # sums at which a smooth regret is worked out
_TRUE_MEANS = 9  # at which the expected regret is; the middle one is shown as well

Regrets = Callable[[np.ndarray], np.ndarray]


class Row(NamedTuple):
    """Regrets in bits at one length, over the means in `mean_range`."""

    model: str
    mean_range: tuple[float, float]
    n: int
    worst_bits: float  # infinite if there is no bound to it
    worst_mean: float | None  # of a sequence that has that regret
    is_exhaustive: bool  # or else only the likely worst sequences were tried
    minimax_bits: float
    asymptote_bits: float  # (d/2) log(n/2π) + log C_J
    bound: str | None  # the result of the papers that applies
    bound_bits: float | None  # if that result is a bound at this length
    leading_bits: (
        float | None
    )  # if it is not: its value without the O(1) or o(1), which may be large
    expected_bits: float | None  # under the member in the middle of the range
    worst_expected_bits: float | None
    expected_asymptote_bits: float  # (d/2) log(n/2πe) + log C_J

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.worst_bits)

    @property
    def constant_nats(self) -> float:
        """The c of ½ ln(n + 1) + c, by which Takimoto and Warmuth compare rules for bits."""
        return self.worst_bits * LN2 - math.log(self.n + 1) / 2


class _Worst(NamedTuple):
    nats: float
    mean: float | None = None
    is_exhaustive: bool = True
    average: Regrets | None = None  # over the sequences that have each sum
    under_uniform: float | None = None  # the expected regret, for three symbols or more


def regret(
    family: Any,
    predictor: Any,
    lengths: Iterable[int],
    low: float | None = None,
    high: float | None = None,
) -> list[Row]:
    """The regret at each length over the sequences whose mean is in [`low`, `high`].

    That range is also given to the predictor, unless it has its own. A `Predictor` of your own
    faces the whole numbers in the range.
    """
    is_own = outside.is_own(predictor)
    given = naming.pair_of(family, "nml" if is_own else predictor)
    if given.predictor.is_conditioned:
        raise ValueError(
            "the worst case under an order or a discount is not worked out; for a discount,"
            " pass a Forecaster as the predictor, and it is searched"
        )
    chosen = dataclasses.replace(given.family, **{key: _EXAMPLES[key] for key in given.left_out()})
    core = chosen.core(whole=chosen.discrete)
    strategy = given.predictor
    lengths = list(map(operator.index, lengths))
    for length in lengths:
        if not 1 <= length <= MAX_LENGTH:
            raise ValueError(f"a length must be from 1 to {MAX_LENGTH:,}, not {length:,}")
    own = (strategy.low, strategy.high) if isinstance(strategy, Ranged) else (None, None)
    usual = _usual_range(core, is_bounded=is_own or isinstance(strategy, LastStep | Forward))
    low, high = (
        next(end for end in ends if end is not None)
        for ends in zip((low, high), own, usual, strict=True)
    )
    if not low < high:
        raise ValueError(f"the range [{low:g}, {high:g}] is empty: give a low and a greater high")
    means = Nml(low, high).mean_range(core)
    if means != (core.lowest, core.highest()):
        Nml(low, high).require_finite_integral(core)
        if isinstance(strategy, Ranged) and own == (None, None):
            strategy = dataclasses.replace(strategy, low=low, high=high)
    elif math.isinf(core.highest()):
        raise ValueError(f"over all {chosen.name} means no regret is bounded: narrow the range")
    if is_own:
        return [_own_row(predictor, chosen, length, means) for length in lengths]
    if strategy == Forward() and not core.alphabet():
        strategy = Forward(sum(means) / 2)
    return [_row(Pair(chosen, strategy), core, length, means) for length in lengths]


def _usual_range(family: Any, is_bounded: bool) -> tuple[float, float]:
    if math.isfinite(family.highest()):
        return 0.0, family.highest()
    return 1.0, math.inf if isinstance(family, InverseGaussian) and not is_bounded else 4.0


def _row(pair: Pair, family: Any, length: int, means: tuple[float, float]) -> Row:
    worst = _worst(pair, family, length, means)
    expected, worst_expected = worst.under_uniform and worst.under_uniform / LN2, None
    if worst.average:
        truths = _spaced(family, *means, _TRUE_MEANS)
        each = [_expected(family, length, mean, worst.average) / LN2 for mean in truths]
        expected, worst_expected = each[_TRUE_MEANS // 2], max(each)
    bound = bounds.bound(pair.predictor, family, length, means, family.discrete)
    asymptote = minimax.asymptote(family, length, *means)
    is_bounded = math.isfinite(worst.nats)
    # A result that is proven for the predictor's own range says nothing of another.
    own = pair.predictor.mean_range(family)
    is_bound = bound.proven and (own == means or own == (family.lowest, family.highest()))
    is_leading = is_bounded and not bound.proven and bound.nats != asymptote
    return Row(
        model=str(pair),
        mean_range=means,
        n=length,
        worst_bits=float(worst.nats) / LN2,
        worst_mean=worst.mean,
        is_exhaustive=worst.is_exhaustive,
        minimax_bits=minimax.log_sum(family, length, *means) / LN2,
        asymptote_bits=asymptote / LN2,
        bound=bound.formula if is_bounded else None,
        bound_bits=bound.nats / LN2 if is_bound else None,
        leading_bits=bound.nats / LN2 if is_leading else None,
        expected_bits=expected,
        worst_expected_bits=worst_expected,
        expected_asymptote_bits=(asymptote - minimax.dimension(family) / 2) / LN2,
    )


def _own_row(predictor: Any, chosen: Family, length: int, means: tuple[float, float]) -> Row:
    if not chosen.discrete:
        raise ValueError(
            f"your own predictor is searched on counts or symbols, not on {chosen.name}"
        )
    family, values = chosen.core(whole=True), range(math.ceil(means[0]), math.floor(means[1]) + 1)
    if len(values) < 2:
        raise ValueError("your own predictor needs a range that holds two whole numbers or more")
    found = outside.search(predictor, family, values, length)
    # Otherwise a sequence may have its mean in the range and values outside it.
    is_exhaustive = found.is_exhaustive and means == (0, family.highest())
    expected: list[float] = []
    if is_exhaustive and isinstance(family, Scalar):
        for mean in _spaced(family, *means, _TRUE_MEANS):
            log_chances = [
                family.log_member(mean, float(x))
                if family.variance(mean)
                else (0.0 if x == mean else -math.inf)
                for x in values
            ]
            expected.append(outside.expected_nats(found, log_chances) / LN2)
    elif is_exhaustive:
        expected = [outside.expected_nats(found, [-math.log(len(values))] * len(values)) / LN2]
    return _row(Pair(chosen, Nml(*means)), family, length, means)._replace(
        model=f"{spelled(chosen)}, {outside.name_of(predictor)}",
        worst_bits=found.worst_nats / LN2,
        worst_mean=found.worst_mean if isinstance(family, Scalar) else None,
        is_exhaustive=is_exhaustive,
        bound=None,
        bound_bits=None,
        expected_bits=expected[len(expected) // 2] if expected else None,
        worst_expected_bits=max(expected) if len(expected) > 1 else None,
    )


def _worst(pair: Pair, family: Any, length: int, means: tuple[float, float]) -> _Worst:
    if isinstance(pair.predictor, Nml):
        low, high = pair.predictor.mean_range(family)
        if means[0] < low or high < means[1]:  # it gives no chance at all to the other sequences
            return _Worst(math.inf)
        nats = minimax.log_sum(family, length, low, high)
        covers_all = isinstance(family, Scalar) and means == (family.lowest, family.highest())
        return _Worst(nats, average=(lambda sums: np.full(sums.size, nats)) if covers_all else None)
    rule = pair.predictor.rule(family, length)
    if isinstance(rule, SymbolRule):
        return _of_bits(rule, length, means) if rule.symbols == 2 else _of_symbols(rule, length)
    if isinstance(rule, PlugIn) and math.isfinite(means[1]):
        return _of_plug_in(rule, length, *means)
    if isinstance(rule, Mixture) and not rule.opens_spelled:
        return _of_mixture(rule, length, *means)
    raise ValueError(f"the worst case of {pair} is not worked out: use jeffreys on a finite range")


def _of_bits(rule: SymbolRule, length: int, means: tuple[float, float]) -> _Worst:
    game = worst_case.BitGame(rule)
    if isinstance(rule, Additive | Faces):
        worst = average = worst_case.in_any_order(game, length)
    elif length <= _SEARCHED_BITS:
        worst, average = worst_case.search(game, length)
    else:
        share = min(max(0.5, means[0]), means[1])
        return _Worst(worst_case.evenly_spread(game, length, share), share, is_exhaustive=False)
    first = min(math.ceil(means[0] * length), length)
    ones = first + int(np.argmax(worst[first : max(math.floor(means[1] * length), first) + 1]))
    return _Worst(
        worst[ones], ones / length, True, lambda sums: np.interp(sums, range(length + 1), average)
    )


def _of_symbols(rule: SymbolRule, length: int) -> _Worst:
    """Tries the sequences that go round and round the first few symbols."""

    @functools.cache
    def nats(used: int) -> float:
        values = np.arange(length) % used
        return SymbolRun(rule).nats(values).sum() - Histogram.of(values).ideal_bits * LN2

    most = min(rule.symbols, length)
    peak = round(least(lambda used: -nats(round(used)), 1, most).x)
    expected = _under_uniform(rule, length) if isinstance(rule, Additive) else None
    return _Worst(max(map(nats, (1, peak, most))), is_exhaustive=False, under_uniform=expected)


def _under_uniform(rule: Additive, length: int) -> float:
    """The expected regret of a Dirichlet mixture, which is a sum over each symbol's count."""
    symbols, a = rule.symbols, rule.constant
    counts, chances, _ = _law_of_sum(Binomial(1), length, 1 / symbols)
    each = [
        exact.log_gamma_excess(count, a) + exact.deviance(count, length / symbols)
        for count in counts.tolist()
    ]
    common = exact.log_gamma_excess(length, symbols * a) - math.lgamma(symbols * a)
    return common + symbols * (math.lgamma(a) - float(np.average(each, weights=chances)))


def _of_plug_in(rule: PlugIn, length: int, low: float, high: float) -> _Worst:
    """Tries the sequences of the two extreme values, which each step of the rule guards against."""
    game, searched = worst_case.EndGame(rule, low, high), min(length, _SEARCHED_NUMBERS)
    worst = worst_case.search(game, searched).worst
    share = int(np.argmax(worst)) / searched
    nats = worst.max() if searched == length else worst_case.evenly_spread(game, length, share)
    return _Worst(nats, low + share * (high - low), is_exhaustive=False)


def _of_mixture(rule: Mixture, length: int, low: float, high: float) -> _Worst:
    regrets = functools.partial(worst_case.of_mixture, rule, float(length))
    if math.isinf(high) and not rule.end_mass:  # it grows with the mean, at any length
        return _Worst(math.inf, math.inf, average=regrets)
    sums = length * np.array(_spaced(rule.family, low, high, _GRID))
    if rule.family.discrete:
        first, last = math.ceil(low * length), math.floor(high * length)
        near_ends = np.add.outer([first, last], np.arange(-_GRID // 10, _GRID // 10)).ravel()
        sums = np.clip(np.append(sums.round(), near_ends), first, max(first, last))
    elif math.isinf(high):
        sums = np.append(sums, length * np.geomspace(low, FARTHEST_MEAN, _GRID))
    nats = regrets(sums)
    return _Worst(nats.max(), float(sums[nats.argmax()]) / length, math.isfinite(high), regrets)


def _spaced(family: Scalar, low: float, high: float, count: int) -> list[float]:
    """Means from `low` to `high`, evenly apart as the Jeffreys prior sees them."""
    high = high if math.isfinite(high) else FARTHEST_MEAN
    arcs = np.linspace(family.arc(low), family.arc(high), count)[1:-1].tolist()
    return [low, *map(family.mean_at, arcs), high]


def _expected(family: Scalar, length: int, truth: float, regrets: Regrets) -> float:
    """E log p(xⁿ | μ)/q(xⁿ): the regret against θ̂, less what θ̂ gains on the true member."""
    if family.variance(truth) == 0:
        return float(regrets(np.array([truth * length]))[0])
    sums, chances, gains = _law_of_sum(family, length, truth)
    return float(np.average(regrets(sums) - gains, weights=chances))


def _law_of_sum(family: Scalar, length: int, truth: float) -> tuple[np.ndarray, ...]:
    """Sums of `length` values, weights in proportion to their chances, and θ̂'s gain at each."""
    reach = 9 / math.sqrt(length) + 30 / length  # in φ; the sum falls outside once in 10¹² times
    ends = family.arc(family.lowest), family.arc(family.highest())
    low, high = np.clip(family.arc(truth) + np.array([-reach, reach]), *ends).tolist()
    first, last = family.mean_at(low) * length, family.mean_at(high) * length
    if family.discrete and last - first < 10 * _GRID:
        means = (np.arange(math.floor(first), round(last) + 1) / length).tolist()
        widths = np.ones(len(means))
    else:
        middles = low + (high - low) * (np.arange(_GRID) + 0.5) / _GRID
        means = [family.mean_at(arc) for arc in middles.tolist()]
        widths = np.sqrt([family.variance(mean) for mean in means])
    sums = np.array(means) * length
    sums = sums.round(6) if family.discrete else sums  # so that a whole sum stays whole
    gains = np.array([length * family.divergence(mean, truth) for mean in means])
    peaks = np.array([family.log_peak(total, length) for total in sums.tolist()])
    return sums, widths * np.exp(peaks - gains), gains
