"""Reads a number or a time, and adds the tokens and instructions that spell it again."""

from typing import Any

import numpy as np
from numba import int64

from rcode.encoder.text.dialect import EXPONENT_SLOT, REMAINDER_SLOT, TIME_SLOT
from rcode.encoder.text.tokens import (
    MAX_DIGITS,
    Scan,
    add_byte,
    add_instruction,
    add_literal,
    add_token,
    byte_at,
    is_digit,
    is_letter,
    stream_of,
)
from rcode.format.transforms.table import spelling
from rcode.format.transforms.table import templates as t
from rcode.format.transforms.table.spelling import COMMA, MINUS, PLUS, POINT, POWERS, SPACE, ZERO
from rcode.kernels import jit
from rcode.kernels.vector import load_scalar_as, store

MAX_PADDING = 64
_MAX_DECIMALS = 40
_ANY_EXPONENT = 99
_MONTH_DAYS = np.array([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])


@jit.inline
def read_digits(scan: Scan, position: int, stop: int) -> tuple[int, int]:
    """The value of the digits from `position` on, as many as fit, and where they end."""
    value, stop = int64(0), min(stop, position + MAX_DIGITS)
    while position < stop and is_digit(byte_at(scan, position)):
        value, position = 10 * value + byte_at(scan, position) - ZERO, position + 1
    return value, position


@jit.inline
def packed_style(scan: Scan, stream: int) -> int:
    return load_scalar_as(scan.styles[stream], 0, np.int64)


@jit.inline
def add_blank(scan: Scan, stream: int, value: int, style: int) -> None:
    add_token(scan, stream, value)
    add_instruction(scan, t.NUMBER if style else t.INTEGER, stream)
    store(scan.template, scan.totals[0].template, style)
    scan.totals[0].template += t.STYLE_BYTES * (style != 0)


@jit.inline
def _add_digits(scan: Scan, field: Any, slot: int, start: int, stop: int) -> int:
    """Digits of a fixed length, as a number of their own."""
    value, stop = read_digits(scan, start, stop)
    add_blank(scan, stream_of(scan, field, slot), value, (stop - start - 1) << (8 * t.ZEROS))
    return stop


@jit.inline
def _flag(style: np.ndarray, flag: int, is_set: bool) -> None:
    style[t.FLAGS] = (style[t.FLAGS] & ~flag) | (flag * is_set)


@jit.inline
def _learn_padding(style: np.ndarray, member: int, length: int, is_padded: bool) -> None:
    """A habit lasts until a number contradicts it, so that templates repeat from line to line."""
    if is_padded or style[member] > length:
        style[member] = length


@jit.inline
def _end_of_fraction(scan: Scan, start: int, point: int, stop: int) -> int:
    """`point` itself if there is none, as in an address, a version or a name."""
    before = byte_at(scan, start - 1) if start else 0
    if point == stop or byte_at(scan, point) != scan.syntax.point or before == POINT:
        return point
    end = point + 1
    while is_digit(byte_at(scan, end)) and end - point < _MAX_DECIMALS:
        end += 1
    goes_on = byte_at(scan, end) == POINT and is_digit(byte_at(scan, end + 1))
    return point if end == point + 1 or goes_on or is_letter(before) else end


@jit.helper
def add_number(
    scan: Scan, field: Any, slot: int, padded: int, signed: int, first: int, stop: int
) -> int:
    """Spaces begin at `padded`, a sign at `signed` and the digits at `first`. Returns the end.

    Decimals beyond the stream's scale, and an exponent that does not fit it, go to other streams.
    """
    stream = stream_of(scan, field, slot)
    style = scan.styles[stream]
    value, point = read_digits(scan, first, stop)
    fraction_end = _end_of_fraction(scan, first, point, stop)
    whole_digits, written = point - first, max(fraction_end - point - 1, 0)
    needed = written
    while needed and byte_at(scan, point + needed) == ZERO:
        needed -= 1
    is_zero = not value and not needed

    exponent, exponent_start, end = int64(0), fraction_end, fraction_end
    exponent_sign = byte_at(scan, end + 1)
    if whole_digits == 1 and end < stop and byte_at(scan, end) | 0x20 == spelling.LOWER_E:
        exponent_start = end + 1 + ((exponent_sign == PLUS) | (exponent_sign == MINUS))
        exponent, end = read_digits(scan, exponent_start, exponent_start + 3)
        if end == exponent_start or is_digit(byte_at(scan, end)) or is_letter(byte_at(scan, end)):
            exponent, exponent_start, end = int64(0), fraction_end, fraction_end
    has_exponent = end > fraction_end
    is_normal = (value > 0 or (is_zero and not exponent)) and exponent < MAX_DIGITS
    if has_exponent and exponent_sign == MINUS:
        is_normal &= exponent > 0
        exponent = -exponent
    if scan.syntax.surveying:
        whole_form = max(needed - exponent, 0) if is_normal or not has_exponent else MAX_DIGITS + 1
        scan.decimals[stream, 0, min(whole_form, MAX_DIGITS + 1)] += not is_zero
        scan.decimals[stream, 1, min(needed, MAX_DIGITS + 1)] += not is_zero
        add_blank(scan, stream, value, 0)
        return end

    scale = int64(field.scales[slot])
    is_scientific = has_exponent and is_normal and not field.splits_exponents[slot]
    is_scientific &= needed <= scale + exponent < MAX_DIGITS
    if not is_scientific:
        scale = min(scale, MAX_DIGITS - whole_digits)
    places = scale + exponent * is_scientific
    for position in range(point + 1, point + 1 + min(places, written)):
        value = 10 * value + byte_at(scan, position) - ZERO
    value *= POWERS[max(places - written, 0)]
    head_end = end if is_scientific else fraction_end
    if needed > places:
        head_end, written, needed = point + places + (places > 0), places, -1

    style[t.SCALE] = scale
    has_zeros = whole_digits > 1 and byte_at(scan, first) == ZERO
    _learn_padding(style, t.ZEROS, whole_digits - 1, has_zeros)
    _learn_padding(style, t.DECIMALS, written, needed < written)
    _flag(style, t.DECIMAL_COMMA, scan.syntax.point == COMMA)
    sign = byte_at(scan, signed) if signed < first else 0
    _flag(style, t.MINUS_SIGN, sign == MINUS and not value)
    if sign != MINUS:
        _flag(style, t.PLUS_SIGN, sign == PLUS)
    if is_scientific:
        _learn_exponent(scan, style, exponent, fraction_end, exponent_start, end)
    elif style[t.FLAGS] & t.SCIENTIFIC:
        plain = spelling.exponent_of(value, scale)
        style[t.LEAST_PLAIN] = min(style[t.LEAST_PLAIN], plain)
        style[t.GREATEST_PLAIN] = max(style[t.GREATEST_PLAIN], plain)

    padded_end = head_end
    if scan.syntax.alignment < 0 and head_end == end:
        while padded_end < min(stop, end + MAX_PADDING) and byte_at(scan, padded_end) == SPACE:
            padded_end += 1
    if padded < signed or padded_end > head_end or abs(style[t.WIDTH]) > head_end - signed:
        style[t.WIDTH] = scan.syntax.alignment * min(padded_end - padded, 127)
    add_blank(scan, stream, -value if sign == MINUS else value, packed_style(scan, stream))
    if head_end == end:
        return padded_end

    if head_end < fraction_end:
        add_literal(scan, head_end, point + 1)
        digits_end = _add_digits(scan, field, REMAINDER_SLOT, point + 1 + places, fraction_end)
        if digits_end < fraction_end:
            return digits_end
    if has_exponent:
        add_literal(scan, fraction_end, exponent_start)
        _add_digits(scan, field, EXPONENT_SLOT, exponent_start, end)
    return end


