"""The fields in front of each block's payload, and the checksum of its content."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import xxhash

from rcode.errors import CutShort, FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Model
from rcode.format.container import dtypes
from rcode.format.container.header import Header
from rcode.format.container.source import Source

MARKER = b"\xc1\xb6"  # before every block but the first, so that salvage can find it
CHECKSUM_BYTES = 4
MAX_BLOCK_BYTES = dtypes.MAX_ITEM_BYTES

_MARKER_BYTES = tuple(MARKER)
_LAST = 0x80
_FORM_SHIFT = 5
_MODEL_MASK = (1 << _FORM_SHIFT) - 1


class Form(IntEnum):
    """How a block's content is handed to its model."""

    VALUES = 0  # in the frame's dtype and trailing axes
    ODD_BOOLEANS = 1  # the same, but as uint8
    BYTES = 2  # as 1-D uint8
    CHAINED = 3  # to zstd, with the end of the block before as its prefix


_FORMS = tuple(Form)


class Block(NamedTuple):
    """A block that has been found but not decoded."""

    header: Header
    seed: int
    position: int  # of its content, in bytes
    size: int  # of its content, in bytes
    form: Form
    model: Model
    is_last: bool
    checksum: bytes
    payload_start: int
    payload_end: int

    @property
    def end(self) -> int:
        return self.position + self.size

    def payload(self, source: Source) -> memoryview:
        source.position = self.payload_start
        return source.take(self.payload_end - self.payload_start)


class Encoded(NamedTuple):
    """A block that is ready to be written."""

    position: int
    size: int
    form: Form
    coded: Coded
    digest: int


def digest(content: np.ndarray, seed: int, position: int) -> int:
    return xxhash.xxh3_64_intdigest(content.data, (seed + position) % 2**64)


def checksum(content_digest: int, is_last: bool) -> bytes:
    return ((content_digest + is_last) % 256**CHECKSUM_BYTES).to_bytes(CHECKSUM_BYTES, "little")


def empty_last(header: Header, position: int, offset: int) -> Block:
    """The block without content that would end a frame at `position`, if it stood at `offset`."""
    seed = header.seed()
    check = checksum(digest(np.empty(0, np.uint8), seed, position), is_last=True)
    return Block(header, seed, position, 0, Form.BYTES, Model.STORED, True, check, offset, offset)


def _size_is_implied(header: Header, form: Form, is_first: bool, is_last: bool) -> bool:
    return is_first and is_last and form == Form.VALUES and not header.is_open


def pack_fields(header: Header, block: Encoded, is_first: bool, is_last: bool) -> bytes:
    fields = b"" if is_first else MARKER + wire.varint(block.position)
    fields += bytes([(_LAST * is_last) | (block.form << _FORM_SHIFT) | block.coded.model])
    if not _size_is_implied(header, block.form, is_first, is_last):
        fields += wire.varint(block.size)
    return fields + wire.varint(len(block.coded.payload)) + checksum(block.digest, is_last)


def read_block(source: Source, header: Header, seed: int, is_first: bool) -> Block:
    """Read a block's fields and stop in front of its payload."""
    if not is_first and (source.byte(), source.byte()) != _MARKER_BYTES:
        raise FormatError("the data is damaged: a block does not begin where it should")
    position = header.start if is_first else source.varint()
    tag = source.byte()
    is_last, form = tag >= _LAST, _FORMS[(tag % _LAST) >> _FORM_SHIFT]
    model = catalog.model_of(tag & _MODEL_MASK)
    implied = _size_is_implied(header, form, is_first, is_last)
    size = header.nbytes if implied else source.varint()
    length = source.varint()
    check = bytes(source.take(CHECKSUM_BYTES))
    start = source.position
    block = Block(header, seed, position, size, form, model, is_last, check, start, start + length)
    _check(block, is_first)
    if source.size is not None and block.payload_end > source.size:
        raise CutShort()
    return block


def read_lone(data: memoryview) -> tuple[Model, bytes, memoryview] | None:
    """The model, checksum and payload, if the data is just a frame's only block, of values."""
    if len(data) < 2 + CHECKSUM_BYTES or (data[0] & ~_MODEL_MASK) != _LAST:
        return None
    reader = wire.Reader(data)
    reader.position = 1
    length, start = reader.varint(), reader.position + CHECKSUM_BYTES
    if start + length != len(data):
        return None
    return catalog.model_of(data[0] - _LAST), data[reader.position : start].tobytes(), data[start:]


def decode_into(model: Model, payload: memoryview, values: np.ndarray) -> None:
    try:
        catalog.decode(model, payload, values)
    except MemoryError:
        raise FormatError("a block's model needs more than fits in memory") from None


def verify(content: np.ndarray, seed: int, position: int, is_last: bool, stored: bytes) -> None:
    if checksum(digest(content, seed, position), is_last) != stored:
        raise FormatError("the data is damaged: a block's checksum is wrong")


def _check(block: Block, is_first: bool) -> None:
    header = block.header
    itemsize = max(header.dtype.itemsize, 1)
    most = min(
        MAX_BLOCK_BYTES, catalog.MAX_BLOCK_VALUES * (1 if block.form == Form.BYTES else itemsize)
    )
    if block.size > most:
        raise FormatError(f"the data is damaged: a block of {block.size:,} bytes is over the limit")
    if block.form == Form.VALUES:
        whole = block.size % itemsize == 0 and block.position % itemsize == 0
        fits = whole and (header.dtype.itemsize > 0 or not block.size)
    elif block.form == Form.CHAINED:
        fits = block.model == Model.ZSTD and not is_first
    else:
        fits = block.form == Form.BYTES or header.dtype.kind == "b"
    if header.is_open:
        fits &= not block.is_last or block.end % header.row_bytes == 0
    elif not header.is_npy:  # a .npy file may be cut short, or go on after its array
        fits &= block.end == header.nbytes if block.is_last else block.end <= header.nbytes
    if not fits or (not block.size and block.payload_end > block.payload_start):
        raise FormatError("the data is damaged: a block does not fit its frame")
