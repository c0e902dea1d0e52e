"""An array on disk that grows along its first axis."""

import contextlib
import io
from typing import Any, BinaryIO, Literal, Self

import numpy as np

from rcode.api import files, gate, saving
from rcode.api.appending import Appender, close_at_exit
from rcode.encoder import split, writing
from rcode.format.container import dtypes, items
from rcode.format.container.header import Header, Kind
from rcode.kernels.pipeline import check_threads
from rcode.levels import Level


class ArrayWriter:
    """Writes rows as they arrive: a detector's frames, say. `rcode.load` reads them as one array.

    `mode` is "w" to replace a file, "x" to refuse to, or "a" to go on with the array in it. The
    first rows fix the dtype and the shape of a row. The other options are those of `compress`.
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
            stream = resources.enter_context(
                files.opened(file, "a+b" if mode == "a" else mode + "b")
            )
            # The header of the next frame, once the rows' dtype and shape are known.
            self._header = _sequel(stream) if mode == "a" else None
            self._resources = resources.pop_all()
        self._appender = Appender(stream, settings, threads)
        self._coded_bytes = self._header.nbytes if self._header else 0
        self._pending = bytearray()
        self._is_closed = False
        close_at_exit(self)

    def __len__(self) -> int:
        size = self._coded_bytes + len(self._pending)
        return size // self._header.row_bytes if self._header else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def append(self, row: Any) -> None:
        """Add one row. It is copied, so the caller may reuse its memory."""
        self.extend(gate.exact_array(row)[np.newaxis])

    def extend(self, rows: Any) -> None:
        """Add the rows along the first axis of `rows`."""
        if self._is_closed:
            raise ValueError("the writer is closed")
        array = gate.exact_array(rows)
        header = self._header = self._header or _first_header(array)
        if not array.ndim or array.shape[1:] != header.shape[1:]:
            raise ValueError(f"rows must have shape {header.shape[1:]}, not {array.shape[1:]}")
        if array.dtype != header.dtype:
            raise TypeError(f"rows must have dtype {header.dtype}, not {array.dtype}")
        settings = self._appender.settings
        capacity = split.most_values(header.dtype, settings) * header.dtype.itemsize
        if len(self._pending) + array.nbytes <= capacity:
            self._appender.check_usable()
            self._pending += split.content_of(array).data
            return
        with self._appender.guarded():
            for content in split.contents(array, settings):
                if len(self._pending) + content.size > capacity:
                    self._code_pending(header)
                self._pending += content.data

    def flush(self) -> None:
        """Make all rows so far readable. It ends a block, and small blocks compress less well."""
        if header := self._header:
            with self._appender.guarded():
                if self._pending or header.kind == Kind.ROWS:
                    self._code_pending(header)
                self._appender.end_frame()
                self._header = Header(Kind.MORE_ROWS, header.dtype, (len(self), *header.shape[1:]))

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        with self._resources:
            if not self._appender.is_usable:
                return
            if not self._header:
                writing.write_array(_NO_ROWS, self._appender.write, saving.settings_for(), 1)
            self.flush()

    def _code_pending(self, header: Header) -> None:
        frame = self._appender.frame(header)
        if self._pending:
            frame.add_values(np.frombuffer(self._pending, np.uint8))
            self._coded_bytes += len(self._pending)
            self._pending = bytearray()


_NO_ROWS = np.array([])  # what a writer leaves that was never given a row


def _first_header(array: np.ndarray) -> Header:
    dtypes.pack(array.dtype)
    header = Header(Kind.ROWS, array.dtype, (0, *array.shape[1:]))
    if not array.ndim or not header.row_bytes:
        raise ValueError(f"an array of shape {array.shape} has no rows that hold values")
    return header


def _sequel(stream: BinaryIO) -> Header | None:
    """The header that continues the file's last array. The file is left at its end."""
    if not stream.seek(0, io.SEEK_END):
        return None
    stream.seek(0)
    with files.open_source(stream) as source:
        *earlier, last = items.items(source)
    header = Header(Kind.MORE_ROWS, last.header.dtype, last.shape)
    if last.header.kind not in items.EXTENSIBLE_KINDS or not (last.shape and header.row_bytes):
        raise ValueError("rows can be added only to a C-order array from save or ArrayWriter")
    if not earlier and (header.dtype, header.shape) == (_NO_ROWS.dtype, _NO_ROWS.shape):
        stream.truncate(stream.seek(0))
        return None
    return header
