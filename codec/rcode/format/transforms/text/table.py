"""The numbers of a text, arranged for the models of arrays.

A table is stored as groups of adjacent columns, so that dates and indices stay apart from the
counts, or, if it lists the entries of a sparse matrix in order, as that matrix.
"""

import numpy as np

from rcode.format import wire
from rcode.format.transforms import parts
from rcode.format.transforms.text import coordinates

MAX_GROUPS = 64
COORDINATES = 0  # in place of the number of columns


def decode(reader: wire.Reader, most_values: int) -> np.ndarray:
    """The values in the order of their slots."""
    rows, columns = reader.varint(most_values), reader.varint()
    if not rows or (rows - 1) * columns > most_values or columns > most_values:
        raise parts.damaged("a text's table is larger than the text")
    if columns == COORDINATES:
        return coordinates.decode(reader, rows)

    values = np.empty((rows, columns), np.int64)
    remaining = values
    for _ in range(MAX_GROUPS):
        group, remaining = np.split(remaining, [reader.varint(remaining.shape[1] - 1) + 1], axis=1)
        group[...] = parts.decode_integers(reader, group_shape(group)).reshape(group.shape)
        if not remaining.size:
            return values.reshape(-1)
    raise parts.damaged("a text's table has too many groups of columns")


def describe(reader: wire.Reader) -> str:
    """The table's shape, and the model of its last columns."""
    rows, columns = reader.varint(), reader.varint()
    if columns == COORDINATES:
        return coordinates.describe(reader)
    remaining = columns
    while remaining > 0:
        remaining -= reader.varint() + 1
        model = parts.describe_integers(reader)
    return f"{rows}×{columns}: {model}"


def group_shape(group: np.ndarray) -> tuple[int, ...]:
    return group.shape if group.shape[1] > 1 else group.shape[:1]
