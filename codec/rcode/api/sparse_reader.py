"""The rows of a sparse matrix on disk, for `ArrayReader`."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcode.api import sparse
from rcode.format.container import items, matrices, outlined
from rcode.format.container.header import Kind
from rcode.format.container.items import Item
from rcode.format.container.matrices import MatrixBlock
from rcode.format.container.source import Source
from rcode.format.transforms.csr.run import Rows


class SparseRowReader:
    """Decodes the blocks that hold the rows asked. A matrix not stored by rows is decoded once."""

    def __init__(
        self, source: Source, item: Item, threads: int | None, max_bytes: int | None
    ) -> None:
        self._item, self._threads, self._max_bytes = item, threads, max_bytes
        self._whole: Any = None
        self._latest: tuple[int, Rows] | None = None  # kept for those who read row by row
        self._is_by_rows = False
        position = source.position
        if item.header.kind == Kind.SPARSE:
            self.shape = outlined.read_outline(source, item).shape
            self.dtype = item.parts[-1].header.dtype
        else:
            self._matrix = matrix = matrices.find(source, item)
            self.shape, self.dtype = matrix.shape, matrix.layout.dtype
            self._is_by_rows = matrix.layout.is_csr
            self._tops = np.array([found.head.first for found in matrix.blocks], np.int64)
            self._bottoms = self._tops + [found.head.rows for found in matrix.blocks]
        source.position = position

    def read(self, source: Source, rows: range | np.ndarray) -> Any:
        """The matrix of these rows, which are in ascending order."""
        if not self._is_by_rows:
            if self._whole is None:
                items.check_size(4 * self.shape[0], self._max_bytes)  # for the rows' starts
                whole = sparse.read(source, self._item, self._threads, self._max_bytes)
                self._whole = whole.tocsr() if whole.ndim <= 2 else whole
            return self._whole[np.asarray(rows, np.int64)]
        layout = self._matrix.layout
        items.check_size(len(rows) * layout.index_dtype.itemsize, self._max_bytes)
        wanted = np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
        lows, highs = np.searchsorted(wanted, (self._tops, self._bottoms))
        numbers = np.flatnonzero(highs > lows).tolist()
        starts = np.zeros(len(rows) + 1, np.int64)
        indices, values = [np.empty(0, layout.index_dtype)], [np.empty(0, layout.dtype)]
        count, entry_bytes = 0, layout.index_dtype.itemsize + layout.dtype.itemsize
        for number, run in zip(numbers, self._decode(source, numbers), strict=True):
            low, high = lows[number], highs[number]
            picked = _picked(run, wanted[low:high] - self._tops[number])
            starts[low + 1 : high + 1] += picked.lengths
            count += picked.indices.size
            items.check_size(count * entry_bytes, self._max_bytes)
            indices.append(picked.indices)
            values.append(picked.values)
        index_dtype = self._matrix.index_dtype(count, len(rows))
        arrays = [np.concatenate(values), np.concatenate(indices, dtype=index_dtype)]
        arrays.append(np.cumsum(starts, dtype=index_dtype))
        return sparse.assemble(layout.class_name, (len(rows), layout.width), arrays)

    def _decode(self, source: Source, numbers: list[int]) -> Iterator[Rows]:
        latest = self._latest
        known = [latest[1]] if latest and numbers[:1] == [latest[0]] else []
        blocks: list[MatrixBlock] = [self._matrix.blocks[n] for n in numbers[len(known) :]]
        decoded = (Rows(*arrays) for _, arrays in matrices.decode(source, blocks, self._threads))
        for number, run in zip(numbers, itertools.chain(known, decoded), strict=True):
            self._latest = number, run
            yield run


def _picked(run: Rows, rows: np.ndarray) -> Rows:
    """Some rows of a block, in ascending order."""
    lengths, starts = run.lengths[rows], run.starts()[rows]
    count = int(lengths.sum())
    if rows[-1] - rows[0] < rows.size:
        entries = slice(starts[0], starts[0] + count)
        return Rows(lengths, run.indices[entries], run.values[entries])
    places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(count)
    return Rows(lengths, run.indices[places], run.values[places])
