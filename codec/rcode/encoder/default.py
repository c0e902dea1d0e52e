"""The default level: reshapes a block, a step at a time, until a model of contexts suits it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rcode.encoder import edges, lanes, lattice, regions, sorting, symmetry
from rcode.encoder.glance import GLANCE, glance_at
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.models import stored
from rcode.format.transforms import differences, palette, scaled, symmetric, transposed
from rcode.format.transforms import sorted as pbwt

LEAST_BYTES = 24  # fewer do not pay for a recipe
# Values in a series and in a table; a smaller block affords the lanes on every zero.
_SPARSE_SERIES_FROM, _SPARSE_TABLE_FROM = 1_500_000, 2**19
_SPARSE = 0.1  # the share of non-zeros
_VERY_SPARSE_FROM, _VERY_SPARSE = 2**14, 1 / 256  # here the gaps are smaller, not only quicker
_SORTING_PAYS = 0.85  # of the changes between neighbours
_FEW_COLUMNS = 64  # too few for a row's own scale to show
_FEW_CHANNELS = 8
_TALL = 16  # rows for each column
_FLOAT_RANGE = 2**22  # a float32 prediction is exact to a quarter up to here
_SMOOTH = 256  # range over typical change

# Given a block, a sorted glance at it and the coder for parts: the coded block, or None to pass.
Step = Callable[[np.ndarray, np.ndarray, Encode], Coded | None]
# Told of each part that mixtures code, for a report.
Note = Callable[[np.ndarray, Coded], None]


def encode(values: np.ndarray, note: Note | None = None, first_step: int = 0) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array of booleans or integers."""
    if stored.plain_size(values) < LEAST_BYTES:
        return stored.write(values)
    glance = glance_at(values)
    if glance[0] == glance[-1] and values.min() == values.max():
        return palette.write(glance[:1], values, stored.write)
    for number in range(first_step, len(_STEPS)):
        encode_part = partial(encode, note=note, first_step=number + 1)
        if coded := _STEPS[number](values, glance, encode_part):
            break
    else:
        coded = lanes.encode(values)
    if len(coded.payload) >= stored.plain_size(values):
        return stored.write(values)
    if note and coded.model in (Model.LANES, Model.EDGES, Model.REGIONS):
        note(values, coded)
    return coded


def _is_tall(values: np.ndarray) -> bool:
    few = _FEW_COLUMNS if values.ndim == 2 else _FEW_CHANNELS
    return values.ndim > 1 and 1 < values.shape[-1] < min(few, values.shape[-2] // _TALL + 1)


def _is_smooth(values: np.ndarray, glance: np.ndarray) -> bool:
    spread = int(glance[-1 - glance.size // 8]) - int(glance[glance.size // 8])
    if spread < _FLOAT_RANGE:
        return False
    flat, stride = values.reshape(-1), values.size // GLANCE | 1
    changes = np.sort(np.abs(flat[1::stride].astype(np.float64) - flat[:-1:stride]))
    return bool(changes[changes.size * 3 // 4] * _SMOOTH < spread)


def _edges(values: np.ndarray, *_: object) -> Coded | None:
    return edges.encode(values)


def _regions(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    return regions.encode(values, encode_part)


def _symmetric(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    return symmetric.write(values, encode_part) if symmetry.is_symmetric(values) else None


def _copied(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    """A table of a few symbols whose columns, or rows, copy one another."""
    if values.ndim != 2 or not -1 <= glance[0] <= glance[-1] < (1 << sorting.KEY_BITS):
        return None
    by_rows, by_columns = sorting.changes_left(values), sorting.changes_left(values.T)
    if min(by_rows, by_columns) > _SORTING_PAYS:
        return None
    if values.itemsize > 1 and not -128 <= values.min() <= values.max() < 128:
        return None
    if by_rows <= by_columns:
        return pbwt.write(sorting.KEY_BITS, values, encode_part)
    return transposed.write(values, partial(pbwt.write, sorting.KEY_BITS, encode_part=encode_part))


def _transposed(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    return transposed.write(values, encode_part) if _is_tall(values) else None


def _sparse(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    is_large = values.size >= (_SPARSE_TABLE_FROM if values.ndim > 1 else _SPARSE_SERIES_FROM)
    densest = _SPARSE if is_large else _VERY_SPARSE
    if values.size < _VERY_SPARSE_FROM or np.count_nonzero(glance) > densest * glance.size:
        return None
    from rcode.encoder.sparse import gaps

    return None if gaps.has_shapes(values) else gaps.encode(values, encode_part)


def _differences(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    return differences.write(values, encode_part) if _is_smooth(values, glance) else None


def _wide(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    """The lanes hold 32 bits, so every part must pass this step."""
    if values.itemsize < 8:
        return None
    signed = values.view(np.int64)
    least, greatest = int(signed.min()), int(signed.max())
    if least >= -(2**31) and greatest < 2**31:
        return None
    if greatest - least < 2**32:
        return scaled.write(least, 1, signed, encode_part)
    return scaled.write_halves(values, encode_part)


# A step's parts go through the later steps only, which bounds how deep models nest.
_STEPS: tuple[Step, ...] = (
    lattice.encode_mask,
    _symmetric,
    _edges,
    _regions,
    _copied,
    _transposed,
    _sparse,
    lattice.encode,
    _differences,
    _wide,
)
