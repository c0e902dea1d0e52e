"""A Beta mixture over bits in each context.

A context starts from the estimate of its parent, which ignores the last of its fields, and
parents start from Jeffreys' prior. Once a context is mature it counts its likelier bit on a
sample of the steps only, which spares most of the work on blank paper.
"""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import SLOTS
from rcode.jit import inline
from rcode.models.lanes.recipe import Recipe

UNSEEN = 0  # the state of a context that has had no value
MATURE = SLOTS  # the bit of a state above its number of slots for a zero

_JEFFREYS = 0.5
_INHERITED = 1.5  # counts that a context takes from its parent
_FLOOR = 0.05  # and counts of each bit that it gets in any case
_YOUNG = 8.0  # a context teaches its parent until it has this many counts
_MATURE_COUNT = 64.0


class BitMixtures(NamedTuple):
    states: np.ndarray  # uint16
    counts: np.ndarray  # float32: zeros, then ones, for each context
    parents: np.ndarray  # the same for each parent
    shift: int  # from a context to its parent
    limit: float  # counts halve when both pass it


def start(recipe: Recipe) -> BitMixtures:
    contexts = 0 if recipe.tokens else recipe.contexts
    memory, shift, _ = recipe.learning
    shift = min(shift, contexts.bit_length())
    states = np.zeros(contexts + 1, np.uint16)
    states[-1] = MATURE | 1  # the void context, which must never be taken for unseen
    counts = np.zeros(2 * contexts, np.float32)
    parents = np.zeros(2 * (contexts >> shift) + 2, np.float32)
    return BitMixtures(states, counts, parents, shift, float(1 << memory))


@inline
def _publish(mixtures: BitMixtures, context: int, zeros: float, ones: float) -> None:
    mixtures.counts[2 * context], mixtures.counts[2 * context + 1] = zeros, ones
    slots = np.int32(zeros / (zeros + ones) * np.float32(SLOTS) + np.float32(0.5))
    mature = MATURE if max(zeros, ones) > np.float32(_MATURE_COUNT) else 0
    mixtures.states[context] = min(max(slots, 1), SLOTS - 1) | mature


@inline
def inherit(mixtures: BitMixtures, context: int) -> None:
    """Give an unseen context its first estimate."""
    parent = np.uint64(2 * (context >> mixtures.shift))
    zeros = mixtures.parents[parent] + np.float32(_JEFFREYS)
    ones = mixtures.parents[parent + np.uint64(1)] + np.float32(_JEFFREYS)
    weight, floor = np.float32(_INHERITED) / (zeros + ones), np.float32(_FLOOR)
    _publish(mixtures, context, zeros * weight + floor, ones * weight + floor)


@inline
def learn(mixtures: BitMixtures, context: int, bit: int, weight: int) -> None:
    zeros = mixtures.counts[2 * context] + np.float32(weight * (1 - bit))
    ones = mixtures.counts[2 * context + 1] + np.float32(weight * bit)
    young = zeros + ones < np.float32(_YOUNG)
    mixtures.parents[np.uint64(2 * (context >> mixtures.shift) + bit)] += np.float32(young)
    if min(zeros, ones) > np.float32(mixtures.limit):
        zeros, ones = zeros * np.float32(0.5), ones * np.float32(0.5)
    _publish(mixtures, context, zeros, ones)
