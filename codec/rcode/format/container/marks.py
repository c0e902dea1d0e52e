"""Marks, which stand between frames and tell whether a writer has finished.

A writer puts an opening mark before its frames and a closing mark after them. That alone cannot
tell a writer that died from a file that lost its end later. So the first opening mark is a
promise: it has a length, which the writer raises in place once a closed file is on disk.
"""

from typing import NamedTuple

import numpy as np
import xxhash

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.container.header import MAGIC, VERSION, Header, Kind

_BYTES_PROMISE, _ROWS_PROMISE, OPENING, CLOSING = (
    MAGIC + bytes([VERSION, (Kind.MARK << 4) | number]) for number in range(4)
)
_LENGTH_BYTES, _CHECK_BYTES = 8, 4
PROMISE_BYTES = len(OPENING) + _LENGTH_BYTES + _CHECK_BYTES


class Promise(NamedTuple):
    offset: int
    end: int  # the data once reached this offset, and was finished there
    holds_rows: bool

    def pack(self) -> bytes:
        start = _ROWS_PROMISE if self.holds_rows else _BYTES_PROMISE
        fields = start + (self.end - self.offset).to_bytes(_LENGTH_BYTES, "little")
        return fields + xxhash.xxh3_64_intdigest(fields).to_bytes(8, "little")[:_CHECK_BYTES]


class Status(NamedTuple):
    """What a reader knows of the writers so far. Offsets are in the compressed data."""

    is_open: bool = False
    was_left_open: bool = False  # by a writer whose file another was then joined to
    marks_end: int = 0
    promise: Promise | None = None
    torn_at: int | None = None  # from here on lies what a writer had only begun to write

    @property
    def is_finished(self) -> bool:
        return not (self.is_open or self.was_left_open) and self.torn_at is None


def read(reader: wire.Reader, start: bytes, status: Status) -> Status:
    """The status after the mark whose first four bytes, `start`, have just been read."""
    if start == CLOSING:
        return status._replace(is_open=False, marks_end=reader.position)
    promise = status.promise
    if start in (_BYTES_PROMISE, _ROWS_PROMISE):
        offset = reader.position - len(start)
        if promise and offset < promise.end:
            raise FormatError("the data is cut short where another file was joined to it")
        fields = bytes(reader.take(_LENGTH_BYTES + _CHECK_BYTES))
        length = int.from_bytes(fields[:_LENGTH_BYTES], "little")
        promise = Promise(offset, offset + length, start == _ROWS_PROMISE)
        # A crash may have torn it while it was rewritten, which must not cost the frames.
        promise = promise if promise.pack() == start + fields else None
    elif start != OPENING:
        raise FormatError("a mark is unknown: upgrade rcode, or else the data is damaged")
    return Status(True, status.is_open or status.was_left_open, reader.position, promise)


def begins_opening(tail: bytes) -> bool:
    """Whether `tail` is an opening mark without its end."""
    start = tail[: len(OPENING)]
    is_promise = start in (_BYTES_PROMISE, _ROWS_PROMISE)
    return len(tail) < PROMISE_BYTES if is_promise else OPENING[:-1].startswith(start)


def header_of_nothing(holds_rows: bool) -> Header:
    """What a file holds whose writer was given no data."""
    return Header(Kind.ROWS, np.dtype(np.float64)) if holds_rows else Header(Kind.BYTES)
