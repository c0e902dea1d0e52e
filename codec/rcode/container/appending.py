"""Frames that grow as a caller hands over data, and that end whenever the caller flushes."""

import atexit
import contextlib
import weakref
from collections.abc import Iterator
from typing import Any, BinaryIO

from rcode.container.header import Header
from rcode.container.writing import FrameWriter
from rcode.models.choice import Settings

_unclosed: weakref.WeakSet[Any] = weakref.WeakSet()


def close_at_exit(writer: Any) -> None:
    """By the time that Python finalises a forgotten writer, it can no longer import a model."""
    _unclosed.add(writer)


@atexit.register
def _close_all() -> None:
    with contextlib.ExitStack() as stack:
        for writer in list(_unclosed):
            stack.callback(writer.close)


class Appender:
    """The file, and the frame that is open in it."""

    def __init__(self, file: BinaryIO, settings: Settings, threads: int | None) -> None:
        self.file = file
        self.settings = settings
        self.threads = threads
        self.has_failed = False
        self._frame: FrameWriter | None = None

    @property
    def is_in_frame(self) -> bool:
        return self._frame is not None

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Around each write. After an error the frame must not end, or it would pass for whole."""
        if self.has_failed:
            raise ValueError("an earlier write failed, so this file cannot be continued")
        self.has_failed = True
        yield
        self.has_failed = False

    def frame(self, header: Header) -> FrameWriter:
        """The open frame, or else a new one under `header`."""
        self._frame = self._frame or FrameWriter(
            header, self.file.write, self.settings, self.threads
        )
        return self._frame

    def end_frame(self) -> None:
        if self._frame:
            self._frame.finish()
            self._frame = None
        self.file.flush()
