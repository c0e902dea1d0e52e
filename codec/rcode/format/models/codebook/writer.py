"""Encodes a block in two passes: its numbers and their bins, and then their code, last first."""

import functools

import numpy as np

from rcode.coders import rans
from rcode.coders.rans import LOWEST_STATE, WORD_BITS
from rcode.format.catalog import Coded, Model
from rcode.format.models.codebook import contexts, laws, tokens
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook import walk as walking
from rcode.format.models.codebook.contexts import BINS, CONTEXTS, COUNT, FIRST, SHIFT, VOID_BIN
from rcode.format.models.codebook.layout import fetch_ahead, from_block, layout_of
from rcode.format.models.codebook.plan import MAX_LANES, put_varint
from rcode.kernels.jit import helper, kernel
from rcode.kernels.vector import (
    convert,
    full,
    gather,
    highest_one,
    load,
    load_scalar_as,
    rarely,
    store,
    to_bits,
    where,
)
from rcode.kernels.vector.bounds import any_negative, at_least, at_most
from rcode.kernels.vector.shuffles import look_up

# Above a position's bin: the flags around it, whether it is the marker, and whether that is coded.
FLAG_SHIFT, BIN_MASK, IS_MARKER, HAS_FLAG = 8, 0xFF, 1 << 11, 1 << 12
_LANE_NUMBERS = np.arange(MAX_LANES, dtype=np.int32)


