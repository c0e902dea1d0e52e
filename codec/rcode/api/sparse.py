"""SciPy's CSR and CSC matrices, in time and memory that follow their stored entries.

A "row" here is a run of entries that `indptr` delimits: a column, in a CSC matrix.
"""

import io
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xxhash

from rcode.encoder import split, writing
from rcode.encoder.choice import Settings
from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.container import items, reading
from rcode.format.container.header import Header, Kind
from rcode.format.container.items import Item
from rcode.format.container.source import Source

CLASSES = ("csr_array", "csc_array", "csr_matrix", "csc_matrix")
INDEX_DTYPES = (np.dtype(np.int32), np.dtype(np.int64))

# As a table, filled one block at a time, entries get the models' rows and columns for context.
# That takes time for every cell, so emptier matrices are coded as lists of gaps.
_MOST_CELLS_AN_ENTRY = 100
_CELLS_AN_ENTRY_LIMIT = 1024  # what readers accept
_VALUE_KINDS = "biufc"
_MOST_OUTLINE_BYTES = 8 * wire.MAX_VARINT_BYTES
_NOTHING = np.empty(0, np.uint8)


class Outline(NamedTuple):
    """The content of the frame that opens a sparse matrix."""

    class_number: int
    index_number: int
    entries: int
    digest: int
    shape: tuple[int, ...]

    def pack(self) -> np.ndarray:
        *numbers, shape = self
        return np.frombuffer(wire.varint(*numbers, len(shape), *shape), np.uint8)

    @property
    def table_shape(self) -> tuple[int, int]:
        rows, columns = (1, *self.shape)[-2:]
        return (columns, rows) if CLASSES[self.class_number].startswith("csc") else (rows, columns)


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


def is_sparse(data: object) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")  # whoever has such a matrix has imported it
    return bool(scipy_sparse and scipy_sparse.issparse(data))


def write(matrix: Any, write: writing.Write, settings: Settings, threads: int | None) -> None:
    outline, entries = _take_apart(matrix)
    if settings.named:
        raise ValueError("a family models dense values: give it matrix.data or matrix.toarray()")
    writing.write_array(outline.pack(), write, settings, threads, Kind.SPARSE)
    shape = outline.table_shape
    if _suits_table(entries, shape):
        for _ in range(items.SPARSE_PARTS - 1):
            writing.write_array(_NOTHING, write, settings, threads)
        header = Header(Kind.ARRAY, entries.values.dtype, shape)
        with writing.FrameWriter(header, write, settings, threads) as frame:
            for cells in _table_blocks(entries, shape, settings):
                frame.add_values(cells.view(np.uint8))
    else:
        for part in (np.diff(entries.row_starts), _gaps(entries), entries.values):
            writing.write_array(part, write, settings, threads)


def read(source: Source, item: Item, threads: int | None, max_bytes: int | None) -> Any:
    import scipy.sparse

    outline = _read_outline(source, item)
    shape, index_dtype = outline.table_shape, INDEX_DTYPES[outline.index_number]
    lengths, gaps, values = item.parts
    dtype = values.header.dtype
    index_bytes = (outline.entries + shape[0] + 1) * index_dtype.itemsize
    items.check_size(outline.entries * dtype.itemsize + index_bytes, max_bytes)
    _require(dtype.kind in _VALUE_KINDS and dtype.isnative)
    if values.header.kind == Kind.ARRAY:
        _require(
            values.shape == shape and _is_full_enough(outline.entries, shape, _CELLS_AN_ENTRY_LIMIT)
        )
        _require(not lengths.size and not gaps.size)
        entries = _read_table(source, values, outline, threads)
    else:
        _require(lengths.header.dtype == gaps.header.dtype == index_dtype)
        _require(lengths.shape == shape[:1] and gaps.shape == values.shape == (outline.entries,))
        entries = _from_gaps(*(items.decode_array(source, part, threads) for part in item.parts))
    _require(entries.fit(shape) and entries.digest() == outline.digest)
    try:
        matrix = getattr(scipy.sparse, CLASSES[outline.class_number])(entries, outline.shape)
    except ValueError as error:
        raise FormatError(f"SciPy refuses the sparse matrix: {error}") from None
    matrix.indices, matrix.indptr = entries.columns, entries.row_starts  # SciPy may narrow them
    return matrix


def as_npz(matrix: Any) -> bytes:
    import scipy.sparse

    file = io.BytesIO()
    scipy.sparse.save_npz(file, matrix, compressed=False)
    return file.getvalue()


