"""`open`: compressed files as file objects."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any

from rcode.api import files, memory
from rcode.api.appending import Appender, close_at_exit
from rcode.encoder import writing
from rcode.encoder.choice import Level, Settings
from rcode.encoder.files.segments import segments
from rcode.format import wire
from rcode.format.container import split
from rcode.format.container.header import Header, Kind
from rcode.format.transforms.view import View
from rcode.kernels.pipeline import check_threads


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
    binary: Any
    if action == "r":
        binary = io.BufferedReader(_Reader(filename, threads, max_bytes))
    else:
        settings = memory.settings_for(level, family, predictor)
        binary = _Writer(filename, action, settings, threads, is_text=form == "t")
    if form == "t":
        binary = io.TextIOWrapper(binary, io.text_encoding(encoding), errors, newline)
    if action != "r":
        close_at_exit(binary)
    return binary


def _name_of(file: Any) -> Any:
    return os.fspath(file) if files.is_path(file) else getattr(file, "name", "")


class _Reader(io.RawIOBase):
    """Seeks as gzip does: forward by decoding, and backward by starting again."""

    def __init__(self, file: files.File, threads: int | None, max_bytes: int | None) -> None:
        self._resources = contextlib.ExitStack()
        self._source = self._resources.enter_context(files.open_source(file))
        self.name, self.mode = _name_of(file), "rb"
        self._can_rewind = self._source.size is not None
        self._options = threads, max_bytes
        self._rewind()

    def _rewind(self) -> None:
        self._source.position = self._position = 0
        self._parts: Iterator[wire.Bytes] = files.restored(self._source, *self._options)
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
        return self._can_rewind

    def readinto(self, buffer: Any) -> int:
        taken = self._take(len(buffer))
        buffer[: len(taken)] = taken
        return len(taken)

    def readall(self) -> bytes:
        joined = io.BytesIO()
        while joined.write(self._take(split.MAX_BLOCK_BYTES)):
            pass
        return joined.getvalue()

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self._take(split.MAX_BLOCK_BYTES):
            pass
        target = offset if whence == io.SEEK_SET else self._position + offset
        if target < self._position:
            self._rewind()
        while self._position < target and self._take(target - self._position):
            pass
        return self._position

    def close(self) -> None:
        with self._resources:
            super().close()


class _Writer(io.BufferedIOBase):
    """Each `flush` ends a frame, so that all that was written so far can be read."""

    _appender: Appender | None = None  # stays so if the file cannot be opened

    def __init__(
        self, file: files.File, action: str, settings: Settings, threads: int | None, is_text: bool
    ) -> None:
        self.name, self.mode = _name_of(file), action + "b"
        self._resources = contextlib.ExitStack()
        stream = self._resources.enter_context(files.opened(file, self.mode))
        self._appender = Appender(stream, settings, threads)
        self._is_text = is_text
        self._pending = bytearray()
        self._pending_view: View | None = None  # of an array or image that has begun
        self._position = 0
        self._has_frame = False

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        """It never seeks, but a text layer needs this to `tell` and to write UTF-16's mark."""
        return self._is_text

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        if self.closed or not self._appender:
            raise ValueError("write to a closed file")
        view = memory.flat_bytes(data)
        if len(self._pending) + len(view) < split.BLOCK_BYTES:
            self._appender.check_usable()
            self._pending += view
        else:
            with self._appender.guarded():
                for start in range(0, len(view), split.BLOCK_BYTES):
                    self._pending += view[start : start + split.BLOCK_BYTES]
                    if len(self._pending) >= split.BLOCK_BYTES:
                        self._code_pending(self._appender, keep_last=True)
        self._position += len(view)
        return len(view)

    def flush(self) -> None:
        super().flush()
        appender = self._appender
        if not appender or not appender.is_usable:
            return
        with appender.guarded():
            if appender.is_in_frame:
                self._code_pending(appender, keep_last=False)
            elif self._pending or not self._has_frame:
                stream, self._pending = writing.rejoined(self._pending), bytearray()
                writing.write_file(
                    stream, appender.write, appender.settings, appender.threads, None
                )
            appender.end_frame()
            self._has_frame = True

    def close(self) -> None:
        with self._resources:
            super().close()

    def _code_pending(self, appender: Appender, keep_last: bool) -> None:
        found = list(segments(writing.rejoined(self._pending), begun=self._pending_view))
        # The last segment was cut where the writes stopped, perhaps within a line or a row.
        kept = found.pop() if keep_last and len(found) > 1 else None
        self._pending = bytearray(kept.data.data if kept else b"")
        self._pending_view = kept.view if kept else None
        for segment in found:
            appender.frame(Header(Kind.BYTES)).add_segment(segment)
