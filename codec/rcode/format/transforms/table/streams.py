"""Takes a stream's next value, under contexts from the values that came before it in the text."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from rcode.coders import serial
from rcode.coders.serial import Coder
from rcode.format.models import nibbles
from rcode.format.models.nibbles import NibbleMixer, hashed, learning_rate, wrapped
from rcode.format.transforms.table.header import (
    ABOVE,
    CODED,
    COLUMN,
    COPY,
    FROM_NEWEST,
    KNOWN,
    NEW,
    PRECISIONS,
    RECENT,
    STREAM_REGISTERS,
)
from rcode.kernels import jit
from rcode.kernels.vector import either, highest_one

WEIGHT_SETS = 3  # of a stream: for the first symbol, the next digit, and the other digits
# A first symbol below `DIRECT` is the top of the magnitude. The others say how it goes on.
DIRECT = 12
_ONE_MORE, _TWO_MORE, _MANY_MORE, _NEGATIVE = range(DIRECT, 16)
READ_AHEAD = 32  # residuals; a processor does not foresee so many streams at once
_DIGIT_NODES = 4  # the nodes before are those of the first symbols
_ABOVE_PLACES = 2**14
_SPREAD = 0x9E3779B1


class History(NamedTuple):
    registers: np.ndarray
    above: np.ndarray  # by stream and column


def new_history(streams: int) -> History:
    registers = np.zeros(STREAM_REGISTERS + 2 * streams, np.int64)
    return History(registers, np.zeros(_ABOVE_PLACES, np.int64))


@jit.inline
def count_column(history: History, is_same_stream: bool) -> None:
    """The column counts the templates that one stream has given in a row."""
    history.registers[COLUMN] = either(is_same_stream, history.registers[COLUMN] + 1, 0)


@jit.inline
def recall(history: History, number: int) -> int:
    """Load the stream's last value in this column, and return where that is kept."""
    place = (number * 1237 + history.registers[COLUMN]) & (_ABOVE_PLACES - 1)
    history.registers[ABOVE] = history.above[uint64(place)]
    return place


@jit.inline
def remember(history: History, number: int, place: int, value: int, residual: int) -> None:
    registers = history.registers
    history.above[uint64(place)] = registers[uint64(STREAM_REGISTERS + 2 * number)] = value
    registers[uint64(STREAM_REGISTERS + 2 * number + 1)] = residual
    registers[RECENT] = wrapped(value, _SPREAD, registers[RECENT] << 16)


@jit.inline
def base_of(history: History, stream: Any) -> int:
    registers = history.registers
    return wrapped(1, registers[uint64(stream.base)], registers[uint64(stream.second_base)])


@jit.inline
def rounded(value: int, precision: int) -> int:
    """`value` with only its top `precision` bits, or all of them for a precision of 0."""
    dropped = max(highest_one((value ^ (value >> 63)) | 1) + 1 - precision, 0)
    return either(precision > 0, (value >> dropped) << dropped, value)


@jit.inline
def _context(history: History, seed: int, first: int, second: int) -> int:
    registers = history.registers
    seed = hashed(seed, rounded(registers[uint64(first // PRECISIONS)], first % PRECISIONS))
    if not second:
        return seed
    return hashed(seed, rounded(registers[uint64(second // PRECISIONS)], second % PRECISIONS))


@jit.inline
def _at(contexts: tuple[int, int, int, int], node: int) -> tuple[int, int, int, int]:
    return contexts[0] + node, contexts[1] + node, contexts[2] + node, contexts[3] + node


@jit.inline
def _code_residual(
    coder: Coder, mixer: NibbleMixer, history: History, stream: Any, number: int, residual: int
) -> tuple[Coder, int]:
    """A first symbol and hexadecimal digits, of which `depth` significant ones are modelled."""
    contexts = (
        hashed(4 * number + 1, 0),
        _context(history, 4 * number + 2, stream.context0, stream.context1),
        _context(history, 4 * number + 3, stream.context2, stream.context3),
        _context(history, 4 * number + 4, stream.context4, stream.context5),
    )
    weights, rate = WEIGHT_SETS * number, learning_rate(stream.taken)
    stream.taken += 1

    magnitude, digits = residual ^ (residual >> 63), stream.digits
    least_long = DIRECT << (4 * digits)
    rest = either(magnitude < least_long, magnitude, magnitude - least_long)
    more = max(highest_one(rest | 1) // 4 - digits, 0)  # digits, less one
    first = either(magnitude < least_long, magnitude >> (4 * digits), DIRECT + min(more, 2))
    symbol, node, sign = either(residual < 0, _NEGATIVE, first), int64(0), int64(0)
    while True:
        coder, symbol = nibbles.code(coder, mixer, symbol, _at(contexts, node), weights, rate)
        if symbol == _NEGATIVE and not node:
            symbol, node, sign = first, int64(1), int64(-1)
        elif symbol >= _MANY_MORE and node < 2:
            symbol, node = more - 2, node + 2
        else:
            break
    is_long = (node > 1) | (symbol >= DIRECT)
    more = either(node > 1, symbol + 2, symbol - DIRECT)
    digits += either(is_long, more + 1, 0)
    value, depth = either(is_long, 0, symbol), stream.depth

    node, weights = _DIGIT_NODES + 16 * node + symbol, weights + 1
    while digits and depth:
        digits -= 1
        symbol = (rest >> ((4 * digits) & 63)) & 15
        coder, symbol = nibbles.code(coder, mixer, symbol, _at(contexts, node), weights, rate)
        value, node = (value << 4) | symbol, wrapped(node, _SPREAD, symbol) & 0xFFFFFFFF
        depth, weights = depth - (value > 0), WEIGHT_SETS * number + 2
    while digits:
        bits = 4 * min(digits, 4)
        digits -= bits // 4
        raw = (rest >> ((4 * digits) & 63)) & ((1 << bits) - 1)
        coder, raw = serial.code_uniform(coder, mixer.buffer, 1 << bits, raw)
        value = (value << bits) | raw
    return coder, wrapped(is_long, least_long, value) ^ sign


@jit.inline
def take(
    coder: Coder, mixer: NibbleMixer, history: History, stream: Any, number: int, residual: int
) -> tuple[Coder, int]:
    """The next value of a coded stream or a series. A reader decodes its own `residual`."""
    place = recall(history, number)
    if stream.source == CODED:
        coder, residual = _code_residual(coder, mixer, history, stream, number, residual)
    if not stream.escapes:
        value = wrapped(stream.step, residual, wrapped(1, stream.offset, base_of(history, stream)))
    else:
        known = wrapped(-1, KNOWN, residual)
        if stream.escapes == FROM_NEWEST and known:
            known = wrapped(-1, known, stream.fresh)
        entry = wrapped(1, stream.offset, either(residual == NEW, stream.fresh, known))
        value = either(residual == COPY, base_of(history, stream), entry)
        stream.fresh += residual == NEW
    remember(history, number, place, value, residual)
    return coder, value
