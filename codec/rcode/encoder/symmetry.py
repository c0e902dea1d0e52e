"""Spots symmetric matrices."""

import numpy as np

from rcode.encoder import lattice
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.transforms import symmetric
from rcode.format.transforms.symmetric import mirror

_PROBES = 8  # rows compared with their columns before all are
_NEAR = 8  # entries unlike the background for each one unlike its mirror image


def looks_symmetric(values: np.ndarray, background: int) -> bool:
    """To judge by a few rows."""
    side = len(values)
    if values.shape != (side, side) or side < mirror.TILE:
        return False
    if all(values.item(row, -2) != values.item(-2, row) for row in range(3)):
        return False
    few = slice(None, None, side // _PROBES)
    rows = values[few]
    unlike = np.count_nonzero(rows != values[:, few].T)
    return bool(unlike * _NEAR <= np.count_nonzero(rows != background))


def encode(profile: Profile, below: Router) -> Coded | None:
    """A symmetric matrix, or one that a few corrections make so."""
    values, background = profile.values, profile.summary.commonest
    if not looks_symmetric(values, background):
        return None
    if mirror.is_symmetric(values):
        return symmetric.write(values, below)
    mirrored = np.where(np.tri(len(values), dtype=bool), values, values.T)
    if np.count_nonzero(mirrored != values) * 2 * _NEAR > np.count_nonzero(values != background):
        return None
    return lattice.write_on(
        0, 1, mirrored, values, below, lambda half: symmetric.write(half, below)
    )
