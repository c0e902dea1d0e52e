"""Spots symmetric matrices."""

import numpy as np

from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.transforms import symmetric
from rcode.format.transforms.symmetric import mirror

_PROBES = 8  # rows compared with their columns before all are


def encode(profile: Profile, below: Router) -> Coded | None:
    values = profile.values
    side = len(values)
    if values.shape != (side, side) or values.item(1, side - 2) != values.item(side - 2, 1):
        return None
    few = slice(None, None, side // _PROBES)
    if not np.array_equal(values[few], values[:, few].T) or not mirror.is_symmetric(values):
        return None
    return symmetric.write(values, below)
