"""A sorted list of a sparse matrix's entries, as in Matrix Market, coded as the dense matrix.

Rows and columns then lend their scales to each entry, and to the chance that there is one.
"""

import numpy as np

from rcode.format import wire
from rcode.format.transforms import parts

MAX_CELLS = 2**25
MAX_CELLS_AN_ENTRY = 64  # a sparser matrix would take too long for what it gains

# Flags. Without them an entry is (major index, minor index), and both ascend.
MINOR_FIRST = 1
MINOR_DESCENDS = 2
VALUED = 4


def decode(reader: wire.Reader, count: int) -> np.ndarray:
    flags, shape, origin = _read_header(reader)
    if not 0 < shape[0] * shape[1] <= most_cells(count):
        raise parts.damaged("a text's matrix has an impossible size")
    matrix = parts.decode_integers(reader, shape).reshape(-1)
    if np.count_nonzero(matrix) != count:
        raise parts.damaged("a text's matrix has the wrong number of entries")

    places = np.flatnonzero(matrix != 0)
    down, across = np.divmod(places, shape[1])
    if flags & MINOR_DESCENDS:
        across = shape[1] - 1 - across
    columns = [down + origin[0], across + origin[1]][:: -1 if flags & MINOR_FIRST else 1]
    if flags & VALUED:
        columns.append(matrix[places].astype(np.int64))
    return np.stack(columns, axis=1).reshape(-1)


def describe(reader: wire.Reader) -> str:
    _, (rows, columns), _ = _read_header(reader)
    return f"entries of {rows}×{columns}: {parts.describe_integers(reader)}"


def most_cells(entries: int) -> int:
    return min(MAX_CELLS, MAX_CELLS_AN_ENTRY * entries)


def _read_header(reader: wire.Reader) -> tuple[int, tuple[int, int], tuple[int, int]]:
    flags = reader.varint(2 * VALUED - 1)
    shape = reader.varint(), reader.varint()
    return flags, shape, (reader.signed_varint(2**62), reader.signed_varint(2**62))
