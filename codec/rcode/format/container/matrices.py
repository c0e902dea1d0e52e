"""Sparse matrices: frames whose blocks each hold some rows, and say which."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import xxhash

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.catalog import Model
from rcode.format.container import reading
from rcode.format.container.block import Block, Form, checksum
from rcode.format.container.items import Item
from rcode.format.container.source import Source
from rcode.format.transforms import csr
from rcode.format.transforms.csr.head import (
    INDEX_DTYPES,
    MOST_HEAD_BYTES,
    MatrixHead,
    MatrixLayout,
    padding,
)
from rcode.format.transforms.csr.run import Rows, are_within, require
from rcode.kernels.pipeline import SizedJob, in_order

# What a matrix is whose writer was stopped before its first block.
_UNKNOWN = MatrixLayout("csr_array", INDEX_DTYPES[0], np.dtype(np.float64), (0, 0), 0)


class MatrixBlock(NamedTuple):
    block: Block
    head: MatrixHead
    head_size: int

    def arrays(self, content: np.ndarray) -> list[np.ndarray]:
        """The three arrays in decoded content, checked, since SciPy trusts indices."""
        layout = self.head.layout
        first, indices, values = self.head.arrays(content, self.head_size)
        if indices.size:
            require(are_within(indices, layout.width))
            require(not layout.is_coo or are_within(first, layout.shape[layout.axis]))
        return [first, indices, values]


class StoredMatrix(NamedTuple):
    """A matrix that has been found but not decoded. `length` counts rows; in COO, entries."""

    layout: MatrixLayout
    length: int
    blocks: list[MatrixBlock]

    @property
    def shape(self) -> tuple[int, ...]:
        shape, axis = self.layout.shape, self.layout.axis
        if self.layout.is_coo or len(shape) == 1:
            return shape
        return (*shape[:axis], self.length, *shape[axis + 1 :])

    @property
    def entries(self) -> int:
        return sum(block.head.entries for block in self.blocks)

    def index_dtype(self, entries: int, rows: int) -> np.dtype:
        """The stored one, unless rows were appended until it no longer holds their number."""
        is_long = max(entries, rows, *self.layout.shape) > np.iinfo(np.int32).max
        return INDEX_DTYPES[1] if is_long else self.layout.index_dtype


def is_matrix(item: Item) -> bool:
    """Told from the blocks, for a salvaged item may lack its first frame."""
    is_bytes = item.header.is_file or item.blocks[0].form != Form.BYTES
    return not is_bytes and item.blocks[0].model == Model.CSR


def find(source: Source, item: Item, is_salvaged: bool = False) -> StoredMatrix:
    """Reads the blocks' heads. In a salvaged matrix, the rows of missing blocks are empty."""
    layout, length = None, 0
    blocks: list[MatrixBlock] = []
    pieces: list[MatrixBlock] = []  # of a long row; a writer that was stopped leaves some over
    for block in item.blocks:
        if not block.size:
            continue
        found = _read_head(source, block)
        head = found.head
        layout = layout or head.layout
        require(head.layout == layout and (head.first == length or is_salvaged))
        pieces = [*pieces, found] if head.piece else [found]
        is_whole = head.piece + 1 == len(pieces) and pieces[0].head.first == head.first
        require(is_whole or is_salvaged)
        require(head.first >= length and (head.rows == 1 or not (head.piece or head.goes_on)))
        if not head.goes_on:
            blocks += pieces if is_whole else []
            length, pieces = head.first + (head.entries if layout.is_coo else head.rows), []
    layout = layout or _UNKNOWN
    require(layout.is_coo or len(layout.shape) == 2 or length == 1)
    return StoredMatrix(layout, length, blocks)


def _read_head(source: Source, block: Block) -> MatrixBlock:
    require(block.model == Model.CSR and block.form == Form.BYTES)
    source.position = block.payload_start
    start = source.take(min(block.payload_end - block.payload_start, MOST_HEAD_BYTES))
    head, packed = csr.head_of(start)
    require(head.content_size(len(packed)) == block.size)
    return MatrixBlock(block, head, len(packed))


