"""Cuts a stream into blocks of bounded size, at places that suit its contents."""

import io
import math
import sys
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from rcode.encoder import npy
from rcode.encoder.files import netpbm, tar, unmarked
from rcode.encoder.files.raw import RawLayout
from rcode.encoder.view import BIT_STREAM, View, rows_in

SEGMENT_BYTES = 2**24
SEGMENT_VALUES = 2**24
HEAD_BYTES = 2**16  # what a stream holds is judged from this much
MARGIN_BYTES = 2**12  # a header or trailer this short shares a segment with its array
LEAST_ARRAY_BYTES = 2**13  # but for the first, smaller arrays are better coded together
# A tar's member leaves its neighbours, where zstd may find repeats, only if it is plainly numbers.
LEAST_MEMBER_BYTES = 2**15
LEAST_MEMBER_SIGNS = 0.6

_TABLE_SIGNS = b"0123456789,;|\t\r\n.-"
_NO_NUMBERS = View(np.dtype(np.uint8), rows=0)


class Segment(NamedTuple):
    """Consecutive bytes of the stream (1-D uint8), for `dispatch.encode_bytes`."""

    data: np.ndarray
    view: View | None = None


class _Text(NamedTuple):
    """A table in an archive."""

    start: int
    size: int


class _Source:
    """A stream that can be looked into, and whose short reads do not show."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream: BinaryIO | None = stream
        self._ahead = memoryview(b"")

    def peek(self, size: int) -> memoryview:
        pieces = [self._ahead]
        missing = size - len(self._ahead)
        while missing > 0 and self._stream:
            pieces.append(memoryview(self._stream.read(missing)))
            missing -= len(pieces[-1])
            if not pieces[-1]:
                self._stream = None
        if len(pieces) > 1:
            self._ahead = memoryview(b"".join(pieces))
        return self._ahead[:size]

    def take(self, size: int) -> np.ndarray:
        taken = self.peek(size)
        self._ahead = self._ahead[size:]
        return np.frombuffer(taken, np.uint8)


def segments(
    stream: BinaryIO, raw: RawLayout | None = None, begun: View | None = None
) -> Iterator[Segment]:
    """All of the stream's bytes, cut in the same places however its reads are chunked.

    `begun` describes the first bytes, if they go on with an array whose header has passed.
    """
    source = _Source(stream)
    if begun:
        yield from _rows(source, begun)
    head = bytes(source.peek(HEAD_BYTES))
    if raw is not None:
        yield from _rows(source, _raw_view(raw, head))
    elif head.startswith((b"PK\3\4", npy.MAGIC)) or tar.is_tar(head):
        yield from _archive(source)
    else:
        yield from _images(source)
    yield from _unmarked(source, sys.maxsize)


def _unmarked(source: _Source, size: int) -> Iterator[Segment]:
    while size and source.peek(1):
        data = source.take(min(size, unmarked.block_size(source.peek)))
        size -= data.size
        yield Segment(data)


def _raw_view(raw: RawLayout, head: bytes) -> View:
    if not raw.bits:
        return View(raw.value_dtype, raw.row_shape)
    if not raw.row_shape:
        return BIT_STREAM
    *planes, width = raw.row_shape
    if planes:
        width += raw.padding_bits(head)
    # Eight rows that run on from one another fill whole bytes.
    runs_on = math.prod((*planes, width)) % 8 and not raw.padding_bits(head)
    return View(raw.value_dtype, (8, *planes, width) if runs_on else (*planes, width), packed=True)


def _images(source: _Source) -> Iterator[Segment]:
    least = 1
    while image := netpbm.read_header(source.peek(HEAD_BYTES)):
        if image.is_plain or _array_bytes(image.view) < least:
            return
        yield from _rows(source, image.view)
        least = LEAST_ARRAY_BYTES


def _archive(source: _Source) -> Iterator[Segment]:
    """Zip and tar keep uncompressed members whole, so numbers are found by their own headers."""
    least = 1
    while source.peek(1):
        reaches = 2 * MARGIN_BYTES, HEAD_BYTES, SEGMENT_BYTES // 16, SEGMENT_BYTES  # cheapest first
        windows = (source.peek(reach).tobytes() for reach in reaches)
        found = next(filter(None, (_first_numbers(window, least) for window in windows)), None)
        if found is None:
            # Stop short of a header that the end of the window may have cut.
            at_end = len(source.peek(SEGMENT_BYTES)) < SEGMENT_BYTES
            yield Segment(source.take(SEGMENT_BYTES - (not at_end) * MARGIN_BYTES), _NO_NUMBERS)
            continue
        if isinstance(found, _Text) or found.start > 2 * MARGIN_BYTES:
            yield Segment(source.take(found.start), _NO_NUMBERS)
            found = found._replace(start=0)
        yield from (
            _unmarked(source, found.size) if isinstance(found, _Text) else _rows(source, found)
        )
        least = LEAST_ARRAY_BYTES


def _first_numbers(window: bytes, least_bytes: int) -> View | _Text | None:
    array = _first_array(window, least_bytes)
    for start, size in tar.members(window[: array.start] if array else window):
        if size < LEAST_MEMBER_BYTES or window.startswith(npy.MAGIC, start):
            continue
        head = window[start : start + LEAST_MEMBER_BYTES]
        image = netpbm.read_header(head)
        if image and not image.is_plain and 0 < _array_bytes(image.view) <= size:
            return image.view._replace(start=start + image.view.start)
        if len(head.translate(None, _TABLE_SIGNS)) < (1 - LEAST_MEMBER_SIGNS) * len(head):
            return _Text(start, size)
    return array


def _first_array(window: bytes, least_bytes: int) -> View | None:
    place = -1
    while (place := window.find(npy.MAGIC, place + 1)) >= 0:
        header, layout = npy.read_header(io.BytesIO(window[place : place + MARGIN_BYTES]))
        if layout is not None:
            rows, *row_shape = (layout.shape[::-1] if layout.is_fortran else layout.shape) or (1,)
            view = View(layout.dtype, tuple(row_shape), start=place + len(header), rows=rows)
            if _array_bytes(view) >= least_bytes:
                return view
    return None


def _array_bytes(view: View) -> int:
    return (view.rows or 0) * view.row_bytes


def _rows(source: _Source, view: View) -> Iterator[Segment]:
    """The view's rows, until they or the stream end."""
    view = _with_short_rows(view)
    most = min(SEGMENT_BYTES // view.row_bytes, SEGMENT_VALUES // math.prod(view.row_shape))
    while view.rows != 0 and source.peek(1):
        size = view.start + min(most, view.rows or most) * view.row_bytes
        if len(source.peek(size + MARGIN_BYTES)) < size + MARGIN_BYTES:
            size += MARGIN_BYTES
        data = source.take(size)
        yield Segment(data, view)
        view = view._replace(start=0, rows=view.rows and view.rows - rows_in(view, data.size))


def _with_short_rows(view: View) -> View:
    """The same bytes with the first axes merged until a row fits a segment."""
    while view.row_bytes > SEGMENT_BYTES or math.prod(view.row_shape) > SEGMENT_VALUES:
        if view.packed and (len(view.row_shape) == 1 or math.prod(view.row_shape[1:]) % 8):
            shorter = BIT_STREAM
        elif view.row_shape:
            shorter = view._replace(row_shape=view.row_shape[1:])
        else:
            shorter = View(np.dtype(np.uint8))
        rows = view.rows and _array_bytes(view) // shorter.row_bytes
        view = shorter._replace(start=view.start, rows=rows)
    return view
