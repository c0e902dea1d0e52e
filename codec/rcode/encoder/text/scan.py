"""The kernels that find the numbers in text and replace each by a slot."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from rcode.format.transforms.text.spelling import (
    DECIMALS,
    DIGITS,
    EXPONENT,
    MAX_DIGITS,
    MAX_WIDTH,
    MINUS,
    NEWLINE,
    PLUS,
    POINT,
    RETURN,
    SCALE,
    SPACE,
    WIDTH,
    ZERO,
)
from rcode.kernels import jit

HOLE = -(2**63)  # stands for a missing value until the table's range is known
NO_SEPARATOR = -1
PLAIN = 1  # the packed style of a number that is nothing but its digits
_LOWER_CASE = 0x20
_A, _E, _Z = b"aez"


class Dialect(NamedTuple):
    """What counts as a cell. `missing` is one only where it fills a field."""

    single_digits: bool
    separator: int
    missing: np.ndarray
    alignment: int  # 1 if spaces pad cells on the left, -1 on the right, else 0


class Habits(NamedTuple):
    """How each column spells its numbers. Columns beyond the last share its entry."""

    scale: np.ndarray
    digits: np.ndarray  # the last padding with zeros that was seen
    decimals: np.ndarray  # likewise for trailing zeros
    style: np.ndarray  # the last number's, which a missing value takes over
    slot: np.ndarray  # the last one's index
    fractions: np.ndarray  # counts of cells by the decimals they need, from which `scale` is set


class Parting(NamedTuple):
    """What `part` fills in. `styles[i]` packs the style of the slot byte `slots[i]`."""

    skeleton: np.ndarray
    values: np.ndarray
    slots: np.ndarray
    styles: np.ndarray


class _Cell(NamedTuple):
    """A number or, with no digits, a missing value. At the end of the text, `start` is -1."""

    newlines: int  # since the cell before
    start: int
    point: int  # where the whole part ends
    stop: int
    digits: int  # of the whole part
    whole: int


@jit.inline
def _at(text: np.ndarray, index: int) -> int:
    """A byte of the text, which newlines surround."""
    return int64(text[uint64(index)]) if uint64(index) < uint64(text.size) else NEWLINE


@jit.inline
def _is_digit(byte: int) -> bool:
    return uint64(byte - ZERO) < uint64(10)


@jit.inline
def _is_alphanumeric(byte: int) -> bool:
    return _is_digit(byte) | (_A <= byte | _LOWER_CASE <= _Z)


@jit.helper
def _is_missing(text: np.ndarray, start: int, dialect: Dialect) -> bool:
    for place in range(dialect.missing.size):
        if _at(text, start + place) != dialect.missing[place]:
            return False
    after = _at(text, start + dialect.missing.size)
    if after == NEWLINE or after == RETURN:  # noqa: SIM109
        return dialect.missing.size > 0 or text[start - 1] != NEWLINE
    return after == dialect.separator


@jit.inline
def _next_cell(text: np.ndarray, position: int, dialect: Dialect) -> _Cell:
    newlines = 0
    byte = _at(text, position)
    before = 0
    while not _is_digit(byte):
        if position >= text.size:
            return _Cell(newlines, -1, 0, 0, 0, 0)
        position += 1
        newlines += byte == NEWLINE
        before, byte = byte, _at(text, position)
        if dialect.separator == NO_SEPARATOR or _is_digit(byte):
            continue
        if (before == dialect.separator) | (before == NEWLINE) and _is_missing(
            text, position, dialect
        ):
            stop = position + dialect.missing.size
            return _Cell(newlines, position, stop, stop, 0, 0)

    whole, point = byte - ZERO, position + 1
    if dialect.single_digits:
        return _Cell(newlines, position, point, point, 1, whole)
    byte = _at(text, point)
    while _is_digit(byte) and point - position < MAX_DIGITS:
        whole, point = 10 * whole + byte - ZERO, point + 1
        byte = _at(text, point)
    goes_on = (byte == POINT) | (byte | _LOWER_CASE == _E)
    stop = _end_of_number(text, position, point) if goes_on else point
    # A hyphen after a digit or a letter, as in a date, is no sign.
    signed = before == MINUS and not _is_alphanumeric(_at(text, position - 2))
    return _Cell(newlines, position - signed, point, stop, point - position, whole)


@jit.helper
def _end_of_number(text: np.ndarray, first: int, point: int) -> int:
    """Past the fraction, and past the exponent if that makes a whole number, as in 1.20e+01."""
    stop = point
    if _at(text, point) == POINT and _is_digit(_at(text, point + 1)):
        stop += 2
        while _is_digit(_at(text, stop)):
            stop += 1
    if point > first + 1 or _at(text, stop) | _LOWER_CASE != _E or _at(text, stop + 1) != PLUS:
        return stop

    tens, units = _at(text, stop + 2), _at(text, stop + 3)
    exponent = 10 * (tens - ZERO) + units - ZERO
    if not (_is_digit(tens) & _is_digit(units)) or exponent >= MAX_DIGITS:
        return stop
    if stop - first > MAX_WIDTH or (text[first] == ZERO and exponent):
        return stop
    for index in range(point + 1 + exponent, stop):
        if text[index] != ZERO:
            return stop
    return stop + 4


@jit.kernel
def mark_bytes(text: np.ndarray, seen: np.ndarray) -> None:
    for index in range(text.size):
        seen[text[index]] = True


@jit.kernel
def count_cells(text: np.ndarray, dialect: Dialect, counts: np.ndarray) -> None:
    """Set `counts`, which is zero, to the number of cells in each line."""
    line = count = 0
    position = int64(0)
    while True:
        cell = _next_cell(text, position, dialect)
        if cell.start < 0:
            return
        line += cell.newlines
        count = 1 if cell.newlines else count + 1
        counts[uint64(line)] = count
        position = cell.stop


@jit.helper
def _read_number(
    text: np.ndarray, cell: _Cell, habits: Habits, column: int
) -> tuple[int, int, int]:
    """A cell's magnitude, its packed style, and the end of the text that these two spell."""
    first, stop = cell.point - cell.digits, cell.stop
    scale = places = min(habits.scale[column], MAX_DIGITS - cell.digits)
    fraction_stop, letter = stop, 0
    if stop - cell.point >= 4 and text[stop - 3] == PLUS:
        fraction_stop, letter = stop - 4, int64(text[stop - 4])
        places = 10 * (text[stop - 2] - ZERO) + text[stop - 1] - ZERO
        scale = 0

    magnitude = cell.whole
    for index in range(cell.point + 1, cell.point + 1 + places):
        magnitude = 10 * magnitude + (text[index] - ZERO if index < fraction_stop else 0)

    written = needed = max(fraction_stop - cell.point - 1, 0)
    while needed and text[cell.point + needed] == ZERO:
        needed -= 1
    if written:
        habits.fractions[column, min(needed, MAX_DIGITS)] += 1
    # A habit lasts until a cell contradicts it, so that slots repeat from line to line.
    if habits.digits[column] > cell.digits or (text[first] == ZERO and cell.digits > 1):
        habits.digits[column] = cell.digits
    if habits.decimals[column] > written or needed < written <= MAX_WIDTH:
        habits.decimals[column] = written
    decimals = habits.decimals[column]
    if needed > places or written > MAX_WIDTH:  # the rest of the fraction stays in the skeleton
        decimals = places
        stop = cell.point + places + (places > 0)
    style = habits.digits[column] << 8 * DIGITS | scale << 8 * SCALE
    return magnitude, style | decimals << 8 * DECIMALS | letter << 8 * EXPONENT, stop