def decode(
    source: Source, blocks: list[MatrixBlock], threads: int | None
) -> Iterator[tuple[MatrixHead, list[np.ndarray]]]:
    decoded = reading.decode_blocks(source, (found.block for found in blocks), threads)
    for found, (_, content) in zip(blocks, decoded, strict=True):
        yield found.head, found.arrays(content)


def read_rows(source: Source, matrix: StoredMatrix, threads: int | None) -> list[np.ndarray]:
    """`data`, `indices` and `indptr` of a CSR or CSC matrix."""
    count, dtype = matrix.entries, matrix.layout.dtype
    index_dtype = matrix.index_dtype(count, matrix.length)
    starts = _allocate(matrix.length + 1, index_dtype)
    starts[:] = 0
    if len(matrix.blocks) == 1:
        [(head, (lengths, indices, values))] = decode(source, matrix.blocks, threads)
        starts[head.first + 1 : head.first + 1 + head.rows] = lengths
        return [values, indices.astype(index_dtype, copy=False), np.cumsum(starts, out=starts)]

    values, indices = _allocate(count, dtype), _allocate(count, index_dtype)
    edges = itertools.pairwise([0, *itertools.accumulate(b.head.entries for b in matrix.blocks)])
    jobs = (
        SizedJob(
            partial(_fill, found, found.block.payload(source), indices[low:high], values[low:high]),
            found.block.size,
        )
        for found, (low, high) in zip(matrix.blocks, edges, strict=True)
    )
    for (_, head, _), lengths in zip(matrix.blocks, in_order(jobs, threads), strict=True):
        starts[head.first + 1 : head.first + 1 + head.rows] += lengths
    return [values, indices, np.cumsum(starts, out=starts)]


def _fill(
    found: MatrixBlock, payload: memoryview, indices: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Decode a block straight into a matrix's arrays, and return its rows' lengths."""
    block, head, _ = found
    stored = indices.astype(head.layout.index_dtype, copy=False)
    rows, reader = Rows(np.empty(head.rows, np.int64), stored, values), wire.Reader(payload)
    reader.varint()
    packed = reader.sized()
    csr.read_rows(reader, rows)
    hasher = xxhash.xxh3_64(seed=(block.seed + block.position) % 2**64)
    for data in (packed, *(array.view(np.uint8).data for array in rows)):
        hasher.update(data)
        hasher.update(padding(len(data)))
    if checksum(hasher.intdigest(), block.is_last) != block.checksum:
        raise FormatError("the data is damaged: a block's checksum is wrong")
    require(not stored.size or are_within(stored, head.layout.width))
    if stored is not indices:
        indices[:] = stored
    return rows.lengths


def read_triples(source: Source, matrix: StoredMatrix, threads: int | None) -> list[np.ndarray]:
    """`data` of a COO matrix, and its indices along each axis."""
    shape, axis = matrix.layout.shape, matrix.layout.axis
    others = (*shape[:axis], *shape[axis + 1 :])
    wholes = [_allocate(matrix.entries, matrix.index_dtype(0, 0)) for _ in shape]
    wholes, filled = [_allocate(matrix.entries, matrix.layout.dtype), *wholes], 0
    for _, (major, minor, values) in decode(source, matrix.blocks, threads):
        rest = [minor] * len(others)
        if len(others) > 1 and minor.size:
            rest = list(np.unravel_index(minor, others))
        for whole, array in zip(wholes, [values, *rest[:axis], major, *rest[axis:]], strict=True):
            whole[filled : filled + array.size] = array
        filled += values.size
    return wholes


def _allocate(count: int, dtype: np.dtype) -> np.ndarray:
    require(count * dtype.itemsize < 2**63)
    return np.frombuffer(reading.allocate(count * dtype.itemsize), dtype)
