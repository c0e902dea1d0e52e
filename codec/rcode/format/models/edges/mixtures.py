"""A Beta mixture in each context, as a probability and a count that one word holds.

Moving the probability by 1/(count + 3/2) of its error is the mixture's rule, until the count
reaches the template's memory and the oldest pixels start to fade.
"""

from typing import Any, NamedTuple

import numpy as np

from rcode.coders import decisions
from rcode.coders.decisions import CERTAIN, PROBABILITY_BITS, Interval
from rcode.kernels.jit import inline
from rcode.kernels.vector import either, is_read_only, rarely

# A state's high bits are the chance of a 1, and its low byte is the count.
_COUNT_BITS = 32 - PROBABILITY_BITS
_COUNT = (1 << _COUNT_BITS) - 1
_UNSEEN, _EVEN = 0, (CERTAIN // 2) << _COUNT_BITS
_YOUNG = 4  # a context teaches its parent until it has this count
_RATE_BITS = 12
_RATES = ((2 << _RATE_BITS) // np.arange(3, 2 * _COUNT + 5, 2)).astype(np.uint16)
# A 0 pulls a state toward _NEAR_ZERO, and a 1 as near to the top: no chance gets to 0 or CERTAIN.
_NEAR_ZERO = 1 << (_RATE_BITS + _COUNT_BITS - 1)
_RISE = ((1 << 32) - 2 * _NEAR_ZERO) >> _RATE_BITS

# For a report: a count; the decisions, each as (2 * context + bit) * CERTAIN + the chance that
# the bit had; and in the last entry the bits that gave the places of breaks.
Trace = np.ndarray | None


class Mixtures(NamedTuple):
    states: np.ndarray  # uint32
    parents: np.ndarray
    parent_mask: int
    memory: int
    stream: np.ndarray


def start(contexts: int, parent_mask: int, memory: int, stream: np.ndarray) -> Mixtures:
    states = np.empty(contexts, np.uint32)
    states.view(np.uint8).fill(_UNSEEN)  # np.zeros would fault twice a page: to read, to write
    return Mixtures(states, np.zeros(parent_mask + 1, np.uint32), parent_mask, memory, stream)


@inline
def _taught(mixtures: Mixtures, state: int, bit: bool) -> int:
    """The bit comes in last, so that the rest need not wait for the decoder."""
    count = state & _COUNT
    rate = _RATES[count]
    fallen = (
        state
        + (count < mixtures.memory)
        + ((((_NEAR_ZERO - state) * rate) >> _RATE_BITS) & ~_COUNT)
    )
    return fallen + either(bit, rate * _RISE, 0)


@inline
def code(
    mixtures: Mixtures, interval: Interval, context: int, bit: bool, trace: Trace
) -> tuple[Interval, bool]:
    """Code one decision and learn from it."""
    state: Any = np.int64(mixtures.states[np.uint64(context)])
    stream, parent = mixtures.stream, np.uint64(context & mixtures.parent_mask)
    reading = is_read_only(stream)
    if rarely(state & _COUNT < _YOUNG):
        elder: Any = np.int64(mixtures.parents[parent] or _EVEN)
        if state == _UNSEEN:
            state = elder & ~_COUNT | 1
        interval, bit = decisions.code(interval, stream, reading, bit, state >> _COUNT_BITS)
        mixtures.parents[parent] = _taught(mixtures, elder, bit)
    else:
        interval, bit = decisions.code(interval, stream, reading, bit, state >> _COUNT_BITS)
    mixtures.states[np.uint64(context)] = _taught(mixtures, state, bit)
    if trace is not None:
        trace[0] += 1
        chance = state >> _COUNT_BITS
        trace[trace[0]] = (2 * context + bit) * CERTAIN + (chance if bit else CERTAIN - chance)
    return interval, bit
