"""Bits to and from words of 16, the first bit lowest."""

import numpy as np

from rcode.format.models.subsets.plan import BIT_BEFORE, LINE_BEFORE, WORD
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import convert, from_bits, full, load, store, to_bits, where

_COLUMNS = 32  # packed or unpacked at a time


@inline
def word_count(size: int, width: int) -> int:
    """Each column is filled up with zeros to whole words."""
    return width * -(-size // (width * WORD)) if width else -(-size // WORD)


@helper
def pack(bits: np.ndarray, width: int, band: np.ndarray, words: np.ndarray) -> None:
    """`band` is scratch, with a word for each column."""
    if not width:
        for word in range(bits.size // WORD):
            words[word] = to_bits(load(bits, word * WORD, WORD) != 0)
        rest = 0
        for place in range(bits.size // WORD * WORD, bits.size):
            rest |= bits[place] << (place % WORD)
            words[place // WORD] = rest
        return
    height = bits.size // width
    bands = -(-height // WORD)
    for number in range(bands):
        first, rows = number * WORD * width, min(height - number * WORD, WORD)
        for column in range(0, width - _COLUMNS + 1, _COLUMNS):
            gathered = full(_COLUMNS, np.uint16(0))
            for row in range(rows):
                cells = convert(load(bits, first + row * width + column, _COLUMNS), np.uint16)
                gathered = gathered | (cells << row)
            store(band, column, gathered)
        for column in range(width // _COLUMNS * _COLUMNS, width):
            rest = 0
            for row in range(rows):
                rest |= bits[np.uint64(first + row * width + column)] << row
            band[column] = rest
        for column in range(width):
            words[np.uint64(column * bands + number)] = band[column]


@helper
def unpack(words: np.ndarray, width: int, band: np.ndarray, bits: np.ndarray) -> None:
    if not width:
        for word in range(bits.size // WORD):
            store(
                bits, word * WORD, where(from_bits(words[word], WORD), full(WORD, np.uint8(1)), 0)
            )
        for place in range(bits.size // WORD * WORD, bits.size):
            bits[place] = (words[place // WORD] >> (place % WORD)) & 1
        return
    height = bits.size // width
    bands = -(-height // WORD)
    for number in range(bands):
        first, rows = number * WORD * width, min(height - number * WORD, WORD)
        for column in range(width):
            band[column] = words[np.uint64(column * bands + number)]
        for column in range(0, width - _COLUMNS + 1, _COLUMNS):
            gathered = load(band, column, _COLUMNS)
            for row in range(rows):
                store(bits, first + row * width + column, convert((gathered >> row) & 1, np.uint8))
        for column in range(width // _COLUMNS * _COLUMNS, width):
            for row in range(rows):
                bits[np.uint64(first + row * width + column)] = (band[column] >> row) & 1


@helper
def flip(words: np.ndarray, flips: int, line: int, out: np.ndarray) -> None:
    """XOR each bit with an earlier one, which is 0 before the start."""
    back = line if flips == LINE_BEFORE else 1 if flips == BIT_BEFORE else words.size
    for word in range(min(back, words.size)):
        out[word] = words[word] ^ (words[word] << 1) if flips == BIT_BEFORE else words[word]
    later, flipped = words[back:], out[back:]
    if flips == BIT_BEFORE:
        for word in range(later.size):
            flipped[word] = later[word] ^ (later[word] << 1) ^ (words[word] >> (WORD - 1))
    else:
        for word in range(later.size):
            flipped[word] = later[word] ^ words[word]


@helper
def unflip(words: np.ndarray, flips: int, line: int) -> None:
    if flips == LINE_BEFORE:
        for word in range(line, words.size):
            words[np.uint64(word)] ^= words[np.uint64(word - line)]
    elif flips == BIT_BEFORE:
        latest = np.int64(0)
        for word in range(words.size):
            sums = np.int64(words[word])
            for shift in (1, 2, 4, 8):
                sums ^= sums << shift
            words[word], latest = sums ^ -latest, latest ^ ((sums >> (WORD - 1)) & 1)
