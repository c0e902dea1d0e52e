"""The plan: how a block is laid out in lanes, and how each value's neighbours predict it.

It is a table of int32. Row 0 holds the layout, and each further row one channel. Kernels pack and
unpack it, because Python would take longer over it than they take over a small block.
"""

import numpy as np

from rcode.kernels.jit import helper, inline
from rcode.kernels.records import shared, shared_inline

# Row 0. Widths count pixels, each of which has a value for every channel.
LANE_BITS, WIDTH, PITCH, ORIGIN, PRECISION, OPENING_ROWS, MORE_CHANNELS = range(7)
GROWTH, HEIGHT, IS_MARKED, MARKER, IS_LOGARITHMIC, FLIP, LAYOUT_FIELDS = range(7, 14)

# A channel's row. Each of its four sums has a number of taps.
LEVEL, SPREAD, MEAN, OPENING = range(4)
START, SPREAD_START, BIAS, SPREAD_RATE, OPENING_BIAS, CEILING, COUNTED = range(4, 11)
SIGNAL_WEIGHT, LEVEL_WEIGHT, MEAN_RATE, GAIN_RATE, GAIN_FLOOR = range(11, 16)

SUMS = 4
FIELDS = 16
MAX_TAPS = 32
ROW = FIELDS + 2 * SUMS * MAX_TAPS
MAX_CHANNELS = 16
MAX_LANES = 64
FRACTION_BITS = 6  # of the weights in a spread or a mean
RATE_BITS = 10
RATES = (1 << SPREAD_RATE) | (1 << MEAN_RATE) | (1 << GAIN_RATE)  # the fields that have them
MAX_BYTES = 5 * (MAX_CHANNELS + 1) * (ROW + 1)

_EXPONENT_BITS = 5
_EXPONENT_BIAS = 20


@shared_inline
def tap_at(total: int, number: int) -> int:
    """Where a row has the place of a sum's tap; its weight comes next."""
    return FIELDS + 2 * (total * MAX_TAPS + number)


@inline
def folded(number: int) -> int:
    return (number << 1) ^ (number >> 63)


@inline
def unfolded(number: int) -> int:
    return (number >> 1) ^ -(number & 1)


def place_of(up: int, left: int, is_far: bool) -> int:
    """A neighbour, `up` rows above and `left` values before; if far, in the frame before."""
    return (left << 3) | (is_far << 2) | (up + is_far)


@helper
def real_of(field: int) -> float:
    exponent = field & ((1 << _EXPONENT_BITS) - 1)
    return (field >> _EXPONENT_BITS) * float(1 << exponent) / (1 << _EXPONENT_BIAS)


@shared
def field_of(real: float, bits: int) -> int:
    """The field for the nearest real with `bits` significant bits, or more if it is huge."""
    mantissa, exponent = real * (1 << _EXPONENT_BIAS), 0
    while abs(mantissa) > (1 << bits) - 1 and exponent < (1 << _EXPONENT_BITS) - 1:
        mantissa, exponent = mantissa / 2, exponent + 1
    return (int(mantissa + (0.5 if real > 0 else -0.5)) << _EXPONENT_BITS) | exponent


@helper
def put_varint(data: np.ndarray, at: int, number: int) -> int:
    while number > 0x7F:
        data[at] = (number & 0x7F) | 0x80
        at, number = at + 1, number >> 7
    data[at] = number
    return at + 1


@helper
def take_varint(data: np.ndarray, at: int) -> tuple[int, int]:
    """A number of 32 bits and the position after it, which is past the data if there is none."""
    number = 0
    for shift in range(0, 35, 7):
        if at >= data.size:
            break
        byte, at = int(np.int64(data[np.uint64(at)])), at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80 and not number >> 32:
            return number, at
    return 0, data.size + 1


@helper
def pack(plan: np.ndarray, data: np.ndarray, at: int) -> int:
    for row in range(plan[0, MORE_CHANNELS] + 2):
        present = 0
        for field in range(FIELDS):
            present |= (plan[row, field] != 0) << field
        at = put_varint(data, at, present)
        for field in range(FIELDS):
            if plan[row, field]:
                at = put_varint(data, at, folded(np.int64(plan[row, field])))
        for total in range(SUMS if row else 0):
            for field in range(tap_at(total, 0), tap_at(total, plan[row, total])):
                at = put_varint(data, at, folded(np.int64(plan[row, field])))
    return at


@helper
def unpack(data: np.ndarray, at: int, plan: np.ndarray) -> int:
    """Fill a table with a row for every possible channel. On damage, end past the data."""
    for row in range(MAX_CHANNELS + 1):
        present, at = take_varint(data, at)
        if present >> (FIELDS if row else LAYOUT_FIELDS):
            break
        for field in range(FIELDS):
            number = 0
            if (present >> field) & 1:
                number, at = take_varint(data, at)
            plan[row, field] = unfolded(number)
        for total in range(SUMS if row else 0):
            if not 0 <= plan[row, total] <= MAX_TAPS:
                return data.size + 1
            for field in range(tap_at(total, 0), tap_at(total, plan[row, total])):
                number, at = take_varint(data, at)
                plan[row, field] = unfolded(number)
        if row == plan[0, MORE_CHANNELS] + 1 > 0:
            return at
    return data.size + 1
