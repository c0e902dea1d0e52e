"""Each row with its columns sorted by the rows before: the positional Burrows-Wheeler transform.

Columns that agreed lately come side by side, so a table whose columns copy one another piece by
piece, as haplotypes do, turns into long runs.
"""

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model


def _part_of(values: np.ndarray) -> np.dtype:
    return np.dtype(bool if values.dtype == bool else np.int8)


def sort_rows(table: np.ndarray, key_bits: int) -> np.ndarray:
    from rcode.format.transforms.sorted import order

    return order.sort_rows(table.astype(_part_of(table), order="C"), key_bits, undoing=False)


def write(key_bits: int, table: np.ndarray, encode_part: Encode) -> Coded:
    """Code a 2-D array of one-byte values, or of wider ones that an int8 holds."""
    part = encode_part(sort_rows(table, key_bits).reshape(-1))
    return Coded(Model.SORTED, wire.varint(table.shape[1] - 1, key_bits) + part.nested())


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
