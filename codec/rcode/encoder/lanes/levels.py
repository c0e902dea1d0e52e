"""Fits the rate of each bit, as a weighted sum of `features.level_features`."""

from typing import NamedTuple

import numpy as np

from rcode.encoder.lanes import features, regression
from rcode.encoder.lanes.features import Graph
from rcode.encoder.lanes.geometry import Geometry
from rcode.format.models.lanes.contexts import MANTISSA_BITS
from rcode.format.models.lanes.recipe import Node, Scale, rounded

_MAX_TERMS = 8
_WEIGHT_BITS = 7
_TERM_BITS = 40  # what a term and its share of nodes add to a recipe
_SIGNIFICANCE = 5  # times the gain that a useless term has on average
_WORTH_THE_TIME = 0.001  # of the size
_OVERDISPERSION = 1 / 64  # assumed variance of a rate, over its square
_OUTLIER_SIGMAS = 4
_FAINTEST = 2.0**-12  # a rate below this costs next to nothing however it is modelled
_OCTAVES = 20  # that one scale spans, at most


class Prediction(NamedTuple):
    weights: list[float]  # for each feature, then a constant
    estimates: np.ndarray  # at the surveyed points

    def graph(self, geometry: Geometry) -> Graph:
        """The nodes that compute this level, which is the last of them."""
        nodes, taps = features.level_features(geometry)
        # The nearest neighbour is the last to be known, so it is added last.
        terms = [(tap, weight) for tap, weight in zip(taps, self.weights, strict=False) if weight]
        return Graph(geometry, (*nodes, Node(tuple(terms[::-1]), self.weights[-1])))


def _least_gain(values: np.ndarray, size: int) -> float:
    """The share of the squared error that a term must remove; removing g saves 0.72 g bits."""
    bits_a_value = min(4, 6 * np.count_nonzero(values) / values.size)
    return max(_SIGNIFICANCE / values.size, 1.4 * _TERM_BITS / size, _WORTH_THE_TIME * bits_a_value)


def fit_rate(table: np.ndarray, size: int) -> Prediction:
    """The variance grows with the rate. Weights are positive, as rates are."""
    values, least_gain = table[-1], _least_gain(table[-1], size)
    floor = int(np.count_nonzero(values)) / values.size / 32 + features.TINY
    rate = np.add.reduce(table[:-2]) / (len(table) - 2)
    for _ in range(2):
        rate = np.maximum(rate, 0) + floor
        outlier = np.maximum(np.abs(values - rate) - _OUTLIER_SIGMAS, 0) / _OUTLIER_SIGMAS
        variance = rate + rate * rate * _OVERDISPERSION + outlier * outlier
        _, weights = regression.stepwise(table, 1 / variance, least_gain, _MAX_TERMS, positive=True)
        rate = regression.predict(table, weights)
    return Prediction(
        [weight and rounded(weight, _WEIGHT_BITS) for weight in weights.tolist()], rate
    )


def scale_of(plane: int, estimates: np.ndarray, fineness: int) -> Scale:
    """The scale that spans a plane's estimates, with an octave to spare at each end."""
    ends = np.array([max(estimates.min(), _FAINTEST), max(estimates.max(), _FAINTEST)], np.float32)
    least, most = (ends.view(np.int32) >> (MANTISSA_BITS - fineness)).tolist()
    highest = most + (1 << fineness)
    lowest = max(least - (1 << fineness), highest - (_OCTAVES << fineness))
    return Scale(plane, fineness, lowest, highest - lowest + 1)
