"""Lines of words under one serial rANS state.

A line's count of ones is coded by Jeffreys' mixture over the lines before. Its words then have
the binomial law of the ones that are left, so knowing the count costs next to nothing.
"""

import math

import numpy as np

from rcode.format.models.subsets import words as packing
from rcode.format.models.subsets.plan import WORD
from rcode.kernels.jit import inline, kernel
from rcode.kernels.vector import (
    count_ones,
    either,
    highest_one,
    load,
    load_scalar_as,
    rarely,
    store,
    to_bits,
    view,
)

_SLOT_BITS = 26
_SLOTS = 1 << _SLOT_BITS
_LOWEST_STATE = 1 << 31  # the decoder takes in 32 bits below this, as long as there are any
_STEPS_AN_OCTAVE, _OCTAVES = 8, 20
_RATES = _STEPS_AN_OCTAVE * _OCTAVES + 1
_HALF_STEP = 1 << 19
_EVEN = (126 << 23) + _HALF_STEP - 1  # in a float32's bits: half a step above ½
# From a rate of 1/100, so many words are all one bit that a branch for them is well predicted.
_MOSTLY_ALIKE = 46 * (WORD + 1)
_MOST_SYMBOLS = 2 * 4 * 26
_MOST_TOTAL = 2**12  # of the symbols' weights, which are then halved

# The words by their number of ones, and each word's place among those with as many.
_ONES = np.unpackbits(np.arange(2**WORD, dtype=np.uint16).view(np.uint8)).reshape(-1, WORD).sum(1)
_WORDS = np.argsort(_ONES.astype(np.uint8), kind="stable").astype(np.uint16)
_SUBSETS = [math.comb(WORD, ones) for ones in range(WORD + 1)]
_FIRSTS = np.cumsum([0, *_SUBSETS])
_PLACES = np.empty_like(_WORDS)
_PLACES[_WORDS] = np.arange(2**WORD) - np.repeat(_FIRSTS[:-1], _SUBSETS)


