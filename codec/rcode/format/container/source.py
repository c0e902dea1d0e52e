"""Compressed data to read from, in memory or in a file. Setting `position` seeks."""

import io
import shutil
import tempfile
from typing import BinaryIO

from rcode.errors import CutShort
from rcode.format import wire
from rcode.format.container.marks import Status

_READ_BYTES = 2**26  # a damaged length must not claim more memory than the file fills
_WINDOW_BYTES = 32  # the fields of a block


class Source(wire.Reader):
    """Compressed data in memory."""

    status = Status()
    is_being_repaired = False  # then any torn end is passed over, whatever the marks say

    def __init__(self, data: wire.Bytes) -> None:
        super().__init__(data)
        self.size: int | None = len(data)

    def take_some(self, size: int) -> memoryview:
        """Like `take`, but fewer bytes where the data ends."""
        taken = self._data[self.position : self.position + size]
        self.position += len(taken)
        return taken

    def take(self, size: int) -> memoryview:
        taken = self.take_some(size)
        if len(taken) < size:
            raise CutShort()
        return taken

    def byte(self) -> int:
        """Headers are read byte by byte, so this spares the slicing."""
        if self.position >= len(self._data):
            raise CutShort()
        self.position += 1
        return self._data[self.position - 1]

    def make_seekable(self) -> int:
        """Allow seeks to anywhere from the present position on, and return the size."""
        return len(self._data)

    def measure_again(self) -> None:
        """Take in what a writer has added since the data was opened."""

    def close(self) -> None:
        pass


class FileSource(Source):
    """Compressed data from the present position of a file. A pipe has no `size`."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._spool: BinaryIO | None = None
        self._window, self._window_start = memoryview(b""), 0
        self._origin = self._reached = self.position = 0
        self.size = None
        if file.seekable():
            self._origin = file.tell()
            self.size = file.seek(0, io.SEEK_END) - self._origin
            file.seek(self._origin)

    def take_some(self, size: int) -> memoryview:
        if 0 <= (at := self.position - self._window_start) <= len(self._window) - size:
            self.position += size
            return self._window[at : at + size]
        if self.position != self._reached:
            self._file.seek(self._origin + self.position)
        if self.size is not None:  # the file may be growing
            size = max(min(size, self.size - self.position), 0)
        parts = []
        while size and (part := self._file.read(min(size, _READ_BYTES))):
            parts.append(part)
            size -= len(part)
        taken = memoryview(b"".join(parts))
        self._reached = self.position = self.position + len(taken)
        return taken

    def byte(self) -> int:
        position = self.position
        if not 0 <= position - self._window_start < len(self._window):
            # A pipe may not have more yet.
            self._window = self.take_some(1 if self.size is None else _WINDOW_BYTES)
            self._window_start = position
            if not self._window:
                raise CutShort()
        self.position = position + 1
        return self._window[position - self._window_start]

    def make_seekable(self) -> int:
        if self.size is None:
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(self._file, self._spool)
            self.size = self.position + self._spool.tell()
            self._file, self._origin, self._reached = self._spool, -self.position, self.size
        return self.size

    def measure_again(self) -> None:
        if self.size is not None:
            self._reached = self.size = self._file.seek(0, io.SEEK_END) - self._origin

    def close(self) -> None:
        """Leave the caller's file open, at `position` if it can seek."""
        if self._spool:
            self._spool.close()
        elif self.size is not None and not self._file.closed:
            self._file.seek(self._origin + self.position)