@kernel
def numbers_and_bins(
    plan: np.ndarray, memory: np.ndarray, itemsize: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each position's number and bin, by step, channel and lane.

    Both have MAX_LANES more at the end. `memory` is the block's bytes, and `itemsize` is negative
    if its values are signed.
    """
    layout = layout_of(plan, memory.size // abs(itemsize))
    walk = walking.start(plan, layout)
    if not (layout.steps and walk.past.size):
        raise ValueError("the plan does not fit the block")
    size = layout.steps * layout.channels * layout.lanes + MAX_LANES
    numbers, bins = np.empty(size, np.int32), np.empty(size, np.int16)
    at, origin, flip = 0, plan[0, fields.ORIGIN], plan[0, fields.FLIP]
    for first in range(0, layout.steps, layout.tile_steps):
        from_block(layout, walk.tile, first, memory, itemsize)
        row = 0
        for step in range(first, min(first + layout.tile_steps, layout.steps)):
            fetch_ahead(walk.tile, step, memory, abs(itemsize))
            kinds = walking.kinds_at(walk, step)
            for channel in range(layout.channels):
                signal = walking.signal_of(walk, channel, step)
                level = walking.level_of(walk, channel, step)
                value = (load(walk.tile.by_step, row, MAX_LANES) ^ flip) - origin
                walking.learn(walk, channel, step, kinds, level, value)
                number = walking.number_of(walk, channel, level, value)
                found = contexts.bins_between(signal, 0, BINS, 0) - contexts.FIRST_BIN
                if walk.is_marked:
                    is_marker = value == plan[0, fields.MARKER]
                    flags = (walking.flags_around(walk, channel, step) << FLAG_SHIFT) | HAS_FLAG
                    number = where(is_marker, 0, number)
                    found = where(is_marker, VOID_BIN | IS_MARKER, found) | flags
                store(numbers, at, walking.unless_void(kinds, number, 0))
                store(bins, at, convert(walking.unless_void(kinds, found, VOID_BIN), np.int16))
                at, row = at + layout.lanes, row + MAX_LANES
    return numbers, bins


@functools.cache
def _intervals() -> np.ndarray:
    """For each law and token. One without slots has the escape's, with the sign bit set."""
    sizes = laws.codebook()
    known = rans.intervals_of(sizes)
    return np.where(sizes > 0, known, known[:, tokens.ESCAPE :] | np.int32(-(2**31))).ravel()


@helper
def _put_escapes(numbers: np.ndarray, first: int, escaped: int, data: np.ndarray, at: int) -> int:
    """Put the numbers of the lanes that are set in front of `at`."""
    while escaped:
        lane = highest_one(escaped)
        number = np.int64(load_scalar_as(numbers, first + lane, np.uint32))
        at -= highest_one(number | 1) // 7 + 1
        put_varint(data, at, number)
        escaped ^= 1 << lane
    return at


@kernel
def _code(
    plan: np.ndarray, table: np.ndarray, numbers: np.ndarray, bins: np.ndarray, known: np.ndarray
) -> np.ndarray:
    channels, lanes = len(table), 1 << plan[0, fields.LANE_BITS]
    is_marked = plan[0, fields.IS_MARKED] != 0
    indices, state = np.empty(MAX_LANES, np.int32), full(MAX_LANES, np.int32(LOWEST_STATE))
    words, escapes = np.empty(4 * numbers.size, np.uint16), np.empty(5 * numbers.size, np.uint8)
    at, escapes_at, channel = words.size, escapes.size, 0
    for first in range(numbers.size - MAX_LANES - lanes, -1, -lanes):
        channel = (channel or channels) - 1
        own, number = np.uint64(channel), load(numbers, first, MAX_LANES)
        found = convert(load(bins, first, MAX_LANES), np.int32)
        if lanes < MAX_LANES:
            is_lane = load(_LANE_NUMBERS, 0, MAX_LANES) < lanes
            number, found = where(is_lane, number, 0), where(is_lane, found, VOID_BIN)
        context = at_least(((found & BIN_MASK) >> table[own, SHIFT]) - table[own, FIRST], 0)
        context = at_most(context, table[own, COUNT] - 1)
        law = look_up(load(table, channel * contexts.ROW, CONTEXTS), context)
        start = where((found & BIN_MASK) == VOID_BIN, laws.CERTAIN, law) * tokens.SYMBOLS
        token, raw_bits = tokens.token_and_raw_bits(number)
        store(indices, 0, start | token)
        interval = gather(known, indices, 0, MAX_LANES)
        if any_negative(interval):
            for_escapes = where(interval < 0, 0, raw_bits)
            escapes_at = _put_escapes(numbers, first, to_bits(interval < 0), escapes, escapes_at)
            interval, raw_bits = interval & 0x7FFFFFFF, for_escapes
        if rarely(any_negative(WORD_BITS - raw_bits)):
            count = at_least(raw_bits - WORD_BITS, 0)
            state, at = rans.put_bits(state, number, count, words, at)
            number, raw_bits = number >> count, raw_bits - count
        if any_negative(0 - raw_bits):
            state, at = rans.put_bits(state, number, raw_bits, words, at)
        for is_flag in range(1 + is_marked):
            if is_flag:
                flags = (found >> FLAG_SHIFT) & (contexts.FLAG_CONTEXTS - 1)
                slots = where(found >= HAS_FLAG, contexts.marker_slots(table, channel, flags), 0)
                other = ((rans.SLOTS - slots) << WORD_BITS) | slots
                interval = where((found & IS_MARKER) != 0, slots << WORD_BITS, other)
            state, at = rans.put_symbols(state, interval, words, at)

    most = fields.MAX_BYTES + channels * contexts.MAX_BYTES + 4 * MAX_LANES
    data = np.empty(most + escapes.size - escapes_at + 2 * (words.size - at), np.uint8)
    end, data[0] = fields.pack(plan, data, 1), 4 * is_marked
    for channel in range(channels):
        end = contexts.pack(table[channel], is_marked, data, end)
        for context in range(table[channel, COUNT]):
            data[0] |= 1 << (table[channel, context] // laws.FAMILY_LAWS)
    end = put_varint(data, end, escapes.size - escapes_at)
    for byte in range(escapes_at, escapes.size):
        data[end], end = escapes[byte], end + 1
    store(data, end, state)
    end += 4 * lanes
    for word in range(words.size - at):
        store(data, end + 2 * word, words[np.uint64(at + word)])
    return data[: end + 2 * (words.size - at)]


def write(plan: np.ndarray, table: np.ndarray, numbers: np.ndarray, bins: np.ndarray) -> Coded:
    """Code what `numbers_and_bins` gave, under each channel's row of contexts in `table`."""
    return Coded(Model.CODEBOOK, _code(plan, table, numbers, bins, _intervals()).tobytes())
