"""`info`: what compressed data holds, from its headers alone."""

import contextlib
import os
from typing import Any, NamedTuple

import numpy as np

from rcode.api import files
from rcode.format import catalog, rules
from rcode.format.container import reading
from rcode.format.container.block import Block, Form
from rcode.format.container.header import Header
from rcode.format.container.items import Item
from rcode.format.container.source import Source


class BlockInfo(NamedTuple):
    model: str
    description: str
    original_bytes: int
    payload_bytes: int
    rule: str  # that gave the probabilities for most of the block


class FrameInfo(NamedTuple):
    """`shape` is that of the array up to the end of this frame."""

    kind: str
    dtype: np.dtype
    shape: tuple[int, ...]
    original_bytes: int
    compressed_bytes: int
    blocks: tuple[BlockInfo, ...]


class Info(NamedTuple):
    """`is_finished` is false while a writer has the file open, or if it never closed it."""

    frames: tuple[FrameInfo, ...]
    is_finished: bool = True

    @property
    def blocks(self) -> tuple[BlockInfo, ...]:
        return tuple(block for frame in self.frames for block in frame.blocks)

    @property
    def original_bytes(self) -> int:
        return sum(frame.original_bytes for frame in self.frames)

    @property
    def compressed_bytes(self) -> int:
        return sum(frame.compressed_bytes for frame in self.frames)


def info(data: Any) -> Info:
    """The frames and blocks in compressed bytes, a path or an open file. Nothing is decoded."""
    is_file = isinstance(data, str | os.PathLike) or hasattr(data, "readinto")
    with (
        files.open_source(data)
        if is_file
        else contextlib.nullcontext(Source(files.flat_bytes(data)))
    ) as source:
        frames = []
        start = 0
        for header in reading.headers(source):
            frames.append(_frame_info(source, header, start))
            start = source.position
        size = frames[-1].compressed_bytes + source.position - start  # with any closing mark
        return Info(
            (*frames[:-1], frames[-1]._replace(compressed_bytes=size)), source.status.is_finished
        )


def _frame_info(source: Source, header: Header, start: int) -> FrameInfo:
    item = Item(header, [])
    blocks = []
    for block in reading.frame_blocks(source, header):
        item.blocks.append(block)
        blocks.append(_block_info(block, block.payload(source)))
    return FrameInfo(
        header.kind.name.lower().replace("_", " "),
        header.dtype,
        item.shape,
        len(header.npy_header) + item.size - header.start,
        source.position - start,
        tuple(blocks),
    )


def _block_info(block: Block, payload: memoryview) -> BlockInfo:
    description = catalog.describe(block.model, payload)
    if block.form == Form.CHAINED:
        description += ", repeating the block before"
    rule = rules.rule_of(block.model, payload)
    return BlockInfo(block.model.name.lower(), description, block.size, len(payload), rule)
