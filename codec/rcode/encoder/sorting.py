"""Spots tables of a few symbols whose columns copy one another."""

from functools import partial

import numpy as np

from rcode.encoder import axes, sampling
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import sorted as pbwt

KEY_BITS = 2  # of each value, which tell genotypes 0, 1, 2 and a marker apart

_PAYS, _MAY_PAY = 0.75, 0.9  # of the changes between neighbours
_LEAST_SIDE = 64
_SAMPLE = 2**15
_FEW_CHANGES = 128  # so few say nothing


def encode(profile: Profile, below: Router) -> Coded | None:
    values, summary = profile.values, profile.summary
    if values.ndim != 2 or summary.least < -1 or summary.greatest >= 2**KEY_BITS:
        return None
    by_rows, by_columns = _changes_left(values), _changes_left(values.T)
    if min(by_rows, by_columns) > _MAY_PAY:
        return None
    if values.itemsize > 1 and not -128 <= profile.least <= profile.greatest < 128:
        return None
    write = _write_rows if by_rows <= by_columns else _write_columns
    if min(by_rows, by_columns) < _PAYS:
        return write(values, below)
    return below.if_smaller(values, write, sampling.patches(values, 2 * _SAMPLE, (256, 256)))


def _write_rows(table: np.ndarray, encode_part: Encode) -> Coded:
    return pbwt.write(KEY_BITS, table, encode_part)


def _write_columns(table: np.ndarray, encode_part: Encode) -> Coded:
    return axes.write_last_first(table, partial(_write_rows, encode_part=encode_part))


def _changes_left(table: np.ndarray) -> float:
    """Changes along the sorted rows of a sample, over those along its better axis as it is."""
    if min(table.shape) < _LEAST_SIDE:
        return 1.0
    width = min(table.shape[1], _SAMPLE // _LEAST_SIDE)
    rows = _SAMPLE // width
    sample = np.ascontiguousarray(table[max(len(table) - rows, 0) // 2 :][:rows, :width])
    before = min(_changes(sample), _changes(sample.T))
    if before < _FEW_CHANGES:
        return 1.0
    return (_changes(pbwt.sort_rows(sample, KEY_BITS)) + _FEW_CHANGES) / (before + _FEW_CHANGES)


def _changes(table: np.ndarray) -> int:
    return int(np.count_nonzero(table[:, 1:] != table[:, :-1]))
