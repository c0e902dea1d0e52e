"""rcode as an HDF5 filter. Importing this module registers it with h5py."""

import atexit
import contextlib
import ctypes
import functools
import itertools
import math
import os
import sys
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from h5py import h5f, h5i, h5p, h5z

import rcode
from rcode.api import files
from rcode.format.hdf5 import (
    FILTER_ID,
    FILTER_NAME,
    LEVELS,
    MAX_RANK,
    MAX_RUN,
    MAX_WORDS,
    TYPES,
    Arrival,
    Parameters,
    Run,
    read_parameters,
)
from rcode.kernels import hdf5_entry
from rcode.levels import Level, check_level

__all__ = ["FILTER_ID", "Rcode"]

_MAX_CHUNK_BYTES = 2**32  # where a dataset does not say; HDF5's own limit before version 2
_FAILURE = b""
_BYTE = "|u1"

_hdf5 = hdf5_entry.library(h5py.defs.__file__)
_hdf5.H5Pcopy.restype = _hdf5.H5Tcopy.restype = _Id = ctypes.c_int64
_hdf5.H5Tget_size.restype = ctypes.c_size_t


class Rcode(h5py.filters.FilterRefBase):
    """Options for `create_dataset`: pass `**Rcode()`, or `compression=Rcode()`."""

    filter_id = FILTER_ID

    def __init__(self, level: Level = "default") -> None:
        check_level(level)
        self.filter_options = (LEVELS.index(level),)


# Creating a dataset


def _set_local(properties_id: int, type_id: int, _space_id: int) -> bool:
    """Add the chunk's shape and element to the filter's parameters."""
    properties = h5p.PropDCID(_hdf5.H5Pcopy(_Id(properties_id)))
    flags, given, _ = properties.get_filter_by_id(FILTER_ID)
    level = read_parameters(given[:1]).level  # the rest may be copied from another dataset
    shape, item_size = properties.get_chunk(), _hdf5.H5Tget_size(_Id(type_id))
    if len(shape) > MAX_RANK:
        shape = math.prod(shape[: 1 - MAX_RANK]), *shape[1 - MAX_RANK :]
    runs = _runs_of(h5i.wrap_identifier(_hdf5.H5Tcopy(_Id(type_id))), item_size)
    words = Parameters(level, _arrival(properties), item_size, shape, runs).words()
    count, array = ctypes.c_size_t(len(words)), (ctypes.c_uint * len(words))(*words)
    return _hdf5.H5Pmodify_filter(_Id(properties_id), FILTER_ID, flags, count, array) >= 0


def _arrival(properties: Any) -> Arrival:
    filters = [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]
    known = {(): Arrival.VALUES, (h5z.FILTER_SHUFFLE,): Arrival.SHUFFLED}
    return known.get(tuple(filters[: filters.index(FILTER_ID)]), Arrival.UNKNOWN)


def _runs_of(element: Any, item_size: int) -> tuple[Run, ...]:
    try:
        dtype = element.dtype
    except (TypeError, ValueError):  # NumPy has no such type
        return ()
    if dtype.hasobject or dtype.itemsize != item_size:
        return ()
    runs = []
    for number_type, group in itertools.groupby(_numbers_in(dtype), lambda run: run.type):
        full, rest = divmod(sum(run.length for run in group), MAX_RUN)
        runs += [Run(number_type, length) for length in [MAX_RUN] * full + [rest] if length]
    return tuple(runs[: 2 * MAX_WORDS])


def _numbers_in(dtype: np.dtype) -> Iterator[Run]:
    """Every byte of an element, in order. Padding and text count as numbers of one byte."""
    base, count = dtype.base, math.prod(dtype.shape)
    if base.fields:
        for _ in range(count):
            end = 0
            for field, offset, *_ in sorted(base.fields.values(), key=lambda field: field[1]):
                yield from [Run(_BYTE, offset - end)] * (offset > end)
                yield from _numbers_in(field)
                end = offset + field.itemsize
            yield from [Run(_BYTE, base.itemsize - end)] * (base.itemsize > end)
    elif base.kind == "c":
        yield from _numbers_in(np.dtype((np.zeros(0, base).real.dtype, 2 * count)))
    else:
        yield Run(base.str, count) if base.str in TYPES else Run(_BYTE, dtype.itemsize)


