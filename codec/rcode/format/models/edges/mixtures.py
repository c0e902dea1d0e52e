"""A Beta mixture in each context, as a probability and a count that one word holds.

Moving the probability by 1/(count + 3/2) of its error is the mixture's rule, until the count
reaches the template's memory and the oldest pixels start to fade.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rcode.coders import decisions
from rcode.coders.decisions import CERTAIN, PROBABILITY_BITS, Interval
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import is_read_only, rarely

# A state's high bits are the chance of a 1, and its low byte is the count.
_COUNT_BITS = 32 - PROBABILITY_BITS
_COUNT = (1 << _COUNT_BITS) - 1
_UNSEEN, _EVEN = 0, (CERTAIN // 2) << _COUNT_BITS
_YOUNG = 4  # a context teaches its parent until it has this count
_RATE_BITS = 12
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
    lessons: np.ndarray
    stream: np.ndarray


@cache
def _lessons(memory: int) -> np.ndarray:
    """For each count, the rate; then for each count, what a 0 adds besides, and what a 1 adds."""
    counts = np.arange(_COUNT + 1)
    rates, is_counted = (2 << _RATE_BITS) // (2 * counts + 3), counts < memory
    return np.concatenate((rates, is_counted, is_counted + rates * _RISE))


def start(contexts: int, parent_mask: int, memory: int, stream: np.ndarray) -> Mixtures:
    states = np.empty(contexts, np.uint32)
    states.view(np.uint8).fill(_UNSEEN)  # np.zeros would fault twice a page: to read, to write
    return Mixtures(
        states, np.zeros(parent_mask + 1, np.uint32), parent_mask, _lessons(memory), stream
    )


@inline
def _taught(mixtures: Mixtures, state: int, bit: bool) -> int:
    """The bit comes in last, so that the rest need not wait for the decoder."""
    lessons, count = mixtures.lessons, np.uint64(state & _COUNT)
    fallen = state + ((((_NEAR_ZERO - state) * lessons[count]) >> _RATE_BITS) & ~_COUNT)
    return fallen + lessons[count + np.uint64((_COUNT + 1) << bit)]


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


@helper
def write_listed(
    mixtures: Mixtures, interval: Interval, listed: np.ndarray, count: int, trace: Trace
) -> Interval:
    """Write decisions, each 2 * context + bit. The last context has even odds for ever.

    Apart from the pass that lists them, this loop keeps all that it needs in registers.
    """
    even = mixtures.states.size - 1
    for place in range(count):
        decision = np.int64(listed[np.uint64(place)])
        mixtures.states[np.uint64(even)] = _EVEN | _COUNT
        interval, _ = code(mixtures, interval, decision >> 1, (decision & 1) != 0, trace)
        if trace is not None:  # noqa: SIM102, since Numba prunes only the plain test
            if (decision >> 1) == even:
                trace[0], trace[-1] = trace[0] - 1, trace[-1] + 1
    return interval
