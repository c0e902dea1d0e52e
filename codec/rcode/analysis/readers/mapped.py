"""Files as read-only memory maps, so that a report holds only the block that it works on."""

import mmap
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np

Data = bytes | mmap.mmap


def file_at(path: str | os.PathLike[str]) -> Data:
    """The bytes of a file, or of standard input for "-". A pipe's wait in a temporary file."""
    if str(path) == "-":
        return _copy_of(sys.stdin.buffer)
    with Path(path).open("rb") as file:
        return _map(file) if Path(path).is_file() else _copy_of(file)


def _copy_of(stream: IO[bytes]) -> Data:
    with tempfile.TemporaryFile() as file:
        shutil.copyfileobj(stream, file)
        return _map(file)


def _map(file: IO[bytes]) -> Data:
    file.flush()
    is_empty = not os.fstat(file.fileno()).st_size
    return b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def joined(parts: Iterable[np.ndarray], dtype: np.dtype) -> np.ndarray:
    """The values of the parts, end to end, in a temporary file."""
    return np.frombuffer(spooled(part.astype(dtype).tobytes() for part in parts), dtype)


def spooled(parts: Iterable[bytes | memoryview]) -> Data:
    with tempfile.TemporaryFile() as file:
        file.writelines(parts)
        return _map(file)


def release(data: Any) -> None:
    """Give back the pages that have been read, if `data` lies in a read-only map."""
    while isinstance(data, np.ndarray | memoryview):
        data = data.base if isinstance(data, np.ndarray) else data.obj
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED") and memoryview(data).readonly:
        data.madvise(mmap.MADV_DONTNEED)
