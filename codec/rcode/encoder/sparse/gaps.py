"""Whether a table is the kind that the walk suits, and the classes of its rows and columns."""

import numpy as np

from rcode import exact
from rcode.encoder import sampling
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.sparse import nonzeros
from rcode.format.catalog import Coded, Encode
from rcode.format.models.lanes.contexts import MANTISSA_BITS, ONE_BITS
from rcode.format.transforms import sparse

_FULLEST = 0.1  # the share of non-zeros
_CLEAR_IN_SERIES, _CLEAR_IN_TABLE = 2**25, 2**23  # values, over the share of non-zeros
_SAMPLE = 2**18
_PATCH = 16  # rows and columns
_MOST_MISSED = 0.08  # of the size
_DISPERSED = 2  # variance over that of chance, from which totals tell more than they cost
_OFFSET = 2  # small totals are mostly chance, and this merges them
_ROW_FINENESS, _COLUMN_FINENESS = 2, 1
NONE = np.zeros(0, np.uint8)


def route(profile: Profile, below: Router) -> Coded | None:
    values, summary = profile.values, profile.summary
    if summary.nonzeros > _FULLEST * summary.points or has_shapes(values):
        return None
    # The more zeros, the more time the walk saves, and the less its size can differ.
    clear = _CLEAR_IN_TABLE if values.ndim > 1 else _CLEAR_IN_SERIES
    is_clear = summary.nonzeros * clear <= summary.points * values.size
    return encode(values, below) if is_clear else below.if_smaller(values, encode)


def encode(values: np.ndarray, encode_part: Encode) -> Coded:
    """Code a block of at least `nonzeros.SCAN` values, not all zero."""
    table = values.reshape(-1, values.shape[-1])
    found, totals, squares = nonzeros.find(table)
    classes = sparse.Classes(
        classes_of(totals.rows, squares, _ROW_FINENESS),
        classes_of(totals.columns, squares, _COLUMN_FINENESS),
    )
    return sparse.write(classes, table, found, encode_part)


def has_shapes(values: np.ndarray) -> bool:
    """Whether non-zeros gather in patches that row and column totals do not explain."""
    table = values.reshape(-1, values.shape[-1])
    sample = sampling.patches(table.reshape(sampling.essential(table.shape)), _SAMPLE)
    present = (sample != 0).reshape(-1, sample.shape[-1]).view(np.uint8)
    rows, width = len(present) // _PATCH, present.shape[1] // _PATCH
    if rows < 2 or width < 2:
        return False
    bands = present[: rows * _PATCH, : width * _PATCH].reshape(rows, _PATCH, -1).sum(1, np.uint8)
    patches = bands.reshape(rows, width, _PATCH).sum(2, np.int64)
    count = max(int(patches.sum()), 1)
    # What the totals miss is the information between a patch's row and its column, less what
    # chance gives: half a nat for each patch that could have had a non-zero.
    missed = _times_log(patches) - _times_log(patches.sum(0)) - _times_log(patches.sum(1))
    missed += count * exact.log(count) - min(np.count_nonzero(patches) * 1.25, patches.size / 2)
    return missed > _MOST_MISSED * count * (1 + exact.log(present.size / count))


def _times_log(counts: np.ndarray) -> float:
    """The sum of count * ln(count), to about 0.03 nat a count, and the same on every CPU."""
    steps = np.maximum(counts, 1).astype(np.float32).view(np.int32) - ONE_BITS
    return int((steps * counts).sum()) * exact.LN2 / (1 << MANTISSA_BITS)


def classes_of(totals: np.ndarray, squares: int, fineness: int) -> np.ndarray:
    """0 for a total of 0, then 2**fineness classes to an octave; NONE if totals are alike.

    `squares` sums the squares of the entries, which is how much totals vary by chance.
    """
    totals = totals.astype(np.int64)
    count, total = totals.size, int(totals.sum())
    if count < 2 or int((totals * totals).sum()) * count - total**2 < _DISPERSED * squares * count:
        return NONE
    steps = (totals + _OFFSET).astype(np.float32).view(np.int32) >> (MANTISSA_BITS - fineness)
    lowest = int(np.float32(_OFFSET).view(np.int32)) >> (MANTISSA_BITS - fineness)
    return ((steps - lowest + 1) * (totals > 0)).astype(np.uint8)