@jit.kernel
def part(
    text: np.ndarray,
    dialect: Dialect,
    skips: np.ndarray,
    columns: int,
    habits: Habits,
    parting: Parting,
) -> tuple[int, int]:
    """Take out all cells but the first `skips[line]` of each line.

    Returns the length of the skeleton and the number of values. The length is -1 if there are
    more styles than slots.
    """
    skeleton, values, slots, styles = parting
    line = column = copied = written = used = 0
    position = int64(0)
    skip = int64(skips[0])
    while True:
        cell = _next_cell(text, position, dialect)
        if cell.start < 0 or used == values.size:
            break
        position = cell.stop
        if cell.newlines:
            line += cell.newlines
            skip = int64(skips[line])
        if skip:
            skip -= 1
            continue

        habit = min(column, habits.scale.size - 1)
        start, stop, value, style = cell.start, cell.stop, cell.whole, habits.style[habit]
        # A style that only pads with zeros is its number of digits, and most cells keep to it.
        unpadded = (cell.digits > style) & (_at(text, start) != ZERO)
        keeps_style = (stop - start == cell.digits) & ((cell.digits == style) | unpadded)
        if cell.digits == 0:
            value = HOLE
        elif not keeps_style:
            value, style, stop = _read_number(text, cell, habits, habit)
            habits.style[habit] = style
            if text[start] == MINUS:
                value = -value
                start += value == 0  # no integer is -0
        if dialect.alignment > 0:
            while start > copied and text[start - 1] == SPACE and stop - start < MAX_WIDTH:
                start -= 1
        elif dialect.alignment < 0:
            while _at(text, stop) == SPACE and stop - start < MAX_WIDTH:
                stop += 1
        if stop - start <= MAX_WIDTH:
            style |= (dialect.alignment * (stop - start) & 0xFF) << 8 * WIDTH

        slot = habits.slot[habit]
        if styles[slot] != style:
            slot = 0
            while styles[slot] != style and styles[slot]:
                slot += 1
                if slot == slots.size:
                    return -1, 0
            styles[slot] = style
            habits.slot[habit] = slot
        while copied < start:
            skeleton[uint64(written)] = text[uint64(copied)]
            written, copied = written + 1, copied + 1
        skeleton[uint64(written)] = slots[slot]
        written += 1
        copied = stop
        values[uint64(used)] = value
        used += 1
        column = column + 1 if column + 1 < columns else 0

    for index in range(copied, text.size):
        skeleton[written] = text[index]
        written += 1
    return written, used


@jit.kernel
def fold(skeleton: np.ndarray, first: int, second: int, length: int, marker: int) -> int:
    """Put `marker` for each `length` bytes of one pair repeated. Returns the new length."""
    written = matched = 0
    for index in range(skeleton.size):
        byte = skeleton[index]
        matched = (
            matched + 1 if byte == (second if matched & 1 else first) else int64(byte == first)
        )
        if matched == length:
            written, matched, byte = written - (length - 1), 0, marker
        skeleton[uint64(written)] = byte
        written += 1
    return written
