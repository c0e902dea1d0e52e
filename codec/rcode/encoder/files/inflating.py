"""Reads through deflate streams, so that what they hold can be located before they are cut.

This uses the system's zlib, whose output for a sound stream is the same everywhere. What is
stored comes from `encoder.packing` alone.
"""

import struct
import zlib
from collections import deque
from dataclasses import dataclass
from typing import Any

from rcode.encoder.files.finds import Deflated, Wrapper
from rcode.encoder.files.stores import Spans, Store
from rcode.format import wire
from rcode.format.transforms.layout.steps import ZLIB_HEADER_BYTES, ZLIB_TRAILER_BYTES

_FEED_BYTES = 2**16
_MOST_IDLE_BYTES = 2**22  # that are read without any output
GZIP_MAGIC = b"\x1f\x8b\x08"
_GZIP_FIXED = struct.Struct("<3xB4x2sH")  # flags, marks of the writer, and the extra field's length
_HAS_CRC, _HAS_EXTRA, _HAS_NAME, _HAS_COMMENT = 2, 4, 8, 16
TRAILER_BYTES = {Wrapper.NONE: 0, Wrapper.ZLIB: ZLIB_TRAILER_BYTES, Wrapper.GZIP: 8}


@dataclass
class DeflateStream:
    """One stream without its wrapper. Its ends are None until it has been read through."""

    start: int
    plain_start: int
    writer: bytes  # what its header tells of the program and its level
    stop: int | None = None
    plain_stop: int | None = None


class Inflater:
    """The plain bytes of one stream, or of all the members of a gzip file."""

    def __init__(self, store: Store, find: Deflated) -> None:
        self.packed = packed_bytes(store, find)
        self.streams: deque[DeflateStream] = deque()
        self.position = 0  # in the packed bytes
        self.damage = ""
        self._wrapper = find.wrapper
        self._plain_size = self._last_gain = 0
        self._zlib: Any = None
        self._has_ended = False

    @property
    def is_stored(self) -> bool:
        """Whether the bytes that were read last had not shrunk."""
        return self._last_gain <= 0

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, and none only at the end or at damage."""
        idle_from = self.position
        while not self._has_ended:
            try:
                if self.position - idle_from > _MOST_IDLE_BYTES:
                    raise ValueError("it goes on without data")
                if plain := self._inflate(size):
                    self._last_gain = len(plain) - (self.position - idle_from)
                    return plain
            except (ValueError, struct.error, zlib.error) as error:
                self._has_ended, self.damage = True, str(error)
        return b""

    def _inflate(self, size: int) -> bytes:
        data = self.packed.read(self.position, _FEED_BYTES)
        if not self._zlib:
            if self.position and (self._wrapper != Wrapper.GZIP or data[:3] != GZIP_MAGIC):
                self._has_ended = True
                return b""
            self._begin(data)
        plain = self._zlib.decompress(data, size)
        unused = self._zlib.unused_data if self._zlib.eof else self._zlib.unconsumed_tail
        self.position += len(data) - len(unused)
        self._plain_size += len(plain)
        if self._zlib.eof:
            self._zlib = None
            self._stream.stop = self.position - TRAILER_BYTES[self._wrapper]
            self._stream.plain_stop = self._plain_size
        elif not data and not plain:
            raise ValueError("it is cut short")
        return plain

    def _begin(self, head: wire.Bytes) -> None:
        length, writer = header_of(head, self._wrapper)
        self._stream = DeflateStream(self.position + length, self._plain_size, writer)
        self.streams.append(self._stream)
        self._zlib = zlib.decompressobj(self._wrapper.value)


def packed_bytes(store: Store, find: Deflated) -> Spans:
    spans = find.spans or [(0, find.stop - find.start)]
    clipped = [(find.start + low, min(find.start + high, find.stop)) for low, high in spans]
    return Spans(store, [(low, high) for low, high in clipped if low < high])


def header_of(head: wire.Bytes, wrapper: Wrapper) -> tuple[int, bytes]:
    """The length of a stream's header, and what it tells of the writer."""
    if wrapper != Wrapper.GZIP:
        length = ZLIB_HEADER_BYTES * (wrapper == Wrapper.ZLIB)
        return length, bytes(head[:length])
    flags, writer, extra = _GZIP_FIXED.unpack_from(head)
    length = _GZIP_FIXED.size + extra if flags & _HAS_EXTRA else _GZIP_FIXED.size - 2
    for flag in (_HAS_NAME, _HAS_COMMENT):
        if flags & flag:
            length = bytes(head[:_FEED_BYTES]).index(b"\0", length) + 1
    return length + (flags & _HAS_CRC), writer
