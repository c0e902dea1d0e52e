"""Spots time stamps and totals: values too large for a float32 prediction, and smooth."""

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.transforms import differences

_FLOAT_RANGE = 2**22  # a float32 prediction is exact to a quarter up to here
_RAMP_POINTS = 256
_SMOOTH, _ROUGH = 1024, 16  # range over typical change; between the two it is a close call


def encode_ramp(profile: Profile, below: Router) -> Coded | None:
    """Values that nearly always change by the same amount."""
    flat = profile.values.reshape(-1)
    if profile.summary.distinct < profile.summary.points:
        return None
    middle = flat.size // 2
    if flat.item(middle + 1) - flat.item(middle) != flat.item(middle) - flat.item(middle - 1):
        return None
    stride = sampling.stride_for(flat.size, _RAMP_POINTS)
    changes = flat[1::stride] - flat[:-1:stride]
    is_ramp = np.count_nonzero(changes != changes[len(changes) // 2]) * _RAMP_POINTS < 8 * len(
        changes
    )
    return differences.write(profile.values, below) if is_ramp else None


def encode(profile: Profile, below: Router) -> Coded | None:
    if profile.summary.greatest - profile.summary.least < _FLOAT_RANGE:
        return None
    values, few = profile.values, profile.sorted_sample
    spread = int(few[-1 - few.size // 8]) - int(few[few.size // 8])
    flat, stride = values.reshape(-1), sampling.stride_for(values.size, sampling.POINTS)
    changes = np.sort(np.abs(flat[1::stride].astype(np.float64) - flat[:-1:stride]))
    typical = changes[changes.size * 3 // 4]
    if spread < max(_FLOAT_RANGE, typical * _ROUGH):
        return None
    if spread > typical * _SMOOTH:
        return differences.write(values, below)
    return below.if_smaller(values, differences.write)
