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

_PIECE_VALUES = 2**16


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


def scattered(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """`size` zeros, but for the values at the rising places, in a temporary file with holes."""
    with tempfile.TemporaryFile() as file:
        file.truncate(size * values.itemsize)
        start = 0
        while start < places.size:
            first = int(places[start])
            stop = int(np.searchsorted(places, first + _PIECE_VALUES))
            piece = np.zeros(places[stop - 1] - first + 1, values.dtype)
            piece[places[start:stop] - first] = values[start:stop]
            file.seek(first * values.itemsize)
            file.write(piece.data)
            start = stop
        return np.frombuffer(_map(file), values.dtype)


def release(data: Any) -> None:
    """Give back the pages that have been read, if `data` lies in a read-only map."""
    while isinstance(data, np.ndarray | memoryview):
        data = data.base if isinstance(data, np.ndarray) else data.obj
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED") and memoryview(data).readonly:
        data.madvise(mmap.MADV_DONTNEED)
