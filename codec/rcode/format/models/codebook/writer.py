"""Encodes a block in two passes: its numbers and their bins, and then their code, last first."""

import numpy as np

from rcode.coders import rans
from rcode.coders.rans import LOWEST_STATE, WORD_BITS
from rcode.format.catalog import Coded, Model
from rcode.format.models.codebook import MARKED, contexts, laws, tiles, tokens
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook import step as steps
from rcode.format.models.codebook.contexts import BINS, CONTEXTS, COUNT, FIRST, SHIFT, VOID_BIN
from rcode.format.models.codebook.plan import MAX_LANES, put_varint
from rcode.format.models.codebook.wavefront import wavefront_of
from rcode.format.models.codebook.workspace import CHANNEL_SIZE, FIRST_CHANNEL, workspace_for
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

# Above a position's bin: the flags around it, whether it is the marker, and whether that is coded.
FLAG_SHIFT, BIN_MASK, IS_MARKER, HAS_FLAG = 8, 0xFF, 1 << 11, 1 << 12
_MOST_WORDS = 4  # for a flag, a token and raw bits twice
_LANE_NUMBERS = np.arange(MAX_LANES, dtype=np.int32)


def numbers_and_bins(
    plan: np.ndarray, memory: np.ndarray, kind: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each position's number and bin, by step, channel and lane, and MAX_LANES more of each.

    `memory` is the block's bytes, read-only, and `kind` its item size, negated if it is signed.
    """
    size = _positions(plan, len(memory) // abs(kind)) + MAX_LANES
    # NumPy asks for huge pages, where Numba's own arrays would take a fault every 4 KiB.
    numbers, bins = np.empty(size, np.int32), np.empty(size, np.int16)
    if size == MAX_LANES or not _predict(plan, memory, kind, numbers, bins):
        raise ValueError("the plan does not fit the block")
    return numbers, bins


@kernel
def _positions(plan: np.ndarray, size: int) -> int:
    front = wavefront_of(plan, size)
    return front.steps * front.channels * front.lanes


@kernel
def _predict(
    plan: np.ndarray, memory: np.ndarray, kind: int, numbers: np.ndarray, bins: np.ndarray
) -> bool:
    front = wavefront_of(plan, len(memory) // abs(kind))
    space = workspace_for(plan, front)
    if not len(space.work):
        return False
    at, phase, origin, flip = 0, 0, plan[0, fields.ORIGIN], plan[0, fields.FLIP]
    for first in range(0, front.steps, space.tile_steps):
        tiles.move(space, first, memory, kind)
        tile = space.tile
        for step in range(first, min(first + space.tile_steps, front.steps)):
            tiles.fetch_ahead(space, step, memory, abs(kind))
            kinds, phase = steps.kinds_at(space, step, phase)
            position = step << front.lane_bits
            for channel in range(front.channels):
                own = FIRST_CHANNEL + channel * CHANNEL_SIZE
                signal = steps.signal_of(space, own, position)
                level = steps.level_of(space, own, step, position)
                value = (load(space.work, tile, MAX_LANES) ^ flip) - origin
                number = steps.number_of(space, own, level, value)
                found = contexts.bins_between(signal, 0, BINS, 0) - contexts.FIRST_BIN
                if space.is_marked:
                    flags = (steps.flags_around(space, own, position) << FLAG_SHIFT) | HAS_FLAG
                    number = where(value == space.marker, 0, number)
                    found = where(value == space.marker, VOID_BIN | IS_MARKER, found) | flags
                store(numbers, at, where(kinds == 0, number, 0))
                store(bins, at, convert(where(kinds == 0, found, VOID_BIN), np.int16))
                steps.learn(space, own, step, kinds, level, value)
                at, tile = at + front.lanes, tile + MAX_LANES
    return True


@helper
def _set_intervals(sizes: np.ndarray, intervals: np.ndarray, first: int) -> None:
    """A token without slots gets the escape's, which come last, with the sign bit set."""
    start, size = 0, sizes[tokens.ESCAPE]
    escape = -(2**31) | (size << WORD_BITS) | (rans.SLOTS - size)
    for token in range(tokens.TOKENS):
        size = sizes[np.uint64(token)]
        intervals[np.uint64(first + token)] = (size << WORD_BITS) | start if size else escape
        start += size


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
    plan: np.ndarray,
    table: np.ndarray,
    numbers: np.ndarray,
    bins: np.ndarray,
    stored: np.ndarray,
    codebook: np.ndarray,
    words: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Fill the end of `words`. Returns all that comes before them, and where they start."""
    channels, lanes = len(table), 1 << plan[0, fields.LANE_BITS]
    is_marked = plan[0, fields.IS_MARKED] != 0
    indices, state = np.empty(MAX_LANES, np.int32), full(MAX_LANES, np.int32(LOWEST_STATE))
    escapes = np.empty(5 * numbers.size, np.uint8)
    sizes = np.empty(tokens.SYMBOLS, np.int32)
    void = channels * CONTEXTS * tokens.SYMBOLS
    known = np.empty(void + 1, np.int32)
    known[void] = rans.SLOTS << WORD_BITS
    rules, stored_bytes = MARKED * is_marked, 0
    for channel in range(channels):
        for context in range(table[channel, COUNT]):
            law, first = table[channel, context], (channel * CONTEXTS + context) * tokens.SYMBOLS
            if law >= laws.LAWS:
                stored_bytes += contexts.take_law(stored, law - laws.LAWS, sizes) - (
                    law - laws.LAWS
                )
            _set_intervals(sizes if law >= laws.LAWS else codebook[law], known, first)
            rules |= 1 << min(law // laws.FAMILY_LAWS, 2)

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
        start = where(
            (found & BIN_MASK) == VOID_BIN, void, (context + channel * CONTEXTS) * tokens.SYMBOLS
        )
        token, raw_bits = number, full(MAX_LANES, np.int32(0))
        if any_negative(number | (tokens.EXACT - 1 - number)):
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

    most = fields.MAX_BYTES + channels * contexts.MAX_BYTES + stored_bytes + 4 * MAX_LANES
    data = np.empty(most + escapes.size - escapes_at, np.uint8)
    end, data[0] = fields.pack(plan, data, 1), rules
    for channel in range(channels):
        end = contexts.pack(table[channel], is_marked, stored, sizes, data, end)
    end = put_varint(data, end, escapes.size - escapes_at)
    for byte in range(escapes_at, escapes.size):
        data[end], end = escapes[byte], end + 1
    store(data, end, state)
    return data[: end + 4 * lanes], at


def write(
    plan: np.ndarray, table: np.ndarray, stored: np.ndarray, numbers: np.ndarray, bins: np.ndarray
) -> Coded:
    """Code what `numbers_and_bins` gave, under each channel's row of contexts in `table`."""
    words = np.empty(_MOST_WORDS * len(numbers), np.uint16)
    head, at = _code(plan, table, numbers, bins, stored, laws.codebook(), words)
    return Coded(Model.CODEBOOK, b"".join((head, words[at:].data)))
