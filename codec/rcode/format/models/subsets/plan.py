"""How a block of bits becomes lines of words."""

from typing import NamedTuple

WORD = 16  # bits
# What each bit is XORed with.
NOTHING, BIT_BEFORE, LINE_BEFORE = FLIPS = range(3)


class SubsetPlan(NamedTuple):
    width: int  # of a table that is read column by column, or 0 to read the bits in order
    line: int  # words
    flips: int
