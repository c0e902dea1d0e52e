"""`compress` and `decompress`, for data in memory."""

import io
from typing import Any, get_args

import numpy as np

from rcode.api import sparse
from rcode.encoder import writing
from rcode.encoder.choice import Level, Settings
from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.container import items, reading
from rcode.format.container.header import Kind
from rcode.format.container.items import Item
from rcode.format.container.source import Source
from rcode.format.models import named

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


def decompress(blob: Any, *, threads: int | None = None, max_bytes: int | None = None) -> Any:
    """The array, sparse matrix or bytes that `compress` was given.

    Raises FormatError if `blob` is damaged, cut short, foreign or too new, or if it holds more
    than `max_bytes`.
    """
    source = Source(flat_bytes(blob))
    return decode_items(source, list(items.items(source)), threads, max_bytes)


def settings_for(level: Level = "default", family: Any = None, predictor: Any = None) -> Settings:
    if level not in get_args(Level):
        raise ValueError(f"level must be 'default' or 'max', not {level!r}")
    if family is None and predictor is None:
        return Settings(level)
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
        writing.write_file(writing.rejoined(flat_bytes(data)), write, settings, threads, None)


def decode_items(
    source: Source, found: list[Item], threads: int | None, max_bytes: int | None
) -> Any:
    """All of `found` as one value."""
    if all(item.header.is_file for item in found):
        return _join_files(source, found, threads, max_bytes)
    if len(found) > 1:
        raise FormatError(
            "the data holds an array and more: call rcode.load on an open file for each in turn"
        )
    return decode_item(source, found[0], threads, max_bytes)


def decode_item(source: Source, item: Item, threads: int | None, max_bytes: int | None) -> Any:
    if item.header.kind == Kind.SPARSE:
        return sparse.read(source, item, threads, max_bytes)
    items.check_size(item.size, max_bytes)
    return items.decode_array(source, item, threads)


def _join_files(
    source: Source, files: list[Item], threads: int | None, max_bytes: int | None
) -> bytes:
    size = sum(len(file.header.npy_header) + file.size for file in files)
    items.check_size(size, max_bytes)
    try:
        joined = io.BytesIO(bytes(size))  # filled in place and returned without a copy
    except (MemoryError, OverflowError):
        raise reading.too_large(size) from None
    for file in files:
        joined.write(file.header.npy_header)
        for decoded in reading.decode_blocks(source, file.blocks, threads):
            joined.write(decoded.content.data)
    return joined.getvalue()


def flat_bytes(data: Any) -> wire.Bytes:
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(
            f"expected a NumPy array or a bytes-like object, not {type(data).__name__}"
        ) from None
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()
