"""Bytes that hold the rows of an array: a raw dump, a raster, a member of an archive, records.

The bytes are a head, the rows and a tail. Each field of the rows is one part, and the head and
the tail together are another.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rcode.encoder import floats, integers, plain
from rcode.encoder.choice import Settings
from rcode.format import wire
from rcode.format.catalog import Coded, Model, decode_nested, describe_nested
from rcode.format.transforms import parts

MAX_AXES = 30  # of a row; the rows and a field's own axis make NumPy's classic 32
MAX_FIELDS = 256  # a record with more is coded as bytes
_BIG_ENDIAN = 0x40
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


class _Field(NamedTuple):
    """`repeats` consecutive numbers in each record."""

    dtype: np.dtype
    repeats: int

    def shape(self, records: tuple[int, ...]) -> tuple[int, ...]:
        return records if self.repeats == 1 else (*records, self.repeats)


class _Layout(NamedTuple):
    """What a payload's header says. Packed bits have no fields."""

    start: int
    shape: tuple[int, ...]
    fields: list[_Field]

    @property
    def stop(self) -> int:
        if not self.fields:
            return self.start + self.shape[0] * ((math.prod(self.shape[1:]) + 7) // 8)
        record = sum(field.dtype.itemsize * field.repeats for field in self.fields)
        return self.start + math.prod(self.shape) * record

    def columns(self, data: np.ndarray) -> Iterator[np.ndarray]:
        """Each field's values, as a view of `data`."""
        records = data[self.start : self.stop].reshape(math.prod(self.shape), -1)
        offset = 0
        for field in self.fields:
            size = field.dtype.itemsize * field.repeats
            yield records[:, offset : offset + size].view(field.dtype)
            offset += size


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
    layout = _Layout(view.start, shape, [] if view.packed else _fields(view.dtype))
    if view.packed:
        layout, arrays = _unpacked(data, layout)
    else:
        arrays = _field_values(data, layout, settings)

    header = wire.varint(layout.start, len(layout.shape), *layout.shape, len(layout.fields))
    for field, values in zip(layout.fields, arrays, strict=False):
        big_endian = field.dtype != field.dtype.newbyteorder("<")
        header += wire.varint(parts.DTYPES.index(values.dtype) | big_endian * _BIG_ENDIAN)
        header += wire.varint(field.repeats)
    coded = [
        (floats.encode if values.dtype.kind == "f" else integers.encode)(values, settings)
        for values in arrays
    ]
    rest = np.concatenate([data[: layout.start], data[layout.stop :]])
    if rest.size:
        coded.append(plain.encode(rest, settings.level))
    return Coded(Model.VIEW, header + b"".join(part.nested() for part in coded))


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype.kind == "b":
        raise parts.damaged("a block of booleans has no bytes to view")
    reader = wire.Reader(payload)
    layout = _read_layout(reader)
    data = out.reshape(-1).view(np.uint8)
    if layout.stop > data.size:
        raise parts.damaged("a block's rows are longer than the block")

    if not layout.fields:
        bits = np.empty(_without_lone_row(layout.shape), bool)
        decode_nested(reader, bits)
        rows = bits.reshape(layout.shape[0], -1)
        data[layout.start : layout.stop] = np.packbits(rows, axis=1).reshape(-1)
    for field, column in zip(layout.fields, layout.columns(data), strict=False):
        values = np.empty(field.shape(layout.shape), field.dtype.newbyteorder("="))
        decode_nested(reader, values)
        column[...] = values.reshape(column.shape)
    rest = np.empty(data.size - (layout.stop - layout.start), np.uint8)
    if rest.size:
        decode_nested(reader, rest)
        data[: layout.start], data[layout.stop :] = np.split(rest, [layout.start])


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    fields = _read_layout(reader).fields
    if len(fields) > 1:
        return f"{len(fields)} fields, the first: {describe_nested(reader)}"
    return f"{fields[0].dtype.name if fields else 'bits'}: {describe_nested(reader)}"


def _read_layout(reader: wire.Reader) -> _Layout:
    start = reader.varint()
    shape = tuple(reader.varint() for _ in range(reader.varint(MAX_AXES + 1)))
    fields = []
    for _ in range(reader.varint(MAX_FIELDS)):
        code = reader.byte()
        if code & ~_BIG_ENDIAN >= len(parts.DTYPES):
            raise parts.damaged("a field's dtype is unknown")
        dtype = parts.DTYPES[code & ~_BIG_ENDIAN].newbyteorder(">" if code & _BIG_ENDIAN else "<")
        fields.append(_Field(dtype, reader.varint()))
    if not shape or 0 in shape or any(field.repeats == 0 for field in fields):
        raise parts.damaged("a block has no rows")
    return _Layout(start, shape, fields)


def _unpacked(data: np.ndarray, layout: _Layout) -> tuple[_Layout, list[np.ndarray]]:
    """The packed rows as booleans. Padding that is not all zero becomes part of the rows."""
    rows, width = layout.shape[0], math.prod(layout.shape[1:])
    packed = data[layout.start : layout.stop].reshape(rows, -1)
    if (packed[:, -1] & (1 << -width % 8) - 1).any():
        width += -width % 8
        layout = layout._replace(shape=(rows, width))
    bits = np.unpackbits(packed, axis=1, count=width).view(bool)
    return layout, [bits.reshape(_without_lone_row(layout.shape))]


def _without_lone_row(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[1:] if shape[0] == 1 and len(shape) > 1 else shape


def _field_values(data: np.ndarray, layout: _Layout, settings: Settings) -> list[np.ndarray]:
    arrays = []
    for field, column in zip(layout.fields, layout.columns(data), strict=True):
        values = np.require(column, field.dtype.newbyteorder("="), ["C", "ALIGNED"])
        if values.dtype == bool and values.view(np.uint8).max() > 1:
            values = values.view(np.uint8)
        elif (
            values.dtype.kind == "f"
            and not settings.named
            and floats.share_not_whole(values) > floats.MOST_NOT_WHOLE
        ):
            values = values.view(f"i{values.itemsize}")  # a float's bits rise with its size
        arrays.append(values.reshape(field.shape(layout.shape)))
    return arrays


def _fields(dtype: np.dtype) -> list[_Field]:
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
        return [_Field(_BYTE, dtype.itemsize)]
    number = np.dtype(unit).newbyteorder(base.byteorder)
    return [_Field(number, dtype.itemsize // number.itemsize)]


def _record_fields(dtype: np.dtype) -> list[_Field]:
    fields: list[_Field] = []
    covered = 0
    for member, offset, *_ in sorted((dtype.fields or {}).values(), key=lambda entry: entry[1]):
        if offset < covered:  # overlaps a member already taken
            continue
        fields += [_Field(_BYTE, offset - covered), *_fields(member)]
        covered = offset + member.itemsize
    fields.append(_Field(_BYTE, dtype.itemsize - covered))
    return [field for field in fields if field.repeats]
