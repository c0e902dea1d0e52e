"""A sorted list of a sparse matrix's entries, as in Matrix Market, coded as the dense matrix.

Rows and columns then lend their scales to each entry, and to the chance that there is one.
"""

import numpy as np

from rcode.encoder import integers
from rcode.encoder.choice import Settings
from rcode.format import wire
from rcode.format.transforms import parts

MAX_CELLS = 2**25
MAX_CELLS_AN_ENTRY = 64  # a sparser matrix would take too long for what it gains

# Flags. Without them an entry is (major index, minor index), and both ascend.
_MINOR_FIRST = 1
_MINOR_DESCENDS = 2
_VALUED = 4


def encode(entries: np.ndarray, settings: Settings) -> bytes | None:
    """Code rows of two indices and perhaps a value, or return None if they are no such list."""
    valued = entries.shape[1] == 3
    if entries.shape[1] not in (2, 3) or (valued and not entries[:, 2].all()):
        return None
    origin = [int(index.min()) for index in entries.T[:2]]
    sizes = [int(index.max()) - least + 1 for index, least in zip(entries.T, origin, strict=False)]
    if min(sizes) < 2 or sizes[0] * sizes[1] > _most_cells(len(entries)):
        return None

    for flags in range(_VALUED):
        major, minor = (1, 0) if flags & _MINOR_FIRST else (0, 1)
        shape = sizes[major], sizes[minor]
        across = entries[:, minor] - origin[minor]
        if flags & _MINOR_DESCENDS:
            across = shape[1] - 1 - across
        places = (entries[:, major] - origin[major]) * shape[1] + across
        # With one entry a row, the indices are a series rather than a matrix.
        if len(entries) > 2 * shape[0] and (places[1:] > places[:-1]).all():
            values = integers.narrowed(entries[:, 2]) if valued else np.True_
            matrix = np.zeros(shape, values.dtype)
            matrix.reshape(-1)[places] = values
            return (
                wire.varint(flags | valued * _VALUED, *shape)
                + wire.signed_varint(origin[major], origin[minor])
                + integers.encode_with_dtype(matrix, settings)
            )
    return None


def decode(reader: wire.Reader, count: int) -> np.ndarray:
    flags, shape, origin = _read_header(reader)
    if not 0 < shape[0] * shape[1] <= _most_cells(count):
        raise parts.damaged("a text's matrix has an impossible size")
    matrix = parts.decode_integers(reader, shape).reshape(-1)
    if np.count_nonzero(matrix) != count:
        raise parts.damaged("a text's matrix has the wrong number of entries")

    places = np.flatnonzero(matrix != 0)
    down, across = np.divmod(places, shape[1])
    if flags & _MINOR_DESCENDS:
        across = shape[1] - 1 - across
    columns = [down + origin[0], across + origin[1]][:: -1 if flags & _MINOR_FIRST else 1]
    if flags & _VALUED:
        columns.append(matrix[places].astype(np.int64))
    return np.stack(columns, axis=1).reshape(-1)


def describe(reader: wire.Reader) -> str:
    _, (rows, columns), _ = _read_header(reader)
    return f"entries of {rows}×{columns}: {parts.describe_integers(reader)}"


def _most_cells(entries: int) -> int:
    return min(MAX_CELLS, MAX_CELLS_AN_ENTRY * entries)


def _read_header(reader: wire.Reader) -> tuple[int, tuple[int, int], tuple[int, int]]:
    flags = reader.varint(2 * _VALUED - 1)
    shape = reader.varint(), reader.varint()
    return flags, shape, (reader.signed_varint(2**62), reader.signed_varint(2**62))
