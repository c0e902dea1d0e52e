"""The narrowest dtype for some integers."""

import numpy as np

from rcode.format.transforms.parts import INTEGER_DTYPES


def narrowest_dtype(least: int, greatest: int) -> np.dtype:
    if least >= 0 and greatest <= 1:
        return np.dtype(bool)
    return next(
        dtype
        for dtype in INTEGER_DTYPES[1:]
        if np.iinfo(dtype).min <= least and greatest <= np.iinfo(dtype).max
    )


def narrowed(values: np.ndarray) -> np.ndarray:
    """The same integers, C-contiguous, in the narrowest dtype that holds them."""
    values = np.ascontiguousarray(values)  # a table's column is slow to walk, so do it once
    return values.astype(narrowest_dtype(int(values.min()), int(values.max())), copy=False)
