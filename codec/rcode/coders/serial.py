"""A serial range coder, precise enough to lose under a bit in ten million values.

Each function both encodes and decodes. It is given the value, which a decoder ignores, and
returns the value that was coded, so that a model is written once for both directions.
"""

from typing import NamedTuple

import numpy as np

from rcode.kernels.records import shared, shared_inline

WINDOW_BYTES = 7
WINDOW_BITS = 8 * WINDOW_BYTES
# Two bytes leave the window at a time, so an interval always has 2⁴⁰ parts or more.
NARROWEST_BITS = WINDOW_BITS - 16
NARROWEST = 1 << NARROWEST_BITS
MAX_UNIFORM = 1 << 16
BROKEN = 1 << 62  # the position of a decoder that has met bytes which no encoder writes

_HALF_BITS = WINDOW_BITS // 2  # a width is multiplied in halves, to stay within 63 bits
_CHANCE_BITS = 63 - _HALF_BITS
CERTAIN = float(1 << _CHANCE_BITS)
_INT64_MAX = (1 << 63) - 1
_LONGEST_LENGTH_CODE = 6  # the binary digits after the first in a bit length of up to 65


class Coder(NamedTuple):
    """An interval of numbers. `low` is its start, or for a decoder the data's offset within it."""

    decoding: bool
    low: int
    width: int
    position: int


@shared
def carry(buffer: np.ndarray, position: int) -> None:
    """Add one to the number that the bytes before `position` spell."""
    position -= 1
    while buffer[position] == 0xFF:
        buffer[position] = 0
        position -= 1
    buffer[position] += 1


@shared_inline
def _byte(buffer: np.ndarray, position: int) -> int:
    return int(np.int64(buffer[position])) if position < len(buffer) else 0


@shared_inline
def narrow(coder: Coder, buffer: np.ndarray, start: int, stop: int) -> Coder:
    """Keep the part of the interval from `start` to `stop`."""
    low = coder.low - start if coder.decoding else coder.low + start
    width, position = stop - start, coder.position
    while width < NARROWEST:
        if coder.decoding:
            low = (low << 16) | (_byte(buffer, position) << 8) | _byte(buffer, position + 1)
        else:
            if low >> WINDOW_BITS:
                carry(buffer, position)
            buffer[position] = (low >> (NARROWEST_BITS + 8)) & 0xFF
            buffer[position + 1] = (low >> NARROWEST_BITS) & 0xFF
            low = (low & (NARROWEST - 1)) << 16
        width <<= 16
        position += 2
    return Coder(coder.decoding, low, width, position)


@shared_inline
def is_spent(coder: Coder, buffer: np.ndarray) -> bool:
    """Whether a decoder has gone past the end of its data."""
    return coder.position > len(buffer) + WINDOW_BYTES


@shared_inline
def code_scaled(coder: Coder, buffer: np.ndarray, chance: int, bit: int) -> tuple[Coder, int]:
    """Code a bit that is set with probability `chance`/`CERTAIN`, which is less than one.

    It has no branch on the bit, which no processor could foresee.
    """
    high, low = coder.width >> _HALF_BITS, coder.width & (1 << _HALF_BITS) - 1
    split = ((high * chance) >> (_CHANCE_BITS - _HALF_BITS)) + ((low * chance) >> _CHANCE_BITS) + 1
    # All ones, or zero. A shift by 63 would do, but LLVM would see a branch in that.
    clear = (split - 1 - coder.low) >> WINDOW_BITS if coder.decoding else bit - 1
    width = (split ^ clear) + (coder.width + 1 & clear)  # `split`, or the rest
    start = split & clear
    return narrow(coder, buffer, start, start + width), clear + 1


@shared
def code_bit(coder: Coder, buffer: np.ndarray, chance: float, bit: bool) -> tuple[Coder, bool]:
    """Code a bit that is set with probability `chance`. Either value can always be coded."""
    scaled = int(min(chance * CERTAIN, CERTAIN - 1)) if chance > 0 else 0
    coder, coded = code_scaled(coder, buffer, scaled, 1 if bit else 0)
    return coder, coded == 1


@shared
def code_uniform(coder: Coder, buffer: np.ndarray, count: int, index: int) -> tuple[Coder, int]:
    """Code one of `count` equally likely numbers. `count` is at most `MAX_UNIFORM`."""
    step = coder.width // count
    if coder.decoding:
        index = min(coder.low // step, count - 1)
    stop = coder.width if index == count - 1 else (index + 1) * step
    return narrow(coder, buffer, index * step, stop), index


@shared
def code_plain_bits(coder: Coder, buffer: np.ndarray, count: int, bits: int) -> tuple[Coder, int]:
    """Code the lowest `count` of `bits`, highest first, at one bit each."""
    coded = 0
    for place in range(count - 1, -1, -1):
        coder, is_set = code_bit(coder, buffer, 0.5, (bits >> place) & 1 == 1)
        coded = (coded << 1) | int(is_set)
    return coder, coded


@shared
def _top_place(number: int) -> int:
    """The place of the highest set bit of 64; zero stands for 2⁶⁴."""
    if number == 0:
        return 64
    place = 63
    while (number >> place) & 1 == 0:
        place -= 1
    return place


@shared
def code_natural(coder: Coder, buffer: np.ndarray, natural: int) -> tuple[Coder, int]:
    """Code any unsigned 64-bit number as the Elias delta word of that number plus one."""
    # Compiled code may not overflow a signed integer, so the step past 2⁶³ − 1 is made by hand.
    number = ~natural if natural == _INT64_MAX else natural + 1
    length = _top_place(number) + 1
    digits = 0
    while digits < _LONGEST_LENGTH_CODE:
        coder, is_longer = code_plain_bits(coder, buffer, 1, int((length >> digits) > 1))
        if not is_longer:
            break
        digits += 1
    else:
        coder, _ = code_plain_bits(coder, buffer, 1, 0)
    coder, rest = code_plain_bits(coder, buffer, digits, length)
    top = min(((1 << digits) | rest) - 1, 64)
    coder, rest = code_plain_bits(coder, buffer, top, number)
    number = (1 << top) | rest if top < 64 else rest
    return coder, _INT64_MAX if number == ~_INT64_MAX else number - 1


@shared
def code_integer(coder: Coder, buffer: np.ndarray, signed: bool, value: int) -> tuple[Coder, int]:
    """Code any 64-bit integer. Signed ones are first folded as 0, −1, 1, −2, …"""
    coder, natural = code_natural(coder, buffer, (value << 1) ^ (value >> 63) if signed else value)
    return coder, ((natural >> 1) & _INT64_MAX) ^ -(natural & 1) if signed else natural


def integer_bits(signed: bool, value: int) -> int:
    """What `code_integer` spends."""
    natural = (2 * value if value >= 0 else -2 * value - 1) if signed else value
    length = (natural + 1).bit_length()
    return length + 2 * (length.bit_length() - 1)
