"""A file's bytes by position, whether they lie in memory, on disk or in a pipe."""

import bisect
import io
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple, cast

from rcode.format import wire
from rcode.format.transforms.layout.ranges import Ranges

ENDLESS = 2**62  # the size of what goes on until its store ends
SPOOL_MEMORY_BYTES = 2**26  # a longer spool moves to a temporary file
_PULL_BYTES = 2**20
_MOST_READ_BYTES = 2**28  # a header that asks for more at once is lying


class Store:
    """Bytes in memory."""

    def __init__(self, data: wire.Bytes) -> None:
        self._data = memoryview(data)

    def read(self, start: int, size: int) -> wire.Bytes:
        """Fewer than `size` bytes only where the store ends."""
        return self._data[start : start + size]

    def size(self) -> int:
        return len(self._data)

    def release(self, before: int) -> None:
        """Promise to read nothing before this position."""

    def close(self) -> None:
        pass


class FileStore(Store):
    """A regular file, from its present position on. It may be longer than its size says."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._origin = file, file.tell()
        self._size = file.seek(0, io.SEEK_END) - self._origin

    def read(self, start: int, size: int) -> wire.Bytes:
        if start > self._size:
            return b""
        self._file.seek(self._origin + start)
        data = self._file.read(size)
        self._size = max(self._size, start + len(data))
        return data

    def size(self) -> int:
        return self._size


class Spool(Store):
    """What `pull` gives, kept from the last release up to the furthest read."""

    def __init__(self, pull: Callable[[int], wire.Bytes]) -> None:
        self._pull: Callable[[int], wire.Bytes] | None = pull
        self._kept = _temporary_file()
        self._start = self._stop = 0
        self._failure: BaseException | None = None

    def read(self, start: int, size: int) -> wire.Bytes:
        if start < self._start:
            raise ValueError("these bytes of the stream have passed")
        self._fill(start + size)
        if start >= self._stop:
            return b""
        self._kept.seek(start - self._start)
        return self._kept.read(min(size, self._stop - start))

    def size(self) -> int:
        self._fill(ENDLESS)
        return self._stop

    def release(self, before: int) -> None:
        before = min(before, self._stop)
        if self._stop - before < before - self._start:  # so that no byte is copied often
            with self._kept as old:
                old.seek(before - self._start)
                self._kept, self._start = _temporary_file(), before
                shutil.copyfileobj(old, self._kept, _PULL_BYTES)

    def close(self) -> None:
        self._kept.close()

    def _fill(self, stop: int) -> None:
        if self._failure:  # a locator took it for damage, but the stream has lost bytes
            raise self._failure
        try:
            while self._pull and self._stop < stop:
                self._kept.seek(0, io.SEEK_END)
                size = self._kept.write(self._pull(_PULL_BYTES))
                self._stop += size
                self._pull = self._pull if size else None
        except BaseException as error:
            self._failure = error
            raise


def _temporary_file() -> Any:
    return tempfile.SpooledTemporaryFile(SPOOL_MEMORY_BYTES)


class Spans(Store):
    """Ranges of another store, end to end."""

    def __init__(self, store: Store, spans: Ranges) -> None:
        self._store, self._spans = store, spans
        self._starts = [0, *itertools.accumulate(stop - start for start, stop in spans)]

    def size(self) -> int:
        return self._starts[-1]

    def ranges(self, start: int, stop: int) -> Ranges:
        """Where these bytes lie in the other store."""
        found = []
        for at in range(bisect.bisect_right(self._starts, start) - 1, len(self._spans)):
            (low, high), offset = self._spans[at], self._starts[at]
            if offset >= stop:
                break
            found.append((max(low, low + start - offset), min(high, low + stop - offset)))
        return found

    def read(self, start: int, size: int) -> wire.Bytes:
        parts = [
            self._store.read(low, high - low) for low, high in self.ranges(start, start + size)
        ]
        return parts[0] if len(parts) == 1 else b"".join(parts)


class Origin(NamedTuple):
    """The formats around some bytes, from the outermost in, and their path through the archives."""

    formats: tuple[str, ...] = ()
    path: str = ""

    def inside(self, name: str) -> "Origin":
        return Origin(self.formats, "/".join(filter(None, (self.path, name))))


class Region(io.RawIOBase):
    """A part of a store as a file. It has no name and no descriptor that a library could follow.

    `is_strict` if its values will be used, so that damage is an error and their meaning matters.
    """

    def __init__(
        self,
        store: Store,
        start: int = 0,
        stop: int = ENDLESS,
        origin: Origin | None = None,
        is_strict: bool = False,
    ) -> None:
        self.store, self.start, self.stop, self.origin = store, start, stop, origin or Origin()
        self.is_strict = is_strict
        self._position = 0

    def at(self, offset: int, size: int) -> bytes:
        if offset < 0 or (size > _MOST_READ_BYTES and self.origin.formats):
            raise ValueError("a header's offset or length is out of range")
        size = min(size, self.stop - self.start - offset)
        return bytes(self.store.read(self.start + offset, size)) if size > 0 else b""

    def part(self, start: int, stop: int, origin: Origin) -> "Region":
        """By positions in the store."""
        return Region(self.store, start, min(stop, self.stop), origin, self.is_strict)

    def size(self) -> int:
        return (self.store.size() if self.stop == ENDLESS else self.stop) - self.start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        base = self.size() if whence == io.SEEK_END else self._position if whence else 0
        if base + offset < 0:
            raise OSError("a seek went before the start of the file")
        self._position = int(base + offset)
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = self.at(self._position, size if size >= 0 else self.size() - self._position)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        data = self.read(len(target))
        target[: len(data)] = data
        return len(data)


def as_file(data: wire.Bytes) -> BinaryIO:
    """A file of these bytes, which are not copied."""
    return cast(BinaryIO, Region(Store(data)))


def store_of(stream: BinaryIO) -> Store:
    """The rest of a stream."""
    if isinstance(stream, Region):
        return Store(stream.store.read(stream.start + stream.tell(), ENDLESS))
    return FileStore(stream) if _can_go_back(stream) else Spool(stream.read)


def rejoined(taken: bytes, stream: BinaryIO) -> BinaryIO:
    """The stream with the last bytes that were taken from it put back."""
    if not _can_go_back(stream):
        return cast(BinaryIO, _Rejoined(taken, stream))
    stream.seek(-len(taken), io.SEEK_CUR)
    return stream


class _Rejoined:
    def __init__(self, taken: bytes, rest: BinaryIO) -> None:
        self._taken, self._rest = io.BytesIO(taken), rest

    def read(self, size: int) -> bytes:
        data = self._taken.read(size)
        return data + self._rest.read(size - len(data))


def _can_go_back(stream: BinaryIO) -> bool:
    """Devices and the kernel's own files may seek, and yet give other bytes each time."""
    if isinstance(stream, Region | io.BytesIO):
        return True
    if not isinstance(stream, io.BufferedReader) or not isinstance(stream.raw, io.FileIO):
        return False
    status = os.fstat(stream.fileno())
    return stat.S_ISREG(status.st_mode) and status.st_size > 0
