"""Bytes that hold the rows of an array: a raw dump, a raster, a member of an archive, records.

The bytes are a head, the rows and a tail. Each field of the rows is one part, and the head and
the tail together are another.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Encode, Model, decode_nested, describe_nested
from rcode.format.transforms import parts

MAX_AXES = 30  # of a row; the rows and a field's own axis make NumPy's classic 32
MAX_FIELDS = 256  # a record with more is coded as bytes
_BIG_ENDIAN, _THREE_BYTES = 0x40, 0x20


class RecordField(NamedTuple):
    """`repeats` consecutive numbers in each record."""

    dtype: np.dtype
    repeats: int
    has_three_bytes: bool = False  # an integer of four, less its top byte

    @property
    def width(self) -> int:
        return self.dtype.itemsize - self.has_three_bytes

    @property
    def is_big_endian(self) -> bool:
        return self.dtype != self.dtype.newbyteorder("<")

    def numbers(self, column: np.ndarray) -> np.ndarray:
        """The values of the field's bytes, native and contiguous."""
        native = self.dtype.newbyteorder("=")
        if not self.has_three_bytes:
            return np.require(column.view(self.dtype), native, ["C", "ALIGNED"])
        words = np.zeros((len(column), self.repeats, 4), np.uint8)
        for byte in range(3):
            words[..., byte + (not self.is_big_endian)] = column[:, byte::3]
        return (words.view(self.dtype) >> 8).astype(native, copy=False)

    def put(self, values: np.ndarray, column: np.ndarray) -> None:
        values = values.reshape(len(column), -1)
        if not self.has_three_bytes:
            column.view(self.dtype)[...] = values
            return
        for byte in range(3):
            column[:, (2 - byte if self.is_big_endian else byte) :: 3] = values.view("u1")[
                :, byte::4
            ]

    def shape(self, records: tuple[int, ...]) -> tuple[int, ...]:
        return records if self.repeats == 1 else (*records, self.repeats)


class RecordLayout(NamedTuple):
    """What a payload's header says. Packed bits have no fields."""

    start: int
    shape: tuple[int, ...]
    fields: list[RecordField]

    @property
    def stop(self) -> int:
        if not self.fields:
            return self.start + self.shape[0] * ((math.prod(self.shape[1:]) + 7) // 8)
        record = sum(field.width * field.repeats for field in self.fields)
        return self.start + math.prod(self.shape) * record

    def columns(self, data: np.ndarray) -> Iterator[np.ndarray]:
        """Each field's bytes, as a view of `data`."""
        records = data[self.start : self.stop].reshape(math.prod(self.shape), -1)
        offset = 0
        for field in self.fields:
            size = field.width * field.repeats
            yield records[:, offset : offset + size]
            offset += size


def write(
    layout: RecordLayout,
    data: np.ndarray,
    encode_field: Callable[[np.ndarray], tuple[np.dtype, Coded]],
    encode_rest: Encode,
) -> Coded:
    """`encode_field` may take a field's bits as another dtype of the same size, and says which."""
    header = wire.varint(layout.start, len(layout.shape), *layout.shape, len(layout.fields))
    coded = []
    if not layout.fields:
        packed = data[layout.start : layout.stop].reshape(layout.shape[0], -1)
        bits = np.unpackbits(packed, axis=1, count=math.prod(layout.shape[1:])).view(bool)
        coded.append(encode_field(bits.reshape(_without_lone_row(layout.shape)))[1])
    for field, column in zip(layout.fields, layout.columns(data), strict=False):
        dtype, part = encode_field(field.numbers(column).reshape(field.shape(layout.shape)))
        flags = field.is_big_endian * _BIG_ENDIAN | field.has_three_bytes * _THREE_BYTES
        header += wire.varint(parts.DTYPES.index(dtype) | flags, field.repeats)
        coded.append(part)
    rest = np.concatenate([data[: layout.start], data[layout.stop :]])
    if rest.size:
        coded.append(encode_rest(rest))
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
        field.put(values, column)
    rest = np.empty(data.size - (layout.stop - layout.start), np.uint8)
    if rest.size:
        decode_nested(reader, rest)
        data[: layout.start], data[layout.stop :] = np.split(rest, [layout.start])


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    fields = _read_layout(reader).fields
    if len(fields) > 1:
        return f"{len(fields)} fields, the first: {describe_nested(reader)}"
    name = fields[0].dtype.name if fields else "bits"
    if fields and fields[0].has_three_bytes:
        name = name.replace("32", "24")
    return f"{name}: {describe_nested(reader)}"


def _read_layout(reader: wire.Reader) -> RecordLayout:
    start = reader.varint()
    shape = tuple(reader.varint() for _ in range(reader.varint(MAX_AXES + 1)))
    fields = []
    for _ in range(reader.varint(MAX_FIELDS)):
        code = reader.byte()
        number, has_three_bytes = code & ~(_BIG_ENDIAN | _THREE_BYTES), bool(code & _THREE_BYTES)
        if number >= len(parts.DTYPES) or (
            has_three_bytes and parts.DTYPES[number] not in ("u4", "i4")
        ):
            raise parts.damaged("a field's dtype is unknown")
        dtype = parts.DTYPES[number].newbyteorder(">" if code & _BIG_ENDIAN else "<")
        fields.append(RecordField(dtype, reader.varint(), has_three_bytes))
    if not shape or 0 in shape or any(field.repeats == 0 for field in fields):
        raise parts.damaged("a block has no rows")
    return RecordLayout(start, shape, fields)


def _without_lone_row(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[1:] if shape[0] == 1 and len(shape) > 1 else shape
