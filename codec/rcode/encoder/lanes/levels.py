"""Fits a prediction of each value, as a weighted sum of `features.level_features`."""

import math
from typing import NamedTuple

import numpy as np

from rcode.encoder.lanes import features, regression
from rcode.encoder.lanes.features import Domain, Graph
from rcode.encoder.lanes.geometry import Geometry
from rcode.format.models.lanes.contexts import MANTISSA_BITS, ONE_BITS
from rcode.format.models.lanes.recipe import Curve, Node, rounded

_MAX_TERMS = 8
_WEIGHT_BITS = 7
_TERM_BITS = 40  # what a term and its share of nodes add to a recipe
_SIGNIFICANCE = 5  # times the gain that a useless term has on average
_WORTH_THE_TIME = 0.001  # of the size
_OVERDISPERSION = 1 / 64  # assumed variance of a rate, over its square
_OUTLIER_SIGMAS = 4


class Prediction(NamedTuple):
    weights: list[float]  # for each feature, then a constant
    estimates: np.ndarray  # at the surveyed points
    domain: Domain = Domain.COUNTS

    def graph(self, geometry: Geometry) -> Graph:
        """The nodes that compute this level, which is the last of them."""
        nodes, taps = features.level_features(geometry, self.domain)
        # The nearest neighbour is the last to be known, so it is added last.
        terms = [(tap, weight) for tap, weight in zip(taps, self.weights, strict=False) if weight]
        curve = Curve.EXP_MINUS_ONE if self.domain == Domain.LOGARITHMS else Curve.NONE
        return Graph(geometry, (*nodes, Node(tuple(terms[::-1]), self.weights[-1], curve)))


def _least_gain(values: np.ndarray, size: int) -> float:
    """The share of the squared error that a term must remove; removing g saves 0.72 g bits."""
    bits_a_value = min(4, 6 * np.count_nonzero(values) / values.size)
    return max(_SIGNIFICANCE / values.size, 1.4 * _TERM_BITS / size, _WORTH_THE_TIME * bits_a_value)


def fit_rate(table: np.ndarray, size: int) -> Prediction:
    """For counts, whose variance grows with their mean. Weights are positive, as rates are."""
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


def fit_signal(table: np.ndarray, size: int, domain: Domain) -> Prediction:
    """For readings, with errors like Student's t so that spikes do not pull the fit."""
    least_gain = _least_gain(table[-1], size)
    # Differences from the left neighbour are far less collinear than the values are.
    changes = table - table[0]
    changes[0], changes[-2] = table[0], 1
    error = changes[-1]
    for degrees in (16, 4):
        squares = error * error
        quartile = squares.size * 3 // 4
        variance = squares + (np.partition(squares, quartile)[quartile] * degrees + 0.25)
        _, fitted = regression.stepwise(changes, 1 / variance, least_gain, _MAX_TERMS)
        error = changes[-1] - regression.predict(changes, fitted)
    pull, *others, constant = fitted.tolist()
    others = [weight and rounded(weight, _WEIGHT_BITS) for weight in others]
    # The weights' sum multiplies the value's whole size, so only it needs to be exact.
    left = rounded(rounded(pull, _WEIGHT_BITS) + 1 - math.fsum(others), MANTISSA_BITS)
    return Prediction([left, *others, rounded(constant, _WEIGHT_BITS)], table[-1] - error, domain)


def fit_logarithm(table: np.ndarray, size: int) -> Prediction:
    """For counts with heavy tails; `table` holds the logarithmic features."""
    table[-1] = ((np.maximum(table[-1], 0) + 1).view(np.int32) - ONE_BITS) / (1 << MANTISSA_BITS)
    weights, logs, _ = fit_signal(table, size, Domain.LOGARITHMS)
    bits = (logs.clip(0, 32) * (1 << MANTISSA_BITS)).astype(np.int32) + ONE_BITS
    return Prediction(weights, bits.view(np.float32) - 1, Domain.LOGARITHMS)
