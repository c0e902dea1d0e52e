"""Finds frames and their blocks, and decodes blocks."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog
from rcode.format.container import dtypes, layout
from rcode.format.container.block import Block, Form, checksum, digest, read_block
from rcode.format.container.chaining import prefix_of, units_of
from rcode.format.container.header import BYTE, MAGIC, Header, read_header
from rcode.format.container.source import Source
from rcode.format.models import zstd
from rcode.kernels.pipeline import in_order


class Decoded(NamedTuple):
    """A block's content as 1-D uint8."""

    block: Block
    content: np.ndarray


def headers(source: Source) -> Iterator[Header]:
    """The header of each frame. The caller reads the frame's blocks before asking for more."""
    yield read_header(source, source.take_some(len(MAGIC)))
    while magic := source.take_some(len(MAGIC)):
        if not MAGIC.startswith(magic):
            raise FormatError("the last frame is followed by bytes that are not rcode data")
        yield read_header(source, magic)


def frame_blocks(source: Source, header: Header) -> Iterator[Block]:
    """The blocks that follow `header`. On a pipe, take each payload before the next block."""
    seed = header.seed()
    block = read_block(source, header, seed, is_first=True)
    while True:
        yield block
        source.position = block.payload_end
        if block.is_last:
            return
        expected = block.end
        block = read_block(source, header, seed, is_first=False)
        if block.position != expected:
            raise FormatError("the data is damaged: a block is missing or out of order")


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
    jobs = (partial(_begin, block, block.payload(source), out) for block in blocks)
    previous = None
    for decoded, unread in in_order(jobs, threads):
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
    if checksum(digest(content, block.seed, block.position), block.is_last) != block.checksum:
        raise FormatError("the data is damaged: a block's checksum is wrong")


def _decode_values(block: Block, payload: memoryview, content: np.ndarray) -> None:
    dtype = block.header.dtype if block.form == Form.VALUES else BYTE
    native = dtypes.native(dtype)
    values = content.view(native)
    if block.form != Form.BYTES:
        values = values.reshape(layout.block_shape(block.header.coded_shape, values.size))
    try:
        catalog.decode(block.model, payload, values)
    except MemoryError:
        raise FormatError("a block's model needs more than fits in memory") from None
    if native != dtype:
        dtypes.swap_foreign_fields(content.view(dtype))
