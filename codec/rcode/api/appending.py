"""Frames that grow as a caller hands over data, and that end whenever the caller flushes."""

import atexit
import contextlib
import os
import signal
import threading
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from rcode.api.files import write_fully
from rcode.encoder.choice import Settings
from rcode.encoder.writing import FrameWriter
from rcode.format.container.header import Header

_unclosed: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def close_at_exit(writer: Any) -> None:
    """By the time that Python finalises a forgotten writer, it can no longer import a model."""
    _unclosed[writer] = os.getpid()


@atexit.register
def _close_all() -> None:
    with contextlib.ExitStack() as stack:
        for writer, owner in list(_unclosed.items()):
            if owner == os.getpid():
                stack.callback(writer.close)


class Appender:
    """The file, and the frame that is open in it."""

    def __init__(self, file: BinaryIO, settings: Settings, threads: int | None) -> None:
        self.write = partial(write_fully, file)
        self.settings = settings
        self.threads = threads
        self._file = file
        self._owner = os.getpid()
        self._has_failed = False
        self._frame: FrameWriter | None = None

    @property
    def is_in_frame(self) -> bool:
        return self._frame is not None

    @property
    def is_usable(self) -> bool:
        """After an error the frame must not end, or it would pass for whole.

        Nor may a forked child end it, since the parent holds the same unwritten data.
        """
        return not self._has_failed and self._owner == os.getpid()

    def check_usable(self) -> None:
        if not self.is_usable:
            cause = "an earlier write failed" if self._has_failed else "another process opened it"
            raise ValueError(f"this file cannot be continued: {cause}")

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Around all that codes or writes."""
        self.check_usable()
        with _interrupt_postponed():
            self._has_failed = True
            yield
            self._has_failed = False

    def frame(self, header: Header) -> FrameWriter:
        """The open frame, or else a new one under `header`."""
        self._frame = self._frame or FrameWriter(header, self.write, self.settings, self.threads)
        return self._frame

    def end_frame(self) -> None:
        if self._frame:
            self._frame.finish()
            self._frame = None
        self._file.flush()


@contextlib.contextmanager
def _interrupt_postponed() -> Iterator[None]:
    """Ctrl-C is how recordings end, and must not cost the data in hand. A second acts at once."""
    usual = signal.default_int_handler
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, usual))
    try:
        yield
    finally:
        was_interrupted = signal.signal(signal.SIGINT, usual) is usual
    if was_interrupted:
        raise KeyboardInterrupt
