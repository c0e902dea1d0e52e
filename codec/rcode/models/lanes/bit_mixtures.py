"""A Beta mixture over bits in each context.

A context starts from the estimate of its parent, which knows only some of its neighbours, and
parents start from Jeffreys' prior. Once a context is mature it counts its likelier bit on a
sample of the steps only, which spares most of the work on blank paper.
"""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import SLOTS
from rcode.jit import inline
from rcode.models.lanes.recipe import Recipe

# A context's state is its number of slots for a zero, plus MATURE once it is.
UNSEEN = 0
MATURE = SLOTS

_JEFFREYS = np.float32(0.5)
_INHERITED = np.float32(1.5)  # counts that a context takes from its parent
_FLOOR = np.float32(0.0625)  # and counts of each bit that it gets in any case
_YOUNG = np.float32(8)  # a context teaches its parent until it has this many counts
_SAMPLES_TO_MATURE = 16
_HALF = np.float32(0.5)


class BitMixtures(NamedTuple):
    states: np.ndarray  # uint16
    counts: np.ndarray  # float32: zeros and ones, for each context
    parents: np.ndarray  # the same for each parent
    parent_mask: int  # the bits of a context that its parent keeps
    limit: float  # counts halve when both pass it
    thinning: int
    maturity: float


def start(recipe: Recipe) -> BitMixtures:
    contexts, (memory, parent_mask, thinning) = recipe.contexts, recipe.learning
    states = np.zeros(contexts + 1, np.uint16)
    states[-1] = MATURE  # the void context, whose zero has all the slots
    return BitMixtures(
        states,
        np.empty((contexts, 2), np.float32),
        np.zeros((min(contexts, parent_mask + 1), 2), np.float32),
        parent_mask,
        np.float32(1 << memory),
        thinning,
        np.float32(_SAMPLES_TO_MATURE << thinning),
    )


@inline
def _publish(mixtures: BitMixtures, context: int, zeros: float, ones: float) -> int:
    mixtures.counts[context, 0], mixtures.counts[context, 1] = zeros, ones
    # From 1 to SLOTS - 1, so that either bit can be coded.
    slots = np.int32(zeros / (zeros + ones) * np.float32(SLOTS - 2) + np.float32(1.5))
    state = slots + MATURE * (zeros + ones > mixtures.maturity)
    mixtures.states[context] = state
    return state


@inline
def inherit(mixtures: BitMixtures, context: int) -> int:
    """Give an unseen context its first state, and return it."""
    parent = np.uint64(context & mixtures.parent_mask)
    zeros, ones = mixtures.parents[parent, 0] + _JEFFREYS, mixtures.parents[parent, 1] + _JEFFREYS
    weight = _INHERITED / (zeros + ones)
    return _publish(mixtures, context, zeros * weight + _FLOOR, ones * weight + _FLOOR)


@inline
def learn(mixtures: BitMixtures, context: int, bit: int, weight: float) -> None:
    mixtures.counts[context, bit] += weight
    zeros, ones = mixtures.counts[context, 0], mixtures.counts[context, 1]
    if zeros + ones < _YOUNG:
        mixtures.parents[np.uint64(context & mixtures.parent_mask), bit] += weight
    elif (zeros if zeros < ones else ones) > mixtures.limit:
        zeros, ones = zeros * _HALF, ones * _HALF
    _publish(mixtures, context, zeros, ones)
