"""Finds frames and their blocks, and decodes blocks."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rcode.errors import CutShort, FormatError
from rcode.format.container import dtypes, layout, marks, tails
from rcode.format.container.block import Block, Form, decode_into, empty_last, read_block, verify
from rcode.format.container.chaining import prefix_of, units_of
from rcode.format.container.header import BYTE, MAGIC, Header, Kind, read_header
from rcode.format.container.source import Source
from rcode.format.models import zstd
from rcode.kernels.batches import batches
from rcode.kernels.pipeline import SizedJob, in_order

_UNMARKED = marks.Status()


class Decoded(NamedTuple):
    """A block's content as 1-D uint8."""

    block: Block
    content: np.ndarray


class ForeignTail(FormatError):
    """Whole frames are followed by something else."""


def headers(source: Source) -> Iterator[Header]:
    """The header of each frame. The caller reads the frame's blocks before asking for more."""
    source.status = _UNMARKED
    is_empty = True
    while header := next_header(source):
        if header.kind != Kind.MARK:
            is_empty = False
            yield header
    if is_empty:
        promise = source.status.promise
        if source.status.torn_at is None:
            tails.end_at(source, source.position, CutShort())
        yield marks.header_of_nothing(bool(promise and promise.holds_rows))


def next_header(source: Source) -> Header | None:
    """The header of the next frame or mark, or None at the end. A mark is read whole."""
    start = source.position
    if not (magic := source.take_some(len(MAGIC))):
        tails.check_end(source)
        return None
    try:
        if start and not MAGIC.startswith(magic):
            raise ForeignTail("the last frame is followed by bytes that are not rcode data")
        header = read_header(source, magic)
        if header.kind == Kind.MARK:
            _read_mark(source, header.as_read)
    except FormatError as error:
        tails.end_at(source, start, error)
        return None
    return header


def _read_mark(source: Source, start: bytes) -> None:
    status = source.status = marks.read(source, start, source.status)
    if promise := status.promise:
        if source.size is not None and source.size < promise.end:
            source.measure_again()  # the writer may have closed the file a moment ago
        if status.is_open and promise.end <= source.position:
            source.make_seekable()  # to see ahead whether a block is whole


def frame_blocks(source: Source, header: Header) -> Iterator[Block]:
    """The blocks that follow `header`. On a pipe, take each payload before the next block.

    Where a writer was stopped within the frame, a block without content stands in for its last.
    """
    seed = header.seed()
    expected, is_first = header.start, True
    while True:
        start = source.position
        try:
            block = read_block(source, header, seed, is_first)
        except FormatError as error:
            if not (header.is_open or header.is_npy):
                raise
            tails.end_at(source, start, error)
            block = empty_last(header, expected, source.position)
        if block.position != expected:
            raise FormatError("the data is damaged: a block is missing or out of order")
        yield block
        source.position = block.payload_end
        if block.is_last:
            return
        expected, is_first = block.end, False


def decode_blocks(
    source: Source,
    blocks: Iterable[Block],
    threads: int | None,
    out: np.ndarray | None = None,
    known: Decoded | None = None,
) -> Iterator[Decoded]:
    """Decode blocks, each to its position in `out` or else to memory of its own.

    A chained block needs the block before it, either among `blocks` or as `known`.
    """
    jobs = (
        SizedJob(partial(_begin, block, block.payload(source), out), block.size) for block in blocks
    )
    previous = None
    for decoded, unread in itertools.chain.from_iterable(in_order(batches(jobs), threads)):
        if unread is not None:
            _decode_chained(decoded, unread, (previous, known))
        yield decoded
        previous = decoded


def allocate(size: int) -> np.ndarray:
    try:
        return np.empty(size, np.uint8)
    except MemoryError:
        raise too_large(size) from None


def too_large(size: int) -> FormatError:
    return FormatError(f"the data needs {size:,} bytes, more than fits in memory")


def _begin(
    block: Block, payload: memoryview, out: np.ndarray | None
) -> tuple[Decoded, memoryview | None]:
    """Decode a block or, if it is chained and must wait its turn, hand back its payload."""
    content = allocate(block.size) if out is None else out[block.position : block.end]
    if block.form == Form.CHAINED:
        return Decoded(block, content), payload
    if block.size:
        _decode_values(block, payload, content)
    _verify(block, content)
    return Decoded(block, content), None


def _decode_chained(begun: Decoded, payload: memoryview, earlier: Iterable[Decoded | None]) -> None:
    block, content = begun
    for previous in earlier:
        if previous and previous.block.end == block.position:
            prefix = prefix_of(previous.content, block.header)
            zstd.read(payload, units_of(content, block.header), prefix)
            return _verify(block, content)
    raise FormatError("a block repeats parts of one that is damaged")


def _verify(block: Block, content: np.ndarray) -> None:
    verify(content, block.seed, block.position, block.is_last, block.checksum)


def _decode_values(block: Block, payload: memoryview, content: np.ndarray) -> None:
    dtype = block.header.dtype if block.form == Form.VALUES else BYTE
    native = dtypes.native(dtype)
    values = content.view(native)
    if block.form != Form.BYTES:
        values = values.reshape(layout.block_shape(block.header.coded_shape, values.size))
    decode_into(block.model, payload, values)
    if native != dtype:
        dtypes.swap_foreign_fields(content.view(dtype))
