"""Where data comes from and goes to: paths, open files and buffers."""

import contextlib
import errno
import io
import os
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
    with opened(file, "rb") as stream, contextlib.closing(FileSource(stream)) as source:
        yield source


def flat_bytes(data: Any) -> wire.Bytes:
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(
            f"expected a NumPy array or a bytes-like object, not {type(data).__name__}"
        ) from None
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()


def write_fully(file: BinaryIO, data: bytes) -> None:
    """An unbuffered file may take less than it is given, and says so only by its count."""
    if not isinstance(file, io.RawIOBase):
        file.write(data)
        return
    rest = memoryview(data)
    while rest:
        if not (count := file.write(rest)):
            raise BlockingIOError(errno.EAGAIN, "the file takes no more data")
        rest = rest[count:]


def name_of(file: Any) -> Any:
    return os.fspath(file) if is_path(file) else getattr(file, "name", "")
