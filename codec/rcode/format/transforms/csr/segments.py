"""Numbers in segments, each segment under a fixed law that is stored beside it.

A number is a token, coded by rANS, and raw low bits. Nothing is learned while decoding, so a
number takes about a nanosecond. docs/format/csr.md specifies the bytes.
"""

from typing import NamedTuple

import numpy as np

from rcode.coders import interleaved
from rcode.coders.interleaved import GROUP, LOWEST_STATE, SLOT_BITS, SLOTS
from rcode.errors import FormatError
from rcode.format import wire
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import (
    Vector,
    highest_one,
    lane,
    load,
    load_as,
    load_scalar_as,
    lowest_one,
    permute,
    store,
    take,
    to_bits,
    view,
    where,
)

TOKENS = 124  # eight exact numbers, then four tokens an octave up to 2**32
EXACT = 8
SHARE_BITS = 12  # a law divides 4,096 shares, so that its table stays in the first cache
SHARES = 1 << SHARE_BITS
MOST_LANES = 32
# How a law's description begins.
SAME, GEOMETRIC, HISTOGRAM = range(3)
MEANS = 168  # codes for the mean of a geometric law: four an octave from 1/256

RAW_BITS = np.maximum((np.arange(TOKENS) >> 2) - 1, 0)
BASES = (np.arange(TOKENS) - 4 * RAW_BITS) << RAW_BITS  # each token's least number
_MASKS = (1 << RAW_BITS) - 1
_SHARE_SHIFT = SLOT_BITS - SHARE_BITS
_SIZE_SHIFT, _TOKEN_SHIFT = SHARE_BITS, 2 * SHARE_BITS + 1  # in a table's entry, after the start
_LANE_NUMBERS = np.arange(GROUP, dtype=np.int32)
_LONGEST_GAMMA = 20  # leading zeros
_SLACK = 4 * GROUP  # bytes that one access to bits may touch


class SegmentPlan(NamedTuple):
    """`laws` describes the law of each segment that is not empty, in small numbers."""

    lanes: int  # a multiple of GROUP
    laws: np.ndarray
    tokens: np.ndarray  # as `tokens_of` gives them


class SegmentTrace(NamedTuple):
    sizes: np.ndarray
    laws: np.ndarray
    tokens: np.ndarray
    coded_bytes: int  # the laws included


class _Streams(NamedTuple):
    bits: np.ndarray  # the laws, and then the raw bits
    states: np.ndarray
    words: np.ndarray


