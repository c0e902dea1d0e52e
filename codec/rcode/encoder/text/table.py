"""Arranges the numbers of a text for the models of arrays."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rcode.encoder import integers, narrowing, plain
from rcode.encoder.choice import Level, Settings, smallest
from rcode.encoder.entropy import entropy_bits
from rcode.encoder.text import coordinates
from rcode.format import wire
from rcode.format.catalog import Coded
from rcode.format.transforms import differences, parts
from rcode.format.transforms.text.table import COORDINATES, group_shape

NARROW_COLUMNS = 16  # up to here each column may get a model of its own
LABEL_COLUMNS = 8  # a wider table is searched for labels this far in
WRAPPED_COLUMNS = 128  # up to here, lines may be the pieces of longer rows
NEGLIGIBLE_BYTES = 1 / 200  # a value; labels that zstd shrinks to this, like a clock's, are done
SAMPLE_ROWS = 4096
WIDE_SAMPLE_ROWS = 256


def encode(values: np.ndarray, settings: Settings) -> bytes:
    """Code rows by columns of int64. Only their order is kept, not their shape."""
    if matrix := coordinates.encode(values, settings):
        return wire.varint(len(values), COORDINATES) + matrix

    rows = SAMPLE_ROWS if values.shape[1] <= NARROW_COLUMNS else WIDE_SAMPLE_ROWS
    sample = values[max(len(values) - rows, 0) // 2 :][:rows]
    labels = _count_labels(sample)
    width = None
    if not (labels or settings.named) and values.shape[1] <= WRAPPED_COLUMNS:
        from rcode.encoder import period

        width = period.row_length(values)
    if width:
        values = np.resize(values, (-(-values.size // width), width))
    apart = not (width or settings.named) and _better_apart(sample[:, labels:])

    written = [wire.varint(*values.shape)]
    for columns, differenced in _label_groups(sample[:, :labels]):
        group, encode_part = _stored(values[:, columns]), partial(_encode_labels, settings.level)
        coded = differences.write(group, encode_part) if differenced else encode_part(group)
        written += [_group_header(group), parts.with_dtype(coded, group.dtype)]
    body = values[:, labels:]
    for group in np.hsplit(body, body.shape[1] if apart else 1):
        written += [_group_header(group), integers.encode_with_dtype(_stored(group), settings)]
    return b"".join(written)


def _differences(values: np.ndarray) -> np.ndarray:
    """In reading order, so that the start of an interval follows the end of the one before."""
    return np.diff(values.reshape(-1), prepend=values.flat[0]).reshape(values.shape)


def _stored(group: np.ndarray) -> np.ndarray:
    return narrowing.narrowed(group).reshape(group_shape(group))


def _group_header(group: np.ndarray) -> bytes:
    return wire.varint(group.size // len(group) - 1)


def _encode_labels(level: Level, values: np.ndarray) -> Coded:
    coded = plain.encode_zstd(values)
    if level == "max" or len(coded.payload) > NEGLIGIBLE_BYTES * values.size:
        coded = smallest(coded, integers.encode(values, Settings(level)))
    return coded


def _rough_bits(values: np.ndarray) -> int:
    return min(entropy_bits(values.reshape(-1)), 8 * plain.zstd_size(narrowing.narrowed(values)))


def _label_groups(sample: np.ndarray) -> Iterator[tuple[slice, bool]]:
    """Each column, or pair of columns such as an interval's ends, and whether to difference it."""
    sizes = [(_rough_bits(column), _rough_bits(_differences(column))) for column in sample.T]
    start = 0
    while start < len(sizes):
        pair = slice(start, start + 2)
        apart = sum(map(min, sizes[pair]))
        if start + 1 < len(sizes) and _rough_bits(_differences(sample[:, pair])) < apart:
            yield pair, True
            start += 2
        else:
            plain, differenced = sizes[start]
            yield slice(start, start + 1), differenced < plain
            start += 1


def _better_apart(sample: np.ndarray) -> bool:
    if not 1 < sample.shape[1] <= NARROW_COLUMNS:
        return False
    return sum(map(integers.trial_size, sample.T)) < integers.trial_size(sample)


def _count_labels(sample: np.ndarray) -> int:
    """How many leading columns number, date or place the rows. The last column never does."""
    searched = min(LABEL_COLUMNS, sample.shape[1] - 1)
    if not searched:
        return 0
    bits = np.frexp(sample[:, :WRAPPED_COLUMNS].astype(np.float32))[1].sum(axis=0)
    is_wide = sample.shape[1] > NARROW_COLUMNS
    for column in reversed(range(searched)):
        steps = np.diff(sample[:, column])
        rising = np.count_nonzero(steps > 0) > 8 * np.count_nonzero(steps < 0) + 2
        huge = is_wide and bits[column] > bits[searched:].max() + 2 * len(sample)
        # A clock's digits take several bits each, yet cycle so plainly that zstd needs under one.
        cycling = 32 * plain.zstd_size(narrowing.narrowed(sample[:, column])) < bits[column]
        if rising or huge or cycling:
            labels = column + 1
            while labels < searched and not np.ptp(sample[:, labels]):  # such as a time's seconds
                labels += 1
            return labels
    return 0
