"""rANS under fixed tables, a vector of lanes at a time. Raw bits pass through the same states.

Each lane has a 32-bit state, and all share one stream of 16-bit words. The decoder's table has an
entry for each slot, so that one load gives all that a step needs.
"""

import numpy as np

from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import Vector, convert, view, where
from rcode.kernels.vector.bounds import shifted_down
from rcode.kernels.vector.shuffles import refill, spill

SLOT_BITS = 12  # leaves an entry 8 bits for its symbol
SLOTS = 1 << SLOT_BITS
WORD_BITS = 16
LOWEST_STATE = 1 << WORD_BITS  # the encoder starts here, so the decoder must end here
SYMBOL_SHIFT = 2 * SLOT_BITS


@helper
def fill_slots(sizes: np.ndarray, table: np.ndarray, start: int) -> None:
    """For each slot: its symbol, the symbol's size less 1, and the slot's place in the symbol."""
    for symbol in range(len(sizes)):
        entry = (symbol << SYMBOL_SHIFT) | ((sizes[symbol] - 1) << SLOT_BITS)
        for place in range(sizes[symbol]):
            table[np.uint64(start + place)] = entry | place
        start += sizes[symbol]


@inline
def take_symbols(
    state: Vector, entry: Vector, words: np.ndarray, at: int
) -> tuple[Vector, Vector, int]:
    """The symbols of the states' slots, whose entries are given; then the new states and `at`."""
    high = shifted_down(state, SLOT_BITS)
    state = ((entry >> SLOT_BITS) & (SLOTS - 1)) * high + (high + (entry & (SLOTS - 1)))
    state, at = refill(words, at, state)
    return shifted_down(entry, SYMBOL_SHIFT), state, at


@inline
def take_flags(
    state: Vector, slots: Vector, words: np.ndarray, at: int
) -> tuple[Vector, Vector, int]:
    """A flag that is set owns the first `slots`. It comes back negative."""
    past = (state & (SLOTS - 1)) - slots
    size, place = where(past < 0, slots, SLOTS - slots), where(past < 0, past + slots, past)
    state, at = refill(words, at, size * shifted_down(state, SLOT_BITS) + place)
    return past, state, at


@inline
def take_bits(
    state: Vector, number: Vector, count: Vector, words: np.ndarray, at: int
) -> tuple[Vector, Vector, int]:
    """Shift `count` raw bits, WORD_BITS at most, into each number."""
    rest = shifted_down(state, count)
    refilled, at = refill(words, at, rest)
    return ((number - rest) << count) + state, refilled, at


@inline
def put_symbols(state: Vector, interval: Vector, words: np.ndarray, at: int) -> tuple[Vector, int]:
    """An interval has a size in its high half and a first slot in its low. Words go before `at`."""
    start, size = interval & 0xFFFF, interval >> WORD_BITS
    state, at = spill(words, at, state, shifted_down(state, 32 - SLOT_BITS) - size)
    # No CPU divides integer vectors. The quotient has 20 bits, so floats miss by one at most,
    # and the remainder shows which way.
    ratio = convert(view(state, np.uint32), np.float32) / convert(size, np.float32)
    quotient = convert(ratio, np.int32)
    remainder = state - quotient * size
    quotient += (remainder >> 31) - ((size - 1 - remainder) >> 31)
    return state + quotient * (SLOTS - size) + start, at


@inline
def put_bits(
    state: Vector, number: Vector, count: Vector, words: np.ndarray, at: int
) -> tuple[Vector, int]:
    """Code the low `count` bits of each number."""
    excess = (shifted_down(state, WORD_BITS) >> (WORD_BITS - count)) - 1
    state, at = spill(words, at, state, excess)
    return (state << count) | (number & ((1 << count) - 1)), at
