"""Sparse tables as the gaps between their non-zeros, in time that follows the non-zeros.

Columns and rows are sorted into classes by their totals. The cells are then walked one class of
columns at a time, so that the rate, which is about column total * row total, changes slowly
along the walk, and the default model follows it. Only version 1 writes this model.
"""

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire

_HAS_ROW_CLASSES, _HAS_COLUMN_CLASSES = 1, 2


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.transforms.sparse import walk

    reader = wire.Reader(payload)
    flags = reader.varint(_HAS_ROW_CLASSES | _HAS_COLUMN_CLASSES)
    width, count = reader.varint(out.size - 1) + 1, reader.varint(out.size - 1) + 1
    rows, remainder = divmod(out.size, width)
    if remainder:
        raise FormatError("the data is damaged: a sparse block's rows do not fill it")

    def part(size: int, dtype: np.dtype | type) -> np.ndarray:
        values = np.empty(size, dtype)
        if size:
            catalog.decode_nested(reader, values)
        return values

    row_classes = part(rows if flags & _HAS_ROW_CLASSES else 0, np.uint8)
    column_classes = part(width if flags & _HAS_COLUMN_CLASSES else 0, np.uint8)
    gaps = part(count, np.uint32)
    entries = np.ones(count, bool) if out.dtype == bool else part(count, out.dtype) + 1
    walk.scatter(gaps, entries, walk.order_of((rows, width), row_classes, column_classes), out)


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    flags, _, _ = (reader.varint() for _ in range(3))
    *_, gaps = (catalog.describe_nested(reader) for _ in range(flags.bit_count() + 1))
    return f"gaps{' (row and column classes)' if flags else ''}, {gaps}"
