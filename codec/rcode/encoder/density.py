"""The size of blocks for dense integers. They teach a model nothing, so the blocks can be small."""

import math

import numpy as np

from rcode.encoder import sampling
from rcode.format.catalog import MAX_BLOCK_VALUES

SMALL_BLOCK = 2**20  # values: a millisecond to decode, for slices, and many to share among threads

_POINTS = 512
NOISY = 0.4  # the share of values unlike the one before
_WIDE, MOST_CHANNELS = 512, 16  # a wavefront idles for 64 rows, so wide blocks must be larger
_ALIKE = 1.2  # unrelated frames give √2
FRAMES, _FRAMES_BYTES = 16, 2**27


def most_values(array: np.ndarray, usual: int) -> int:
    """In a block of this array. Frames that are alike stay together, however large they are."""
    if array.dtype.kind not in "iu" or array.size < 3 * SMALL_BLOCK or usual < SMALL_BLOCK:
        return usual
    places = np.arange(0, array.size - 1, sampling.stride_for(array.size, _POINTS))
    changes = _changes_at(array, places)
    if np.count_nonzero(changes) < NOISY * places.size or _looks_symmetric(array):
        return usual
    from rcode.encoder import repeats

    if array.flags.c_contiguous and repeats.are_far(array):  # which small blocks would cut off
        return usual
    shape = [side for side in array.shape if side > 1]
    pixel = shape.pop() if len(shape) > 2 and shape[-1] <= MOST_CHANNELS else 1
    wanted, most = SMALL_BLOCK * (2 if len(shape) > 1 and shape[-1] > _WIDE else 1), usual
    if len(shape) > 2:
        frame = shape[-2] * shape[-1] * pixel
        later = places >= frame
        unlike = np.abs(changes[later] - _changes_at(array, places[later] - frame))
        if math.fsum(unlike) < _ALIKE * math.fsum(np.abs(changes[later])):
            wanted = max(wanted, FRAMES * frame)
            most = max(usual, min(MAX_BLOCK_VALUES, _FRAMES_BYTES // array.itemsize))
    if wanted >= min(most, array.size):
        return most
    slabs = (math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim))
    slab = next(slab for slab in slabs if slab <= wanted)
    blocks = 2 * max(round(array.size / wanted / 2), 1)  # even, so that two threads end together
    return min(-(-array.size // slab // blocks) * slab, most)


def _changes_at(array: np.ndarray, places: np.ndarray) -> np.ndarray:
    return array.flat[places + 1] - array.flat[places].astype(np.float64)


def _looks_symmetric(array: np.ndarray) -> bool:
    return array.shape == (len(array),) * 2 and np.array_equal(array[0], array[:, 0])
