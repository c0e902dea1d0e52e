"""The default level: reshapes a block, a step at a time, until the lanes model suits it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rcode.models import (
    differences,
    edges,
    lanes,
    palette,
    regions,
    scaled,
    sparse,
    stored,
    symmetric,
    transposed,
)
from rcode.models import sorted as sorting
from rcode.models.catalog import Coded, Encode, Model
from rcode.models.glance import GLANCE, glance_at

LEAST_BYTES = 24  # fewer do not pay for a recipe
# Values in a series and in a table; a smaller block affords the lanes on every zero.
_SPARSE_SERIES_FROM, _SPARSE_TABLE_FROM = 1_500_000, 2**19
_SPARSE = 0.1
_VERY_SPARSE_FROM, _VERY_SPARSE = 2**14, 1 / 256
_FLOAT_RANGE = 2**22  # a float32 prediction is exact to a quarter up to here
_SORTING_PAYS = 0.85
_SMOOTH = 256  # range over typical change
_FAR = 32
_VALUES_AN_ENTRY = 8  # for a palette to pay

# Given a block, a sorted glance at it and the coder for parts: the coded block, or None to pass.
Step = Callable[[np.ndarray, np.ndarray, Encode], Coded | None]
# Told of each part that mixtures code, for a report.
Note = Callable[[np.ndarray, Coded], None]


def encode(values: np.ndarray, note: Note | None = None, first_step: int = 0) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array of booleans or integers."""
    if stored.plain_size(values) < LEAST_BYTES:
        return stored.encode(values)
    glance = glance_at(values)
    if glance[0] == glance[-1] and values.min() == values.max():
        return palette.encode(values, glance[:1], stored.encode)
    for number in range(first_step, len(_STEPS)):
        encode_part = partial(encode, note=note, first_step=number + 1)
        if coded := _STEPS[number](values, glance, encode_part):
            break
    else:
        coded = lanes.encode(values)
    if len(coded.payload) >= stored.plain_size(values):
        return stored.encode(values)
    if note and coded.model in (Model.LANES, Model.EDGES, Model.REGIONS):
        note(values, coded)
    return coded


def _edges(values: np.ndarray, *_: object) -> Coded | None:
    return edges.encode(values)


def _regions(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    return regions.encode(values, encode_part)


def _symmetric(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    return symmetric.encode(values, encode_part) if symmetric.suits(values) else None


def _copied(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    """A table of a few symbols whose columns, or rows, copy one another."""
    if values.ndim != 2 or not -1 <= glance[0] <= glance[-1] < 1 << sorting.KEY_BITS:
        return None
    by_rows, by_columns = sorting.changes_left(values), sorting.changes_left(values.T)
    if min(by_rows, by_columns) > _SORTING_PAYS:
        return None
    if values.itemsize > 1 and not -128 <= values.min() <= values.max() < 128:
        return None
    if by_rows <= by_columns:
        return sorting.encode(values, encode_part)
    return transposed.encode(values, partial(sorting.encode, encode_part=encode_part))


def _transposed(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    return transposed.encode(values, encode_part) if transposed.suits(values) else None


def _sparse(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    is_large = values.size >= (_SPARSE_TABLE_FROM if values.ndim > 1 else _SPARSE_SERIES_FROM)
    densest = _SPARSE if is_large else _VERY_SPARSE
    if values.size < _VERY_SPARSE_FROM or np.count_nonzero(glance) > densest * glance.size:
        return None
    from rcode.models.sparse import classes

    return None if classes.has_shapes(values) else sparse.encode(values, encode_part)


def _differences(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    spread = int(glance[-1 - glance.size // 8]) - int(glance[glance.size // 8])
    if spread < _FLOAT_RANGE:
        return None
    flat, stride = values.reshape(-1), values.size // GLANCE | 1
    later, earlier = flat[1::stride], flat[:-1:stride]
    changes = np.sort(np.abs(later.astype(np.float64) - earlier))
    is_smooth = changes[changes.size * 3 // 4] * _SMOOTH < spread
    return differences.encode(values, encode_part) if is_smooth else None


def _two_valued(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    """A mask that is stored as integers, or whose background is not False."""
    background = glance[glance.size // 2]
    if values.dtype == bool:
        if not glance[int(glance.size * _SPARSE)] or values.size < _VERY_SPARSE_FROM:
            return None
    elif np.count_nonzero(glance[1:] != glance[:-1]) > 1:
        return None
    ends = np.array([values.min(), values.max()])
    if glance[0] not in ends or glance[-1] not in ends:
        return None
    if sum(np.count_nonzero(values == end) for end in ends) < values.size:
        return None
    return palette.encode(values, ends if ends[0] == background else ends[::-1].copy(), encode_part)


def _lattice(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    """Multiples of a step, or few values with holes between them."""
    if values.dtype == bool:
        return None
    words = glance.view(f"u{glance.itemsize}")
    places = np.flatnonzero(words[1:] != words[:-1])
    rises = words[places + 1] - words[places]
    repeats = places + 1 - glance.searchsorted(glance[places])
    # A hole beside a value that came up this often is no accident.
    sure = rises[repeats >= _VALUES_AN_ENTRY]
    has_holes = np.count_nonzero(sure > 1) * 4 > max(sure.size, 1) and sure.size != 1
    # Nor are many values that come again though they lie far apart, such as identifiers.
    is_far = rises > _FAR
    by_chance = int((_FAR * _FAR // rises[is_far].astype(np.uint64)).sum()) // _FAR**2
    has_holes |= np.count_nonzero(repeats[is_far] > 1) > _FAR + 4 * by_chance
    if not has_holes and np.gcd.reduce(rises) <= 1:
        return None
    least, greatest = int(values.min()), int(values.max())
    if rises.size > glance.size // _VALUES_AN_ENTRY:
        step = int(np.gcd.reduce((values - values.dtype.type(least)).view(rises.dtype), None))
        if step > 1 and (greatest - least) // step < 2**32:
            return scaled.encode_multiples(values, least, step, encode_part)
    entries = palette.entries_of(values, least, greatest)
    is_dense = len(entries) * 10 > (greatest - least) * 9
    if is_dense or len(entries) > min(values.size // _VALUES_AN_ENTRY, palette.MAX_ENTRIES):
        return None
    return palette.encode(values, entries, encode_part)


def _wide(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    if values.itemsize < 8:
        return None
    signed = values.view(np.int64)
    least, greatest = int(signed.min()), int(signed.max())
    if least >= -(2**31) and greatest < 2**31:
        return None
    if greatest - least < 2**32:
        return scaled.encode_multiples(signed, least, 1, encode_part)
    return scaled.encode_halves(values, encode_part)


# A step's parts go through the later steps only, which bounds how deep models nest.
_STEPS: tuple[Step, ...] = (
    _two_valued,
    _symmetric,
    _edges,
    _regions,
    _copied,
    _transposed,
    _sparse,
    _lattice,
    _differences,
    _wide,
)
