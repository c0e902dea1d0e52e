"""The rows of a sparse matrix that grows on disk, for `ArrayWriter`."""

from typing import Any

import numpy as np

from rcode.api import sparse
from rcode.api.appending import Appender
from rcode.encoder.sparse import matrices as cutting
from rcode.format.container.header import Header, Kind
from rcode.format.container.matrices import StoredMatrix
from rcode.format.transforms.csr.head import MatrixLayout
from rcode.format.transforms.csr.run import Rows


class SparseRowWriter:
    """Gathers rows into blocks. `stored` is the matrix to go on with, of `size` content bytes."""

    def __init__(self, appender: Appender, stored: StoredMatrix | None = None, size: int = 0):
        self.rows = stored.length if stored else 0
        self.layout = stored.layout if stored else None
        self._appender = appender
        self._size = size
        self._header = Header(Kind.MORE_ROWS, shape=(size,)) if size else Header(Kind.SPARSE_ROWS)
        self._pending = [bytearray(), bytearray(), bytearray()]  # lengths, indices and values
        self._pending_rows = self._pending_entries = 0

    def extend(self, matrix: Any) -> None:
        layout, rows = self._checked(matrix)
        height, count = rows.lengths.size, rows.indices.size
        self._appender.check_usable()
        self.layout = layout
        with self._appender.guarded():
            if _fill_a_block(layout, height, count):
                self._code_pending(layout, is_ending=False)
                self._code(layout, self.rows, rows, is_ending=False)
                self.rows += height
                return
            for pending, array, dtype in zip(self._pending, rows, layout.dtypes, strict=True):
                pending += np.ascontiguousarray(array, dtype).view(np.uint8).data
            self.rows += height
            self._pending_rows += height
            self._pending_entries += count
            if _fill_a_block(layout, self._pending_rows, self._pending_entries):
                self._code_pending(layout, is_ending=False)

    def flush(self) -> None:
        if self.layout:
            with self._appender.guarded():
                self._code_pending(self.layout, is_ending=True)
                self._appender.end_frame()
                self._header = Header(Kind.MORE_ROWS, shape=(self._size,))

    def _checked(self, matrix: Any) -> tuple[MatrixLayout, Rows]:
        if not sparse.is_sparse(matrix):
            raise TypeError("the file holds a sparse matrix: pass scipy.sparse.csr_array(rows)")
        if matrix.ndim != 2:
            raise ValueError(f"a matrix of sparse rows must have two axes, not {matrix.ndim}")
        matrix = matrix.tocsr()
        own = sparse.layout_of(matrix, self._appender.settings)
        rows = sparse.rows_of(matrix, own)
        layout = self.layout or own
        if own.width != layout.width:
            raise ValueError(f"rows must have shape {(layout.width,)}, not {(own.width,)}")
        if own.dtype != layout.dtype:
            raise TypeError(f"rows must have dtype {layout.dtype}, not {own.dtype}")
        return layout, rows

    def _code_pending(self, layout: MatrixLayout, is_ending: bool) -> None:
        """A file's first block is written even without rows, since it tells their shape."""
        if self._pending_rows or (is_ending and not self._size):
            rows = Rows(*map(np.frombuffer, self._pending, layout.dtypes))
            self._code(layout, self.rows - self._pending_rows, rows, is_ending)
            self._pending = [bytearray(), bytearray(), bytearray()]
            self._pending_rows = self._pending_entries = 0

    def _code(self, layout: MatrixLayout, first: int, rows: Rows, is_ending: bool) -> None:
        frame = self._appender.frame(self._header, is_ending)
        cuts = cutting.cut_rows(layout, first, rows)
        self._size += cutting.add(frame, cuts, self._appender.settings)


def one_row(matrix: Any) -> Any:
    if matrix.shape[:-1] not in ((), (1,)):
        raise ValueError(f"a sparse matrix of shape {matrix.shape} is not one row: use extend")
    return matrix if matrix.ndim == 2 else matrix.reshape(1, -1)


def _fill_a_block(layout: MatrixLayout, rows: int, entries: int) -> bool:
    return max(rows, entries) >= cutting.block_entries(layout, rows, entries)
