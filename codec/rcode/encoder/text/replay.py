"""Kernels that turn tokens into each stream's residuals, and sample what a reader will know."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from rcode.format.transforms.table.header import CONSTANT, COPY, KNOWN, MATRIX, MAX_DIGITS, NEW
from rcode.format.transforms.table.streams import (
    DIRECT,
    READ_AHEAD,
    History,
    base_of,
    count_column,
    recall,
    remember,
)
from rcode.kernels import jit
from rcode.kernels.vector import highest_one, prefetch

# A stream is sampled for `stretch` values of every `period`, into the rows from `row` to `stop`.
SAMPLING = np.dtype([(name, np.int64) for name in ("stretch", "period", "phase", "row", "stop")])


class Samples(NamedTuple):
    """For each sampled value, its place among the residuals and its candidate registers."""

    sampling: np.ndarray
    candidates: np.ndarray
    places: np.ndarray
    registers: np.ndarray


@jit.kernel
def tally(sequence: np.ndarray, values: np.ndarray, totals: np.ndarray) -> None:
    """Each stream's count, its last value, and whether any value differs from the one before."""
    for index in range(sequence.size):
        row = totals[sequence[index]]
        row[2] |= (row[0] > 0) & (row[1] != values[index])
        row[0] += 1
        row[1] = values[index]


@jit.kernel
def replay(
    sequence: np.ndarray,
    values: np.ndarray,
    streams: np.ndarray,
    is_template: np.ndarray,
    history: History,
    samples: Samples,
    residuals: np.ndarray,
) -> None:
    """Group the values by stream, less their bases. An entry that copies its base becomes 0."""
    last_stream = -1
    for index in range(sequence.size):
        number, value = int64(sequence[index]), values[index]
        stream = streams[uint64(number)]
        if is_template[uint64(number)]:
            count_column(history, number == last_stream)
            last_stream = number
        if stream.source == CONSTANT:
            continue
        prefetch(residuals, min(stream.cursor + READ_AHEAD, stream.stop - 1))
        if stream.source == MATRIX:
            residuals[uint64(stream.cursor)] = value
            stream.cursor += 1
            continue
        place = recall(history, number)

        sampling = samples.sampling[uint64(number)]
        if sampling.phase < sampling.stretch and sampling.row < sampling.stop:
            samples.places[sampling.row] = stream.cursor
            for column in range(samples.candidates.shape[1]):
                register = samples.candidates[number, column]
                samples.registers[sampling.row, column] = history.registers[register]
            sampling.row += 1
        sampling.phase = sampling.phase + 1 if sampling.phase < sampling.period else 0

        residual = seen = value - base_of(history, stream)
        if stream.words:
            # Entries are numbered as they first appear, so this is nearly what a reader will see.
            seen = COPY if not residual else NEW if value > stream.fresh else KNOWN + value
            residual, stream.fresh = value * (residual != 0), max(stream.fresh, value)
        residuals[uint64(stream.cursor)] = residual
        stream.cursor += 1
        remember(history, number, place, value, seen)


@jit.kernel
def number_entries(residuals: np.ndarray, numbers: np.ndarray, escapes: bool) -> np.ndarray:
    """Number one stream's entries as they appear, and list them. `numbers` is left all zero."""
    entries, count = np.empty(min(residuals.size, numbers.size), np.int64), 0
    for index in range(residuals.size):
        entry = residuals[index]
        if not entry:
            residuals[index] = COPY
        elif numbers[entry]:
            residuals[index] = numbers[entry] - 1 + KNOWN * escapes
        else:
            residuals[index] = NEW if escapes else count
            entries[count], numbers[entry] = entry, count + 1
            count += 1
    for index in range(count):
        numbers[entries[index]] = 0
    return entries[:count]


@jit.kernel
def join_entries(source: np.ndarray, entries: np.ndarray, terminator: int, out: np.ndarray) -> None:
    at = 0
    for entry in entries:
        for place in range(entry.length):
            out[uint64(at + place)] = source[uint64(entry.start + place)]
        out[at + entry.length] = terminator
        at += entry.length + 1


@jit.kernel
def reduce_residuals(residuals: np.ndarray, offset: int, has_step: bool) -> int:
    """Take out `offset` and, if asked, the greatest common factor, which is returned."""
    step = 1 - has_step
    for index in range(residuals.size):
        other = abs(residuals[index] - offset)
        while other:
            step, other = other, step % other
        if step == 1:
            break
    if step > 1:
        for index in range(residuals.size):
            residuals[index] = (residuals[index] - offset) // step
    elif offset:
        for index in range(residuals.size):
            residuals[index] -= offset
    return max(step, 1)


@jit.kernel
def fewest_symbols(residuals: np.ndarray) -> int:
    """The number of digits below a first symbol that codes these residuals in the fewest steps."""
    needs = np.zeros(MAX_DIGITS + 2, np.int64)
    for residual in residuals:
        twelfths = abs(residual) // DIRECT
        needs[(highest_one(twelfths | 1) + 3 + (twelfths > 0)) // 4] += 1
    best, fewest = 0, 2**62
    for digits in range(MAX_DIGITS + 1):
        symbols = 0
        for need in range(needs.size):
            symbols += needs[need] * (digits if need <= digits else need + 1 + (need > digits + 1))
        if symbols < fewest:
            best, fewest = digits, symbols
    return best
