"""The size of blocks for a file's dense integers, as `encoder.density` chooses it for an array.

The values are not at hand yet, so this goes by the shape and by a few bytes of the file.
"""

import math

import numpy as np

from rcode.encoder.density import FRAMES, MOST_CHANNELS, NOISY, SMALL_BLOCK
from rcode.encoder.files.finds import Chunk
from rcode.encoder.files.stores import Store

MOST_BYTES = 2**25
_MOST_SHRINKING = 4  # by the file's own packing; what shrinks more is not noisy
_SAMPLE_BYTES = 2**13


def block_bytes(chunk: Chunk, start: int, store: Store) -> int | None:
    """Unpacked, for the block that begins at `start` in this chunk. None for the usual size."""
    array = chunk.array
    count = math.prod(array.shape)
    if array.dtype.kind not in "iu" or array.reach or count < 3 * SMALL_BLOCK:
        return None
    if not _is_noisy(chunk, start, store):
        return None
    shape = [side for side in array.shape if side > 1]
    plane_axes = 3 if len(shape) > 2 and shape[-1] <= MOST_CHANNELS else 2
    wanted, slab = 2 * SMALL_BLOCK, 1
    if len(shape) > plane_axes:  # each frame may tell much of the next
        slab = math.prod(shape[-plane_axes:])
        wanted = max(wanted, FRAMES * slab)
    elif array.tile:
        slab = count // array.grid[next(at for at, side in enumerate(array.shape) if side > 1)]
    blocks = 2 * max(round(count / wanted / 2), 1)  # even, so that two threads end together
    values = count if wanted >= count else -(-count // (slab * blocks)) * slab
    return min(values * array.dtype.itemsize, MOST_BYTES)


def _is_noisy(chunk: Chunk, start: int, store: Store) -> bool:
    if chunk.packing is not None:
        return chunk.size < _MOST_SHRINKING * (chunk.stop - chunk.start)
    middle = start + min(chunk.stop - start, SMALL_BLOCK) // 2
    sample = np.frombuffer(store.read(middle, min(_SAMPLE_BYTES, chunk.stop - middle)), np.uint8)
    width = chunk.array.dtype.itemsize
    return int(np.count_nonzero(sample[width:] != sample[:-width])) * width > NOISY * sample.size
