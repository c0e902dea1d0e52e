"""Sparse matrices as version 1 stored them: a frame with an outline, and three with entries.

A "row" here is a run of entries that `indptr` delimits: a column, in a CSC matrix.
"""

import sys
from typing import NamedTuple

import numpy as np
import xxhash

from rcode.format import wire
from rcode.format.container import items, reading
from rcode.format.container.header import Kind
from rcode.format.container.items import Item
from rcode.format.container.source import Source
from rcode.format.transforms.csr.head import CLASSES, INDEX_DTYPES, VALUE_KINDS
from rcode.format.transforms.csr.run import require

_COMPRESSED_CLASSES = 4
_CELLS_AN_ENTRY_LIMIT = 1024
_MOST_OUTLINE_BYTES = 8 * wire.MAX_VARINT_BYTES


class Outline(NamedTuple):
    """The content of the frame that opens a sparse matrix."""

    class_name: str
    index_number: int
    entries: int
    digest: int
    shape: tuple[int, ...]

    @property
    def table_shape(self) -> tuple[int, int]:
        rows, columns = (1, *self.shape)[-2:]
        return (columns, rows) if self.class_name.startswith("csc") else (rows, columns)


class Entries(NamedTuple):
    values: np.ndarray
    columns: np.ndarray
    row_starts: np.ndarray

    def digest(self) -> int:
        hasher = xxhash.xxh3_64()
        for part in self:
            hasher.update(part.view(np.uint8).data)
        return hasher.intdigest() % 2**32

    def fit(self, shape: tuple[int, int]) -> bool:
        """Whether SciPy, which trusts indices, can use these in a matrix of `shape`."""
        starts, columns = self.row_starts, self.columns
        return bool(
            len(starts) == shape[0] + 1
            and starts[0] == 0
            and starts[-1] == len(columns) == len(self.values)
            and (starts[:-1] <= starts[1:]).all()
            and (not len(columns) or 0 <= columns.min() <= columns.max() < shape[1])
        )


def read(
    source: Source, item: Item, threads: int | None, max_bytes: int | None
) -> tuple[Outline, Entries]:
    outline = read_outline(source, item)
    shape, index_dtype = outline.table_shape, INDEX_DTYPES[outline.index_number]
    lengths, gaps, values = item.parts
    dtype = values.header.dtype
    index_bytes = (outline.entries + shape[0] + 1) * index_dtype.itemsize
    items.check_size(outline.entries * dtype.itemsize + index_bytes, max_bytes)
    require(dtype.kind in VALUE_KINDS and dtype.isnative)
    if values.header.kind == Kind.ARRAY:
        require(
            values.shape == shape
            and 0 < values.size <= _CELLS_AN_ENTRY_LIMIT * outline.entries * dtype.itemsize
        )
        require(not lengths.size and not gaps.size)
        entries = _read_table(source, values, outline, threads)
    else:
        require(lengths.header.dtype == gaps.header.dtype == index_dtype)
        require(lengths.shape == shape[:1] and gaps.shape == values.shape == (outline.entries,))
        entries = _from_gaps(*(items.decode_array(source, part, threads) for part in item.parts))
    require(entries.fit(shape) and entries.digest() == outline.digest)
    return outline, entries


def read_outline(source: Source, item: Item) -> Outline:
    require(item.size <= _MOST_OUTLINE_BYTES)
    reader = wire.Reader(items.decode_array(source, item, 1).tobytes())
    class_name = CLASSES[reader.varint(_COMPRESSED_CLASSES - 1)]
    index_number = reader.varint(len(INDEX_DTYPES) - 1)
    entries, digest = reader.varint(np.iinfo(INDEX_DTYPES[index_number]).max), reader.varint()
    shape = tuple(reader.varint(sys.maxsize) for _ in range(reader.varint(2)))
    require(len(shape) > 0)
    return Outline(class_name, index_number, entries, digest, shape)


def _from_gaps(lengths: np.ndarray, gaps: np.ndarray, values: np.ndarray) -> Entries:
    starts = np.zeros(len(lengths) + 1, lengths.dtype)
    np.cumsum(lengths, out=starts[1:])
    require(starts[-1] == len(gaps) and bool((starts[:-1] <= starts[1:]).all()))
    firsts = starts[:-1][lengths > 0]
    if len(firsts):  # one running sum serves all rows if each first gap undoes the row before
        gaps[firsts[1:]] -= np.add.reduceat(gaps, firsts, dtype=gaps.dtype)[:-1]
    return Entries(values, np.cumsum(gaps, out=gaps), starts)


def _read_table(source: Source, table: Item, outline: Outline, threads: int | None) -> Entries:
    height, width = table.shape
    dtype, index_dtype = table.header.dtype, INDEX_DTYPES[outline.index_number]
    values, columns, starts = (
        reading.allocate(count * part_dtype.itemsize).view(part_dtype)
        for count, part_dtype in (
            (outline.entries, dtype),
            (outline.entries, index_dtype),
            (height + 1, index_dtype),
        )
    )
    starts[0] = filled = 0
    for block, content in reading.decode_blocks(source, table.blocks, threads):
        require(block.size % dtype.itemsize == 0)
        cells, start = content.view(dtype), block.position // dtype.itemsize
        places = np.flatnonzero(cells != 0)
        stop = filled + len(places)
        require(stop <= outline.entries)
        values[filled:stop] = cells[places]
        places += start
        ending = np.arange(start // width, (start + len(cells)) // width) + 1
        starts[ending] = filled + np.searchsorted(places, ending * width)
        columns[filled:stop] = places % width
        filled = stop
    return Entries(values[:filled], columns[:filled], starts)
