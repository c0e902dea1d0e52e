"""rANS in interleaved lanes: one 32-bit state a lane, and one stream of 16-bit words for all.

A symbol owns the slots `before < slot <= last` of SLOTS. An interval packs the two as int16
halves of an int32, which is how they lie side by side in a table of each symbol's last slot.
"""

from typing import NamedTuple

import numpy as np

from rcode.kernels.jit import inline, kernel
from rcode.kernels.vector import (
    Vector,
    convert,
    count_ones,
    full,
    load,
    permute,
    store,
    to_bits,
    view,
    where,
)

SLOT_BITS = 15  # slots compare as int16, and a state is always at least twice their number
SLOTS = 1 << SLOT_BITS
WORD_BITS = 16
LOWEST_STATE = 1 << WORD_BITS  # the encoder starts here, so the decoder must end here
GROUP = 8  # lanes that share one shuffle: the width of AVX2, and a table of 256 rows


class LaneStream(NamedTuple):
    """The decoder reads `words`; the encoder collects `intervals`, and codes them last first."""

    words: np.ndarray  # uint16
    intervals: np.ndarray  # int32: at least GROUP for each step
    cursor: np.ndarray  # the position in either


def for_writing(steps: int, lanes: int) -> LaneStream:
    intervals = np.empty(steps * max(lanes, GROUP), np.int32)
    return LaneStream(np.empty(0, np.uint16), intervals, np.zeros(1, np.int64))


def for_reading(data: memoryview, lanes: int) -> LaneStream:
    """A copy with room for one step to read past its end."""
    words = np.zeros(len(data) // 2 + lanes + GROUP + 1, np.uint16)
    words.view(np.uint8)[: len(data)] = data
    return LaneStream(words, np.empty(0, np.int32), np.zeros(1, np.int64))


def finish(stream: LaneStream, states: np.ndarray, steps: int) -> np.ndarray:
    """Code the intervals; return the words, and leave in `states` what the decoder starts from."""
    words = np.empty(stream.intervals.size + GROUP, np.uint16)
    return words[_encode(stream.intervals.reshape(steps, -1), states, words) :]


def _shuffles() -> list[np.ndarray]:
    """For each mask: the word that each lane takes, the masked lanes last, and them first.

    An order is eight nibbles. Unpacking them keeps LLVM from turning a shuffle into loads.
    """
    masks = (np.arange(1 << GROUP)[:, None] >> np.arange(GROUP)) & 1
    taken = np.cumsum(masks, axis=1) - masks
    orders = taken, np.argsort(masks, kind="stable"), np.argsort(-masks, kind="stable")
    return [(order << _NIBBLES).sum(axis=1).astype(np.int32) for order in orders]


_NIBBLES = np.arange(0, 4 * GROUP, 4, dtype=np.int32)
_SPREAD, _TO_END, _TO_START = _shuffles()


@inline
def _shuffled(vector: Vector, orders: np.ndarray, mask: int) -> Vector:
    order = full(GROUP, orders[np.uint8(mask)]) >> load(_NIBBLES, 0, GROUP)
    return permute(vector, order & GROUP - 1)


@inline
def packed(vector: Vector, mask: int) -> Vector:
    """The lanes whose bit is set, and then the others."""
    return _shuffled(vector, _TO_START, mask)


@inline
def has_words(stream: LaneStream, lanes: int) -> bool:
    """Whether another step can read without leaving the buffer."""
    return stream.cursor[0] + lanes + GROUP <= stream.words.size


@inline
def interval_of(before: Vector, last: Vector) -> Vector:
    return (before & 0xFFFF) | (last << 16)


@inline
def start_and_size(interval: Vector) -> tuple[Vector, Vector]:
    before = (interval << 16) >> 16
    return before + 1, (interval >> 16) - before


@inline
def slots_of(states: np.ndarray, lane: int) -> Vector:
    return load(states, lane, GROUP) & (SLOTS - 1)


@inline
def advance(
    states: np.ndarray, lane: int, start: Vector, size: Vector, words: np.ndarray, at: int
) -> int:
    """Take a decoded symbol out of each state of a group; return the next word's position.

    It reads GROUP words at `at`, whatever it needs.
    """
    state = load(states, lane, GROUP)
    state = size * view(view(state, np.uint32) >> SLOT_BITS, np.int32) + (state & SLOTS - 1) - start
    needs_word = (state >> WORD_BITS) == 0
    mask = to_bits(needs_word)
    fresh = _shuffled(convert(load(words, at, GROUP), np.int32), _SPREAD, mask)
    store(states, lane, where(needs_word, (state << WORD_BITS) | fresh, state))
    return at + count_ones(mask)


@kernel
def _encode(intervals: np.ndarray, states: np.ndarray, words: np.ndarray) -> int:
    """Code a row of intervals a step into the end of `words`; return where they start."""
    at = words.size
    steps, lanes = intervals.shape
    for step in range(steps - 1, -1, -1):
        for lane in range(lanes - GROUP, -1, -GROUP):
            start, size = start_and_size(load(intervals, step * lanes + lane, GROUP))
            state = view(load(states, lane, GROUP), np.uint32)
            brimming = view(state >> (32 - SLOT_BITS), np.int32) >= size
            mask = to_bits(brimming)
            spilled = _shuffled(state, _TO_END, mask)
            store(words, at - GROUP, convert(spilled, np.uint16))
            at -= count_ones(mask)
            state = where(brimming, state >> WORD_BITS, state)
            # No CPU divides integer vectors. The quotient has 17 bits, so floats miss by one
            # at most, and the remainder shows which way.
            quotient = convert(convert(state, np.float32) / convert(size, np.float32), np.int32)
            remainder = view(state, np.int32) - quotient * size
            quotient += where(remainder < 0, -1, 0) - where(remainder >= size, -1, 0)
            store(states, lane, view(state, np.int32) + quotient * (SLOTS - size) + start)
    return at
