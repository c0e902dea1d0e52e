"""Runs a table's templates. A writer runs them too, and so sees the text that a reader will."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from rcode.coders.serial import Coder
from rcode.format.models.nibbles import NibbleMixer, is_at_end, wrapped
from rcode.format.transforms.table import spelling
from rcode.format.transforms.table import templates as t
from rcode.format.transforms.table.header import CODED, CONSTANT, MATRIX
from rcode.format.transforms.table.streams import READ_AHEAD, History, count_column, take
from rcode.kernels import jit
from rcode.kernels.vector import load_scalar_as, prefetch, store

SPARE_BYTES = spelling.LONGEST_NUMBER  # behind the text
PADDING = 16  # zeros behind the entries, which end any template that runs into them
_STEPS_A_BYTE, _SPARE_STEPS = 8, 64  # instructions may print nothing, so their number is limited


class ColumnEntries(NamedTuple):
    """Templates, and then words with a terminator each. Entry n is at `starts[n]` in `pool`."""

    pool: np.ndarray
    starts: np.ndarray
    templates: int


@jit.kernel
def render(
    coder: Coder,
    mixer: NibbleMixer,
    history: History,
    streams: np.ndarray,
    entries: ColumnEntries,
    residuals: np.ndarray,
    out: np.ndarray,
) -> tuple[Coder, bool]:
    """Fill `out`, but for its spare bytes. Says whether the text came to exactly that size."""
    styles, time = entries.pool.view(np.int8), np.ones(t.MONTH_NAME, np.int64)
    return _run(coder, mixer, history, streams, entries, residuals, out, styles, time)


@jit.helper
def _run(
    coder: Coder,
    mixer: NibbleMixer,
    history: History,
    streams: np.ndarray,
    entries: ColumnEntries,
    residuals: np.ndarray,
    out: np.ndarray,
    styles: np.ndarray,
    time: np.ndarray,
) -> tuple[Coder, bool]:
    pool, starts, templates = entries
    size = out.size - SPARE_BYTES
    at = repeats = repeat_from = spare = int64(0)
    counter, last_stream = pool.size - PADDING, int64(-1)  # the padding reads "next, stream 0"
    for _ in range(_STEPS_A_BYTE * size + _SPARE_STEPS):
        if spare:
            instruction, number, spare = t.WORD, spare, int64(0)
        else:
            instruction = int64(pool[uint64(counter)])
            while instruction >= t.LITERAL and at <= size:
                out[uint64(at)] = instruction
                at, counter = at + 1, counter + 1
                instruction = int64(pool[uint64(counter)])
            number = int64(load_scalar_as(pool, counter + 1, np.uint16))
            counter += 3
        if at > size or is_at_end(coder, mixer):
            break
        if instruction == t.TIME_PART:
            at = spelling.time_part(out, at, time, number & 0xFF, number >> 8)
            continue
        if instruction == t.NEXT:
            if repeats > 0:
                counter, repeats = repeat_from, repeats - 1
                continue
            if at == size:
                return coder, True
            count_column(history, number == last_stream)
            last_stream = number
        if number >= streams.size:
            break

        stream = streams[uint64(number)]
        value = stream.offset
        if stream.source != CONSTANT:
            residual = int64(0)
            if stream.source != CODED or not coder.decoding:
                if stream.cursor == stream.stop:
                    break
                residual = residuals[uint64(stream.cursor)]
                stream.cursor += 1
                prefetch(residuals, min(stream.cursor + READ_AHEAD, stream.stop - 1))
            if stream.source == MATRIX:
                value = wrapped(1, value, residual)
            else:
                coder, value = take(coder, mixer, history, stream, number, residual)

        if instruction == t.NEXT:
            if not 0 <= value < templates:
                break
            counter = starts[uint64(value)]
        elif instruction == t.INTEGER or instruction == t.NUMBER:
            if stream.spare and value == stream.hole:
                spare = stream.spare
            elif instruction == t.INTEGER:
                at = spelling.integer(out, at, value)
            else:
                at = spelling.number(out, at, value, styles[counter:])
            counter += t.STYLE_BYTES * (instruction == t.NUMBER)
        elif instruction == t.WORD:
            if not templates <= value < starts.size - 1:
                break
            start, length = starts[value], starts[value + 1] - starts[value] - 1
            if at + length > size:
                break
            for place in range(0, length, 8):
                store(out, at + place, load_scalar_as(pool, start + place, np.int64))
            at += length
        elif instruction == t.TIME:
            spelling.split_time(value, min(pool[counter], t.MAX_TIME_DECIMALS), time)
            counter += 1
        else:
            repeats, repeat_from = value, counter
    return coder, False