# Coding a chunk


@functools.lru_cache
def _parameters(words: bytes) -> tuple[Parameters, np.dtype]:
    parameters = read_parameters(np.frombuffer(words, np.uintc).tolist())
    return parameters, parameters.dtype()


def _filter(flags: int, words: bytes, chunk: bytes) -> Any:
    """What this raises, h5py's caller gets. HDF5 stores a chunk that fails to encode as it is."""
    is_reading = flags & h5z.FLAG_REVERSE
    try:
        return (_decode if is_reading else _encode)(chunk, *_parameters(words))
    except Exception as error:
        if is_reading and sys.gettrace():  # raising would detach a debugger; h5py has its own error
            return _FAILURE
        action = "read" if is_reading else "compress"
        raise OSError(f"rcode could not {action} a chunk: {error!r}") from error


def _encode(chunk: bytes, parameters: Parameters, dtype: np.dtype) -> bytes:
    level: Any = parameters.level
    if parameters.arrival == Arrival.UNKNOWN:
        return rcode.compress(chunk, level=level) if len(chunk) <= _MAX_CHUNK_BYTES else _FAILURE
    if len(chunk) != parameters.chunk_size:  # another dataset's parameters, which HDF5 has left
        return _FAILURE
    if parameters.arrival == Arrival.SHUFFLED:  # which would hide the values from the model
        planes = np.frombuffer(chunk, np.uint8).reshape(parameters.item_size, -1)
        chunk = np.stack(list(planes), axis=1).tobytes()
    return rcode.compress(np.ndarray(parameters.shape, dtype, chunk), level=level)


def _decode(blob: bytes, parameters: Parameters, _: np.dtype) -> Any:
    if parameters.arrival == Arrival.UNKNOWN:
        return files.flat_bytes(rcode.decompress(blob, max_bytes=_MAX_CHUNK_BYTES))
    size = parameters.chunk_size
    values = rcode.decompress(blob, max_bytes=size)
    # HDF5 would read past the end of a chunk that is too small.
    if not isinstance(values, np.ndarray) or values.nbytes != size:
        raise rcode.FormatError(f"the chunk does not hold an array of {size:,} bytes")
    chunk = values.reshape(-1).view(np.uint8)
    if parameters.arrival == Arrival.SHUFFLED:
        return chunk.reshape(-1, parameters.item_size).T.copy()
    return chunk


# Registering


class _FilterClass(ctypes.Structure):
    """HDF5's `H5Z_class2_t`."""

    _fields_ = (
        ("version", ctypes.c_int),
        ("id", ctypes.c_int),
        ("encoder_present", ctypes.c_uint),
        ("decoder_present", ctypes.c_uint),
        ("name", ctypes.c_char_p),
        ("can_apply", ctypes.c_void_p),
        ("set_local", ctypes.c_void_p),
        ("filter", ctypes.c_void_p),
    )


def _flush_open_datasets() -> None:
    """Once Python has shut down, HDF5 could store the chunks in its cache only uncompressed."""
    for dataset in h5f.get_obj_ids(types=h5f.OBJ_DATASET):
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # read-only, or just closed
            if dataset.get_create_plist().get_filter_by_id(FILTER_ID):
                dataset.flush()


def _register() -> None:
    entries = hdf5_entry.entries(_hdf5, _set_local, _filter)
    description = _FilterClass(1, FILTER_ID, True, True, FILTER_NAME, None, *entries)
    h5z.register_filter(ctypes.addressof(hdf5_entry.keep(description)))
    atexit.register(_flush_open_datasets)
    if hasattr(os, "register_at_fork"):
        # h5py's lock comes first: its holder may need those that `kernels.forking` takes.
        lock = h5py._objects.phil
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


_register()
