"""The numbers of a text, arranged for the models of arrays.

A table is stored as groups of adjacent columns, so that dates and indices stay apart from the
counts, or, if it lists the entries of a sparse matrix in order, as that matrix.
"""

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


def encode(values: np.ndarray, settings: Settings) -> bytes:
    """Code rows by columns of int64. Only their order is kept, not their shape."""
    if matrix := coordinates.encode(values, settings):
        return wire.varint(len(values), _COORDINATES) + matrix

    rows = SAMPLE_ROWS if values.shape[1] <= NARROW_COLUMNS else WIDE_SAMPLE_ROWS
    sample = values[max(len(values) - rows, 0) // 2 :][:rows]
    labels = _count_labels(sample)
    apart = labels
    if not settings.named:
        if not labels and values.shape[1] <= WRAPPED_COLUMNS:
            from rcode.models import period

            if width := period.row_length(values):
                values = np.resize(values, (-(-values.size // width), width))
                return wire.varint(*values.shape) + _encode_group(values, False, settings)
        apart = values.shape[1] if _better_apart(sample[:, labels:]) else labels

    written = wire.varint(*values.shape)
    for column in range(apart):
        differenced = _column_sizes(sample[:, column]).argmin() == 1
        written += _encode_group(values[:, [column]], differenced, Settings(settings.level))
    if apart < values.shape[1]:
        written += _encode_group(values[:, apart:], False, settings)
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
        group[...] = parts.decode_integers(reader, _shape(group)).reshape(group.shape)
        if differenced:
            group[0] += reader.signed_varint(2**62)
            np.cumsum(group, axis=0, out=group)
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
    return np.diff(values, axis=0, prepend=values[:1])


def _encode_group(group: np.ndarray, differenced: bool, settings: Settings) -> bytes:
    values = parts.narrowed(_differences(group) if differenced else group)
    return (
        wire.varint(2 * (group.shape[1] - 1) + int(differenced))
        + parts.encode_integers(values.reshape(_shape(group)), settings)
        + (wire.signed_varint(int(group[0, 0])) if differenced else b"")
    )


def _column_sizes(column: np.ndarray) -> np.ndarray:
    return np.array([parts.trial_size(column), parts.trial_size(_differences(column))])


def _better_apart(sample: np.ndarray) -> bool:
    if sample.shape[1] == 1:
        return True
    if sample.shape[1] > NARROW_COLUMNS:
        return False
    return sum(_column_sizes(column).min() for column in sample.T) < parts.trial_size(sample)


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
