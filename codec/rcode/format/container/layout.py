"""How a block's bytes become the array that its model sees."""

import math

import numpy as np

from rcode.format.container import dtypes


def block_shape(shape: tuple[int, ...], count: int) -> tuple[int, ...]:
    """The shape of a block of `count` values: as many trailing axes as divide it, and the rest."""
    for axis in range(1, len(shape)):
        slab = math.prod(shape[axis:])
        if slab and count % slab == 0:
            return (count // slab, *shape[axis:])
    return (count,)


def values_of(content: np.ndarray, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """A block's bytes as models take them: shaped, aligned and in native byte order."""
    native = dtypes.native(dtype)
    if native != dtype:
        content = content.copy()
        dtypes.swap_foreign_fields(content.view(dtype))
    values = content.view(native)
    if not values.flags.aligned:
        values = content.copy().view(native)
    return values.reshape(block_shape(shape, values.size))


def has_odd_booleans(values: np.ndarray) -> bool:
    """Whether a bool array holds bytes other than 0 and 1, as Pillow's do."""
    return values.dtype.kind == "b" and values.view(np.uint8).max() > 1
