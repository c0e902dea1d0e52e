"""Flags and numbers under adaptive probabilities.

A packing has one kernel for both directions. It passes each value through `flag` or `number`
and goes on with the result, so writing the corrections rebuilds the streams as reading will.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rcode.coders import binary
from rcode.coders.decisions import CERTAIN
from rcode.format import wire
from rcode.format.packing.batch import PADDING, Batch, Rebuilt, damaged, int64
from rcode.kernels.jit import helper

_SLOWEST = 256  # a probability moves by at least 1/256 of its error
_MOST_WIDTH = 31
NUMBER = 128  # the contexts that one kind of number takes: 32 widths, then 3 for each width


class Corrections(NamedTuple):
    coder: binary.BinaryCoder
    chances: np.ndarray  # of a 1, by context
    counts: np.ndarray


def contexts(*sizes: int) -> list[Any]:
    """The first context of each group, then their total. NumPy's integers are no literals to
    Numba, which would compile a function again for each."""
    return list(np.cumsum([0, *sizes]))


def _fresh(coder: binary.BinaryCoder, size: int) -> Corrections:
    return Corrections(coder, np.full(size, CERTAIN // 2, np.int32), np.zeros(size, np.int32))


def write(rebuild: Callable, size: int, batch: Batch, *plan: Any) -> Rebuilt | None:
    """Run a kernel as a writer. None if it fails, or the corrections outgrow the streams."""
    packed = batch.room()
    corrections = _fresh(binary.writer(len(packed)), size)
    if not rebuild(corrections, batch, packed, *plan) or _overran(corrections):
        return None
    return Rebuilt(binary.finish(corrections.coder), packed[:-PADDING])


def read(rebuild: Callable, size: int, coded: wire.Bytes, batch: Batch, *blank: Any) -> np.ndarray:
    """Run a kernel as a reader. `blank` stands where the writer had its plan."""
    packed = batch.room()
    corrections = _fresh(binary.reader(coded), size)
    if not rebuild(corrections, batch, packed, *blank) or _overran(corrections):
        raise damaged()
    return packed[:-PADDING]


def _overran(corrections: Corrections) -> bool:
    return corrections.coder.registers[0]["position"] > len(corrections.coder.stream)


@helper
def flag(corrections: Corrections, context: int, value: bool) -> bool:
    chance = int64(corrections.chances[context])
    value = binary.code(corrections.coder, value, chance)
    count = corrections.counts[context]
    if value:
        chance += (CERTAIN - chance) // (count + 2)
    else:
        chance -= chance // (count + 2)
    corrections.chances[context] = chance
    corrections.counts[context] = min(count + 1, _SLOWEST - 2)
    return value


@helper
def number(corrections: Corrections, context: int, value: int) -> int:
    """A number from 0: the width of value + 1 in unary, then its bits, the first two adaptive."""
    width = 0
    while width < _MOST_WIDTH and flag(corrections, context + width, value + 1 >= (2 << width)):
        width += 1
    result = 1
    for place in range(width - 1, -1, -1):
        bit = ((value + 1) >> place) & 1 == 1
        if result < 4:
            bit = flag(corrections, context + _MOST_WIDTH + 3 * width + result, bit)
        else:
            bit = binary.code(corrections.coder, bit, CERTAIN // 2)
        result = 2 * result + bit
    return result - 1


@helper
def expected(corrections: Corrections, context: int, value: int, guess: int) -> int:
    """A number that is likely to be `guess`. It takes NUMBER + 1 contexts."""
    if flag(corrections, context, value == guess):
        return guess
    return number(corrections, context + 1, value)
