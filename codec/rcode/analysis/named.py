"""Reports under a named family and predictor, and the ranking of all such pairs."""

import contextlib
import dataclasses
import math
from typing import Any

import numpy as np

from rcode.analysis import measuring
from rcode.analysis.figures import Report
from rcode.coders import serial
from rcode.exact import LN2
from rcode.format.models.named import OutsideModel, blocks, pair
from rcode.format.models.named.pair import Pair
from rcode.theory.families import minimax
from rcode.theory.families.base import Family, Scalar
from rcode.theory.families.sample import Sample
from rcode.theory.predictors.base import Bound

RANKED_VALUES = 50_000  # enough to tell families apart, and ranked within seconds


def whole_numbers(values: np.ndarray, family: Family) -> np.ndarray:
    """`values` as booleans or integers, which must not change them."""
    if values.dtype.kind in "biu":
        return values
    if values.dtype.kind != "f":
        raise ValueError(f"a family takes numbers, not {values.dtype}: leave the family out")
    integers, changed = measuring.as_integers(values)
    if changed.any():
        position = int(np.argmax(changed))
        reason = f"is not a whole number, as {family.name} requires: use gaussian or exponential"
        raise OutsideModel(values.flat[position].item(), position, reason)
    return integers


def coded(given: Pair, values: np.ndarray) -> Report:
    """The report on one block of whole numbers."""
    sample = Sample(values, whole=True)
    encoded = blocks.encode(given, values, sample)
    return dataclasses.replace(modelled(given, values, sample), coded_bits=encoded.bits)


def modelled(given: Pair, values: np.ndarray, sample: Sample | None = None) -> Report:
    """The figures that need no coder. Floats get densities."""
    sample = sample or Sample(values, whole=values.dtype.kind != "f")
    fitted = given.fitted(values, sample)
    family = fitted.family.core(sample.whole)
    parameter_bits = blocks.fitted_bits(given, fitted)
    nats = math.fsum(each.sum() for each in blocks.nats(fitted, values, sample))
    means = _finite_means(family, *fitted.predictor.mean_range(family), sample)
    bound = fitted.predictor.bound(family, sample.size, means, sample.whole)
    if fitted.predictor.spells_first(family):
        bound = _first_value_bound(family, values.flat[0].item(), sample)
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


def _first_value_bound(family: Scalar, first: float, sample: Sample) -> Bound:
    """With no range G, the price of the first value takes the place of log C_J."""
    spelling = serial.integer_bits(family.signed, int(first)) * LN2 if sample.whole else 0.0
    prior_mass = family.log_peak(first, 1.0) + family.log_evidence(1.0, first, 0.0)
    nats = math.log(sample.size / (2 * math.pi)) / 2 + spelling + prior_mass
    return Bound(nats, "(d/2) log(n/2π) + the first value's price, for log C_J", proven=False)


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
    values = measuring.as_array(data).reshape(-1)
    if values.dtype.kind not in "biuf" or not values.size:
        raise ValueError(f"only numbers can be ranked, not {values.size} values of {values.dtype}")
    if values.dtype.kind == "f":
        integers, changed = measuring.as_integers(values)
        values = values.astype(np.float64) if changed.any() else integers
    extremes = values[[values.argmin(), values.argmax()]]
    if most is not None and values.size > most:
        values = values[np.sort(np.random.default_rng(0).choice(values.size, most, replace=False))]
    sample = Sample(values, whole=values.dtype.kind != "f")
    reports = []
    for given in (Pair.of(*names) for names in pair.names()):
        # Without a range, the mixture leaves a real first value unpaid, so it cannot compete.
        if sample.whole or not (given.family.discrete or given.predictor.name == "jeffreys"):
            with contextlib.suppress(ValueError):
                given.fitted(extremes, Sample(extremes, sample.whole))
                reports.append(modelled(given, values, sample))
    if not reports:
        raise ValueError("no family takes these values: leave out any that are NaN or infinite")
    return sorted(reports, key=lambda report: report.model_bits or 0)
