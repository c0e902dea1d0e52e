"""`compress` and `save`."""

import contextlib
import errno
import os
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rcode.api import drafts, files, sparse
from rcode.encoder import writing
from rcode.encoder.choice import Settings
from rcode.levels import Level, check_level

# Other subclasses keep a mask, a unit or the like, which would be lost.
_PLAIN_ARRAYS = (np.ndarray, np.memmap, np.recarray, np.matrix)


def compress(
    data: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
) -> bytes:
    """Compress an array, a SciPy CSR or CSC matrix, or a bytes-like object.

    `level` is "default" or "max". `family` and `predictor`, as names or objects, replace the
    level's models with one exact predictor. `threads` is all cores unless given, and never
    changes the result.
    """
    parts: list[bytes] = []
    write_data(data, parts.append, settings_for(level, family, predictor), threads)
    return b"".join(parts)


def save(
    file: files.File,
    arr: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
) -> None:
    """Write an array or a sparse matrix to a path, exactly as named, or to an open file.

    A file that exists is replaced only once the new one is whole. The options are those of
    `compress`.
    """
    settings = settings_for(level, family, predictor)
    data = arr if sparse.is_sparse(arr) else np.asanyarray(arr)
    with _for_saving(file) as stream:
        write_data(data, partial(files.write_fully, stream), settings, threads)


def settings_for(level: Level = "default", family: Any = None, predictor: Any = None) -> Settings:
    check_level(level)
    if family is None and predictor is None:
        return Settings(level)
    from rcode.encoder import named

    return Settings(level, named.encoder(family, predictor))


def plain_array(array: np.ndarray | np.generic) -> np.ndarray:
    if isinstance(array, np.ndarray) and type(array) not in _PLAIN_ARRAYS:
        raise TypeError(
            f"a {type(array).__name__} holds more than its values, and the rest would be lost;"
            " compress numpy.asarray() of it, and any mask apart"
        )
    return np.asarray(array)


def write_data(data: Any, write: writing.Write, settings: Settings, threads: int | None) -> None:
    if isinstance(data, np.ndarray | np.generic) and not isinstance(data, bytes):
        writing.write_array(plain_array(data), write, settings, threads)
    elif sparse.is_sparse(data):
        sparse.write(data, write, settings, threads)
    else:
        writing.write_file(writing.rejoined(files.flat_bytes(data)), write, settings, threads, None)


def _for_saving(file: Any) -> contextlib.AbstractContextManager[BinaryIO]:
    if not files.is_path(file) or drafts.is_device(path := Path(os.fsdecode(file))):
        return files.opened(file, "wb")
    if path.exists() and not os.access(path, os.W_OK):  # a rename would replace it all the same
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    return drafts.replacing(path.resolve(), like=path.stat() if path.exists() else None)
