"""The numbers of a text, arranged for the models of arrays.

A table is stored as groups of adjacent columns, so that dates and indices stay apart from the
counts, or, if it lists the entries of a sparse matrix in order, as that matrix.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rcode import wire
from rcode.models import parts
from rcode.models.choice import Settings
from rcode.models.text import coordinates

MAX_GROUPS = 64
NARROW_COLUMNS = 16  # up to here each column may get a model of its own
LABEL_COLUMNS = 8  # a wider table is searched for labels this far in
WRAPPED_COLUMNS = 128  # up to here, lines may be the pieces of longer rows
SAMPLE_ROWS = 4096
WIDE_SAMPLE_ROWS = 256

_COORDINATES = 0  # in place of the number of columns


class _Group(NamedTuple):
    """Adjacent columns that are coded as one array, and what a sample of them took."""

    width: int
    differenced: bool
    size: int


def encode(values: np.ndarray, settings: Settings) -> bytes:
    """Code rows by columns of int64. Only their order is kept, not their shape."""
    if matrix := coordinates.encode(values, settings):
        return wire.varint(len(values), _COORDINATES) + matrix

    rows = SAMPLE_ROWS if values.shape[1] <= NARROW_COLUMNS else WIDE_SAMPLE_ROWS
    sample = values[max(len(values) - rows, 0) // 2 :][:rows]
    labels = _count_labels(sample)
    if not (labels or settings.named) and values.shape[1] <= WRAPPED_COLUMNS:
        from rcode.models import period

        if width := period.row_length(values):
            values = np.resize(values, (-(-values.size // width), width))
            return wire.varint(*values.shape) + _encode_group(values, False, settings)

    groups = list(_separate_groups(sample[:, :labels]))
    body = sample[:, labels:]
    body_groups = [_Group(body.shape[1], differenced=False, size=0)]
    if not settings.named and body.shape[1] <= NARROW_COLUMNS:
        apart = list(_separate_groups(body))
        if body.shape[1] == 1 or sum(group.size for group in apart) < parts.trial_size(body):
            body_groups = apart

    written, start = wire.varint(*values.shape), 0
    for width, differenced, _ in groups + body_groups:
        chosen = Settings(settings.level) if start < labels else settings
        written += _encode_group(values[:, start : start + width], differenced, chosen)
        start += width
    return written


def decode(reader: wire.Reader, most_values: int) -> np.ndarray:
    """The values in the order of their slots."""
    rows, columns = reader.varint(most_values), reader.varint()
    if not rows or (rows - 1) * columns > most_values or columns > most_values:
        raise parts.damaged("a text's table is larger than the text")
    if columns == _COORDINATES:
        return coordinates.decode(reader, rows)

    values = np.empty((rows, columns), np.int64)
    remaining = values
    for _ in range(MAX_GROUPS):
        extra, differenced = divmod(reader.varint(2 * remaining.shape[1] - 1), 2)
        group, remaining = np.split(remaining, [extra + 1], axis=1)
        stored = parts.decode_integers(reader, _shape(group))
        if differenced:
            stored = np.cumsum(stored, dtype=np.int64) + reader.signed_varint(2**62)
        group[...] = stored.reshape(group.shape)
        if not remaining.size:
            return values.reshape(-1)
    raise parts.damaged("a text's table has too many groups of columns")


def describe(reader: wire.Reader) -> str:
    """The table's shape, and the model of its last columns."""
    rows, columns = reader.varint(), reader.varint()
    if columns == _COORDINATES:
        return coordinates.describe(reader)
    remaining = columns
    while remaining > 0:
        extra, differenced = divmod(reader.varint(), 2)
        model = parts.describe_integers(reader)
        if differenced:
            reader.signed_varint()
        remaining -= extra + 1
    return f"{rows}×{columns}: {model}"


def _shape(group: np.ndarray) -> tuple[int, ...]:
    return group.shape if group.shape[1] > 1 else group.shape[:1]


def _differences(values: np.ndarray) -> np.ndarray:
    """In reading order, so that the start of an interval follows the end of the one before."""
    return np.diff(values.reshape(-1), prepend=values.flat[0]).reshape(values.shape)


def _encode_group(group: np.ndarray, differenced: bool, settings: Settings) -> bytes:
    values = parts.narrowed(_differences(group) if differenced else group)
    return (
        wire.varint(2 * (group.shape[1] - 1) + int(differenced))
        + parts.encode_integers(values.reshape(_shape(group)), settings)
        + (wire.signed_varint(int(group[0, 0])) if differenced else b"")
    )


def _separate_groups(sample: np.ndarray) -> Iterator[_Group]:
    """A group for each column, or for a pair that lie close together, as intervals' ends do."""
    singles = []
    for column in sample.T:
        plain, differenced = parts.trial_size(column), parts.trial_size(_differences(column))
        singles.append(_Group(1, differenced < plain, min(plain, differenced)))
    start = 0
    while start < len(singles):
        group, pair = singles[start], sample[:, start : start + 2]
        if pair.shape[1] == 2 and np.ptp(pair[:, 1] - pair[:, 0]) < np.ptp(pair[:, 0]) // 8:
            joined = _Group(2, True, parts.trial_size(_differences(pair)))
            if joined.size < group.size + singles[start + 1].size:
                group = joined
        yield group
        start += group.width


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
        cycling = 32 * parts.zstd_size(parts.narrowed(sample[:, column])) < bits[column]
        if rising or huge or cycling:
            return column + 1
    return 0
