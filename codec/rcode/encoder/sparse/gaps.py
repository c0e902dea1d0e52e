"""The route for arrays that are mostly zeros: they are coded as the sparse matrices they are."""

import numpy as np

from rcode import exact
from rcode.encoder import lattice, sampling
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.sparse import layouts, nonzeros
from rcode.encoder.sparse.parts import PartCoder
from rcode.encoder.sparse.search import COLUMNS_AN_ENTRY, RowSearch
from rcode.format.catalog import Coded, Encode
from rcode.format.models.lanes.contexts import MANTISSA_BITS, ONE_BITS
from rcode.format.transforms import csr
from rcode.format.transforms.csr.run import as_stored

_FULLEST, _FULLEST_FRACTIONS = 0.1, 0.4  # the share of non-zeros
_LARGE, _FULLEST_IN_CHUNK = 2**18, 1 / 512  # in a chunk, the search would outlast the coding
_LARGE_OF_NUMBERS = 2**16 + 1  # sooner, since the codebook learns rows' and columns' rates poorly
_CLEAR_IN_SERIES, _CLEAR_IN_TABLE = 2**25, 2**23  # values, over the share of non-zeros
_CHANGES_IN_RUNS = 1.25  # for each non-zero; one that stands alone makes two
_SAMPLE = 2**18
_PATCH = 16  # rows and columns
_MOST_MISSED = 0.08  # of the size


def route_runs(profile: Profile, below: Router) -> Coded | None:
    """A series whose non-zeros come in runs, as coverage does: its gaps less 1 are sparse again."""
    summary = profile.summary
    if profile.values.ndim > 1 or summary.across >= _CHANGES_IN_RUNS * summary.nonzeros:
        return None

    def encode_part(part: np.ndarray) -> Coded:
        if part.dtype.kind != "u" or not 0 < np.count_nonzero(part != 1) <= _FULLEST * part.size:
            return below(part)
        return lattice.write_on(1, 1, part - 1, part, below)

    return route(profile, below, encode_part)


def route(profile: Profile, below: Router, encode_part: Encode | None = None) -> Coded | None:
    values, summary = profile.values, profile.summary
    large = _LARGE if values.dtype == bool else _LARGE_OF_NUMBERS
    fullest = _FULLEST if values.size >= large else _FULLEST_IN_CHUNK
    if summary.nonzeros > fullest * summary.points or has_shapes(values):
        return None
    # The more zeros, the more time the walk saves, and the less its size can differ.
    clear = _CLEAR_IN_TABLE if values.ndim > 1 else _CLEAR_IN_SERIES
    is_clear = summary.nonzeros * clear <= summary.points * values.size
    if is_clear:
        return encode(values, encode_part or below)
    is_close = values.dtype != bool or 2 * summary.nonzeros <= _FULLEST * summary.points
    return below.if_smaller(values, encode) if is_close else None


def suits_fractions(values: np.ndarray) -> bool:
    """Of a table of floats, such as normalised counts. The other models see less in those."""
    points = sampling.points(values)
    is_sparse = int(np.count_nonzero(points)) <= _FULLEST_FRACTIONS * points.size
    return is_sparse and not has_shapes(values)


def encode(values: np.ndarray, encode_part: Encode) -> Coded | None:
    """Code a block of at least `nonzeros.SCAN` values, unless all are zero."""
    table, parts = values.reshape(-1, values.shape[-1]), PartCoder(encode_part)
    rows = as_stored(nonzeros.find(table))
    if not rows.indices.size:
        return None
    if len(table) == 1 or table.shape[1] > COLUMNS_AN_ENTRY * rows.indices.size:
        steps = layouts.encode_lists(rows, parts)
    else:
        steps = RowSearch(parts, tries_table=False).rising(rows)
    return csr.write_table(table.shape[1], rows.indices.size, csr.write_rows(steps))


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
