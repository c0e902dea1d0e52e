"""Rows as changes to earlier rows, or to prototypes that many rows resemble."""

import math
from typing import NamedTuple

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.transforms import parts
from rcode.format.transforms.reshaped import MAX_ROW_AXES

NEW = -1


class Copies(NamedTuple):
    prototypes: np.ndarray
    sources: np.ndarray  # for each row: NEW, or a place among the prototypes and then the rows


def _changes_dtype(values: np.ndarray) -> np.dtype:
    return values.dtype if values.dtype == bool else np.dtype(f"i{values.itemsize}")


def write(copies: Copies, rows: np.ndarray, encode_part: Encode) -> Coded:
    prototypes, sources = copies
    count, is_new = len(prototypes), sources == NEW
    # A prototype by its number, and a row by its distance, since near rows are the likelier.
    codes = np.where(sources < count, sources + 1, 2 * count + np.arange(len(rows)) - sources)
    originals = np.concatenate([prototypes, rows])[sources[~is_new]]
    changes = (np.not_equal if rows.dtype == bool else np.subtract)(rows[~is_new], originals)
    tables = (changes.view(_changes_dtype(rows)), np.concatenate([prototypes, rows[is_new]]))
    head = wire.varint(rows.ndim - 1, *rows.shape[1:], count)
    nested = (
        encode_part(part).nested() for part in (codes.astype(np.uint32), *tables) if part.size
    )
    return Coded(Model.COPIES, head + b"".join(nested))


def write_runs(values: np.ndarray, encode_part: Encode) -> Coded:
    """Runs of a series are rows of one value that copy the row before, with no changes."""
    codes = np.zeros(values.size, np.uint32)
    np.equal(values[1:], values[:-1], out=codes[1:], casting="unsafe")
    firsts = values[codes == 0]
    changes = np.zeros(values.size - firsts.size, _changes_dtype(values))
    nested = (encode_part(part).nested() for part in (codes, changes, firsts) if part.size)
    return Coded(Model.COPIES, wire.varint(0, 0) + b"".join(nested))


def _read_row_shape(reader: wire.Reader) -> tuple[int, ...]:
    return tuple(reader.varint() for _ in range(reader.varint(MAX_ROW_AXES)))


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.transforms.copies import adding

    reader = wire.Reader(payload)
    row_shape = _read_row_shape(reader)
    width = math.prod(row_shape)
    if not width or out.size % width:
        raise parts.damaged("a block's rows do not fill it")
    codes = np.empty(out.size // width, np.uint32)
    count = reader.varint(len(codes))
    catalog.decode_nested(reader, codes)
    early = codes[: codes.max()]  # no later row can reach too far
    if (early > count + np.arange(early.size)).any():
        raise parts.damaged("a row copies one that does not come before it")
    copied = int(np.count_nonzero(codes))
    changes = np.empty((copied, *row_shape), _changes_dtype(out))
    given = np.empty((count + len(codes) - copied, *row_shape), out.dtype)
    for part in (changes, given):
        if part.size:
            catalog.decode_nested(reader, part)
    tables = (table.view(f"u{out.itemsize}").reshape(-1, width) for table in (given, changes, out))
    adding.add_copies(codes, count, out.dtype == bool, *tables)


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    row_shape, count = _read_row_shape(reader), reader.varint()
    codes = catalog.describe_nested(reader)
    if not row_shape:
        return f"runs, {codes}"
    return (
        f"copies of {f'{count} prototypes' if count else 'rows'}, {catalog.describe_nested(reader)}"
    )
