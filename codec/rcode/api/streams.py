"""`open`: compressed files as file objects."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any

from rcode.api import files, loading
from rcode.errors import CutShort
from rcode.format import wire
from rcode.format.container.block import MAX_BLOCK_BYTES
from rcode.format.container.source import Source
from rcode.kernels.pipeline import check_threads
from rcode.levels import Level

_READING_METHODS = (
    *("read", "read1", "readinto", "readinto1", "readline", "readlines", "peek"),
    *("readable", "seekable", "seek", "tell", "fileno"),
)


def open(
    filename: files.File,
    mode: str = "rb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
    max_bytes: int | None = None,
) -> Any:
    """Open a compressed file, by path or around an open binary file, as `gzip.open` does.

    `mode` is "r", "w", "x" or "a", and then "b" (the default) or "t" for text.
    """
    action, form = mode[:1], mode[1:]
    if action not in ("r", "w", "x", "a") or form not in ("", "b", "t"):
        raise ValueError(f"mode must be r, w, x or a, and then b or t, not {mode!r}")
    if form != "t" and (encoding, errors, newline) != (None, None, None):
        raise ValueError("encoding, errors and newline need a text mode such as 'rt'")
    check_threads(threads)
    text_options = io.text_encoding(encoding) if form == "t" else None, errors, newline
    if action == "r":
        reader: Any = _DecodingFile(_RawReader(filename, threads, max_bytes))
        return io.TextIOWrapper(reader, *text_options) if form == "t" else reader
    from rcode.api import appending, saving, stream_writer  # reading needs no encoder

    settings = saving.settings_for(level, family, predictor)
    writer: Any = stream_writer.StreamWriter(filename, action, settings, threads, form == "t")
    writer = stream_writer.TextWriter(writer, *text_options) if form == "t" else writer
    appending.close_at_exit(writer)
    return writer


class _DecodingFile(io.BufferedIOBase):
    """No BufferedReader itself, which NumPy would read through its `fileno`, still compressed."""

    def __init__(self, raw: "_RawReader") -> None:
        self._buffer = io.BufferedReader(raw)
        self.name, self.mode = raw.name, "rb"
        for method in _READING_METHODS:
            setattr(self, method, getattr(self._buffer, method))

    def close(self) -> None:
        with contextlib.closing(self._buffer):
            super().close()

    def __del__(self) -> None:
        """The buffer closes itself, once no call to it is left."""


class _RawReader(io.RawIOBase):
    """Seeks as gzip does: forward by decoding, and backward by starting again."""

    def __init__(self, file: files.File, threads: int | None, max_bytes: int | None) -> None:
        self._resources = contextlib.ExitStack()
        self._file = self._resources.enter_context(files.opened(file, "rb"))
        self._source = self._resources.enter_context(files.open_source(self._file))
        self.name = files.name_of(file)
        self._can_rewind = self._source.size is not None
        self._handle: int | None = None
        self._options = threads, max_bytes
        self._rewind()

    def _rewind(self) -> None:
        self._source.position = self._position = 0
        self._parts: Iterator[wire.Bytes] = _restored(self._source, *self._options)
        self._unread = memoryview(b"")
        self._error: BaseException | None = None

    def _take(self, most: int) -> memoryview:
        if self._error:  # a generator that has failed would seem to have ended
            raise self._error
        try:
            if not self._unread:
                self._unread = memoryview(next(filter(None, self._parts), b""))
        except BaseException as error:
            self._error = error
            raise
        taken, self._unread = self._unread[:most], self._unread[most:]
        self._position += len(taken)
        return taken

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        """A descriptor that cannot read, since NumPy and SciPy would take its bytes for data."""
        if self.closed:
            raise ValueError("the file is closed")
        if self._handle is None:
            try:
                link = f"/proc/self/fd/{self._file.fileno()}"
                self._handle = os.open(link, os.O_PATH)  # which only Linux has
            except (AttributeError, OSError):
                message = "no fileno: what is read through it would still be compressed"
                raise io.UnsupportedOperation(message) from None
            self._resources.callback(os.close, self._handle)
        return self._handle

    def readinto(self, buffer: Any) -> int:
        taken = self._take(len(buffer))
        buffer[: len(taken)] = taken
        return len(taken)

    def readall(self) -> bytes:
        joined = io.BytesIO()
        while joined.write(self._take(MAX_BLOCK_BYTES)):
            pass
        return joined.getvalue()

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self._take(MAX_BLOCK_BYTES):
            pass
        target = offset if whence == io.SEEK_SET else self._position + offset
        if target < self._position:
            if not self._can_rewind:
                raise io.UnsupportedOperation("a pipe cannot seek backward")
            self._rewind()
        while self._position < target and self._take(target - self._position):
            pass
        return self._position

    def close(self) -> None:
        with self._resources:
            super().close()


def _restored(source: Source, threads: int | None, max_bytes: int | None) -> Iterator[wire.Bytes]:
    try:
        yield from loading.restored(source, threads, max_bytes)
    except CutShort:
        if source.position or source.size:  # as for gzip, an empty file holds no bytes
            raise
    loading.warn_if_unfinished(source, stacklevel=5)