def _take_apart(matrix: Any) -> tuple[Outline, Entries]:
    if matrix.format not in ("csr", "csc"):
        raise TypeError(f"cannot compress a {type(matrix).__name__}: convert it with .tocsr()")
    is_array = isinstance(matrix, sys.modules["scipy.sparse"].sparray)
    name = f"{matrix.format}_{'array' if is_array else 'matrix'}"
    index_dtype = np.result_type(matrix.indices, matrix.indptr, np.int32)
    count = int(matrix.indptr[-1])
    entries = Entries(
        np.ascontiguousarray(matrix.data[:count], matrix.dtype.newbyteorder("=")),
        np.ascontiguousarray(matrix.indices[:count], index_dtype),
        np.ascontiguousarray(matrix.indptr, index_dtype),
    )
    if index_dtype not in INDEX_DTYPES or matrix.dtype.kind not in _VALUE_KINDS:
        raise TypeError("a sparse matrix must hold numbers, under signed integer indices")
    index_number = INDEX_DTYPES.index(index_dtype)
    shape = tuple(map(int, matrix.shape))
    outline = Outline(CLASSES.index(name), index_number, count, entries.digest(), shape)
    if not entries.fit(outline.table_shape):
        raise ValueError("the sparse matrix is invalid: its indices or indptr are out of range")
    return outline, entries


def _read_outline(source: Source, item: Item) -> Outline:
    _require(item.size <= _MOST_OUTLINE_BYTES)
    reader = wire.Reader(items.decode_array(source, item, 1).tobytes())
    class_number = reader.varint(len(CLASSES) - 1)
    index_number = reader.varint(len(INDEX_DTYPES) - 1)
    entries, digest = reader.varint(np.iinfo(INDEX_DTYPES[index_number]).max), reader.varint()
    shape = tuple(reader.varint(sys.maxsize) for _ in range(reader.varint(2)))
    _require(len(shape) > 0)
    return Outline(class_number, index_number, entries, digest, shape)


def _require(condition: bool) -> None:
    if not condition:
        raise FormatError("the data is damaged: the parts of a sparse matrix do not fit together")


def _gaps(entries: Entries) -> np.ndarray:
    """Each entry's column less that of the entry before it in its row."""
    columns = entries.columns
    gaps = columns.copy()
    gaps[1:] -= columns[:-1]
    firsts = entries.row_starts[entries.row_starts < len(columns)]
    gaps[firsts] = columns[firsts]
    return gaps


def _from_gaps(lengths: np.ndarray, gaps: np.ndarray, values: np.ndarray) -> Entries:
    starts = np.zeros(len(lengths) + 1, lengths.dtype)
    np.cumsum(lengths, out=starts[1:])
    _require(starts[-1] == len(gaps) and bool((starts[:-1] <= starts[1:]).all()))
    firsts = starts[:-1][lengths > 0]
    if len(firsts):  # one running sum serves all rows if each first gap undoes the row before
        gaps[firsts[1:]] -= np.add.reduceat(gaps, firsts, dtype=gaps.dtype)[:-1]
    return Entries(values, np.cumsum(gaps, out=gaps), starts)


def _is_full_enough(entries: int, shape: tuple[int, int], most_cells: int) -> bool:
    return 0 < shape[0] * shape[1] <= most_cells * entries


def _suits_table(entries: Entries, shape: tuple[int, int]) -> bool:
    """A table cannot tell of stored zeros, nor of columns that are repeated or out of order."""
    if (
        not _is_full_enough(len(entries.values), shape, _MOST_CELLS_AN_ENTRY)
        or not entries.values.all()
    ):
        return False
    falls = np.flatnonzero(entries.columns[1:] <= entries.columns[:-1]) + 1
    return bool(np.isin(falls, entries.row_starts).all())


def _table_blocks(
    entries: Entries, shape: tuple[int, int], settings: Settings
) -> Iterator[np.ndarray]:
    width = shape[1]
    start = 0
    for _, count in split.cuts(shape, split.most_values(entries.values.dtype, settings)):
        first_row, stop_row = start // width, -(-(start + count) // width)
        starts = entries.row_starts[first_row : stop_row + 1]
        places = np.repeat(np.arange(first_row, stop_row) * width - start, np.diff(starts))
        places += entries.columns[starts[0] : starts[-1]]
        inside = slice(*np.searchsorted(places, (0, count)))
        cells = np.zeros(count, entries.values.dtype)
        cells[places[inside]] = entries.values[starts[0] : starts[-1]][inside]
        yield cells
        start += count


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
        _require(block.size % dtype.itemsize == 0)
        cells, start = content.view(dtype), block.position // dtype.itemsize
        places = np.flatnonzero(cells != 0)
        stop = filled + len(places)
        _require(stop <= outline.entries)
        values[filled:stop] = cells[places]
        places += start
        ending = np.arange(start // width, (start + len(cells)) // width) + 1
        starts[ending] = filled + np.searchsorted(places, ending * width)
        columns[filled:stop] = places % width
        filled = stop
    return Entries(values[:filled], columns[:filled], starts)
