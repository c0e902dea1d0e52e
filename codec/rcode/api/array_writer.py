"""An array on disk that grows along its first axis."""

import contextlib
from typing import Any, Literal, Self

import numpy as np

from rcode.api import files, gate, saving, slabs, sparse
from rcode.api.appending import Appender, close_at_exit, interrupt_postponed
from rcode.api.destination import Destination
from rcode.api.resuming import Resumption
from rcode.api.sparse_writer import SparseRowWriter, one_row
from rcode.encoder import split
from rcode.format.container import dtypes, items
from rcode.format.container.header import Header, Kind
from rcode.kernels.pipeline import check_threads
from rcode.levels import Level


class ArrayWriter:
    """Writes rows as they arrive: a detector's frames, say. `rcode.load` reads them as one array.

    `mode` is "w" to replace a file, "x" to refuse to, or "a" to go on with the array in it, even
    if its writer was killed. The first rows fix the dtype and the shape of a row. If they are a
    SciPy sparse matrix, the file holds a CSR matrix. The other options are those of `compress`.
    """

    _is_closed = True

    def __init__(
        self,
        file: files.File,
        mode: Literal["w", "x", "a"] = "w",
        *,
        level: Level = "default",
        family: Any = None,
        predictor: Any = None,
        threads: int | None = None,
    ) -> None:
        if mode not in ("w", "x", "a"):
            raise ValueError(f"mode must be 'w', 'x' or 'a', not {mode!r}")
        check_threads(threads)
        settings = saving.settings_for(level, family, predictor)
        with contextlib.ExitStack() as resources:
            destination = Destination(file, mode, holds_rows=True)
            resources.callback(destination.close)
            # The header of the next frame, once the rows' dtype and shape are known.
            self._header = _sequel(destination.resumption)
            destination.begin()
            resources.pop_all()
        self._appender = Appender(destination, settings, threads)
        self._sparse: SparseRowWriter | None = None  # takes the place of `_header` and the rows
        if self._header and destination.resumption and (matrix := destination.resumption.matrix):
            self._sparse = SparseRowWriter(self._appender, matrix, self._header.nbytes)
            self._header = None
        self._rows = self._header.shape[0] if self._header else 0
        self._pending = bytearray()  # whole rows
        self._batch_rows = self._batch_end = 0  # they are coded once there are `_batch_end` in all
        self._is_closed = False
        close_at_exit(self)

    def __len__(self) -> int:
        return self._sparse.rows if self._sparse else self._rows

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if not self._is_closed:
            self._appender.is_dropped = True
            self.close()

    def append(self, row: Any) -> None:
        """Add one row. It is copied, so the caller may reuse its memory."""
        self.extend(one_row(row) if sparse.is_sparse(row) else gate.exact_array(row)[np.newaxis])

    def extend(self, rows: Any) -> None:
        """Add the rows along the first axis of `rows`."""
        if self._is_closed:
            raise ValueError("the writer is closed")
        if self._sparse or sparse.is_sparse(rows):
            if self._header:
                raise TypeError("the file holds a dense array: pass rows.toarray()")
            writer = self._sparse or SparseRowWriter(self._appender)
            try:
                return writer.extend(rows)
            finally:  # Ctrl-C may be raised once the rows are in
                self._sparse = writer if writer.layout else None
        if type(rows) is not np.ndarray and slabs.is_stored(rows, self._appender.settings):
            for slab in slabs.slabs(rows, self._appender.settings, in_rows=True):
                self._extend(slab)
        else:
            self._extend(gate.exact_array(rows))

    def _extend(self, array: np.ndarray) -> None:
        header = self._header = self._header or _first_header(array)
        if not array.ndim or array.shape[1:] != header.shape[1:]:
            raise ValueError(f"rows must have shape {header.shape[1:]}, not {array.shape[1:]}")
        if array.dtype != header.dtype:
            raise TypeError(f"rows must have dtype {header.dtype}, not {array.dtype}")
        is_checked = array.dtype is header.dtype  # which spares most calls a walk over the fields
        if not is_checked and dtypes.metadata_of(array.dtype) not in (
            {},
            dtypes.metadata_of(header.dtype),
        ):
            raise TypeError(
                "the rows' dtype has metadata that the file's lacks, and it would be lost: pass"
                " rows.view(numpy.lib.format.drop_metadata(rows.dtype))"
            )
        if not self._pending:
            most = split.most_values(header.dtype, self._appender.settings) * header.dtype.itemsize
            self._batch_rows = max(most // header.row_bytes, 1)
            self._batch_end = self._rows + self._batch_rows
        if self._rows + len(array) < self._batch_end:
            self._appender.check_usable()
            self._gather(array)
            return
        with self._appender.guarded():
            while len(array):
                room = self._batch_end - self._rows
                self._gather(array[:room])
                if len(array) >= room:
                    self._code_pending(header, is_ending=False)
                    self._batch_end += self._batch_rows
                array = array[room:]

    def flush(self) -> None:
        """Put all rows so far on the disk. It ends a block, and small blocks compress less well."""
        if not self._is_closed:
            self._flush()

    def close(self) -> None:
        """Put all rows on the disk, and mark the file as finished."""
        if self._is_closed:
            return
        self._is_closed = True
        with contextlib.closing(self._appender) as appender:
            if appender.is_usable and (len(self) or not appender.spares_old_file):
                with interrupt_postponed():
                    self._flush()
                    appender.finish()

    def _flush(self) -> None:
        if self._sparse:
            self._sparse.flush()
        elif header := self._header:
            with self._appender.guarded():
                if self._pending or header.kind == Kind.ROWS:
                    self._code_pending(header, is_ending=True)
                self._appender.end_frame()
                self._header = Header(Kind.MORE_ROWS, header.dtype, (len(self), *header.shape[1:]))

    def _gather(self, rows: np.ndarray) -> None:
        self._pending += split.content_of(rows).data
        self._rows += len(rows)

    def _code_pending(self, header: Header, is_ending: bool) -> None:
        frame = self._appender.frame(header, is_ending)
        shape = (len(self._pending) // header.row_bytes, *header.shape[1:])
        rows, self._pending = np.ndarray(shape, header.dtype, self._pending), bytearray()
        frame.add_array(rows)


def _first_header(array: np.ndarray) -> Header:
    dtypes.pack(array.dtype)
    header = Header(Kind.ROWS, array.dtype, (0, *array.shape[1:]))
    if not array.ndim or not header.row_bytes:
        raise ValueError(f"an array of shape {array.shape} has no rows that hold values")
    return header


def _sequel(resumption: Resumption | None) -> Header | None:
    """The header that continues the file's last array, if it has one."""
    if not resumption:
        raise ValueError("mode 'a' must read the file: pass its path, or open it with 'a+b'")
    if not (last := resumption.last):
        return None
    header = Header(Kind.MORE_ROWS, last.header.dtype, last.shape)
    if resumption.matrix and not resumption.matrix.layout.is_csr:
        raise ValueError("sparse rows can be added only to a CSR matrix of two axes")
    if last.header.kind == Kind.SPARSE:
        raise ValueError("to add rows to a sparse matrix of release 0.1.0, load and save it first")
    if last.header.kind not in items.EXTENSIBLE_KINDS or not (last.shape and header.row_bytes):
        raise ValueError("rows can be added only to a C-order array from save or ArrayWriter")
    return header
