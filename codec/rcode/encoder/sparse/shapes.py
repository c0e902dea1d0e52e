"""Where a run of sparse rows has its entries, and samples of them."""

import numpy as np

from rcode.encoder import sampling
from rcode.format.transforms.csr.run import Rows

_SPOT_CHECKS = 2**12
_SAMPLE_CELLS, _SAMPLE_ROWS = 2**19, 128
_FULL = 1 / 8  # the share of cells with entries, from which half as many make a sample


def width_of(rows: Rows) -> int:
    return int(rows.indices.max()) + 1


def may_be_symmetric(rows: Rows) -> bool:
    """Whether each column has as many entries as the row of its number."""
    height = rows.lengths.size
    if not rows.indices.size or (width := width_of(rows)) > height or rows.lengths[width:].any():
        return False
    return np.array_equal(np.bincount(rows.indices, minlength=height), rows.lengths)


def spot_checks(count: int) -> np.ndarray:
    return np.arange(0, count, sampling.stride_for(count, _SPOT_CHECKS))


def equal_pairs(numbers: np.ndarray) -> int:
    counts = np.unique(numbers, return_counts=True)[1]
    return int(counts @ (counts - 1)) // 2


def sample_of(rows: Rows) -> Rows:
    """Neighbouring rows from the middle, or all of a small run."""
    count, height, width = rows.indices.size, rows.lengths.size, width_of(rows)
    cells = _SAMPLE_CELLS // (2 if count > _FULL * height * width else 1)
    if count > _FULL * height * width and cells < _SAMPLE_ROWS * width < height * width:
        # Columns that copy one another show only over many rows.
        some, left = _middle(rows, count * _SAMPLE_ROWS // height), width // 2
        is_kept = (some.indices >= left) & (some.indices < left + cells // _SAMPLE_ROWS)
        lengths = np.bincount(some.row_numbers()[is_kept], minlength=some.lengths.size)
        if is_kept.any():
            return Rows(lengths, some.indices[is_kept] - left, some.values[is_kept])
    size = max(count * cells // (height * width), _SPOT_CHECKS)
    return rows if 2 * size > count else _middle(rows, size)


def _middle(rows: Rows, size: int) -> Rows:
    count = rows.indices.size
    start = (count - size) // 2
    ends = np.cumsum(rows.lengths)
    first, last = np.searchsorted(ends, (start, start + size - 1), "right")
    lengths = np.diff(np.minimum(ends[first : last + 1], start + size), prepend=start)
    return Rows(lengths, rows.indices[start : start + size], rows.values[start : start + size])


def sorted_order(rows: Rows) -> np.ndarray:
    width, row_numbers = width_of(rows), rows.row_numbers().astype(np.int64)
    if width * rows.lengths.size >= 2**63:
        return np.lexsort((rows.indices, row_numbers))
    return np.argsort(row_numbers * width + rows.indices, kind="stable")


def mirror_images(rows: Rows) -> np.ndarray | None:
    """For each entry, the one across the diagonal, if all have one."""
    if not may_be_symmetric(rows):
        return None
    by_column = np.argsort(rows.indices, kind="stable")
    return by_column if np.array_equal(rows.row_numbers()[by_column], rows.indices) else None
