"""The last-step rule, or Jeffreys' mixture, over bits in each context.

Once a context is mature it counts its likelier bit on a sample of the steps only, each time
with the weight of the steps that it passed over.
"""

import math
from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import SLOTS
from rcode.format.models.lanes.recipe import LaneRecipe
from rcode.kernels.jit import inline

MATURE = SLOTS  # a context's state is its number of slots for a zero, plus this once it is

_HALF = np.float32(0.5)
_SAMPLES_TO_MATURE = 32
# The weight of a bit that was seen k times. Further on it is k + ½, as Jeffreys has it.
_LAST_STEP_WEIGHTS = np.array([(k + 1) ** (k + 1) / k**k / math.e for k in range(128)], np.float32)


class BitMixtures(NamedTuple):
    states: np.ndarray  # uint16
    counts: np.ndarray  # float32: zeros and ones, for each context, with the prior's half each
    limit: np.float32  # counts halve when both pass it
    thinning: int
    maturity: np.float32
    tabled: np.float32  # counts below this have a last-step weight


def start(recipe: LaneRecipe) -> BitMixtures:
    memory, _, thinning = recipe.learning
    states = np.full(recipe.contexts + 1, SLOTS // 2, np.uint16)
    states[-1] = MATURE  # the void context, whose zero has all the slots
    counts = np.full((recipe.contexts, 2), _HALF)
    maturity = np.float32(_SAMPLES_TO_MATURE << thinning)
    tabled = np.float32(_LAST_STEP_WEIGHTS.size * recipe.is_last_step)
    return BitMixtures(states, counts, np.float32(1 << memory), thinning, maturity, tabled)


@inline
def learn(mixtures: BitMixtures, context: int, bit: int, weight: float) -> None:
    zeros = mixtures.counts[context, 0] + weight * np.float32(1 - bit)
    ones = mixtures.counts[context, 1] + weight * np.float32(bit)
    if zeros > mixtures.limit and ones > mixtures.limit:
        zeros, ones = zeros * _HALF, ones * _HALF
    mixtures.counts[context, 0], mixtures.counts[context, 1] = zeros, ones
    is_mature = zeros + ones > mixtures.maturity
    if zeros < mixtures.tabled:
        zeros = _LAST_STEP_WEIGHTS[np.uint32(zeros)]
    if ones < mixtures.tabled:
        ones = _LAST_STEP_WEIGHTS[np.uint32(ones)]
    # From 1 to SLOTS - 1, so that either bit can be coded.
    slots = np.int32(zeros / (zeros + ones) * np.float32(SLOTS - 2) + np.float32(1.5))
    mixtures.states[context] = slots + MATURE * is_mature