def write(plan: SegmentPlan, sizes: np.ndarray, numbers: np.ndarray) -> bytes:
    """Code uint32 `numbers`, of which each segment has its size's worth."""
    steps = int((-(-sizes // plan.lanes)).sum())
    stream = interleaved.for_writing(steps, plan.lanes)
    bits = np.empty(6 * plan.laws.size + 4 * numbers.size + _SLACK, np.uint8)
    ends = np.zeros(TOKENS + 1, np.int64)
    table = np.empty(TOKENS, np.int32)
    length = _write(plan, sizes, numbers, ends, table, stream.intervals, bits)
    states = np.full(plan.lanes, LOWEST_STATE, np.int32)
    words = interleaved.finish(stream, states, steps)
    head = wire.varint(plan.lanes // GROUP - 1, plan.laws.size, length, words.size)
    return b"".join((head, states.data, words.data, bits[:length].data))


def read(
    reader: wire.Reader,
    sizes: np.ndarray,
    count: int,
    room: np.ndarray | None = None,
    traces: list[SegmentTrace] | None = None,
) -> np.ndarray:
    """The `count` numbers of segments whose sizes add up to that. `room` has MOST_LANES more."""
    lanes = GROUP * (reader.varint(MOST_LANES // GROUP - 1) + 1)
    laws = np.empty(reader.varint((TOKENS + 2) * sizes.size), np.int64)
    length, word_count = reader.varint(), reader.varint()
    words_end = 4 * lanes + 2 * word_count
    taken = reader.take(words_end + length)
    # A copy that is aligned, and where a step may read past the end.
    data = np.empty(len(taken) + 2 * (lanes + GROUP) + _SLACK, np.uint8)
    data[: len(taken)], data[len(taken) :] = taken, 0
    states = np.frombuffer(data, np.int32, lanes)
    words = np.frombuffer(data, np.uint16, word_count + lanes + GROUP, 4 * lanes)
    numbers = np.empty(count + lanes, np.uint32) if room is None else room
    table, ends = np.empty(SHARES, np.int32), np.zeros(TOKENS + 1, np.int64)
    streams = _Streams(data[words_end : len(taken) + _SLACK], states, words)
    if not _read(streams, sizes, laws, ends, table, numbers):
        raise FormatError("the data is damaged: a sparse matrix's numbers cannot be decoded")
    if traces is not None:
        traces.append(SegmentTrace(sizes, laws, tokens_of(numbers[:count])[:count], len(taken)))
    return numbers[:count]


@inline
def token_of(number: int) -> int:
    raw_bits = highest_one(np.int64(number) | 4) - 2
    return (np.int64(number) >> raw_bits) + 4 * raw_bits


def tokens_of(numbers: np.ndarray) -> np.ndarray:
    """With zeros after them, so that a whole group can be loaded anywhere."""
    _find_tokens(numbers, tokens := np.zeros(numbers.size + GROUP, np.uint8))
    return tokens


@kernel
def _find_tokens(numbers: np.ndarray, tokens: np.ndarray) -> None:
    for place in range(numbers.size):
        tokens[place] = token_of(numbers[place])


@helper
def share_out(laws: np.ndarray, at: int, ends: np.ndarray) -> int:
    """Give token t the shares from ends[t] up to ends[t + 1], by the law that begins at `at`.

    Returns where the next law begins, or -1 if this one is invalid.
    """
    if at + 3 > laws.size or not 0 < laws[at + 1] <= TOKENS:
        return -1
    alphabet = laws[at + 1]
    if laws[at] == GEOMETRIC and laws[at + 2] < MEANS:
        mean = ((4 + (laws[at + 2] & 3)) << (laws[at + 2] >> 2)) / 1024
        ratio, left = mean / (mean + 1), 1.0
        for token in range(alphabet):
            if token >= EXACT and token % 4 == 0:
                ratio *= ratio
            left *= ratio
            ends[token + 1] = token + 1 + int((1 - left) * (SHARES - alphabet))
        at += 3
    elif laws[at] == HISTOGRAM and at + 2 + alphabet <= laws.size:
        level, total, used = 0, 0, 0
        for token in range(alphabet):
            folded = laws[at + 2 + token]
            level += (folded >> 1) ^ -(folded & 1)
            if not 0 <= level < SHARES:
                return -1
            total, used = total + level * level, used + (level > 0)
            ends[token + 1] = level * level
        if not total:
            return -1
        spare, reached, used = SHARES - used, 0, 0
        for token in range(alphabet):
            reached, used = reached + ends[token + 1], used + (ends[token + 1] > 0)
            ends[token + 1] = used + reached * spare // total
        at += 2 + alphabet
    else:
        return -1
    for token in range(alphabet, TOKENS + 1):
        ends[token] = SHARES
    return at


@inline
def _put(bits: np.ndarray, at: int, pending: int, number: int, count: int) -> tuple[int, int]:
    """Append `count` bits at bit `at`. `pending` holds the earlier bits of that byte."""
    pending |= number << (at & 7)
    store(bits, at >> 3, pending)
    return at + count, pending >> (((at & 7) + count) & ~7)


@inline
def _peek(bits: np.ndarray, at: int) -> int:
    return load_scalar_as(bits, at >> 3, np.int64) >> (at & 7)


@inline
def _add_raw_bits(tokens: Vector, bits: np.ndarray, at: int, out: np.ndarray, place: int) -> int:
    """Store the numbers of a group of tokens, and return how many bits they took."""
    lanes = load(_LANE_NUMBERS, 0, GROUP)
    counts = where(tokens >= EXACT, (tokens >> 2) - 1, 0)
    ends = counts + where(lanes >= 1, permute(counts, (lanes - 1) & 7), 0)
    ends += where(lanes >= 2, permute(ends, (lanes - 2) & 7), 0)
    ends += where(lanes >= 4, permute(ends, (lanes - 4) & 7), 0)
    # Eight numbers have at most 232 raw bits, so one vector holds them all.
    window, starts = load_as(bits, at >> 3, np.uint32, GROUP), ends - counts + (at & 7)
    shifts = view(starts & 31, np.uint32)
    low = permute(window, (starts >> 5) & 7) >> shifts
    high = (permute(window, ((starts >> 5) + 1) & 7) << 1) << (31 - shifts)
    raw = view(low | high, np.int32) & ((1 << counts) - 1)
    store(out, place, ((tokens - 4 * counts) << counts) | raw)
    return lane(ends, GROUP - 1)


@kernel
def _write(
    plan: SegmentPlan,
    sizes: np.ndarray,
    numbers: np.ndarray,
    ends: np.ndarray,
    table: np.ndarray,
    intervals: np.ndarray,
    bits: np.ndarray,
) -> int:
    """Fill `intervals` and `bits`; return the bytes of `bits` that are used."""
    lanes, laws, tokens = plan
    at, pending = np.int64(0), np.int64(0)
    for number in laws:  # in Elias's gamma code
        zeros = highest_one(number + 1)
        code = (2 * (number + 1 - (1 << zeros)) + 1) << zeros
        at, pending = _put(bits, at, pending, code, 2 * zeros + 1)
    law, first, filled = np.int64(0), 0, 0
    for size in sizes:
        if size and laws[law] == SAME:
            law += 1
        elif size:
            law = share_out(laws, law, ends)
            for token in range(TOKENS):
                before = (ends[token] << _SHARE_SHIFT) - 1
                last = (ends[token + 1] << _SHARE_SHIFT) - 1
                table[token] = (before & 0xFFFF) | (last << 16)
        for place in range(size):
            intervals[np.uint64(filled + place)] = table[tokens[np.uint64(first + place)]]
        first, filled = first + size, filled + size
        while filled % lanes:  # an idle lane owns every slot, which costs nothing
            intervals[filled] = 0xFFFF | ((SLOTS - 1) << 16)
            filled += 1
    for group in range(0, numbers.size, GROUP):
        if to_bits(load(tokens, group, GROUP) >= EXACT):
            for entry in range(np.uint64(group), np.uint64(min(group + GROUP, numbers.size))):
                low = numbers[entry] & _MASKS[tokens[entry]]
                at, pending = _put(bits, at, pending, low, RAW_BITS[tokens[entry]])
    return int(at + 7) >> 3


@kernel
def _read(
    streams: _Streams,
    sizes: np.ndarray,
    laws: np.ndarray,
    ends: np.ndarray,
    table: np.ndarray,
    numbers: np.ndarray,
) -> bool:
    bits, states, words = streams
    lanes, bit_count, at = states.size, 8 * (bits.size - _SLACK), np.int64(0)
    for place in range(laws.size):
        word = _peek(bits, at)
        zeros = lowest_one(word)
        at += 2 * zeros + 1
        if zeros > _LONGEST_GAMMA or at > bit_count:
            return False
        laws[place] = (1 << zeros) - 1 + ((word >> (zeros + 1)) & ((1 << zeros) - 1))

    law, first, taken, word_count = np.int64(0), 0, 0, words.size - lanes - GROUP
    for size in sizes:
        if not size:
            continue
        if 0 < law < laws.size and laws[law] == SAME:
            law += 1
        else:
            law = share_out(laws, law, ends)
            if law < 0:
                return False
            for token in range(TOKENS):
                start, shares = ends[token], ends[token + 1] - ends[token]
                for share in range(np.uint64(start), np.uint64(start + shares)):
                    table[share] = start | (shares << _SIZE_SHIFT) | (token << _TOKEN_SHIFT)
        stop = first + size
        if (table[0] >> _SIZE_SHIFT) == SHARES:  # token 0 is certain, so no state would change
            for place in range(first, stop):
                numbers[np.uint64(place)] = 0
            first = stop
            continue
        for step in range(first, stop, lanes):
            if taken > word_count:
                return False
            for offset in range(0, lanes, GROUP):
                entry = take(table, interleaved.slots_of(states, offset) >> _SHARE_SHIFT)
                if step + lanes > stop:
                    is_idle = load(_LANE_NUMBERS, 0, GROUP) >= stop - step - offset
                    entry = where(is_idle, SHARES << _SIZE_SHIFT, entry)
                store(numbers, step + offset, (entry >> _TOKEN_SHIFT) & 0x7F)
                slot = (entry & (SHARES - 1)) << _SHARE_SHIFT
                slots = ((entry >> _SIZE_SHIFT) & (2 * SHARES - 1)) << _SHARE_SHIFT
                taken = interleaved.advance(states, offset, slot, slots, words, taken)
        has_raw_bits = ends[EXACT] < SHARES
        for group in range(
            first, stop if has_raw_bits else first, GROUP
        ):  # idle lanes left token 0 after the last
            tokens = load_as(numbers, group, np.int32, GROUP)
            if to_bits(tokens >= EXACT):
                at += _add_raw_bits(tokens, bits, min(at, bit_count), numbers, group)
        first = stop
    for state in states:
        if state != LOWEST_STATE:
            return False
    return bool(law == laws.size and taken == word_count and 0 <= bit_count - at < 8)
