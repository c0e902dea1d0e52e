"""A few of a block's values, which decide what is worth a full pass."""

import numpy as np

GLANCE = 2048


def glance_at(values: np.ndarray) -> np.ndarray:
    """From GLANCE to 3 * GLANCE evenly spaced values, or all of them, sorted."""
    few = values.reshape(-1)[:: values.size // GLANCE - 1 | 1 if values.size > GLANCE else 1]
    # NumPy's stable sort is a radix sort for narrow integers, and its default is quicker on wide.
    return np.sort(few, kind="stable" if values.itemsize == 1 else None)
