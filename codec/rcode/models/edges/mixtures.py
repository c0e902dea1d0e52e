"""A Beta mixture in each context, as a probability and a count that one word holds.

Moving the probability by 1/(count + 3/2) of its error is the mixture's rule, until the count
reaches the template's memory and the oldest pixels start to fade.
"""

from typing import NamedTuple

import numpy as np

from rcode.coders import decisions
from rcode.coders.decisions import CERTAIN, PROBABILITY_BITS, Interval
from rcode.jit import inline
from rcode.vector import rarely

# A state's high bits are the chance of a 1, and its low byte is the count.
_COUNT_BITS = 32 - PROBABILITY_BITS
_COUNT = (1 << _COUNT_BITS) - 1
_UNSEEN, _EVEN = 0, CERTAIN // 2 << _COUNT_BITS
# What a 0 and a 1 pull a state toward; rounding then never takes a chance to 0 or CERTAIN.
_NEAR_ZERO, _NEAR_ONE = 2 << _COUNT_BITS, CERTAIN - 1 << _COUNT_BITS
_YOUNG = 4  # a context teaches its parent until it has this count
_RATE_BITS = 16

# What a report wants noted: a count, the decisions, and last the bits spent on places.
Trace = np.ndarray | None


class Mixtures(NamedTuple):
    states: np.ndarray  # uint32
    parents: np.ndarray
    parent_mask: int
    rules: np.ndarray  # for each count: its rate, and the next count less itself
    stream: np.ndarray


def start(contexts: int, parent_mask: int, memory: int, stream: np.ndarray) -> Mixtures:
    counts = np.arange(_COUNT + 1)
    rules = np.stack([(2 << _RATE_BITS) // (2 * counts + 3), counts < memory], axis=1)
    # Not np.zeros: a page that is read before it is written faults twice.
    states = np.full(contexts, _UNSEEN, np.uint32)
    return Mixtures(states, np.zeros(parent_mask + 1, np.uint32), parent_mask, rules.ravel(), stream)


@inline
def _taught(mixtures: Mixtures, state: int, bit: bool) -> int:
    rule = 2 * (state & _COUNT)
    pull = ((_NEAR_ONE if bit else _NEAR_ZERO) - state) * mixtures.rules[rule] >> _RATE_BITS
    return state + mixtures.rules[rule + 1] + (pull & ~_COUNT)


@inline
def code(
    mixtures: Mixtures, interval: Interval, context: int, bit: bool, trace: Trace
) -> tuple[Interval, bool]:
    """Code one decision and learn from it."""
    state = np.int64(mixtures.states[np.uint64(context)])
    if rarely(state & _COUNT < _YOUNG):
        parent = np.uint64(context & mixtures.parent_mask)
        elder = np.int64(mixtures.parents[parent] or _EVEN)
        if state == _UNSEEN:
            state = elder & ~_COUNT | 1
        interval, bit = decisions.code(interval, mixtures.stream, bit, state >> _COUNT_BITS)
        mixtures.parents[parent] = _taught(mixtures, elder, bit)
    else:
        interval, bit = decisions.code(interval, mixtures.stream, bit, state >> _COUNT_BITS)
    mixtures.states[np.uint64(context)] = _taught(mixtures, state, bit)
    if trace is not None:
        trace[0] += 1
        chance = state >> _COUNT_BITS
        trace[trace[0]] = (2 * context + bit) * CERTAIN + (chance if bit else CERTAIN - chance)
    return interval, bit