@jit.inline
def _learn_exponent(
    scan: Scan, style: np.ndarray, exponent: int, letter: int, start: int, stop: int
) -> None:
    if not style[t.FLAGS] & t.SCIENTIFIC:
        style[t.LEAST_PLAIN], style[t.GREATEST_PLAIN] = -_ANY_EXPONENT, _ANY_EXPONENT
    _flag(style, t.SCIENTIFIC, True)
    _flag(style, t.CAPITAL_E, byte_at(scan, letter) == spelling.UPPER_E)
    if exponent >= 0:
        _flag(style, t.EXPONENT_PLUS, start > letter + 1)
        style[t.GREATEST_PLAIN] = min(style[t.GREATEST_PLAIN], exponent - 1)
    else:
        style[t.LEAST_PLAIN] = max(style[t.LEAST_PLAIN], exponent + 1)
    _learn_padding(style, t.EXPONENT_ZEROS, stop - start - 1, byte_at(scan, start) == ZERO)


@jit.helper
def add_time(scan: Scan, field: Any, start: int, stop: int) -> int:
    """Read a time by the field's pattern. Returns its end, or `start` if it is no valid time."""
    parts, pattern, position, index = field.time_parts, field.time_pattern, start, 0
    for part in range(t.MONTH_NAME):
        parts[part] = 1970 if part == t.YEAR else part <= t.DAY
    decimals = 0
    while pattern[index]:
        if pattern[index] != t.TIME_PART:
            if byte_at(scan, position) != pattern[index]:
                return start
            position, index = position + 1, index + 1
            continue
        part, least = int64(pattern[index + 1]), int64(pattern[index + 2])
        if part == t.MONTH_NAME:
            parts[t.MONTH], end = _month_named(scan, position), position + 3
        else:
            parts[part], end = read_digits(scan, position, position + max(least, 2))
            if end - position != max(least, spelling.digit_count(parts[part])):
                return start
            decimals = least if part == t.FRACTION else decimals
        position, index = end, index + 3

    year, month, day = parts[t.YEAR], parts[t.MONTH], parts[t.DAY]
    if position > stop or not 1 <= month <= 12 or not 1 <= day <= _MONTH_DAYS[month]:
        return start
    days = spelling.days_of(year, month, day)
    if month == 2 and days == spelling.days_of(year, 3, 1):
        return start
    if parts[t.HOUR] > 23 or max(parts[t.MINUTE], parts[t.SECOND]) > 59:
        return start
    seconds = ((days * 24 + parts[t.HOUR]) * 60 + parts[t.MINUTE]) * 60 + parts[t.SECOND]
    if abs(seconds) >= 2 * POWERS[MAX_DIGITS - decimals]:
        return start

    stream = stream_of(scan, field, TIME_SLOT)
    add_token(scan, stream, seconds * POWERS[decimals] + parts[t.FRACTION])
    add_instruction(scan, t.TIME, stream)
    add_byte(scan, decimals)
    for place in range(index):
        add_byte(scan, pattern[place])
    return position


@jit.inline
def _month_named(scan: Scan, position: int) -> int:
    for month in range(12):
        same = True
        for letter in range(3):
            same &= byte_at(scan, position + letter) == spelling.MONTH_LETTERS[3 * month + letter]
        if same:
            return month + 1
    return 0
