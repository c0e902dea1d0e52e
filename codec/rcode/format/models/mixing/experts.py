"""Experts: eight parametric distributions, each with its own mean and its own spread or shape.

Each gives the log-odds that a value is above a threshold, given that it lies in [low, high].
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing import signals
from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.logistic import logit, stretch
from rcode.format.models.mixing.octets import Octet, at_least, at_most, filled, zeros
from rcode.format.models.mixing.recipe import Recipe
from rcode.kernels.jit import inline
from rcode.kernels.vector import lane, sqrt, where

_TERMS, _FEW_TERMS = 5, 2  # of each series; few are enough under a small mean
_MIN_SPREAD = 0.03
_MIN_MEAN, _MAX_CHANCE = 1e-5, 0.999
_SMALL_MEAN = 0.25
_SLOPE = 1.4  # of a logistic whose mean absolute deviation is 1


class Experts(NamedTuple):
    sources: np.ndarray  # an octet of means and one of spreads
    shapes: np.ndarray
    mean: int  # the signals of the first expert, which guide the binarization
    spread: int


def start(recipe: Recipe, grid: Grid) -> Experts:
    lanes = filled(recipe.experts)
    sources = [expert.sources[operand] for operand in range(2) for expert in lanes]
    return Experts(
        signals.source_octets(grid, sources),
        np.array([expert.number for expert in lanes], np.float32),
        *([source.signal for source in lanes[0].sources] if lanes else (0, 0)),
    )


@inline
def bernoulli(means: Octet) -> Octet:
    return stretch(at_most(at_least(means, _MIN_MEAN), _MAX_CHANCE))


@inline
def negative_binomial(means: Octet, shapes: Octet, low: int, threshold: int, high: int) -> Octet:
    """A gamma mixture of Poissons, summed by the ratios of neighbouring probabilities.

    It needs no normalising constant, and is close while the spread is small.
    """
    terms = _FEW_TERMS if lane(means, 0) < _SMALL_MEAN else _TERMS
    means = means + _MIN_MEAN
    success = means / (means + shapes)
    above = zeros()
    for count in range(min(threshold + terms, high) - 1, threshold - 1, -1):
        above = (above + 1.0) * (success * ((shapes + count) / (count + 1)))
    below = zeros() + 1.0
    for count in range(max(threshold - terms, low), threshold):
        below = below * ((count + 1) / (success * (shapes + count))) + 1.0
    return logit(above / below)


@inline
def _tail(distance: Octet) -> Octet:
    """The chance of exceeding `distance` spreads: logistic near 0, and then an eighth power."""
    scaled = at_most(at_least(distance * (_SLOPE / 8), -1000.0), 1000.0)
    size = where(scaled < 0.0, 0.0 - scaled, scaled)
    odds = size + sqrt(size * size + 1.0)
    odds = odds * odds
    odds = odds * odds
    odds = odds * odds
    return where(scaled < 0.0, odds, 1.0) / (odds + 1.0)


@inline
def continuous(means: Octet, spreads: Octet, low: float, edge: float, high: float) -> Octet:
    """The three bounds are measured from the first mean, so that float32 loses little."""
    # Tails are taken on the far side of the mean, where their differences keep their precision.
    sign = 1.0 if edge > 0 else -1.0
    scale = sign / (spreads + _MIN_SPREAD)
    gaps = means - lane(means, 0)
    middle = _tail((edge - gaps) * scale)
    above = (middle - _tail((high - gaps) * scale)) * sign
    below = (_tail((low - gaps) * scale) - middle) * sign
    return logit(at_least(above, 1e-20) / at_least(below, 1e-20))
