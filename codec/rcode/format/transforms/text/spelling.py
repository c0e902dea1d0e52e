"""What the text model's encoder and decoder agree on: how a number can be spelled."""

from typing import NamedTuple

import numpy as np

MAX_DIGITS = 18  # any number this long fits in int64
MAX_WIDTH = 127  # of padding and of decimals, so that each fits a signed byte
MAX_MISSING_BYTES = 16

NEWLINE, RETURN, SPACE, PLUS, MINUS, POINT, ZERO = b"\n\r +-.0"

# A style is a row of signed bytes. The columns:
DIGITS = 0  # zeros pad the whole part to this many; 0 in the rows of bytes that are no slots
WIDTH = 1  # spaces pad the number to this width, on the left, or on the right if negative
SCALE = 2  # the value is the number times ten to this power
DECIMALS = 3  # the fraction keeps or gains trailing zeros up to this length
EXPONENT = 4  # the letter of scientific notation, or 0
STYLE_BYTES = 5


class Spelling(NamedTuple):
    """`styles` has a row for each byte of a skeleton. The value `hole` reads `missing`."""

    styles: np.ndarray
    missing: np.ndarray
    hole: int