def _laws() -> tuple[np.ndarray, np.ndarray]:
    """For each rate and number of ones: the slots of one word, and where those words begin."""
    sizes = []
    for rate in range(_RATES):
        octave, step = divmod(rate + _STEPS_AN_OCTAVE - 1, _STEPS_AN_OCTAVE)
        one, whole = 2 * _STEPS_AN_OCTAVE - 1 - step, (2 * _STEPS_AN_OCTAVE) << octave
        chances = (one**ones * (whole - one) ** (WORD - ones) for ones in range(WORD + 1))
        sizes.append([max((_SLOTS - 2**WORD) * chance // whole**WORD, 1) for chance in chances])
        spare = _SLOTS - sum(size * count for size, count in zip(sizes[-1], _SUBSETS, strict=True))
        sizes[-1][0] += spare
    ends = np.cumsum(np.array(sizes) * _SUBSETS, axis=1)
    return np.array(sizes, np.int32).ravel(), (ends - np.array(sizes) * _SUBSETS).astype(
        np.int32
    ).ravel()


_SIZES, _STARTS = _laws()


def encode(width: int, line: int, flips: int, values: np.ndarray) -> bytes:
    return _encode(_bits_of(values), width, line, flips)[0].tobytes()


def tally(width: int, line: int, flips: int, values: np.ndarray) -> tuple[np.ndarray, float]:
    """For a report: the zeros and ones of each line, and the sum of -log2 q."""
    _, words, intervals = _encode(_bits_of(values), width, line, flips)
    starts = np.arange(0, words.size, line)
    ones = np.add.reduceat(_ONES[words], starts).astype(np.int64)
    zeros = WORD * np.diff(starts, append=words.size) - ones
    return np.stack((zeros, ones), 1), float(np.sum(_SLOT_BITS - np.log2(intervals[:, 1])))


def _bits_of(values: np.ndarray) -> np.ndarray:
    bits = values.reshape(-1).view(np.uint8)
    bits.flags.writeable = False
    return bits


def decode(width: int, line: int, flips: int, payload: memoryview, out: np.ndarray) -> bool:
    stream = np.frombuffer(bytes(payload) + bytes(8), np.uint8)
    return bool(_decode(stream, width, line, flips, out.reshape(-1).view(np.uint8)))


@inline
def _law_of(ones: int, words: int) -> tuple[int, int]:
    """Where the law for so many ones in so many words is, and what inverts the likelier bit."""
    rarer = min(ones, WORD * words - ones)
    share = np.float32(rarer) * (
        np.float32(1) / np.float32(WORD * words)
    )  # the division need not wait
    rate = min((_EVEN - view(share, np.int32)) >> 20, _RATES - 1)
    return rate * (WORD + 1), either(ones > rarer, 0xFFFF, 0)


@inline
def token_of(ones: int, words: int) -> tuple[int, int]:
    """The symbol for a line's count, and the number of its raw low bits."""
    rarer = min(ones, WORD * words - ones)
    raw_bits = highest_one(rarer | 4) - 2
    return 2 * ((rarer >> raw_bits) + 4 * raw_bits) + (ones > rarer), raw_bits


@inline
def _learn(weights: np.ndarray, symbols: int, symbol: int, total: int) -> int:
    """Weights are twice the counts, plus 1. Returns their new total."""
    weights[symbol] += 2
    if total + 2 < _MOST_TOTAL:
        return total + 2
    total = 0
    for other in range(symbols):
        weights[other] = (weights[other] >> 1) | 1
        total += weights[other]
    return total


@kernel
def _encode(bits: np.ndarray, width: int, line: int, flips: int) -> tuple[np.ndarray, ...]:
    """The stream, the words as they were coded, and each symbol's first slot and size."""
    count = packing.word_count(bits.size, width)
    plain, words = np.empty(count + width, np.uint16), np.empty(count, np.uint16)
    packing.pack(bits, width, plain[count:], plain[:count])
    packing.flip(plain[:count], flips, line, words)

    intervals = np.empty((count + 2 * (count // line + 1), 2), np.uint32)
    weights, filled = np.ones(_MOST_SYMBOLS, np.int32), 0
    symbols = total = (token_of(WORD * min(line, count) // 2, min(line, count))[0] | 1) + 1
    for first in range(0, count, line):
        left, ones = min(line, count - first), 0
        for word in words[first : first + left]:
            ones += count_ones(word)
        symbol, raw_bits = token_of(ones, left)
        before, unit = 0, _SLOTS // total
        for other in range(symbol):
            before += weights[other]
        intervals[filled, 0], intervals[filled, 1] = before * unit, weights[symbol] * unit
        total = _learn(weights, symbols, symbol, total)
        low = min(ones, WORD * left - ones) & ((1 << raw_bits) - 1)
        intervals[filled + 1, 0] = low << (_SLOT_BITS - raw_bits)
        intervals[filled + 1, 1] = _SLOTS >> raw_bits
        filled += 2
        for word in words[first : first + left]:
            if ones == 0 or ones == WORD * left:
                break
            law, inverse = _law_of(ones, left)
            coded = np.uint16(word ^ inverse)
            at = np.uint64(law + count_ones(coded))
            size = _SIZES[at]
            start = _STARTS[at] + _PLACES[coded] * size
            if left == 1:  # its number of ones is known
                size = _SLOTS // (_FIRSTS[count_ones(coded) + 1] - _FIRSTS[count_ones(coded)])
                start = _PLACES[coded] * size
            intervals[np.uint64(filled), 0], intervals[np.uint64(filled), 1] = start, size
            filled, left, ones = filled + 1, left - 1, ones - count_ones(word)

    # The state starts at 0 and is written without its leading zeros, so that it costs no bytes.
    stream = np.empty(4 * filled + 8, np.uint8)
    state, end = np.uint64(0), stream.size
    for step in range(filled - 1, -1, -1):
        slots = np.uint64(intervals[np.uint64(step), 1])
        is_full = state >= (slots << np.uint64(63 - _SLOT_BITS))
        store(stream, end - 4, np.uint32(state))
        state, end = state >> np.uint64(32 * is_full), end - 4 * int(is_full)
        quotient = state // slots
        state += quotient * (np.uint64(_SLOTS) - slots) + np.uint64(intervals[np.uint64(step), 0])
    length = max(highest_one(np.int64(state) | 1) // 8 + 1, 5 * (end < stream.size))
    for place in range(length):
        stream[end - length + place] = state >> np.uint64(8 * place)
    return stream[end - length :], words, intervals[:filled]


@inline
def _taken(state: int, size: int, offset: int, stream: np.ndarray, at: int) -> tuple[int, int]:
    """The state without a symbol of `size` slots, in which the slot was number `offset`."""
    state = size * (state >> _SLOT_BITS) + offset
    is_short = (state < _LOWEST_STATE) & (at < stream.size - 8)
    filled = (state << 32) | load_scalar_as(stream, at, np.uint32)
    return either(is_short, filled, state), at + 4 * is_short


@kernel
def _decode(stream: np.ndarray, width: int, line: int, flips: int, bits: np.ndarray) -> bool:
    count = packing.word_count(bits.size, width)
    words, weights = np.empty(count + width, np.uint16), np.ones(_MOST_SYMBOLS, np.int32)
    at = stream.size - 8 if stream.size <= 16 else (stream.size - 1) % 4 + 5
    state = load_scalar_as(stream, 0, np.int64) & ~(-256 << (8 * max(at - 1, 0)))
    if state < 0:
        return False
    symbols = total = (token_of(WORD * min(line, count) // 2, min(line, count))[0] | 1) + 1
    for first in range(0, count, line):
        stop = min(first + line, count)
        unit, slot, symbol = np.uint32(_SLOTS) // np.uint32(total), state & (_SLOTS - 1), 0
        while symbol < symbols and slot >= weights[symbol] * unit:
            slot, symbol = slot - weights[symbol] * unit, symbol + 1
        if symbol == symbols:
            return False
        state, at = _taken(state, weights[symbol] * unit, slot, stream, at)
        total = _learn(weights, symbols, symbol, total)
        raw_bits = max((symbol >> 3) - 1, 0)
        slot, size = state & (_SLOTS - 1), _SLOTS >> raw_bits
        ones = (((symbol >> 1) - 4 * raw_bits) << raw_bits) | (slot >> (_SLOT_BITS - raw_bits))
        state, at = _taken(state, size, slot & (size - 1), stream, at)
        ones = WORD * (stop - first) - ones if symbol & 1 else ones
        for word in range(first, stop):
            left = stop - word
            if rarely(ones <= 0 or ones >= WORD * left):
                if ones != 0 and ones != WORD * left:
                    return False
                for rest in range(word, stop):
                    words[np.uint64(rest)] = 0xFFFF * (ones > 0)
                break
            (law, inverse), slot = _law_of(ones, left), state & (_SLOTS - 1)
            if law >= _MOSTLY_ALIKE and left > 1 and slot < _SIZES[np.uint64(law)]:
                state, at = _taken(state, _SIZES[np.uint64(law)], slot, stream, at)
                words[np.uint64(word)], ones = inverse, ones - (inverse & WORD)
                continue
            if left > 1:
                rarer = count_ones(to_bits(load(_STARTS, law + 1, WORD) < slot + 1))
                slot, size = slot - _STARTS[np.uint64(law + rarer)], _SIZES[np.uint64(law + rarer)]
            else:
                rarer = min(ones, WORD - ones)
                size = _SLOTS // (_FIRSTS[rarer + 1] - _FIRSTS[rarer])
            place = np.int64(np.uint32(slot) // np.uint32(size))
            state, at = _taken(state, size, slot - place * size, stream, at)
            words[np.uint64(word)] = _WORDS[np.uint16(_FIRSTS[np.uint64(rarer)] + place)] ^ inverse
            ones -= either(inverse != 0, WORD - rarer, rarer)
    packing.unflip(words[:count], flips, line)
    packing.unpack(words[:count], width, words[count:], bits)
    return bool(state == 0 and at == stream.size - 8)
