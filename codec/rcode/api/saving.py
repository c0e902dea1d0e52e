"""`compress` and `save`."""

import contextlib
import errno
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from rcode.api import atomic, files, gate, slabs, sparse
from rcode.encoder import plain, writing
from rcode.encoder.choice import Settings
from rcode.encoder.files.stores import as_file
from rcode.format.container import mappings
from rcode.format.container.block import Form
from rcode.format.container.header import Header, Kind
from rcode.levels import Level, check_level


def compress(
    data: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
    context: Any = None,
    order: int | None = None,
    discount: float | None = None,
    prior: Any = None,
) -> bytes:
    """Compress an array or anything like one, a sparse matrix, a mapping of them, or bytes.

    `level` is "default" or "max". `family` and `predictor`, as names or objects, replace the
    level's models with one exact predictor. `threads` is all cores unless given, and never
    changes the result.

    Under a family, each label of `context`, or each run of `order` earlier values, gets a predictor
    of its own, and `discount` makes it forget. A `prior` from `train` brings its own family.
    `decompress` needs the same `context` or `prior`.
    """
    parts: list[bytes] = []
    if context is None and order is None and discount is None and prior is None:
        write_data(data, parts.append, settings_for(level, family, predictor), threads)
    else:
        model = family, predictor, order, discount, context, prior
        _write_under(model, data, _is_bytes_like(data), parts.append, level, threads)
    return b"".join(parts)


def save(
    file: files.File,
    arr: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
    context: Any = None,
    order: int | None = None,
    discount: float | None = None,
    prior: Any = None,
) -> None:
    """Write an array, a sparse matrix or a mapping of them to a path or to an open file.

    Arrays of h5py, Zarr and Dask are read block by block. A file that exists is replaced only
    once the new one is whole. The options are those of `compress`.
    """
    conditions = order, discount, context, prior
    is_plain = all(each is None for each in conditions)
    with _for_saving(file) as stream:
        write = partial(files.write_fully, stream)
        if is_plain:
            _write_values(arr, write, settings_for(level, family, predictor), threads)
        else:
            _write_under((family, predictor, *conditions), arr, False, write, level, threads)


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
        writing.write_file(as_file(files.flat_bytes(data)), write, settings, threads, None)
    else:
        _write_values(data, write, settings, threads)


def _write_under(
    model: tuple[Any, ...],
    data: Any,
    is_bytes: bool,
    write: writing.Write,
    level: Level,
    threads: int | None,
) -> None:
    from rcode.api import conditioning

    check_level(level)
    conditions = conditioning.Conditions(*model)
    if not is_bytes and conditions.context is None and conditions.prior is None:
        return _write_values(data, write, conditions.settings(), threads)
    if sparse.is_sparse(data) or isinstance(data, Mapping):
        raise TypeError("a context or a prior is for one dense array, or for bytes")
    conditioning.write_data(data, is_bytes, write, conditions)


def _is_bytes_like(data: Any) -> bool:
    if isinstance(data, str):
        raise TypeError("expected an array or a bytes-like object, not str: pass its .encode()")
    try:
        memoryview(data)
    except (TypeError, ValueError, BufferError):
        return False
    return isinstance(data, bytes) or not hasattr(data, "__array__")


def _write_values(data: Any, write: writing.Write, settings: Settings, threads: int | None) -> None:
    if sparse.is_sparse(data):  # first, since one of SciPy's classes is a dict
        sparse.write(data, write, settings, threads)
    elif isinstance(data, Mapping):
        _write_mapping(data, write, settings, threads)
    elif slabs.is_stored(data, settings):
        kind = Kind.VECTOR if len(data.shape) == 1 else Kind.ARRAY
        header = Header(kind, data.dtype, tuple(map(int, data.shape)))
        with writing.FrameWriter(header, write, settings, threads) as frame:
            for slab in slabs.slabs(data, settings):
                frame.add_array(slab)
    else:
        writing.write_array(gate.exact_array(data), write, settings, threads)


def _write_mapping(
    mapping: Mapping[str, Any], write: writing.Write, settings: Settings, threads: int | None
) -> None:
    if hasattr(type(mapping), "coords") and len(cast(Any, mapping).coords):
        raise TypeError("the coordinates of a Dataset would be lost: pass its .variables")
    names = list(mapping)
    content = np.frombuffer(mappings.pack(names), np.uint8)
    header = Header(Kind.MAPPING, shape=content.shape)
    with writing.FrameWriter(header, write, settings, threads) as frame:
        frame.add(content, lambda: (Form.BYTES, plain.encode(content, "default")))
    for name in names:
        entry = mapping[name]
        try:
            if isinstance(entry, Mapping) and not sparse.is_sparse(entry):
                raise TypeError("mappings do not nest: join the names, as in 'outer/inner'")
            _write_values(entry, write, settings, threads)
        except TypeError as error:
            raise TypeError(f"entry {name!r}: {error}") from None
        except ValueError as error:
            error.add_note(f"in entry {name!r}")
            raise


def _for_saving(file: Any) -> contextlib.AbstractContextManager[BinaryIO]:
    if not files.is_path(file) or atomic.is_device(path := Path(os.fsdecode(file))):
        return files.opened(file, "wb")
    if path.exists() and not os.access(path, os.W_OK):  # a rename would replace it all the same
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    return atomic.replacing(path.resolve(), like=path.stat() if path.exists() else None)
