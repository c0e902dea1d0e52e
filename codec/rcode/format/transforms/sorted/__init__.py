"""Each row with its columns sorted by the rows before: the positional Burrows-Wheeler transform.

Columns that agreed lately come side by side, so a table whose columns copy one another piece by
piece, as haplotypes do, turns into long runs.
"""

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model

KEY_BITS = 2  # of each value, which tell genotypes 0, 1, 2 and a marker apart

_LEAST_SIDE = 64
_SAMPLE = 2**15
_FEW_CHANGES = 128  # so few say nothing


def _part_of(values: np.ndarray) -> np.dtype:
    return np.dtype(bool if values.dtype == bool else np.int8)


def changes_left(table: np.ndarray) -> float:
    """Changes along the sorted rows of a sample, over those along its better axis as it is."""
    if min(table.shape) < _LEAST_SIDE:
        return 1.0
    width = min(table.shape[1], _SAMPLE // _LEAST_SIDE)
    rows = _SAMPLE // width
    sample = np.ascontiguousarray(table[max(len(table) - rows, 0) // 2 :][:rows, :width])
    before = min(_changes(sample), _changes(sample.T))
    if before < _FEW_CHANGES:
        return 1.0
    return (_changes(_sorted(sample)) + _FEW_CHANGES) / (before + _FEW_CHANGES)


def _changes(table: np.ndarray) -> int:
    return int(np.count_nonzero(table[:, 1:] != table[:, :-1]))


def _sorted(table: np.ndarray) -> np.ndarray:
    from rcode.format.transforms.sorted import order

    return order.sort_rows(table.astype(_part_of(table), order="C"), KEY_BITS, undoing=False)


def encode(table: np.ndarray, encode_part: Encode) -> Coded:
    """Code a 2-D array of one-byte values, or of wider ones that an int8 holds."""
    part = encode_part(_sorted(table).reshape(-1))
    return Coded(Model.SORTED, wire.varint(table.shape[1] - 1, KEY_BITS) + part.nested())


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.transforms.sorted import order

    reader = wire.Reader(payload)
    width, key_bits = reader.varint(out.size - 1) + 1, reader.varint(8)
    if out.size % width:
        raise FormatError("the data is damaged: a sorted block's rows do not fill it")
    part = np.empty(out.size, _part_of(out))
    catalog.decode_nested(reader, part)
    out.reshape(-1, width)[:] = order.sort_rows(part.reshape(-1, width), key_bits, undoing=True)


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    reader.varint(), reader.varint()
    return "sorted " + catalog.describe_nested(reader)
