"""Experts: eight parametric distributions, each with its own mean and its own spread or shape.

Each gives the log-odds that a value is above a threshold, given that it lies in [low, high].
"""

from typing import NamedTuple

import numpy as np

from rcode.jit import inline
from rcode.models.mixing import signals
from rcode.models.mixing.grid import Grid
from rcode.models.mixing.logistic import at_least, at_most, logit
from rcode.models.mixing.octets import LANES, Octet, load, splat, sqrt, where
from rcode.models.mixing.recipe import Recipe

_SERIES_TERMS = 4
_MIN_SPREAD = 1 / 64
_MIN_MEAN = 1e-5


class Experts(NamedTuple):
    sources: np.ndarray  # a mean and a spread for each lane
    shapes: np.ndarray
    gaps: np.ndarray  # of each mean from the first, so that float32 loses nothing
    means: np.ndarray
    spreads: np.ndarray


def start(recipe: Recipe, grid: Grid) -> Experts:
    lanes = (recipe.experts + recipe.experts[:1] * LANES)[:LANES]
    sources = [source for expert in lanes for source in expert.sources]
    return Experts(
        signals.source_table(recipe, grid, sources),
        np.array([expert.number for expert in lanes], np.float32),
        *np.zeros((3, LANES), np.float32),
    )


@inline
def consult(experts: Experts, state: signals.Signals, place: int) -> tuple[float, float]:
    """Read each expert's signals, and return the mean and the spread of the first."""
    first = signals.read(state, place, experts.sources[0])
    for lane in range(LANES):
        mean = signals.read(state, place, experts.sources[2 * lane])
        experts.means[lane] = mean
        experts.gaps[lane] = mean - first
        experts.spreads[lane] = signals.read(state, place, experts.sources[2 * lane + 1])
    return first, np.float64(experts.spreads[0])


@inline
def bernoulli(experts: Experts) -> Octet:
    means = at_most(at_least(load(experts.means, 0), _MIN_MEAN), 0.999)
    return logit(means / (1.0 - means))


@inline
def negative_binomial(experts: Experts, low: int, threshold: int, high: int) -> Octet:
    """The Poisson mixture, summed by the ratios of neighbouring probabilities.

    It needs no normalising constant, and is close while the spread is small.
    """
    means, shapes = load(experts.means, 0) + _MIN_MEAN, load(experts.shapes, 0)
    success = means / (means + shapes)
    above = splat(0.0)
    for count in range(min(threshold + _SERIES_TERMS, high - 1), threshold - 1, -1):
        above = (above + 1.0) * (success * (shapes + count) * np.float32(1 / (count + 1)))
    below = splat(1.0)
    for count in range(max(threshold - _SERIES_TERMS, low), threshold):
        below = below * ((count + 1) / (success * (shapes + count))) + 1.0
    return logit(above / below)


@inline
def _tail(distance: Octet) -> Octet:
    """The chance of exceeding `distance` spreads: logistic near 0, and then an eighth power."""
    scaled = at_most(at_least(distance * (1.4 / 8), -1000.0), 1000.0)
    size = where(scaled < 0.0, 0.0 - scaled, scaled)
    odds = size + sqrt(size * size + 1.0)
    odds = odds * odds
    odds = odds * odds
    odds = odds * odds
    return where(scaled < 0.0, odds, 1.0) / (odds + 1.0)


@inline
def continuous(experts: Experts, low: float, edge: float, high: float, least: float) -> Octet:
    """The three bounds are measured from the first mean; no spread counts as below `least`."""
    # Tails are taken on the far side of the mean, where their differences keep their precision.
    sign = 1.0 if edge > 0 else -1.0
    scale = sign / (load(experts.spreads, 0) + least)
    gaps = load(experts.gaps, 0)
    middle = _tail((edge - gaps) * scale)
    above = (middle - _tail((high - gaps) * scale)) * sign
    below = (_tail((low - gaps) * scale) - middle) * sign
    return logit(at_least(above, 1e-20) / at_least(below, 1e-20))
