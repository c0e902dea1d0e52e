"""The kernel that puts a table's numbers back into a skeleton."""

import numpy as np
from numba import int64, uint64

from rcode.format.transforms.text.spelling import (
    DECIMALS,
    DIGITS,
    EXPONENT,
    MINUS,
    PLUS,
    POINT,
    SCALE,
    SPACE,
    WIDTH,
    ZERO,
    Spelling,
)
from rcode.kernels import jit

# Room for the longest cell that any style spells: signed bytes of digits, scale and decimals.
CELL_BYTES = 512
_TEN = np.uint64(10)


@jit.inline
def _spell_backwards(value: int, style: np.ndarray, cell: np.ndarray) -> int:
    """Write a number into `cell`, last character first, and return its length."""
    rest = uint64(abs(value))
    scale, decimals = int64(style[SCALE]), int64(style[DECIMALS])
    length = 0
    if style[EXPONENT]:
        scale = 0
        leading = rest
        while leading >= _TEN:
            leading //= _TEN
            scale += 1
        cell[0], cell[1] = ZERO + scale % 10, ZERO + scale // 10
        cell[2], cell[3] = PLUS, style[EXPONENT]
        length = 4

    fraction_start = length
    for place in range(max(scale, decimals), 0, -1):
        digit = 0
        if place <= scale:
            digit = int64(rest % _TEN)
            rest //= _TEN
        if digit or place <= decimals or length > fraction_start:
            cell[length] = ZERO + digit
            length += 1
    if length > fraction_start:
        cell[length] = POINT
        length += 1

    shortest = length + style[DIGITS]
    while rest or length < shortest:
        cell[length] = ZERO + int64(rest % _TEN)
        rest //= _TEN
        length += 1
    cell[length] = MINUS
    return length + (value < 0)


@jit.kernel
def render(
    skeleton: np.ndarray, values: np.ndarray, spelling: Spelling, cell: np.ndarray, out: np.ndarray
) -> int:
    """Write the text into `out`. Returns its length, or -1 if the values or the room run out."""
    styles, missing, hole = spelling
    written = 0
    used = 0
    for index in range(skeleton.size):
        byte = skeleton[index]
        if styles[byte, DIGITS] == 0:
            if written == out.size:
                return -1
            out[written] = byte
            written += 1
            continue

        if used == values.size:
            return -1
        value = values[used]
        used += 1
        if value == hole:
            length = missing.size
            for place in range(length):
                cell[length - 1 - place] = missing[place]
        else:
            length = _spell_backwards(value, styles[byte], cell)

        width = int64(styles[byte, WIDTH])
        padding = max(abs(width) - length, 0)
        if written + length + padding > out.size:
            return -1
        last = written + length - 1 + (padding if width > 0 else 0)
        for _ in range(length + padding):
            behind = last - written
            out[written] = cell[behind] if 0 <= behind < length else SPACE
            written += 1
    return written
