"""A Beta mixture in each context, as a probability and a count that one word holds.

Moving the probability by 1/(count + 2) of its error is the mixture's rule, until the count
reaches the template's memory and the oldest pixels start to fade.
"""

from typing import NamedTuple

import numpy as np

from rcode.coders import decisions
from rcode.coders.decisions import CERTAIN, Interval
from rcode.jit import inline

_COUNT_BITS = 10
_COUNT = (1 << _COUNT_BITS) - 1
_ONE = 1 << 32 - _COUNT_BITS  # a probability of 1 in the rest of the word
_TO_CHANCE = CERTAIN // _ONE
_UNSEEN, _EVEN = 0, _ONE // 2 << _COUNT_BITS
_YOUNG = 4  # a context teaches its parent until it has this count
_RATE_BITS = 16
_RATES = ((2 << _RATE_BITS) // np.arange(3, 2 * _COUNT + 5, 2)).astype(np.int32)

# What a report wants noted: a count, the decisions, and last the bits spent on places.
Trace = np.ndarray | None


class Mixtures(NamedTuple):
    states: np.ndarray  # uint32
    parents: np.ndarray
    parent_mask: int
    memory: int
    stream: np.ndarray


def start(contexts: int, parent_mask: int, memory: int, stream: np.ndarray) -> Mixtures:
    parents = np.zeros(parent_mask + 1, np.uint32)
    return Mixtures(np.zeros(contexts, np.uint32), parents, parent_mask, memory, stream)


@inline
def _taught(state: int, bit: bool, memory: int) -> int:
    count, one = state & _COUNT, state >> _COUNT_BITS
    one += ((_ONE - 1 if bit else 1) - one) * _RATES[np.uint16(count)] >> _RATE_BITS
    return one << _COUNT_BITS | count + (count < memory)


@inline
def code(
    mixtures: Mixtures, interval: Interval, reading: bool, context: int, bit: bool, trace: Trace
) -> tuple[Interval, bool]:
    """Code one decision and learn from it."""
    state = np.int64(mixtures.states[np.uint64(context)])
    if state & _COUNT >= _YOUNG:
        chance = (state >> _COUNT_BITS) * _TO_CHANCE
        interval, bit = decisions.code(interval, mixtures.stream, reading, bit, chance)
    else:
        parent = np.uint64(context & mixtures.parent_mask)
        elder = np.int64(mixtures.parents[parent] or _EVEN)
        if state == _UNSEEN:
            state = elder & ~_COUNT | 1
        chance = (state >> _COUNT_BITS) * _TO_CHANCE
        interval, bit = decisions.code(interval, mixtures.stream, reading, bit, chance)
        mixtures.parents[parent] = _taught(elder, bit, mixtures.memory)
    mixtures.states[np.uint64(context)] = _taught(state, bit, mixtures.memory)
    if trace is not None:
        trace[0] += 1
        trace[trace[0]] = (2 * context + bit) * CERTAIN + (chance if bit else CERTAIN - chance)
    return interval, bit
