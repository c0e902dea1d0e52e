"""rANS in interleaved lanes: one 32-bit state a lane, and one stream of 16-bit words for all.

A symbol owns the slots `before < slot <= last` of SLOTS. An interval packs the two as int16
halves of an int32, which is how they lie side by side in a table of each symbol's last slot.
"""

import numpy as np

from rcode.jit import inline, kernel
from rcode.vector import Vector, convert, count_ones, load, permute, store, to_bits, view, where

SLOT_BITS = 15  # slots compare as int16, and a state is always at least twice their number
SLOTS = 1 << SLOT_BITS
WORD_BITS = 16
LOWEST_STATE = 1 << WORD_BITS  # the encoder starts here, so the decoder must end here
GROUP = 8  # lanes that share one shuffle: the width of AVX2, and a table of 256 rows


def _shuffles() -> tuple[np.ndarray, np.ndarray]:
    """For each mask of lanes: the word that each lane takes, and the masked lanes moved last."""
    masks = np.arange(1 << GROUP)[:, None] >> np.arange(GROUP) & 1
    spread, pack = np.cumsum(masks, axis=1) - masks, np.argsort(masks, axis=1, kind="stable")
    return spread.astype(np.int32).ravel(), pack.astype(np.int32).ravel()


_SPREAD, _PACK = _shuffles()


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
def advance(states: np.ndarray, lane: int, interval: Vector, words: np.ndarray, at: int) -> int:
    """Take a decoded symbol out of each state of a group; return the next word's position.

    It reads GROUP words at `at`, whatever it needs.
    """
    start, size = start_and_size(interval)
    state = load(states, lane, GROUP)
    state = size * view(view(state, np.uint32) >> SLOT_BITS, np.int32) + (state & SLOTS - 1) - start
    hungry = (state >> WORD_BITS) == 0
    mask = to_bits(hungry)
    fresh = permute(convert(load(words, at, GROUP), np.int32), load(_SPREAD, mask * GROUP, GROUP))
    store(states, lane, where(hungry, (state << WORD_BITS) | fresh, state))
    return at + count_ones(mask)


@kernel
def encode(intervals: np.ndarray, states: np.ndarray, words: np.ndarray) -> int:
    """Code one row of intervals a step into the end of `words`; return where they start.

    Rows are a multiple of GROUP wide, and `words` has room for a word an interval plus GROUP.
    """
    at = words.size
    steps, lanes = intervals.shape
    for step in range(steps - 1, -1, -1):
        for lane in range(lanes - GROUP, -1, -GROUP):
            start, size = start_and_size(load(intervals, step * lanes + lane, GROUP))
            state = view(load(states, lane, GROUP), np.uint32)
            brimming = view(state >> (32 - SLOT_BITS), np.int32) >= size
            mask = to_bits(brimming)
            spilled = permute(state, load(_PACK, mask * GROUP, GROUP))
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
