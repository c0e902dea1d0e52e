"""Spells numbers and times. Each function writes at `out[at]` and returns where it stopped."""

import numpy as np
from numba import int64, uint64

from rcode.format.transforms.table import templates as t
from rcode.kernels import jit
from rcode.kernels.vector import highest_one, store

LONGEST_NUMBER = 640  # more than any style can spell
POWERS = 10 ** np.arange(19)
SPACE, PLUS, COMMA, MINUS, POINT, ZERO, LOWER_E, UPPER_E = b" +,-.0eE"
MONTH_LETTERS = np.array(list(t.MONTH_NAMES), np.uint8)

DAY_SECONDS = 86_400
_ERA_DAYS = 146_097  # in 400 years
_EPOCH = 719_468  # 1970-01-01, in days from 0000-03-01
_TEN = np.uint64(10)


@jit.inline
def digit_count(magnitude: int) -> int:
    """Of a number that is not negative; zero has one digit."""
    fewest = ((highest_one(magnitude | 1) + 1) * 1233) >> 12  # 1233 / 4096 is about log10(2)
    return fewest + ((magnitude | 1) >= POWERS[uint64(fewest)])


@jit.inline
def _magnitude(value: int) -> int:
    return int64((uint64(value ^ (value >> 63)) + uint64(value < 0)) & uint64(2**63 - 1))


@jit.inline
def _eight_digits(number: int) -> int:
    """The digits of a number below 10^8 as bytes, first lowest. It halves all fields at once."""
    fours = int64(np.uint32(number) // np.uint32(10_000))
    fours |= (number - 10_000 * fours) << 32
    twos = ((fours * 10_486) >> 20) & 0x7F_0000_007F
    twos |= (fours - 100 * twos) << 16
    ones = ((twos * 103) >> 10) & 0xF_000F_000F_000F
    return ones | ((twos - 10 * ones) << 8) | 0x3030_3030_3030_3030


@jit.inline
def _digits(out: np.ndarray, at: int, magnitude: int, least: int) -> int:
    count = max(digit_count(magnitude), least)
    if count <= 8:
        store(out, at, _eight_digits(magnitude) >> (64 - 8 * count))
    else:
        _many_digits(out, at, magnitude, count)
    return at + count


@jit.helper
def _many_digits(out: np.ndarray, at: int, magnitude: int, count: int) -> None:
    rest = uint64(magnitude)
    for place in range(at + count - 1, at - 1, -1):
        out[uint64(place)] = uint64(ZERO) + rest % _TEN
        rest //= _TEN


@jit.inline
def integer(out: np.ndarray, at: int, value: int) -> int:
    out[uint64(at)] = MINUS
    return _digits(out, at + (value < 0), _magnitude(value), 1)


@jit.inline
def exponent_of(magnitude: int, scale: int) -> int:
    return digit_count(magnitude) - 1 - scale if magnitude else 0


@jit.inline
def number(out: np.ndarray, at: int, value: int, style: np.ndarray) -> int:
    start, magnitude = at, _magnitude(value)
    flags, scale = style[t.FLAGS], min(max(int64(style[t.SCALE]), 0), POWERS.size - 1)
    exponent = exponent_of(magnitude, scale)
    is_plain = style[t.LEAST_PLAIN] <= exponent <= style[t.GREATEST_PLAIN]
    is_scientific = flags & t.SCIENTIFIC != 0 and not is_plain
    if is_scientific:
        scale = digit_count(magnitude) - 1
    if value < 0 or flags & (t.PLUS_SIGN | t.MINUS_SIGN):
        out[at] = MINUS if value < 0 or flags & t.MINUS_SIGN else PLUS
        at += 1

    whole = int64(uint64(magnitude) // uint64(POWERS[scale]))
    point = _digits(out, at, whole, 1 + style[t.ZEROS])
    out[point] = COMMA if flags & t.DECIMAL_COMMA else POINT
    stop = _digits(out, point + 1, magnitude - whole * POWERS[scale], scale)
    least = point + 1 + max(style[t.DECIMALS], 0)
    while stop > least and out[stop - 1] == ZERO:
        stop -= 1
    while stop < least:
        out[stop], stop = ZERO, stop + 1
    stop -= stop == point + 1

    if is_scientific:
        out[stop] = UPPER_E if flags & t.CAPITAL_E else LOWER_E
        out[stop + 1] = MINUS if exponent < 0 else PLUS
        stop += 1 + (exponent < 0 or flags & t.EXPONENT_PLUS != 0)
        stop = _digits(out, stop, abs(exponent), 1 + style[t.EXPONENT_ZEROS])

    padding = abs(int64(style[t.WIDTH])) - (stop - start)
    if padding <= 0:
        return stop
    shift = padding if style[t.WIDTH] > 0 else 0
    for place in range(stop + padding - 1, start - 1, -1):
        out[place] = out[place - shift] if start <= place - shift < stop else SPACE
    return stop + padding


@jit.inline
def days_of(year: int, month: int, day: int) -> int:
    """Days since 1970 in the Gregorian calendar. Years are reckoned from March."""
    year, month = year - (month < 3), (month + 9) % 12
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * month + 2) // 5 + day - 1 - _EPOCH


@jit.helper
def split_time(value: int, decimals: int, parts: np.ndarray) -> None:
    """Set `parts`, from `YEAR` to `FRACTION`, from a count of 10^-decimals seconds since 1970."""
    seconds, parts[t.FRACTION] = divmod(value, POWERS[decimals])
    days, second = divmod(seconds, DAY_SECONDS)
    parts[t.HOUR], parts[t.MINUTE], parts[t.SECOND] = second // 3600, second // 60 % 60, second % 60
    era, day = divmod(days + _EPOCH, _ERA_DAYS)
    year = (day - day // 1460 + day // 36_524 - day // (_ERA_DAYS - 1)) // 365
    day -= 365 * year + year // 4 - year // 100
    month = (5 * day + 2) // 153
    parts[t.YEAR] = 400 * era + year + (month >= 10)
    parts[t.MONTH], parts[t.DAY] = (month + 2) % 12 + 1, day - (153 * month + 2) // 5 + 1


@jit.inline
def time_part(out: np.ndarray, at: int, parts: np.ndarray, part: int, digits: int) -> int:
    if part < t.MONTH_NAME:
        return _digits(out, at, _magnitude(parts[part]), digits)
    for letter in range(3):
        out[at + letter] = MONTH_LETTERS[3 * (parts[t.MONTH] - 1) + letter]
    return at + 3
