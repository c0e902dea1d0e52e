"""Cuts a stream into blocks of bounded size, at places that suit its contents."""

import contextlib
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from rcode.encoder import dispatch
from rcode.encoder.choice import Settings
from rcode.encoder.files import locating, unmarked
from rcode.encoder.files.finds import Find
from rcode.encoder.files.raw import RawLayout
from rcode.encoder.files.stores import ENDLESS, Region, Spans, Store, store_of
from rcode.encoder.view import BIT_STREAM, View
from rcode.format.catalog import Coded
from rcode.format.container.reordered import Order

if TYPE_CHECKING:
    from rcode.encoder.files.excerpts import Unit

SEGMENT_BYTES = 2**24
SEGMENT_VALUES = 2**24
HEAD_BYTES = 2**16  # whether rows of bits are padded is judged from this much
MARGIN_BYTES = 2**12  # a trailer this short shares a segment with its rows

_DEFAULT = Settings()


class Segment(NamedTuple):
    """Consecutive bytes of the stream (1-D uint8), and what the user or a header says they hold."""

    data: np.ndarray
    view: View | None = None
    units: Sequence["Unit"] = ()
    order: Order = ()  # of all the stream's segments, unless they come as they lie in it

    @property
    def weight(self) -> int:
        """Its bytes once they are unpacked."""
        return self.data.size + sum(unit.growth for unit in self.units)

    def encode(self, settings: Settings) -> Coded:
        if not self.units:
            return dispatch.encode_bytes(self.data, settings, self.view)
        from rcode.encoder.files import layout

        return layout.encode(self.data, self.units, settings)


def segments(
    stream: BinaryIO,
    raw: RawLayout | None = None,
    settings: Settings = _DEFAULT,
    may_reorder: bool = True,
) -> Iterator[Segment]:
    """All of the stream's bytes, cut alike from a file and a pipe."""
    with contextlib.closing(store_of(stream)) as store:
        if raw is not None:
            yield from _rows(store, _raw_view(raw, bytes(store.read(0, HEAD_BYTES))))
        elif not (known := locating.format_of(bytes(store.read(0, locating.HEAD_BYTES)))):
            yield from _unmarked(store, 0, ENDLESS)
        elif known.name == "HDF5" and may_reorder:
            yield from _paired(store, settings)
        else:
            yield from _located(store, locating.locate(Region(store)), settings)


def _paired(store: Store, settings: Settings) -> Iterator[Segment]:
    from rcode.encoder.files import excerpts, pairing

    chunks, size = pairing.chunks_of(store), store.size()
    sections = pairing.sections(chunks, size)
    if not sections:
        yield from _located(store, chunks, settings)
    order = tuple(piece for section in sections for piece in section)
    for section in sections:
        block_bytes = excerpts.BLOCK_BYTES * len(section)  # with room for a pair's last chunks
        for segment in _located(
            Spans(store, section), pairing.finds_in(section, chunks), settings, block_bytes
        ):
            size -= segment.data.size
            yield segment._replace(order=order)
    if sections and (size or store.read(max(order)[1], 1)):
        raise ValueError("the file's size changed while it was being read")


def _located(
    store: Store, finds: Iterable[Find], settings: Settings, block_bytes: int = 0
) -> Iterator[Segment]:
    from rcode.encoder.files.excerpts import Excerpter

    excerpter, start = Excerpter(store, finds, block_bytes=block_bytes), 0
    while store.read(start, 1):
        stop = excerpter.border(start, suits_dense=settings == _DEFAULT)
        if excerpter.has_units(start, stop):
            data, units = excerpter.excerpt(start, stop)
            start += data.size
            store.release(start)
            yield Segment(data, units=units)
        else:
            start = yield from _unmarked(store, start, ENDLESS if excerpter.has_ended else stop)


def _unmarked(store: Store, start: int, stop: int) -> Generator[Segment, None, int]:
    def peek(start: int, size: int) -> memoryview:
        return memoryview(store.read(start, min(size, stop - start)))

    while peek(start, 1):
        data = peek(start, unmarked.block_size(partial(peek, start)))
        start += len(data)
        store.release(start)
        yield Segment(np.frombuffer(data, np.uint8))
    return start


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


def _rows(store: Store, view: View) -> Iterator[Segment]:
    view, start = _with_short_rows(view), 0
    rows = min(SEGMENT_BYTES // view.row_bytes, SEGMENT_VALUES // math.prod(view.row_shape))
    size = rows * view.row_bytes
    while data := store.read(start, size + MARGIN_BYTES):
        count = size if len(data) == size + MARGIN_BYTES else len(data)
        start += count
        store.release(start)
        yield Segment(np.frombuffer(data, np.uint8, count), view)


def _with_short_rows(view: View) -> View:
    """The same bytes with the first axes merged until a row fits a segment."""
    while view.row_bytes > SEGMENT_BYTES or math.prod(view.row_shape) > SEGMENT_VALUES:
        if view.packed and (len(view.row_shape) == 1 or math.prod(view.row_shape[1:]) % 8):
            view = BIT_STREAM
        elif view.row_shape:
            view = view._replace(row_shape=view.row_shape[1:])
        else:
            view = View(np.dtype(np.uint8))
    return view
