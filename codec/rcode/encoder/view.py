"""Describes bytes as the rows of an array, and codes them field by field."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from rcode.encoder import floats, integers, plain
from rcode.encoder.choice import Settings
from rcode.format.catalog import Coded
from rcode.format.transforms import parts
from rcode.format.transforms.view import MAX_AXES, MAX_FIELDS, RecordField, RecordLayout, write

_BYTE = np.dtype(np.uint8)


class View(NamedTuple):
    """How a block of bytes holds rows of values.

    The rows begin at byte `start`, and there are as many as fit, but at most `rows`. `packed`
    booleans take a bit each, high bit first, and each row is padded to a whole byte.
    """

    dtype: np.dtype
    row_shape: tuple[int, ...] = ()
    packed: bool = False
    start: int = 0
    rows: int | None = None

    @property
    def row_bytes(self) -> int:
        values = math.prod(self.row_shape)
        return (values + 7) // 8 if self.packed else values * self.dtype.itemsize


BIT_STREAM = View(np.dtype(bool), (8,), packed=True)  # coded as one long row


def rows_in(view: View, size: int) -> int:
    """How many of the view's rows a block of `size` bytes holds."""
    fitting = max(size - view.start, 0) // view.row_bytes if view.row_bytes else 0
    return fitting if view.rows is None else min(fitting, view.rows)


def encode(data: np.ndarray, view: View, settings: Settings) -> Coded:
    """Code bytes that hold at least one row."""
    row_shape = view.row_shape if len(view.row_shape) <= MAX_AXES else (math.prod(view.row_shape),)
    shape = (rows_in(view, data.size), *row_shape)
    if view.packed and row_shape == BIT_STREAM.row_shape:
        shape = (1, 8 * shape[0])
    layout = RecordLayout(view.start, shape, [] if view.packed else _fields(view.dtype))
    return encode_records(
        data, _with_set_padding(data, layout) if view.packed else layout, settings
    )


def encode_records(data: np.ndarray, layout: RecordLayout, settings: Settings) -> Coded:
    def encode_field(values: np.ndarray) -> tuple[np.dtype, Coded]:
        if values.dtype == bool and values.view(np.uint8).max() > 1:
            values = values.view(np.uint8)
        elif values.dtype.kind == "f":
            if settings.named or floats.share_not_whole(values) <= floats.MOST_NOT_WHOLE:
                return values.dtype, floats.encode(values, settings)
            if coded := floats.encode_fractions(values, settings):
                return values.dtype, coded
            values = values.view(f"i{values.itemsize}")  # a float's bits rise with its size
        return values.dtype, integers.encode(values, settings)

    return write(layout, data, encode_field, partial(plain.encode, level=settings.level))


def _with_set_padding(data: np.ndarray, layout: RecordLayout) -> RecordLayout:
    """Packed rows whose padding is not all zero are widened to take it in."""
    rows, width = layout.shape[0], math.prod(layout.shape[1:])
    padding = -width % 8
    last_bytes = data[layout.start : layout.stop].reshape(rows, -1)[:, -1]
    is_set = (last_bytes & ((1 << padding) - 1)).any()
    return layout._replace(shape=(rows, width + padding)) if is_set else layout


def _fields(dtype: np.dtype) -> list[RecordField]:
    """Fields that cover every byte of `dtype`, in order."""
    base, repeats = dtype.base, math.prod(dtype.shape)
    if base.names and repeats == 1:
        fields = _record_fields(base)
        if len(fields) <= MAX_FIELDS:
            return fields
    unit = {
        "c": f"f{base.itemsize // 2}" if base.itemsize <= 16 else "u1",
        "m": "i8",
        "M": "i8",
        "U": "u4",
    }.get(base.kind, base)
    if np.dtype(unit).newbyteorder("=") not in parts.DTYPES:
        return [RecordField(_BYTE, dtype.itemsize)]
    number = np.dtype(unit).newbyteorder(base.byteorder)
    return [RecordField(number, dtype.itemsize // number.itemsize)]


def _record_fields(dtype: np.dtype) -> list[RecordField]:
    fields: list[RecordField] = []
    covered = 0
    for member, offset, *_ in sorted((dtype.fields or {}).values(), key=lambda entry: entry[1]):
        if offset < covered:  # overlaps a member already taken
            continue
        fields += [RecordField(_BYTE, offset - covered), *_fields(member)]
        covered = offset + member.itemsize
    fields.append(RecordField(_BYTE, dtype.itemsize - covered))
    return [field for field in fields if field.repeats]
