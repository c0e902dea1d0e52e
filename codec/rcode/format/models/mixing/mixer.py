"""The mixer: a weighted sum of log-odds, learnt by gradient descent after every decision.

A weight is the sum of a first value and one part for each selector, so that what holds
everywhere is learnt once and a rare context adds only what is its own.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.logistic import inverse_root
from rcode.format.models.mixing.octets import LANES, Octet, at_most, load, to_floats, zeros
from rcode.format.models.mixing.recipe import Recipe
from rcode.kernels.jit import inline
from rcode.kernels.vector import store, total, where

EXPERTS, EXTRAS, CONTEXTS = 0, LANES, 2 * LANES  # where each kind of input starts
BASE, BIAS, LINK = range(EXTRAS, EXTRAS + 3)
_MAX_SET_BITS = 11
_TRUST, _BOOST = 0.08, 0.2  # the first weights of a context's predictions and of its correction
_PATIENCE = 4.0  # the squared gradient that a weight is deemed to have seen at first
_FATIGUE = 8192.0  # the squared gradient past which a weight's rate falls no further


class Mixer(NamedTuple):
    inputs: np.ndarray
    first: np.ndarray
    selectors: int
    bits: int
    parts: np.ndarray  # by selector, set and octet of inputs: weights, then squared gradients
    chosen: np.ndarray


def start(recipe: Recipe, grid: Grid, groups: int) -> Mixer:
    settings = recipe.settings
    of_group = [_TRUST, _BOOST] + [_TRUST, 0.0] * bool(settings.histories)
    first = np.array([0.0, 0.0] + of_group * groups, np.float32).repeat(LANES)
    first[BASE] = first[LINK] = 1
    selectors = len(recipe.selectors)
    bits = min(grid.size.bit_length() + 1, _MAX_SET_BITS)
    parts = np.zeros((selectors * 2 * len(first)) << bits, np.float32)
    return Mixer(np.zeros_like(first), first, selectors, bits, parts, np.zeros(LANES, np.uint32))


_LANE_NUMBERS = np.arange(LANES, dtype=np.uint32)


@inline
def extras(base: float, link: float) -> Octet:
    """The octet of inputs that holds the first expert's log-odds, a bias and the links' sum."""
    lanes = load(_LANE_NUMBERS, 0) + EXTRAS
    bias = to_floats(where(lanes == BIAS, 1, 0))
    return where(lanes == BASE, base, where(lanes == LINK, link, bias))


@inline
def select(mixer: Mixer, hashes: Octet) -> None:
    sets = (load(_LANE_NUMBERS, 0) << mixer.bits) | (hashes >> (32 - mixer.bits))
    store(mixer.chosen, 0, sets * (2 * len(mixer.inputs)))


@inline
def mix(mixer: Mixer) -> float:
    sums = zeros()
    for at in range(0, len(mixer.inputs), LANES):
        weights = load(mixer.first, at)
        for selector in range(mixer.selectors):
            weights = weights + load(mixer.parts, mixer.chosen[selector] + 2 * at)
        sums = sums + weights * load(mixer.inputs, at)
    return total(sums)


@inline
def learn(mixer: Mixer, error: float, rate: float) -> None:
    """One step of AdaGrad."""
    for at in range(0, len(mixer.inputs), LANES):
        gradient = load(mixer.inputs, at) * error
        square, step = gradient * gradient, gradient * rate
        for selector in range(mixer.selectors):
            own = mixer.chosen[selector] + 2 * at
            seen = at_most(load(mixer.parts, own + LANES) + square, _FATIGUE)
            store(mixer.parts, own + LANES, seen)
            change = step * inverse_root(seen + _PATIENCE)
            store(mixer.parts, own, load(mixer.parts, own) + change)
