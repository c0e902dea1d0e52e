"""Spots symmetric matrices."""

import numpy as np

_SMALLEST_SIDE = 16
_PROBES = 8  # rows compared with their columns before all are


def is_symmetric(values: np.ndarray) -> bool:
    if values.ndim != 2 or not _SMALLEST_SIDE <= len(values) == values.shape[1]:
        return False
    few = slice(None, None, len(values) // _PROBES)
    if not np.array_equal(values[few], values[:, few].T):
        return False
    from rcode.format.transforms.symmetric import mirror

    return mirror.is_symmetric(values)
