"""Frames that grow as a caller hands over data, and that end whenever the caller flushes."""

import atexit
import contextlib
import os
import signal
import sys
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from rcode.api.destination import Destination
from rcode.encoder.choice import Settings
from rcode.encoder.growing import GrowingFrame
from rcode.format.container import marks
from rcode.format.container.header import Header

_exiting = threading.Event()
_unclosed: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def close_at_exit(writer: Any) -> None:
    """By the time that Python finalises a forgotten writer, it can no longer import a model."""
    _unclosed[writer] = os.getpid()


@atexit.register
def _close_all() -> None:
    _exiting.set()
    with contextlib.ExitStack() as stack:
        for writer, owner in list(_unclosed.items()):
            if owner == os.getpid():
                stack.callback(writer.close)


class Appender:
    """The file, and the frame that is open in it. A writer begins it, and at last closes it."""

    def __init__(self, destination: Destination, settings: Settings, threads: int | None) -> None:
        self.destination = destination
        self.settings = settings
        self.threads = threads
        self._owner = os.getpid()
        self._handled = sys.exception()
        self._has_failed = False
        self.is_dropped = False  # the garbage collector is closing its writer
        self._frame: GrowingFrame | None = None

    @property
    def is_usable(self) -> bool:
        """After an error the file must not be finished, or it would pass for whole.

        Nor may a forked child finish it, since the parent holds the same unwritten data.
        """
        return not self._has_failed and self._owner == os.getpid()

    @property
    def spares_old_file(self) -> bool:
        """Whether a writer without data is closed by an error or by Python, and not on purpose."""
        is_on_purpose = sys.exception() is self._handled and not (
            self.is_dropped or _exiting.is_set()
        )
        return not is_on_purpose and not self.destination.has_replaced

    def check_usable(self) -> None:
        if not self.is_usable:
            cause = "an earlier write failed" if self._has_failed else "another process opened it"
            raise ValueError(f"this file cannot be continued: {cause}")
        if self._frame and self._frame.error:
            self._has_failed = True
            raise self._frame.error

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Around all that codes or writes."""
        self.check_usable()
        with interrupt_postponed():
            self._has_failed = True
            yield
            self._has_failed = False

    def frame(self, header: Header, is_ending: bool = False) -> GrowingFrame:
        """The open frame, or else a new one under `header`. `is_ending` if `end_frame` is next."""
        file = self.destination
        if not self._frame:
            self._frame = GrowingFrame(
                header, file.write, self.settings, self.threads, file.publish
            )
        if is_ending:
            self._frame.begin_ending()
        return self._frame

    def end_frame(self) -> None:
        """Put all that the frame was given on the disk."""
        if self._frame:
            self._frame.finish()
            self._frame = None
        if self.destination.has_written:
            self.destination.sync()

    def finish(self) -> None:
        """Mark the file as closed. The writer has ended its last frame."""
        file = self.destination
        with self.guarded():
            if not file.has_written and not (file.resumption and file.resumption.last):
                self.frame(marks.header_of_nothing(file.holds_rows))
                self.end_frame()
            file.finish()

    def close(self) -> None:
        if self._frame and self._owner == os.getpid():
            self._frame.abort()
        self.destination.close()


@contextlib.contextmanager
def interrupt_postponed() -> Iterator[None]:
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
