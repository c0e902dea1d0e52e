"""Cuts a series into its periods, so that each value has last period's above it."""

import math
from functools import partial

from rcode.encoder import copies, sampling
from rcode.encoder.profile import Profile
from rcode.encoder.router import TRIAL_VALUES, Router
from rcode.format.catalog import Coded
from rcode.format.transforms import reshaped
from rcode.format.transforms.reshaped import Reshaping

_LEAST_LENGTH, _LEAST_ELONGATION = 2**10, 8  # of an axis along which periods are sought
_CLEAR, _FAINT = 0.5, 0.97  # distances at the period, over those at other lags
_SMOOTH = 1.1  # over the distance at lag 1, from which neighbours predict better anyway
_NOISE, _FEW = 12, 3
_TRIAL_PERIODS = 8


def is_series(shape: tuple[int, ...]) -> bool:
    """Whether one axis is so much longer than the others that it may well be time."""
    length = max(shape)
    return length >= _LEAST_LENGTH and length**2 >= _LEAST_ELONGATION * math.prod(shape)


def encode(profile: Profile, below: Router) -> Coded | None:
    values = profile.values
    period = profile.period if is_series(values.shape) else None
    if period is None or period.over_adjacent > _SMOOTH:
        return None
    # In a short series, or one with few periods, a shallow dip is luck or gains nothing.
    chance = max(_NOISE / math.sqrt(values.size), _FEW * period.length / values.shape[period.axis])
    if period.over_typical > max(min(1 - chance, _FAINT), _CLEAR):
        return None
    if values.ndim > 1 and copies.are_common(profile):  # the rows are the periods already
        return None
    rest = values.shape[period.axis + 1 :]
    rest = sampling.essential(rest) if rest else ()
    write = partial(reshaped.write, Reshaping((period.length, *rest)))
    if max(period.over_typical, period.over_adjacent) < _CLEAR and period.length >= _TRIAL_PERIODS:
        return write(values, below)
    series = values.reshape(-1, *rest)
    length = max(TRIAL_VALUES // math.prod(rest), _TRIAL_PERIODS * period.length)
    sample = sampling.middle(series, (length, *rest))
    return below.if_smaller(values, write, values if sample.size == values.size else sample)
