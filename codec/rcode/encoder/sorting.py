"""Spots tables of a few symbols whose columns copy one another."""

from functools import partial

import numpy as np

from rcode.encoder import axes, copies, sampling
from rcode.encoder.choice import smallest
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded, Encode
from rcode.format.models import stored
from rcode.format.transforms import sorted as pbwt

KEY_BITS = 2  # of each value, which tell genotypes 0, 1, 2 and a marker apart

_PAYS, _MAY_PAY = 0.75, 0.9  # of the changes between neighbours
_LEAST_SIDE = 64
_SAMPLE, _SPREAD = 2**15, 256
_FEW_CHANGES = 128  # so few say nothing


def encode(profile: Profile, below: Router) -> Coded | None:
    values, summary = profile.values, profile.summary
    if values.ndim != 2 or summary.distinct > 2**KEY_BITS + 1:
        return None
    if not -1 <= profile.sorted_sample[1] <= profile.sorted_sample[-2] < 2**KEY_BITS:
        return None
    by_rows, by_columns = _changes_left(values), _changes_left(values.T)
    if min(by_rows, by_columns) > _MAY_PAY:
        return None
    if values.itemsize > 1 and not -128 <= profile.least <= profile.greatest < 128:
        return None
    write = partial(_write, by_rows <= by_columns)
    if min(by_rows, by_columns) > _PAYS:
        return below.if_smaller(values, write, sampling.middle(values, (_SPREAD, _SPREAD)))
    coded = write(values, below)
    # Columns that copy one another from end to end are cheaper as copied rows.
    columns = values[:: len(values) // _SPREAD + 1, :_SPREAD].T.copy()
    if by_rows <= by_columns and copies.are_common(Profile(columns)):
        return smallest(
            coded,
            axes.write_last_first(
                values, lambda rows: copies.encode(Profile(rows), below) or stored.write(rows)
            ),
        )
    return coded


def _write(by_rows: bool, table: np.ndarray, encode_part: Encode) -> Coded:
    write_rows = partial(pbwt.write, KEY_BITS, encode_part=encode_part)
    return write_rows(table) if by_rows else axes.write_last_first(table, write_rows)


def _changes_left(table: np.ndarray) -> float:
    """Changes along the sorted rows of a sample, over those along its better axis as it is."""
    if min(table.shape) < _LEAST_SIDE:
        return 1.0
    size = min(_SAMPLE, max(table.size // 4, _SAMPLE // 2))
    width = min(table.shape[1], size // _LEAST_SIDE)
    sample = sampling.middle(table, (size // width, width))
    before = min(_changes(sample), _changes(sample.T))
    if before < _FEW_CHANGES:
        return 1.0
    return (_changes(pbwt.sort_rows(sample, KEY_BITS)) + _FEW_CHANGES) / (before + _FEW_CHANGES)


def _changes(table: np.ndarray) -> int:
    return int(np.count_nonzero(table[:, 1:] != table[:, :-1]))
