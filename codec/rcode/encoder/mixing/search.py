"""The choice of a plan: each likely one codes a sample, and the best few code a larger one."""

import math
from collections.abc import Callable

import numpy as np

from rcode.encoder.mixing import structure
from rcode.format.models.mixing import recipe
from rcode.format.models.mixing.header import MixingPlan
from rcode.format.models.mixing.links import MAX_WIDTH

# Each round's sample: its least size, its share of the block, and the plans that survive it.
_ROUNDS = ((1 << 13, 256, 3), (1 << 16, 48, 1))
_MARGIN = 1.15  # a plan this much worse than the best is dropped
_RUNS = 3  # stretches that a sample takes of each long axis
_MIN_RUN = 32
_MIN_PERIODS = 6  # in a sample
_LONG_ROW = 4096  # rows this long may be series of their own
_MANY_ROWS = 32
_PERIODS_IN_BLOCK = 256
_MAX_MOVED_AXES = 3
_MAX_PLAIN_COUNT = 15  # smaller counts have no room for heavy tails
_HEAVY_SHARE = 1 / 512
_PROBES = 1 << 13  # places that are asked whether the value changes there
_PROBE_STEP = 2654435761  # a prime above any block's size, so that probes scatter

Box = tuple[np.ndarray, ...]


def _orders(axes: int) -> list[tuple[int, ...]]:
    """The stored order, and each one that moves another axis to the end."""
    moved = range(min(axes - 1, _MAX_MOVED_AXES))
    return [(), *((*range(axis), *range(axis + 1, axes), axis) for axis in moved)]


def plans_for(indexes: np.ndarray, top: int) -> list[MixingPlan]:
    series, grids = _recipes_for(indexes, top)
    plans = [MixingPlan(name) for name in series]
    if indexes.ndim > 1:
        orders = _orders(indexes.ndim)
        # Links need narrow rows, and a sample is too small to show what they gain.
        narrow = [order for order in orders if indexes.shape[(order or (-1,))[-1]] <= MAX_WIDTH]
        for name in grids:
            linked = recipe.load(name).settings.links
            plans += [
                MixingPlan(name, order) for order in (narrow if linked and narrow else orders)
            ]
    if indexes.ndim == 1 or indexes.shape[-1] >= _LONG_ROW:
        names = [*grids, "periodic", "symbols"] if top > 1 else grids
        plans += [MixingPlan(name, (), both) for both in _periods(indexes) for name in names]
    return plans


def _recipes_for(indexes: np.ndarray, top: int) -> tuple[list[str], list[str]]:
    """Those worth trying on the values as a series, and those that need rows."""
    if top == 1:
        return ["bit-series"], ["bit-image", "bit-table"] + ["bit-volume"] * (indexes.ndim > 2)
    series, grids = ["count-series", "symbols"], ["count-image", "count-table"]
    probed = indexes.reshape(-1)[_probes(indexes)]
    if np.count_nonzero(probed > _MAX_PLAIN_COUNT) > len(probed) * _HEAVY_SHARE:
        series.append("skewed-series")
        grids.append("skewed-table")
    if np.count_nonzero(probed) > len(probed) // 2:
        series.append("reading-series")
        grids.append("reading-image")
    if indexes.ndim > 1:
        # Where there are many rows, a series would gain nothing but a sample's luck.
        many_rows = _MANY_ROWS <= indexes.shape[-1] <= indexes.size // _MANY_ROWS
        series = ["symbols", "mask"] if many_rows else [*series, "mask"]
    return series, grids


def _probes(array: np.ndarray) -> np.ndarray:
    return np.arange(_PROBES) * _PROBE_STEP % array.size


def plans_for_bytes(data: np.ndarray) -> list[MixingPlan]:
    return [MixingPlan("bytes"), *(MixingPlan("records", (), both) for both in _periods(data))]


def _periods(array: np.ndarray) -> list[tuple[int, int]]:
    """Those that are short enough for a sample to hold several."""
    longest = min(max(array.size // _PERIODS_IN_BLOCK, _LONG_ROW), array.shape[-1] // 2)
    return structure.periods_of(array.reshape(-1), longest)


def best_plan(
    plans: list[MixingPlan], array: np.ndarray, cost: Callable[[MixingPlan, Box], float]
) -> MixingPlan:
    """`cost` gives the bytes that a plan would need, to judge by a part of the array."""
    for least, share, survivors in _ROUNDS:
        if len(plans) == 1:
            break
        period = max(plan.periods[0] if plan.periods else 0 for plan in plans)
        box = sample_box(array, max(least, array.size // share), period)
        costs = {plan: cost(plan, box) for plan in plans}
        whole = math.prod(map(np.size, box)) == array.size
        plans = sorted(plans, key=costs.__getitem__)[: 1 if whole else survivors]
        plans = [plan for plan in plans if costs[plan] <= _MARGIN * costs[plans[0]]]
    return plans[0]


def sample_box(array: np.ndarray, size: int, period: int = 0) -> Box:
    """An index that takes about `size` values, in a few busy stretches of each axis."""
    shape, lengths = array.shape, list(array.shape)
    # No axis may shrink to 1 and so vanish.
    least = [2] * (array.ndim - 1) + [max(_MIN_PERIODS * period, 2)]
    while math.prod(lengths) > size:
        shrinkable = [axis for axis in range(array.ndim) if lengths[axis] > least[axis]]
        if not shrinkable:
            break
        axis = max(shrinkable, key=lambda axis: lengths[axis] ** 2 / shape[axis])
        lengths[axis] = lengths[axis] * 7 // 8
    flat = array.reshape(-1)
    probes = _probes(array)
    changes = probes[flat[probes] != flat[probes - 1]]
    busy = np.unravel_index(changes if len(changes) else probes, shape)
    runs = [_RUNS] * (array.ndim - 1) + [1 if period else _RUNS]
    return np.ix_(*map(_stretches, shape, lengths, runs, busy))


def _stretches(whole: int, length: int, most: int, busy: np.ndarray) -> np.ndarray:
    """`length` of `whole` places, in runs around evenly spaced quantiles of the busy places."""
    runs = max(min(most, length // _MIN_RUN), 1)
    middles = 2 * np.arange(runs) + 1
    shifts = np.sort(busy)[middles * len(busy) // (2 * runs)] - middles * length // (2 * runs)
    shifts = np.maximum.accumulate(shifts.clip(0, whole - length))
    places = np.arange(length)
    return places + shifts[places * runs // length]
