"""The bytes of a sparse matrix's arrays: its indices, its values and its row pointers, in turn."""

from typing import NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.transforms import csr
from rcode.format.transforms.parts import DTYPES, INTEGER_DTYPES, damaged


class EntryArrays(NamedTuple):
    """The dtypes and the lengths. Without a dtype, an array is not among the bytes."""

    index_dtype: np.dtype
    value_dtype: np.dtype | None
    pointer_dtype: np.dtype | None
    rows: int
    entries: int

    @property
    def nbytes(self) -> int:
        lengths = self.entries, self.entries, self.rows + 1
        sizes = (0 if dtype is None else dtype.itemsize for dtype in self[:3])
        return sum(size * length for size, length in zip(sizes, lengths, strict=True))


def write(plan: EntryArrays, coded_rows: bytes) -> Coded:
    codes = (0 if dtype is None else DTYPES.index(dtype) + 1 for dtype in plan[:3])
    return Coded(Model.ENTRIES, wire.varint(*codes, plan.rows, plan.entries) + coded_rows)


def read(payload: memoryview, out: np.ndarray) -> None:
    reader = wire.Reader(payload)
    plan = _read_plan(reader, out.size)
    if out.dtype != np.uint8 or plan.nbytes != out.size:
        raise damaged("a matrix's arrays do not fill their block")
    values = np.empty(plan.entries, bool if plan.value_dtype is None else plan.value_dtype)
    rows = csr.Rows(np.empty(plan.rows, np.int64), np.empty(plan.entries, plan.index_dtype), values)
    csr.read_rows(reader, rows)
    arrays = [rows.indices] if plan.value_dtype is None else [rows.indices, values]
    if plan.pointer_dtype is not None:
        arrays.append(np.append(0, np.cumsum(rows.lengths)).astype(plan.pointer_dtype))
    np.concatenate([array.view(np.uint8) for array in arrays], out=out.reshape(-1))


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    plan = _read_plan(reader, 2**64 - 1)
    return f"{plan.entries:,} entries in {plan.rows:,} {csr.describe_rows(reader)}"


def _read_plan(reader: wire.Reader, most: int) -> EntryArrays:
    codes = [reader.varint(len(known)) for known in (INTEGER_DTYPES, DTYPES, INTEGER_DTYPES)]
    index, value, pointer = (DTYPES[code - 1] if code else None for code in codes)
    rows, entries = reader.varint(most), reader.varint(most)
    if index is None or 1 in (codes[0], codes[2]) or not rows or not entries:
        raise damaged("a matrix has no indices")
    return EntryArrays(index, value, pointer, rows, entries)
