"""The file object that `rcode.open` gives for writing."""

import contextlib
import io
import itertools
from typing import Any

import numpy as np

from rcode.api import files, gate
from rcode.api.appending import Appender, interrupt_postponed
from rcode.api.destination import Destination
from rcode.encoder import split, writing
from rcode.encoder.choice import Settings
from rcode.encoder.files.feeding import Feeder
from rcode.encoder.files.stores import as_file
from rcode.format.container.header import Header, Kind


class StreamWriter(io.BufferedIOBase):
    """Each `flush` ends a frame, so that all that was written so far can be read."""

    _appender: Appender | None = None  # stays so if the file cannot be opened

    def __init__(
        self, file: files.File, action: str, settings: Settings, threads: int | None, is_text: bool
    ) -> None:
        self.name, self.mode = files.name_of(file), action + "b"
        with contextlib.ExitStack() as resources:
            destination = Destination(file, action, holds_rows=False)
            resources.callback(destination.close)
            destination.begin()
            resources.pop_all()
        self._appender = Appender(destination, settings, threads)
        self._is_text = is_text
        self._pending = bytearray()
        self._feeder: Feeder | None = None  # once a frame is too long to be held
        self._position = 0

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        """It never seeks, but a text layer needs this to `tell` and to write UTF-16's mark."""
        return self._is_text

    def fileno(self) -> int:
        if self.closed or not self._appender:
            raise ValueError("the file is closed")
        return self._appender.destination.fileno()

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        if self.closed or not self._appender:
            raise ValueError("write to a closed file")
        if isinstance(data, np.ndarray):
            data = split.content_of(gate.exact_array(data))
        view = files.flat_bytes(data)
        if len(self._pending) + len(view) < split.BLOCK_BYTES:
            self._appender.check_usable()
            self._pending += view
        else:
            with self._appender.guarded():
                for start in range(0, len(view), split.BLOCK_BYTES):
                    self._pending += view[start : start + split.BLOCK_BYTES]
                    if len(self._pending) >= split.BLOCK_BYTES:
                        self._feed(self._appender, is_ending=False)
        self._position += len(view)
        return len(view)

    def flush(self) -> None:
        super().flush()
        appender = self._appender
        if not appender or not appender.is_usable:
            return
        with appender.guarded():
            if self._feeder:
                self._feed(appender, is_ending=True)
            elif self._pending:
                stream, self._pending = as_file(self._pending), bytearray()
                writing.write_file(
                    stream, appender.destination.write, appender.settings, appender.threads, None
                )
            appender.end_frame()

    def close(self) -> None:
        if self.closed or not self._appender:
            return super().close()
        with contextlib.closing(self._appender) as appender, interrupt_postponed():
            is_wanted = self._position or not appender.spares_old_file
            try:
                super().close()
            finally:
                if self._feeder:
                    self._feeder.abort()
            if is_wanted and appender.is_usable:
                appender.finish()

    def __del__(self) -> None:
        self.note_dropped()
        super().__del__()

    def note_dropped(self) -> None:
        if self._appender:
            self._appender.is_dropped = True

    def _feed(self, appender: Appender, is_ending: bool) -> None:
        feeder = self._feeder = self._feeder or Feeder(appender.settings)
        data, self._pending = self._pending, bytearray()
        fed = [data] * bool(data) + [bytearray()] * is_ending
        found = itertools.chain.from_iterable(map(feeder.feed, fed))
        for segment in found:
            if segment.order:  # which is known only once the whole file is there
                whole = itertools.chain([segment], found)
                writing.write_segments(
                    whole, appender.destination.write, appender.settings, appender.threads
                )
            else:
                appender.frame(Header(Kind.BYTES), is_ending).add_segment(segment)
        if is_ending:
            self._feeder = None


class TextWriter(io.TextIOWrapper):
    """The text layer over a StreamWriter."""

    def __del__(self) -> None:
        with contextlib.suppress(ValueError):  # it was never set up, or has been detached
            if isinstance(self.buffer, StreamWriter):
                self.buffer.note_dropped()
        super().__del__()
