"""Arrays that lie elsewhere, such as h5py's, Zarr's and Dask's, read a block at a time."""

import bisect
import itertools
import math
import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcode.api import gate
from rcode.encoder import split
from rcode.encoder.choice import Settings

# Rows up to the end of a chunk are kept for the next blocks, so that no chunk is unpacked twice.
_MOST_BYTES_AHEAD = 2**27


def is_stored(data: Any, settings: Settings) -> bool:
    """Whether `data` can be sliced without being loaded, and fills more than a block."""
    if isinstance(data, np.ndarray):
        is_lazy = type(data) is np.memmap and not split.is_transposed(data, settings)
    else:
        is_lazy = hasattr(data, "__getitem__") and not hasattr(type(data), "iloc")
    dtype, shape = getattr(data, "dtype", None), getattr(data, "shape", None)
    if not (is_lazy and isinstance(dtype, np.dtype) and isinstance(shape, tuple)):
        return False
    is_known = all(isinstance(length, int | np.integer) for length in shape)  # Dask may say NaN
    return is_known and math.prod(map(int, shape)) > split.most_values(dtype, settings)


def slabs(data: Any, settings: Settings, in_rows: bool = False) -> Iterator[np.ndarray]:
    """The blocks that the array would be cut into in memory, or `in_rows` at least a row each."""
    shape = tuple(map(int, data.shape))
    most = max(split.most_values(data.dtype, settings), math.prod(shape[1:]) if in_rows else 1)
    row_bytes = math.prod(shape[1:]) * data.dtype.itemsize
    borders = _chunk_borders(data, shape[0])
    held, start = np.empty((0, *shape[1:]), data.dtype), 0  # rows from `start` on, read already
    for index, count in split.cuts(shape, most):
        if not isinstance(rows := index[0] if index else slice(0, shape[0]), slice):
            yield _read(data, index, count)
            continue
        if (reached := start + len(held)) < rows.stop:
            stop = borders[bisect.bisect_left(borders, rows.stop)]
            stop = min(stop, shape[0], rows.stop + _MOST_BYTES_AHEAD // max(row_bytes, 1))
            fresh = _read(data, (slice(reached, stop),), (stop - reached) * math.prod(shape[1:]))
            held = np.concatenate([held, fresh], dtype=data.dtype) if len(held) else fresh
        yield held[: rows.stop - start]
        held, start = held[rows.stop - start :], rows.stop


def _chunk_borders(data: Any, length: int) -> list[int] | range:
    first = (chunks[0] if isinstance(chunks := getattr(data, "chunks", None), tuple) else 1) or 1
    if isinstance(first, tuple):  # Dask lists every chunk
        return list(itertools.accumulate(first))
    return range(0, length + first, first)


def _read(data: Any, index: tuple[int | slice, ...], count: int) -> np.ndarray:
    _release_pages(data)
    part = gate.exact_array(data[index])
    if part.dtype != data.dtype:
        raise TypeError(
            f"this {type(data).__name__} of {data.dtype} gives slices of {part.dtype}: pass"
            " numpy.asarray() of it"
        )
    if part.size != count:
        raise ValueError(f"the {type(data).__name__} changed its shape while it was being read")
    return part


def _release_pages(data: Any) -> None:
    """The pages of a memmap that were read would all count as this process's memory.

    A private mapping keeps them, since they hold its changes.
    """
    is_shared = isinstance(data, np.memmap) and data.mode in ("r", "r+", "w+")
    if is_shared and hasattr(mmap, "MADV_DONTNEED"):
        mapping: Any = data
        while isinstance(mapping, np.ndarray):
            mapping = mapping.base
        if isinstance(mapping, mmap.mmap):
            mapping.madvise(mmap.MADV_DONTNEED)
