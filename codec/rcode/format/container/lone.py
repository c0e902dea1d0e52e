"""Data that is one array in one block, as the chunks of a store are.

Chunks share their header, so it is read once. That leaves a few microseconds for each.
"""

import functools
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded
from rcode.format.container import block, dtypes
from rcode.format.container.block import Encoded, Form
from rcode.format.container.header import MAGIC, Header, Kind, read_header

_KEY_BYTES = 6  # a header and the tag after it are never shorter
_MOST_HEADERS = 256


class _Frame(NamedTuple):
    header: Header
    packed: bytes
    seed: int
    nbytes: int


_frames: dict[bytes, _Frame] = {}


@functools.lru_cache(maxsize=_MOST_HEADERS)
def _frame_for(dtype: np.dtype, shape: tuple[int, ...]) -> _Frame:
    header = Header(Kind.VECTOR if len(shape) == 1 else Kind.ARRAY, dtype, shape)
    return _Frame(header, header.pack(), header.seed(), header.nbytes)


def pack(values: np.ndarray, coded: Coded) -> bytes:
    """The frame's header and the block's fields, for C-contiguous values of a common dtype."""
    header, packed, seed, size = _frame_for(values.dtype, values.shape)
    encoded = Encoded(0, size, Form.VALUES, coded, block.digest(values, seed, 0))
    return packed + block.pack_fields(header, encoded, is_first=True, is_last=True)


def _frame_of(data: wire.Bytes) -> _Frame | None:
    reader = wire.Reader(data)
    try:
        header = read_header(reader, reader.take(len(MAGIC)))
    except FormatError:
        return None
    is_plain = header.dtype in dtypes.COMMON and header.dtype.metadata is None
    if header.kind not in (Kind.VECTOR, Kind.ARRAY) or not is_plain or not header.shape:
        return None
    if not 0 < header.nbytes <= catalog.MAX_BLOCK_VALUES:
        return None
    if len(_frames) >= _MOST_HEADERS:
        _frames.clear()
    frame = _Frame(header, header.as_read, header.seed(), header.nbytes)
    _frames[bytes(data[:_KEY_BYTES])] = frame
    return frame


def decode(data: wire.Bytes, max_bytes: int | None) -> np.ndarray | None:
    """None if the data is anything else, or is over the limit: the usual reader then has it."""
    frame = _frames.get(bytes(data[:_KEY_BYTES]))
    if not (frame and data[: len(frame.packed)] == frame.packed) and not (frame := _frame_of(data)):
        return None
    header, packed, seed, size = frame
    fields = block.read_lone(memoryview(data)[len(packed) :])
    if not fields or (max_bytes is not None and size > max_bytes):
        return None
    model, checksum, payload = fields
    values = np.empty(header.shape, header.dtype)
    block.decode_into(model, payload, values)
    block.verify(values, seed, 0, True, checksum)
    return values
