"""Cuts an array into blocks: sub-arrays of even size that keep its trailing axes."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from rcode.encoder import density
from rcode.encoder.choice import Settings
from rcode.format.catalog import MAX_BLOCK_VALUES
from rcode.format.container import layout
from rcode.format.container.block import MAX_BLOCK_BYTES

# Larger blocks let models learn more; smaller ones save memory and share out among threads.
BLOCK_VALUES = 2**24
BLOCK_BYTES = 24 * 2**20


def most_values(dtype: np.dtype, settings: Settings) -> int:
    """The most values that the encoder puts in a block."""
    itemsize = max(dtype.itemsize, 1)
    if settings.named:  # each block pays the predictor's regret again
        return min(MAX_BLOCK_VALUES, MAX_BLOCK_BYTES // itemsize)
    return max(1, min(BLOCK_VALUES, BLOCK_BYTES // itemsize))


def is_small(array: np.ndarray) -> bool:
    """Whether it has values, and is one block under any settings."""
    return 0 < array.size <= min(BLOCK_VALUES, MAX_BLOCK_VALUES, density.SMALL_BLOCK)


def cuts(shape: tuple[int, ...], most: int) -> Iterator[tuple[tuple[int | slice, ...], int]]:
    """The index and the number of values of each block, in C order."""
    if 0 in shape:
        return
    if math.prod(shape) <= most:
        yield (), math.prod(shape)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    slab = math.prod(shape[axis + 1 :])
    length = shape[axis]
    parts = -(-length // (most // slab))
    for outer in range(math.prod(shape[:axis])):
        leading = map(int, np.unravel_index(outer, shape[:axis]))
        index = tuple(leading)
        edges = (length * part // parts for part in range(parts + 1))
        for start, stop in itertools.pairwise(edges):
            yield (*index, slice(start, stop)), (stop - start) * slab


def is_transposed(array: np.ndarray, settings: Settings) -> bool:
    """Whether the array is coded in Fortran order. A named predictor always reads in C order."""
    return array.flags.fnc and not settings.named


def contents(array: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
    """The bytes of each block of `array`, read in C order."""
    if array.nbytes:
        most = most_values(array.dtype, settings)
        if settings == Settings():
            most = density.most_values(array, most)
        for index, _ in cuts(array.shape, most):
            yield content_of(array[index] if index else array)


def content_of(array: np.ndarray) -> np.ndarray:
    """The array's bytes in C order as 1-D uint8, which may be a view.

    The padding of records becomes zeros. It may hold fields that an index left out.
    """
    if not array.nbytes:
        return np.empty(0, np.uint8)
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if array.dtype.names is None or (mask := _field_mask(array.dtype)).all():
        return content
    return (content.reshape(-1, array.itemsize) & mask).reshape(-1)


@functools.lru_cache(maxsize=8)
def _field_mask(dtype: np.dtype) -> np.ndarray:
    """For each byte of a value, 255 if it belongs to a field and 0 if it is padding."""
    if dtype.shape:
        return np.tile(_field_mask(dtype.base), math.prod(dtype.shape))
    mask = np.full(dtype.itemsize, 255 * (dtype.fields is None), np.uint8)
    for field, offset, *_ in (dtype.fields or {}).values():
        mask[offset : offset + field.itemsize] |= _field_mask(field)
    return mask


def blocks(array: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
    """The blocks that `compress` hands to the models."""
    ordered = array.T if is_transposed(array, settings) else array
    for content in contents(ordered, settings):
        values = layout.values_of(content, ordered.dtype, ordered.shape)
        yield values.view(np.uint8) if layout.has_odd_booleans(values) else values
