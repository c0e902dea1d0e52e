"""An array on disk, read a few rows at a time."""

import bisect
import contextlib
import math
import os
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from rcode.api import files, loading
from rcode.api.sparse_reader import SparseRowReader
from rcode.format.container import items, reading
from rcode.format.container.block import Block, Form
from rcode.format.container.header import Kind
from rcode.format.container.source import Source
from rcode.kernels.pipeline import check_threads

Rows = range | np.ndarray  # in ascending order, each once


class ArrayReader:
    """Indexes a compressed array like NumPy's, decoding only the blocks that hold the rows asked.

    A Fortran-order array has a part of every row in every block, so each read of one decodes all
    of it. A reader that was given a path can be pickled, and used after a fork. The rows of a
    sparse matrix come as a sparse matrix.

    It holds the rows that were in the file when it was opened. `is_finished` is false if their
    writer had not closed the file.
    """

    def __init__(
        self, file: files.File, *, threads: int | None = None, max_bytes: int | None = None
    ) -> None:
        check_threads(threads)
        with contextlib.ExitStack() as resources:
            self._source = resources.enter_context(files.open_source(file))
            self._path = None
            if files.is_path(file) and self._source.size is not None:
                self._path = Path(os.fsdecode(file)).absolute()
            found = items.items(self._source)
            self._item = next(found)
            if self._item.header.kind in (Kind.BYTES, Kind.REORDERED, Kind.MAPPING):
                raise ValueError("the file does not hold an array: use rcode.load or open")
            items.check_whole(self._item)
            if self._path:
                loading.refuse_more(found)
            else:
                items.pass_closing_mark(self._source)
            self.is_finished = self._source.status.is_finished
            self._sparse = None
            if self._item.header.is_sparse:
                self._sparse = SparseRowReader(self._source, self._item, threads, max_bytes)
            self._resources = contextlib.ExitStack() if self._path else resources.pop_all()
        self.shape = (self._sparse or self._item).shape
        self.dtype = (self._sparse or self._item.header).dtype
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self._threads = threads
        self._max_bytes = max_bytes
        self._starts = [block.position for block in self._item.blocks]
        self._latest: reading.Decoded | None = None  # kept for those who read row by row
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._path:
            raise TypeError("only an ArrayReader that was given a path can be pickled")
        return partial(type(self), threads=self._threads, max_bytes=self._max_bytes), (self._path,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._latest = None
        self._resources.close()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self._sparse:
            raise TypeError("the file holds a sparse matrix: use reader[:].toarray()")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if self._item.header.is_fortran or not self.shape:
            return self._read_all()[key]
        if isinstance(first, slice):
            rows = range(len(self))[first]
            if rows.step < 0:
                return self._read(rows[::-1])[::-1, *rest]
            return self._read(rows)[:, *rest] if rest else self._read(rows)
        index = np.asarray(first)
        if index.dtype == bool and index.shape == self.shape[:1]:
            index = np.flatnonzero(index)
        if index.dtype.kind not in "iu":  # such as `...` and None, which leave every row wanted
            return self._read_all()[key]
        if (outside := index[(index < -len(self)) | (index >= len(self))]).size:
            raise IndexError(f"row {outside[0]} is outside an array of {len(self)} rows")
        if not index.ndim:
            row = int(index) % len(self)
            return self._read(range(row, row + 1))[0, *rest]
        wanted, places = np.unique(index.astype(np.int64) % len(self), return_inverse=True)
        return self._read(wanted)[places.reshape(index.shape), *rest]

    def _opened(self) -> contextlib.AbstractContextManager[Source]:
        """A path is opened for each read, since forked processes would share one position in it."""
        return files.open_source(self._path) if self._path else contextlib.nullcontext(self._source)

    def _read_all(self) -> Any:
        if self._sparse:
            return self._read(range(len(self)))
        items.check_size(self._item.size, self._max_bytes)
        with self._lock, self._opened() as source:
            return items.decode_array(source, self._item, self._threads)

    def _read(self, rows: Rows) -> Any:
        if self._sparse:
            with self._lock, self._opened() as source:
                return self._sparse.read(source, rows)
        row_bytes = self._item.header.row_bytes
        items.check_size(len(rows) * row_bytes, self._max_bytes)
        content = reading.allocate(len(rows) * row_bytes)
        if content.size:
            with self._lock:
                for decoded in self._decode(self._touched(rows)):
                    _copy_rows(decoded, rows, content.reshape(len(rows), row_bytes))
        return np.ndarray((len(rows), *self.shape[1:]), self.dtype, content)

    def _touched(self, rows: Rows) -> list[int]:
        row_bytes = self._item.header.row_bytes
        first = bisect.bisect_right(self._starts, rows[0] * row_bytes) - 1
        stop = bisect.bisect_left(self._starts, (rows[-1] + 1) * row_bytes)
        blocks = self._item.blocks

        def holds_a_row(block: Block) -> bool:  # a long step may pass over it
            return bool(_overlap(rows, block.position // row_bytes, -(-block.end // row_bytes)))

        return [number for number in range(first, stop) if holds_a_row(blocks[number])]

    def _decode(self, numbers: list[int]) -> Iterator[reading.Decoded]:
        blocks = self._item.blocks
        latest = self._latest
        needed: set[int] = set()
        for number in numbers:
            while number not in needed and not (latest and blocks[number] is latest.block):
                needed.add(number)
                if blocks[number].form == Form.CHAINED:
                    number -= 1
        if latest:
            yield latest
        if wanted := [blocks[number] for number in sorted(needed)]:
            with self._opened() as source:
                for decoded in reading.decode_blocks(source, wanted, self._threads, known=latest):
                    self._latest = decoded
                    yield decoded


def _overlap(rows: Rows, first: int, stop: int) -> range:
    """The places in `rows` of those that lie from `first` up to `stop`."""
    return range(bisect.bisect_left(rows, first), bisect.bisect_left(rows, stop))


def _copy_rows(decoded: reading.Decoded, rows: Rows, out: np.ndarray) -> None:
    """Copy all that a block holds of `rows` into `out`, which has a row of bytes for each."""
    row_bytes = out.shape[1]
    start, end = decoded.block.position, decoded.block.end
    if whole := _overlap(rows, -(-start // row_bytes), end // row_bytes):
        offset = rows[whole[0]] * row_bytes - start
        span = (rows[whole[-1]] + 1) * row_bytes - start
        table = decoded.content[offset:span].reshape(-1, row_bytes)
        part = rows[whole.start : whole.stop]
        picks = slice(None, None, part.step) if isinstance(part, range) else part - part[0]
        out[whole.start : whole.stop] = table[picks]
    for row in {start // row_bytes, end // row_bytes}:  # may lie partly in other blocks
        for place in _overlap(rows, row, row + 1):
            base = row * row_bytes
            low, high = max(start, base), min(end, base + row_bytes)
            out[place, low - base : high - base] = decoded.content[low - start : high - start]
