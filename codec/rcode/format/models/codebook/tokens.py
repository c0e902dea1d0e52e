"""Numbers as tokens and raw low bits. Small ones are exact, and larger ones four to an octave."""

import numpy as np

from rcode.kernels.jit import inline
from rcode.kernels.vector import Vector, convert, view, where
from rcode.kernels.vector.bounds import shifted_down

EXACT = 128  # numbers below this are their own tokens, so most data needs no raw bits
TOKENS = 228  # enough for 32 bits
ESCAPE = 255  # for a number whose token has no slot
SYMBOLS = 256
_FINENESS = 2
_PER_OCTAVE = 1 << _FINENESS
_NO_RAW_BITS = EXACT // _PER_OCTAVE - 5  # a token's octave less this is its number of raw bits
_EXPONENT_SHIFT, _EXPONENT_BIAS = 23, 127

# The least number of each token, and then 2³².
FIRST_NUMBERS = np.array(
    [
        (_PER_OCTAVE + token % _PER_OCTAVE) << (token // _PER_OCTAVE - _NO_RAW_BITS)
        if token >= EXACT
        else token
        for token in range(TOKENS + 1)
    ],
    np.float64,
)

# What follows each token: in raw bits, or as the varint of an escape.
RAW_BITS = np.resize(np.frexp(np.diff(FIRST_NUMBERS))[1] - 1, SYMBOLS)
ESCAPE_BITS = np.resize(8 * -(-np.frexp(np.maximum(FIRST_NUMBERS, 1))[1] // 7), SYMBOLS)


@inline
def parts_of(token: Vector) -> tuple[Vector, Vector]:
    """The high bits of a token's numbers, and how many raw bits follow them."""
    high, raw_bits = (token & (_PER_OCTAVE - 1)) | _PER_OCTAVE, (token >> _FINENESS) - _NO_RAW_BITS
    return where(token < EXACT, token, high), where(token < EXACT, 0, raw_bits)


@inline
def token_and_raw_bits(number: Vector) -> tuple[Vector, Vector]:
    # Clearing each bit below a set one keeps the float from rounding up to the next octave.
    high = shifted_down(number, _FINENESS)
    leading = convert(high & ((high >> 1) ^ -1), np.float32)
    exponent = (view(leading, np.int32) >> _EXPONENT_SHIFT) - _EXPONENT_BIAS
    is_exact = high < EXACT // _PER_OCTAVE
    raw_bits = where(is_exact, 0, exponent)
    token = shifted_down(number, raw_bits) + ((raw_bits + (_NO_RAW_BITS - 1)) << _FINENESS)
    return where(is_exact, number, token), raw_bits
