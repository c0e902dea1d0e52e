"""Finds the lines for a small block of bits, and whether a slower model would see more in it."""

import math

import numpy as np

from rcode import exact
from rcode.encoder.choice import smallest
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.summary import bytes_of
from rcode.format.catalog import Coded
from rcode.format.models import subsets
from rcode.format.models.subsets import words as packing
from rcode.format.models.subsets.coding import token_of
from rcode.format.models.subsets.plan import LINE_BEFORE, NOTHING, WORD, SubsetPlan
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import count_ones, highest_one

_MOST_VALUES = 2**16 + 2**14  # from here on, the lanes' search is no longer all of the time
_SLOWER_PAYS = 0.8  # of the size, for a model that takes 5 to 30 times as long
_LINES = (8, 32, 256)  # words, besides a row or a column and the whole block
_LINE_BITS = 0.4  # that binomial laws lose near a line's end
_SYMBOL_BITS = 5  # to learn that a line's symbol occurs
_SURPRISING = 24  # bits of a pair of words, which then does not recur by chance
_TABLED = 2**12
_LOG_FACTORIALS = np.append(0, np.cumsum([exact.log2(n) for n in range(1, _TABLED + 1)]))
_SCATTER = 0x9E3779B1


def encode(profile: Profile, below: Router) -> Coded | None:
    """None unless this is a small block of bits. The routes below compete if they may gain much."""
    values = profile.values
    if values.dtype != bool or values.size > _MOST_VALUES:
        return None
    width, line, flips, slower_share = _search(bytes_of(values), values.shape[-1])
    coded = subsets.write(SubsetPlan(width, line, flips), values)
    return smallest(coded, below.route(profile)) if slower_share < _SLOWER_PAYS else coded


@inline
def _log_factorial(count: int) -> float:
    if count <= _TABLED:
        return _LOG_FACTORIALS[np.uint64(count)]
    return ((count + 0.5) * exact.log(count) - count + exact.LOG_ROOT_TWO_PI) / exact.LN2


@helper
def _bits_of_lines(totals: np.ndarray, line: int, symbols: np.ndarray) -> float:
    """What lines of this length cost. `totals` has the ones before each word, and of all."""
    count, bits, lines = totals.size - 1, 0.0, 0
    for symbol in range(symbols.size):
        symbols[symbol] = 0
    for first in range(0, count, line):
        words = min(line, count - first)
        ones = np.int64(totals[np.uint64(first + words)] - totals[np.uint64(first)])
        symbol, raw_bits = token_of(ones, words)
        zeros = WORD * words - ones
        bits += _LINE_BITS + raw_bits
        bits += _log_factorial(ones + zeros) - _log_factorial(ones) - _log_factorial(zeros)
        symbols[np.uint64(symbol)] += 1
        lines += 1
    return bits + _bits_of_symbols(symbols, lines)


@helper
def _bits_of_symbols(counts: np.ndarray, total: int) -> float:
    bits = _log_factorial(total)
    for count in counts:
        if count:
            bits += _SYMBOL_BITS - _log_factorial(count)
    return bits


@helper
def _bits_of_bytes(words: np.ndarray, counts: np.ndarray) -> float:
    """With one law for all bytes, which sees any rule among a few neighbouring bits."""
    for byte in range(counts.size):
        counts[byte] = 0
    for word in words:
        counts[word & 0xFF] += 1
        counts[word >> 8] += 1
    return _bits_of_symbols(counts, 2 * words.size)


@helper
def _recurring_share(words: np.ndarray, seen: np.ndarray) -> float:
    """Of the rarer bits, the share in surprising pairs of words that have occurred before."""
    ones = 0
    for word in words:
        ones += count_ones(word)
    inverse = 0xFFFFFFFF * (2 * ones > WORD * words.size)
    ones = max(min(ones, WORD * words.size - ones), 1)
    least = _SURPRISING // (highest_one(WORD * words.size // ones) + 2)
    for slot in range(seen.size):
        seen[slot] = 0
    recurring = 0
    for first in range(0, words.size - 1, 2):
        pair = (words[np.uint64(first)] | (np.int64(words[np.uint64(first + 1)]) << WORD)) ^ inverse
        place = np.uint64(((pair * _SCATTER) >> 20) & (seen.size - 1))
        rarer = count_ones(pair)
        recurring += rarer * ((seen[place] == pair) & (rarer >= least))
        seen[place] = pair
    return recurring / ones


@kernel
def _search(bits: np.ndarray, row: int) -> tuple[int, int, int, float]:
    """The best plan, and the share of its size that a slower model may need."""
    is_table = WORD * row <= bits.size
    most = max(packing.word_count(bits.size, row * is_table), packing.word_count(bits.size, 0))
    plain, words = np.empty(most + row * is_table, np.uint16), np.empty(most, np.uint16)
    totals, counts = np.zeros(most + 1, np.int32), np.empty(256, np.int32)
    seen = np.empty(2**11, np.uint32)
    best, plan, slower, recurring = math.inf, (0, 1, NOTHING), math.inf, 0.0
    for order in range(1 + is_table):
        width = row * order
        count = packing.word_count(bits.size, width)
        natural = count // width if width else max((row + WORD // 2) // WORD, 1)
        packing.pack(bits, width, plain[most:], plain[:count])
        slower = min(slower, _bits_of_bytes(plain[:count], counts))
        recurring = max(recurring, _recurring_share(plain[:count], seen))
        for flips in range(LINE_BEFORE + 1):
            if flips == LINE_BEFORE and natural >= count:
                continue
            packing.flip(plain[:count], flips, natural, words[:count])
            total = 0
            for word in range(count):
                total += count_ones(words[word])
                totals[word + 1] = total
            for line in (natural, count, *_LINES):
                if line <= count and (flips != LINE_BEFORE or line == natural):
                    size = _bits_of_lines(totals[: count + 1], line, counts)
                    if size < best:
                        best, plan = size, (width, line, flips)
    return (*plan, min(slower / best, 1 - recurring))
