"""Spots tables of a few symbols whose columns copy one another."""

import numpy as np

from rcode.format.transforms.sorted import sort_rows

KEY_BITS = 2  # of each value, which tell genotypes 0, 1, 2 and a marker apart

_LEAST_SIDE = 64
_SAMPLE = 2**15
_FEW_CHANGES = 128  # so few say nothing


def changes_left(table: np.ndarray) -> float:
    """Changes along the sorted rows of a sample, over those along its better axis as it is."""
    if min(table.shape) < _LEAST_SIDE:
        return 1.0
    width = min(table.shape[1], _SAMPLE // _LEAST_SIDE)
    rows = _SAMPLE // width
    sample = np.ascontiguousarray(table[max(len(table) - rows, 0) // 2 :][:rows, :width])
    before = min(_changes(sample), _changes(sample.T))
    if before < _FEW_CHANGES:
        return 1.0
    return (_changes(sort_rows(sample, KEY_BITS)) + _FEW_CHANGES) / (before + _FEW_CHANGES)


def _changes(table: np.ndarray) -> int:
    return int(np.count_nonzero(table[:, 1:] != table[:, :-1]))
