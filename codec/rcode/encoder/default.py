"""The default level: reshapes a block, a step at a time, until a model of contexts suits it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rcode.encoder import lattice
from rcode.encoder.glance import glance_at
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.models import edges, lanes, regions, stored
from rcode.format.transforms import differences, palette, scaled, symmetric, transposed
from rcode.format.transforms import sorted as sorting

LEAST_BYTES = 24  # fewer do not pay for a recipe
# Values in a series and in a table; a smaller block affords the lanes on every zero.
_SPARSE_SERIES_FROM, _SPARSE_TABLE_FROM = 1_500_000, 2**19
_SPARSE = 0.1  # the share of non-zeros
_VERY_SPARSE_FROM, _VERY_SPARSE = 2**14, 1 / 256  # here the gaps are smaller, not only quicker
_SORTING_PAYS = 0.85  # of the changes between neighbours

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
        return palette.encode(values, glance[:1], stored.write)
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
    from rcode.encoder.sparse import gaps

    return None if gaps.has_shapes(values) else gaps.encode(values, encode_part)


def _differences(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    return differences.write(values, encode_part) if differences.suits(values, glance) else None


def _wide(values: np.ndarray, _: np.ndarray, encode_part: Encode) -> Coded | None:
    """The lanes hold 32 bits, so every part must pass this step."""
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
