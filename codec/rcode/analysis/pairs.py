"""Reports under a named family and predictor, and the ranking of all such pairs."""

import contextlib
import dataclasses
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcode.analysis import bounds
from rcode.analysis.arrays import as_array
from rcode.analysis.figures import Report
from rcode.encoder import named
from rcode.encoder.named import checks, fitting, naming
from rcode.exact import LN2
from rcode.format.models.named import blocks, fields
from rcode.format.prior import Prior
from rcode.theory import runs
from rcode.theory.families import minimax
from rcode.theory.families.base import Scalar
from rcode.theory.pair import Pair, names, spelled
from rcode.theory.predictors import nml
from rcode.theory.predictors.numbers import NumberRun
from rcode.theory.runs import RunPiece
from rcode.theory.sample import Sample

RANKED_VALUES = 50_000  # enough to tell families apart, and ranked within seconds

Range = tuple[float, float]


def coded(given: Pair, values: np.ndarray, labels: np.ndarray | None = None) -> Report:
    """The report on one block of whole numbers."""
    sample = Sample(values, True, given.predictor.keys(values, labels))
    bits = blocks.write(fitting.fit(given, values, sample), values, labels).bits
    found = modelled(given, values, sample, labels)
    return dataclasses.replace(found, coded_bits=bits - _field_bits(given))


def modelled(
    given: Pair, values: np.ndarray, sample: Sample, labels: np.ndarray | None = None
) -> Report:
    """The figures that need no coder. Floats get densities."""
    pair = fitting.fit(given, values, sample)
    family, predictor = pair.family.core(sample.whole), pair.predictor
    parameter_bits = _field_bits(pair) - _field_bits(given)
    statistic, pieces = _pieces(pair, sample, labels)
    ranges = _lengths_and_ranges(family, predictor.mean_range(family), sample)
    found = dataclasses.replace(
        of_family(pair, values, sample, ranges),
        model_bits=_bits(pieces, values, sample.whole, statistic) + parameter_bits,
        parameter_bits=parameter_bits,
    )
    if predictor.discount not in (None, 1):  # the papers bound no rule that forgets
        return found
    if predictor.spells_first(family):
        each = bounds.after_first_values(family, values, sample)
    else:
        each = bounds.over_contexts(predictor, family, ranges, sample.whole)
    return dataclasses.replace(
        found,
        bound=each.formula,
        bound_bits=each.nats / LN2 + parameter_bits,
        bound_is_proven=each.proven,
    )


def primed(prior: Prior, values: np.ndarray) -> Report:
    """The report on one block under a prior."""
    pair = prior.pair._replace(family=named.family_for(prior, values))
    sample = Sample(values, True, pair.predictor.keys(values, None))
    return dataclasses.replace(
        of_family(pair, values, sample),
        model=f"{pair}, from the prior {prior.id}",
        model_bits=_bits(runs.in_order(prior.run(pair.family), values.size), values, whole=True),
        coded_bits=prior.write(pair.family, values).bits,
    )


def of_family(
    pair: Pair, values: np.ndarray, sample: Sample, ranges: bounds.Ranges | None = None
) -> Report:
    """The figures that no predictor has a part in: the ideal and the minimax regret."""
    family = pair.family.core(sample.whole)
    ranges = ranges or _lengths_and_ranges(family, (family.lowest, family.highest()), sample)
    ideal = sample.ideal_nats(family)
    least = math.fsum(times * minimax.log_sum(family, *each) for each, times in ranges.items())
    means = min(low for _, low, _ in ranges), max(high for *_, high in ranges)
    return Report(
        model=str(pair),
        family=pair.family.name,
        values=sample.size,
        input_bytes=values.nbytes,
        blocks=1,
        ideal_of=(_ideal_of(pair, sample),),
        contexts=sample.groups.keys.size,
        # Quadrature can lift a certain bin a hair above one.
        ideal_bits=(max(0.0, ideal) if sample.whole else ideal) / LN2,
        coded_bits=None,
        file_bytes=None,
        # No sequence this short may have a mean in a narrow range.
        minimax_bits=least / LN2 if math.isfinite(least) else None,
        mean_range=None if family.alphabet() and means == (0, family.highest()) else means,
        histogram=sample.histogram if sample.whole else None,
    )


def _ideal_of(pair: Pair, sample: Sample) -> str:
    member = f"one {spelled(pair.family)} distribution"
    if order := int(pair.predictor.order or 0):
        before = f"{order} values" if order > 1 else "value"
        return f"{member} for each context of the {before} before"
    return f"{member} for {'all the values' if sample.keys is None else 'each label'}"


def _field_bits(pair: Pair) -> int:
    return sum(map(fields.bits, pair))


def _bits(pieces: Iterator[RunPiece], values: np.ndarray, whole: bool, nats: float = 0.0) -> float:
    """−log₂ q, with `nats` for what comes before the values."""
    flat = values.reshape(-1)
    nats += math.fsum(run.nats(flat[where]).sum() for run, where in pieces)
    return (max(0.0, nats) if whole else nats) / LN2


def _pieces(
    pair: Pair, sample: Sample, labels: np.ndarray | None
) -> tuple[float, Iterator[RunPiece]]:
    """The nats of NML's statistic, and the runs that measure the values."""
    if labels is not None or pair.predictor.is_conditioned:
        return 0.0, runs.conditioned(pair, sample.size, sample.whole, labels)
    family, statistic = pair.family.core(sample.whole), 0.0
    if not isinstance(pair.predictor, nml.Nml):
        rule = pair.predictor.rule(family, sample.size)
    elif isinstance(rule := pair.predictor.first_part(family, sample.size, sample.whole), nml.Urn):
        rule.stock[:] = sample.histogram.of_symbols(rule.symbols)
        orders = math.lgamma(sample.size + 1) - math.fsum(map(math.lgamma, rule.stock + 1))
        regret = minimax.log_symbols_sum(rule.symbols, sample.size)
        statistic = sample.ideal_nats(family) + regret - orders
    else:
        rule = dataclasses.replace(rule, goal=sample.total)
        sums = NumberRun(rule, sample.whole, minimax.BEFORE_TOTAL)
        statistic = sums.nats(np.array([sample.total]))[0]
    return statistic, runs.in_order(runs.plain_run(rule, sample.whole), sample.size)


def _lengths_and_ranges(family: Any, means: Range, sample: Sample) -> bounds.Ranges:
    """Each context's range is closed at its extremes if every code's regret on it is unbounded."""
    sizes = sample.groups.sizes.tolist()
    if math.isfinite(minimax.log_jeffreys_integral(family, *means)):
        return Counter((size, *means) for size in sizes)
    extremes = zip(*(ends.tolist() for ends in sample.groups.extremes()), strict=True)
    return Counter(
        (size, *_closed(family, means, ends)) for size, ends in zip(sizes, extremes, strict=True)
    )


def _closed(family: Scalar, means: Range, extremes: Range) -> Range:
    (low, high), (least, greatest) = means, extremes
    if math.isinf(family.arc(low)):
        low = least if least < high else family.mean_at(family.arc(high) - 1)
    if math.isinf(high):
        high = greatest if greatest > low else low + 1 + abs(low) // 1e6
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
