"""Writes deflate's bits, lowest first. A cursor is a position in bits."""

import numpy as np

from rcode.format.packing.batch import int64
from rcode.format.packing.chains import LITERAL, LOW
from rcode.format.packing.huffman import (
    END_OF_BLOCK,
    LENGTH_BASES,
    LENGTH_EXTRA_BITS,
    LITERAL_SYMBOLS,
)
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import either, highest_one, store

# By a token's length; those of a literal are placeholders that add no bits.
_LENGTHS = np.maximum(np.arange(259), 3)
_LENGTH_INDEX = np.searchsorted(LENGTH_BASES, _LENGTHS, side="right") - 1
_LENGTH_SYMBOL = END_OF_BLOCK + 1 + _LENGTH_INDEX
_LENGTH_EXTRA = _LENGTHS - LENGTH_BASES[_LENGTH_INDEX]
_LENGTH_BITS = LENGTH_EXTRA_BITS[_LENGTH_INDEX]


@inline
def put(packed: np.ndarray, cursor: int, value: int, bits: int) -> int:
    """Up to 56 bits. The bits after them become zeros."""
    kept = packed[cursor >> 3] & ((1 << (cursor & 7)) - 1)
    store(packed, cursor >> 3, int64(kept | (value << (cursor & 7))))
    return cursor + bits


@inline
def _symbols(token: int, byte: int) -> tuple[int, int, int]:
    """A token's two symbols, and the extra bits of its distance, which are 0 for a literal."""
    beyond = max((token >> 16) - 1, 0)
    bits = highest_one(beyond | 2) - 1
    symbol = either(token == LITERAL, byte, _LENGTH_SYMBOL[token & LOW])
    return symbol, LITERAL_SYMBOLS + 2 * bits + (beyond >> bits), bits


@helper
def count_symbols(plain: np.ndarray, tokens: np.ndarray, counts: np.ndarray) -> None:
    counts[:] = 0
    position = 0
    for token in tokens:
        symbol, distance_symbol, _ = _symbols(int64(token), plain[position])
        counts[symbol] += 1
        counts[distance_symbol] += token != LITERAL
        position += token & LOW
    counts[END_OF_BLOCK] = 1


@helper
def put_tokens(
    packed: np.ndarray, cursor: int, end: int, plain: np.ndarray, tokens: np.ndarray,
    lengths: np.ndarray, codes: np.ndarray,
) -> int:  # fmt: skip
    """Stops early once the cursor has passed the byte `end`."""
    place, filled, position = cursor >> 3, cursor & 7, 0
    pending = packed[place] & ((1 << filled) - 1)
    for stored_token in tokens:
        token = int64(stored_token)
        length, of_match = token & LOW, -int64(token != LITERAL)
        symbol, distance_symbol, bits = _symbols(token, plain[position])
        position += length
        first = codes[symbol] | (_LENGTH_EXTRA[length] << lengths[symbol])
        first_bits = lengths[symbol] + _LENGTH_BITS[length]
        extra = ((token >> 16) - 1) & ((1 << bits) - 1)
        second = (codes[distance_symbol] | (extra << lengths[distance_symbol])) & of_match
        pending |= (first | (second << first_bits)) << filled
        filled += first_bits + ((lengths[distance_symbol] + bits) & of_match)
        store(packed, place, pending)
        place, pending, filled = place + (filled >> 3), pending >> (filled & 56), filled & 7
        if place > end:
            break
    return 8 * place + filled
