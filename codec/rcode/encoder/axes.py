"""Finds the arrangement of a block's short axes that costs least."""

import math

import numpy as np

from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import reshaped
from rcode.format.transforms.reshaped import Reshaping

_FEW_COLUMNS = 64  # too few for a row's own scale to show
_FEW_CHANNELS = 8
_TALL = 16  # rows for each column


def write_last_first(values: np.ndarray, encode_part: Encode) -> Coded:
    *others, last = values.shape
    plan = Reshaping(tuple(others[-reshaped.MAX_ROW_AXES :]), (math.prod(others), last, 1))
    return reshaped.write(plan, values, encode_part)


def encode_columns(profile: Profile, below: Router) -> Coded | None:
    """A few columns as rows, or a few channels as planes."""
    shape = profile.values.shape
    few = _FEW_COLUMNS if len(shape) == 2 else _FEW_CHANNELS
    if shape[-1] >= min(few, shape[-2] // _TALL + 1):
        return None
    return write_last_first(profile.values, below)
