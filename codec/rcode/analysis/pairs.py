"""Reports under a named family and predictor, and the ranking of all such pairs."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcode.analysis import bounds
from rcode.analysis.arrays import as_array
from rcode.analysis.figures import Report
from rcode.encoder.named import checks, fitting, naming
from rcode.exact import LN2
from rcode.format.models.named import blocks, fields
from rcode.theory.families import minimax
from rcode.theory.families.base import Scalar
from rcode.theory.pair import Pair, names, run_of
from rcode.theory.predictors import nml
from rcode.theory.predictors.numbers import NumberRun
from rcode.theory.sample import Sample

RANKED_VALUES = 50_000  # enough to tell families apart, and ranked within seconds


def coded(given: Pair, values: np.ndarray) -> Report:
    """The report on one block of whole numbers."""
    sample = Sample(values, whole=True)
    bits = blocks.write(fitting.fit(given, values, sample), values).bits - _field_bits(given)
    return dataclasses.replace(modelled(given, values, sample), coded_bits=bits)


def modelled(given: Pair, values: np.ndarray, sample: Sample | None = None) -> Report:
    """The figures that need no coder. Floats get densities."""
    sample = sample or Sample(values, whole=values.dtype.kind != "f")
    fitted = fitting.fit(given, values, sample)
    family = fitted.family.core(sample.whole)
    parameter_bits = _field_bits(fitted) - _field_bits(given)
    nats = math.fsum(each.sum() for each in _nats(fitted, values, sample))
    means = _finite_means(family, *fitted.predictor.mean_range(family), sample)
    bound = bounds.bound(fitted.predictor, family, sample.size, means, sample.whole)
    if fitted.predictor.spells_first(family):
        bound = bounds.after_first_value(family, values.flat[0].item(), sample)
    ideal_nats = sample.ideal_nats(family)
    if sample.whole:  # quadrature can lift a certain bin a hair above one
        nats, ideal_nats = max(0.0, nats), max(0.0, ideal_nats)
    minimax_nats = minimax.log_sum(family, sample.size, *means)
    return Report(
        model=str(fitted),
        family=fitted.family.name,
        values=sample.size,
        input_bytes=values.nbytes,
        blocks=1,
        ideal_bits=ideal_nats / LN2,
        model_bits=nats / LN2 + parameter_bits,
        parameter_bits=parameter_bits,
        coded_bits=None,
        file_bytes=None,
        # No sequence this short may have a mean in a narrow range.
        minimax_bits=minimax_nats / LN2 if math.isfinite(minimax_nats) else None,
        mean_range=None if family.alphabet() and means == (0, family.highest()) else means,
        bound=bound.formula,
        bound_bits=bound.nats / LN2 + parameter_bits,
        bound_is_proven=bound.proven,
        histogram=sample.histogram if sample.whole else None,
    )


def _field_bits(pair: Pair) -> int:
    return sum(map(fields.bits, pair))


def _nats(pair: Pair, values: np.ndarray, sample: Sample) -> Iterator[np.ndarray]:
    """−ln q of each value under a fitted pair, a chunk at a time."""
    family = pair.family.core(sample.whole)
    if not isinstance(pair.predictor, nml.Nml):
        run, statistic = run_of(pair.predictor.rule(family, sample.size), sample.whole), 0.0
    else:
        rule = pair.predictor.first_part(family, sample.size, sample.whole)
        if isinstance(rule, nml.Urn):
            rule.stock[:] = sample.histogram.of_symbols(rule.symbols)
            orders = math.lgamma(sample.size + 1) - math.fsum(map(math.lgamma, rule.stock + 1))
            regret = minimax.log_symbols_sum(rule.symbols, sample.size)
            statistic = sample.ideal_nats(family) + regret - orders
        else:
            rule = dataclasses.replace(rule, goal=sample.total)
            sums = NumberRun(rule, sample.whole, minimax.BEFORE_TOTAL)
            statistic = sums.nats(np.array([sample.total]))[0]
        run = run_of(rule, sample.whole)
    for chunk in blocks.chunks(values.reshape(-1)):
        each = run.nats(chunk)
        each[0] += statistic
        statistic = 0.0
        yield each


def _finite_means(family: Any, low: float, high: float, sample: Sample) -> tuple[float, float]:
    """The range, closed at the data's extremes if every code's regret on it is unbounded."""
    if not isinstance(family, Scalar) or math.isfinite(family.arc(high) - family.arc(low)):
        return low, high
    if math.isinf(family.arc(low)):
        low = sample.low if sample.low < high else family.mean_at(family.arc(high) - 1)
    if math.isinf(high):
        high = sample.high if sample.high > low else low + 1 + abs(low) // 1e6
    return low, high


def rank(data: Any, most: int | None = RANKED_VALUES) -> list[Report]:
    """The report of every pair that takes the data, shortest first, with parameters fitted.

    Longer data is thinned at random to `most` values. Real values rank by their densities.
    """
    values = as_array(data).reshape(-1)
    if values.dtype.kind not in "biuf" or not values.size:
        raise ValueError(f"only numbers can be ranked, not {values.size} values of {values.dtype}")
    if values.dtype.kind == "f":
        integers, changed = checks.as_integers(values)
        values = values.astype(np.float64) if changed.any() else integers
    extremes = values[[values.argmin(), values.argmax()]]
    if most is not None and values.size > most:
        values = values[np.sort(np.random.default_rng(0).choice(values.size, most, replace=False))]
    sample = Sample(values, whole=values.dtype.kind != "f")
    reports = []
    for given in (naming.pair_of(*both) for both in names()):
        # Without a range, the mixture leaves a real first value unpaid, so it cannot compete.
        if sample.whole or not (given.family.discrete or given.predictor.name == "jeffreys"):
            with contextlib.suppress(ValueError):
                fitting.fit(given, extremes, Sample(extremes, sample.whole))
                reports.append(modelled(given, values, sample))
    if not reports:
        raise ValueError("no family takes these values: leave out any that are NaN or infinite")
    return sorted(reports, key=lambda report: report.model_bits or 0)
