"""Sparse tables as the gaps between their non-zeros, in time that follows the non-zeros.

Columns and rows are sorted into classes by their totals. The cells are then walked one class of
columns at a time, so that the rate, which is about column total * row total, changes slowly
along the walk, and the default model follows it.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model

if TYPE_CHECKING:
    from rcode.format.transforms.sparse.walk import Nonzeros

_HAS_ROW_CLASSES, _HAS_COLUMN_CLASSES = 1, 2


class Classes(NamedTuple):
    """The plan: a uint8 for each row and column, 0 where it is empty; or none along an axis."""

    rows: np.ndarray
    columns: np.ndarray


def write(classes: Classes, table: np.ndarray, found: "Nonzeros", encode_part: Encode) -> Coded:
    """Code a table that is not all zero, whose non-zeros have been found."""
    from rcode.format.transforms.sparse import walk

    gaps, entries = walk.gather(found, walk.order_of(table.shape, *classes))
    parts = [*classes, gaps]
    if table.dtype != bool:
        parts.append((entries - 1).view(table.dtype))
    flags = _HAS_ROW_CLASSES * bool(classes.rows.size)
    flags |= _HAS_COLUMN_CLASSES * bool(classes.columns.size)
    head = wire.varint(flags, table.shape[1] - 1, gaps.size - 1)
    nested = (encode_part(part).nested() for part in parts if part.size)
    return Coded(Model.SPARSE, head + b"".join(nested))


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
    return "gaps (row and column classes)" if wire.Reader(payload).varint() else "gaps"
