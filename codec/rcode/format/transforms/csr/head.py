"""What a block of a sparse matrix says of itself, and where its content holds the entries.

A "row" here is a run of entries that `indptr` delimits: a column, in a CSC matrix.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.container import dtypes
from rcode.format.transforms.csr.run import require

CLASSES = ("csr_array", "csc_array", "csr_matrix", "csc_matrix", "coo_array", "coo_matrix")
INDEX_DTYPES = (np.dtype(np.int32), np.dtype(np.int64))
VALUE_KINDS = "biufc"
MOST_HEAD_BYTES = 2**10

_ALIGNMENT = 16
_MOST_AXES = 64


class MatrixLayout(NamedTuple):
    """What all blocks of a matrix share."""

    class_name: str
    index_dtype: np.dtype
    dtype: np.dtype
    shape: tuple[int, ...]  # with 0 for the axis of the rows in 2-D CSR and CSC, which can grow
    axis: int  # the one that numbers the rows

    @property
    def is_coo(self) -> bool:
        return self.class_name.startswith("coo")

    @property
    def is_csr(self) -> bool:
        """Whether the matrix has two axes, and its blocks hold its rows."""
        return self.class_name.startswith("csr") and len(self.shape) == 2

    @property
    def dtypes(self) -> tuple[np.dtype, ...]:
        """Of a block's lengths (in COO its major indices), indices and values."""
        int64 = INDEX_DTYPES[1]
        return int64, int64 if self.is_coo else self.index_dtype, self.dtype

    @property
    def width(self) -> int:
        """The cells in a row."""
        if len(self.shape) == 1 and not self.is_coo:
            return self.shape[0]
        return math.prod(self.shape[: self.axis] + self.shape[self.axis + 1 :])


class MatrixHead(NamedTuple):
    layout: MatrixLayout
    first: int  # the rows before this block; in COO, the entries
    rows: int  # 0 in COO
    entries: int
    # A row that is too long for a block has blocks of its own, numbered from 0.
    piece: int = 0
    goes_on: bool = False

    def pack(self) -> bytes:
        name, index_dtype, dtype, shape, axis = self.layout
        code, dtype_text = dtypes.pack(dtype)
        kinds = CLASSES.index(name), INDEX_DTYPES.index(index_dtype), code
        return wire.varint(*kinds) + dtype_text + wire.varint(len(shape), *shape, axis, *self[1:])

    def _sections(self) -> list[tuple[np.dtype, int]]:
        counts = self.entries if self.layout.is_coo else self.rows, self.entries, self.entries
        return list(zip(self.layout.dtypes, counts, strict=True))

    def content_size(self, head_size: int) -> int:
        sizes = (head_size, *(dtype.itemsize * count for dtype, count in self._sections()))
        return sum(map(_aligned, sizes))

    def arrays(self, content: np.ndarray, head_size: int) -> list[np.ndarray]:
        """Views of the block's three arrays."""
        found, start = [], _aligned(head_size)
        for dtype, count in self._sections():
            found.append(np.frombuffer(content, dtype, count, start))
            start += _aligned(found[-1].nbytes)
        return found

    def begin(self, content: np.ndarray, packed: wire.Bytes) -> list[np.ndarray]:
        """Put all but the arrays in `content`, and return those to be filled."""
        require(content.dtype == np.uint8 and content.shape == (self.content_size(len(packed)),))
        arrays, end = self.arrays(content, len(packed)), 0
        for size in (len(packed), *(array.nbytes for array in arrays)):
            content[end + size : (end := end + _aligned(size))] = 0
        content[: len(packed)] = np.frombuffer(packed, np.uint8)
        return arrays


def padding(size: int) -> bytes:
    """What follows the head or an array in a block's content."""
    return bytes(_aligned(size) - size)


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def read_head(reader: wire.Reader) -> MatrixHead:
    name = CLASSES[reader.varint(len(CLASSES) - 1)]
    index_dtype = INDEX_DTYPES[reader.varint(len(INDEX_DTYPES) - 1)]
    dtype = dtypes.read(reader.varint(), reader)
    require(dtype.kind in VALUE_KINDS and dtype.isnative)
    shape = tuple(reader.varint(sys.maxsize) for _ in range(reader.varint(_MOST_AXES)))
    layout = MatrixLayout(name, index_dtype, dtype, shape, reader.varint())
    require(layout.axis < len(shape) and layout.width <= sys.maxsize)
    require(layout.is_coo or (len(shape) <= 2 and layout.axis == name.startswith("csc")))
    first, rows, entries, piece = (reader.varint(sys.maxsize) for _ in range(4))
    return MatrixHead(layout, first, rows, entries, piece, bool(reader.varint(1)))
