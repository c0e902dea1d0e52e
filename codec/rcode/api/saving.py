"""`compress` and `save`."""

import contextlib
import errno
import os
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rcode.api import atomic, files, gate, sparse
from rcode.encoder import writing
from rcode.encoder.choice import Settings
from rcode.levels import Level, check_level


def compress(
    data: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
) -> bytes:
    """Compress an array or anything like one, a SciPy sparse matrix, or a bytes-like object.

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
    with _for_saving(file) as stream:
        _write_values(arr, partial(files.write_fully, stream), settings, threads)


def settings_for(level: Level = "default", family: Any = None, predictor: Any = None) -> Settings:
    check_level(level)
    if family is None and predictor is None:
        return Settings(level)
    from rcode.encoder import named

    return Settings(level, named.encoder(family, predictor))


def write_data(data: Any, write: writing.Write, settings: Settings, threads: int | None) -> None:
    if type(data) is np.ndarray:
        writing.write_array(data, write, settings, threads)
    elif _is_bytes_like(data):
        writing.write_file(writing.rejoined(files.flat_bytes(data)), write, settings, threads, None)
    else:
        _write_values(data, write, settings, threads)


def _is_bytes_like(data: Any) -> bool:
    if isinstance(data, str):
        raise TypeError("expected an array or a bytes-like object, not str: pass its .encode()")
    try:
        memoryview(data)
    except (TypeError, ValueError, BufferError):
        return False
    return isinstance(data, bytes) or not hasattr(data, "__array__")


def _write_values(data: Any, write: writing.Write, settings: Settings, threads: int | None) -> None:
    if sparse.is_sparse(data):
        sparse.write(data, write, settings, threads)
    else:
        writing.write_array(gate.exact_array(data), write, settings, threads)


def _for_saving(file: Any) -> contextlib.AbstractContextManager[BinaryIO]:
    if not files.is_path(file) or atomic.is_device(path := Path(os.fsdecode(file))):
        return files.opened(file, "wb")
    if path.exists() and not os.access(path, os.W_OK):  # a rename would replace it all the same
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    return atomic.replacing(path.resolve(), like=path.stat() if path.exists() else None)
