"""Where data comes from and goes to: paths, open files and buffers."""

import contextlib
import io
import os
import selectors
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

from rcode.format import wire
from rcode.format.container.source import FileSource, Source

File = str | os.PathLike[str] | BinaryIO


def is_path(file: object) -> TypeGuard[str | bytes | os.PathLike[str]]:
    return isinstance(file, str | bytes | os.PathLike)


def opened(file: Any, mode: str) -> contextlib.AbstractContextManager[Any]:
    """A path, opened and then closed, or a file that is open already and stays so."""
    if is_path(file):
        # Blocks need no buffer to be written, and a forked child would write one out again.
        return Path(os.fsdecode(file)).open(mode, buffering=-1 if mode == "rb" else 0)
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read" if "r" in mode else "write"):
        raise TypeError(f"expected a path or a binary file, not {type(file).__name__}")
    return contextlib.nullcontext(file)


@contextlib.contextmanager
def open_source(file: File) -> Iterator[Source]:
    with opened(file, "rb") as stream:
        can_seek = hasattr(stream, "seekable") and stream.seekable()
        readable: Any = stream if can_seek else Pipe(stream)
        with contextlib.closing(FileSource(readable)) as source:
            yield source


def flat_bytes(data: Any) -> wire.Bytes:
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(
            f"expected a NumPy array or a bytes-like object, not {type(data).__name__}"
        ) from None
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()


def write_fully(file: BinaryIO, data: wire.Bytes) -> None:
    """An unbuffered file may take less than it is given, and a non-blocking one nothing."""
    while len(data):
        try:
            count = file.write(data)
            if not isinstance(file, io.RawIOBase):
                return
        except BlockingIOError as error:
            count = getattr(error, "characters_written", 0)
        if not count:
            _wait(file, selectors.EVENT_WRITE)
        data = memoryview(data)[count or 0 :]


def flush_fully(file: BinaryIO) -> None:
    while True:
        try:
            return file.flush()
        except BlockingIOError:
            _wait(file, selectors.EVENT_WRITE)


class Pipe(io.RawIOBase):
    """A file that cannot seek. If it does not block, running dry is not taken for its end."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._file.fileno())

    def read(self, size: int = -1) -> bytes:
        while size >= 0:
            with contextlib.suppress(BlockingIOError):
                if (data := self._file.read(size)) is not None:
                    return data
            _wait(self._file, selectors.EVENT_READ)
        return self.readall()

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _wait(file: BinaryIO, event: int) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(file, event)
        selector.select()


def name_of(file: Any) -> Any:
    return os.fspath(file) if is_path(file) else getattr(file, "name", "")
