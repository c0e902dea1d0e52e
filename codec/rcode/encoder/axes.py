"""Finds the arrangement of a block's short axes that costs least."""

import math
from functools import partial

import numpy as np

from rcode.encoder import sampling, symmetry
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import reshaped
from rcode.format.transforms.reshaped import Reshaping

_FEW_COLUMNS = 64  # too few for a row's own scale to show
_FEW_CHANNELS = 8
_TALL = 16  # rows for each column
_LONG = 32
_SMALL, _LARGE = (48, 96), (192, 512)  # a sample's sides along the two long axes
_FEW_SYMBOLS = 5
_LEAST_NUMBERS = 2**15  # in a smaller block the trials would outlast the coding
_POINTS, _ONWARD = 512, 1.2  # rows nearer to the end of the row above, for each nearer its start
_SPARSE = 0.1  # the share of non-zeros
_WORTH_A_COPY = 0.98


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
    if profile.values.dtype == bool:
        return write_last_first(profile.values, below)
    # The codebook takes channels as they are, but a table's rows and columns have rates to learn.
    is_table = len(shape) == 2 and profile.survey.is_counts
    return below.if_smaller(profile.values, write_last_first) if is_table else None


def encode_series(profile: Profile, below: Router) -> Coded | None:
    """Short rows as one series, if each goes on where the one before ends."""
    values = profile.values
    if values.ndim > 2 or values.shape[1] > _FEW_CHANNELS:
        return None
    stride = sampling.stride_for(len(values), _POINTS)
    starts = values[1::stride, 0].astype(np.float64)
    onward, down = (np.abs(starts - values[:-1:stride, end]) for end in (-1, 0))
    if np.count_nonzero(onward < down) < _ONWARD * np.count_nonzero(onward > down) + _POINTS // 32:
        return None
    return below.if_smaller(values, partial(reshaped.write, Reshaping(())))


def encode_short(profile: Profile, below: Router) -> Coded | None:
    """A short axis beside two long ones: as it is, first, or merged into either of them."""
    values = profile.values
    axis = values.shape.index(min(values.shape))
    if values.shape[axis] > _FEW_CHANNELS or sorted(values.shape)[-2] < _LONG:
        return None
    summary = profile.summary
    # Columns that copy one another, and the rates of sparse ones, show only in a large sample.
    is_subtle = summary.distinct <= _FEW_SYMBOLS or 2 * summary.commonest_count > summary.points
    if not is_subtle and values.size < _LEAST_NUMBERS:
        return None
    merged = values.reshape(len(values), -1)
    if symmetry.looks_symmetric(merged, summary.commonest):
        return reshaped.write(Reshaping(merged.shape[1:]), values, below)
    sides = np.full(values.ndim, _FEW_CHANNELS)
    sides[np.sort(np.argsort(values.shape, kind="stable")[-2:])] = _LARGE if is_subtle else _SMALL
    sample = sampling.middle(values, sides.tolist())
    sizes = [
        len(reshaped.write(plan, sample, below.trial).payload)
        for plan in _plans(sample.shape, axis)
    ]
    # No sample shows what a large sparse block gains from its columns' totals, given wide rows.
    is_cramped = axis == values.ndim - 1 and summary.nonzeros <= _SPARSE * summary.points
    if not is_cramped and min(sizes) > _WORTH_A_COPY * len(below.otherwise(sample).payload):
        return None
    return reshaped.write(_plans(values.shape, axis)[sizes.index(min(sizes))], values, below)


def _plans(shape: tuple[int, ...], axis: int) -> list[Reshaping]:
    short, before, after = shape[axis], math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    others = shape[:axis] + shape[axis + 1 :]
    *middle, last = others[1:][-reshaped.MAX_ROW_AXES + 1 :]
    to_last = (short, after, 1) if after > 1 else ()
    plans = [Reshaping((*middle, last * short), to_last)]
    if axis:
        plans.append(Reshaping(others[-reshaped.MAX_ROW_AXES :], (before, short, 1)))
    if after == last:
        plans.append(Reshaping((*middle, last)))
    elif after == 1:
        plans.append(Reshaping((*middle, last), (last, short, 1)))
    else:
        plans.append(Reshaping((*middle, last), (short, after // last, last)))
    return plans
