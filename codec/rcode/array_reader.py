"""An array on disk, read a few rows at a time."""

import bisect
import contextlib
import operator
import threading
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from rcode import files
from rcode.container import items, reading
from rcode.container.block import Block, Form
from rcode.container.header import Kind
from rcode.container.pipeline import check_threads


class ArrayReader:
    """Indexes a compressed array like NumPy's, decoding only the blocks that hold the rows asked.

    The first index is an integer or a slice. A Fortran-order array has a part of every row in
    every block, so each read of one decodes all of it.
    """

    def __init__(
        self, file: files.File, *, threads: int | None = None, max_bytes: int | None = None
    ) -> None:
        check_threads(threads)
        with contextlib.ExitStack() as resources:
            self._source = resources.enter_context(files.open_source(file))
            self._item = next(items.items(self._source))
            if self._item.header.kind in (Kind.BYTES, Kind.SPARSE):
                raise ValueError("the file does not hold a dense array: use rcode.load or open")
            items.check_whole(self._item)
            self._resources = resources.pop_all()
        self.shape = self._item.shape
        self.dtype = self._item.header.dtype
        self.ndim = len(self.shape)
        self._threads = threads
        self._max_bytes = max_bytes
        self._starts = [block.position for block in self._item.blocks]
        self._latest: reading.Decoded | None = None  # kept for those who read row by row
        self._lock = threading.Lock()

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
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if first is Ellipsis or isinstance(first, tuple) or self._item.header.is_fortran:
            items.check_size(self._item.size, self._max_bytes)
            with self._lock:
                return items.decode_array(self._source, self._item, self._threads)[key]
        if isinstance(first, slice):
            rows = range(len(self))[first]
            if rows.step < 0:
                return self._read(rows[::-1])[::-1, *rest]
            return self._read(rows)[:, *rest]
        if isinstance(first, bool) or not isinstance(first, int | np.integer):
            raise TypeError(
                f"the first index must be an integer or a slice, not {type(first).__name__}"
            )
        if not -len(self) <= first < len(self):
            raise IndexError(f"row {first} is outside an array of {len(self)} rows")
        row = operator.index(first) % len(self)
        return self._read(range(row, row + 1))[0, *rest]

    def _read(self, rows: range) -> np.ndarray:
        """Rows in ascending order."""
        row_bytes = self._item.header.row_bytes
        items.check_size(len(rows) * row_bytes, self._max_bytes)
        content = reading.allocate(len(rows) * row_bytes)
        if content.size:
            with self._lock:
                for decoded in self._decode(self._touched(rows)):
                    _copy_rows(decoded, rows, content.reshape(len(rows), row_bytes))
        return np.ndarray((len(rows), *self.shape[1:]), self.dtype, content)

    def _touched(self, rows: range) -> list[int]:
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
        wanted = [blocks[number] for number in sorted(needed)]
        for decoded in reading.decode_blocks(self._source, wanted, self._threads, known=latest):
            self._latest = decoded
            yield decoded


def _overlap(rows: range, first: int, stop: int) -> range:
    """The places in `rows` of those that lie from `first` up to `stop`."""
    return range(bisect.bisect_left(rows, first), bisect.bisect_left(rows, stop))


def _copy_rows(decoded: reading.Decoded, rows: range, out: np.ndarray) -> None:
    """Copy all that a block holds of `rows` into `out`, which has a row of bytes for each."""
    row_bytes = out.shape[1]
    start, end = decoded.block.position, decoded.block.end
    if whole := _overlap(rows, -(-start // row_bytes), end // row_bytes):
        offset = rows[whole[0]] * row_bytes - start
        span = (rows[whole[-1]] + 1) * row_bytes - start
        table = decoded.content[offset:span].reshape(-1, row_bytes)
        out[whole.start : whole.stop] = table[:: rows.step]
    for row in {start // row_bytes, end // row_bytes}:  # may lie partly in other blocks
        if row in rows:
            base = row * row_bytes
            low, high = max(start, base), min(end, base + row_bytes)
            out[rows.index(row), low - base : high - base] = decoded.content[
                low - start : high - start
            ]
