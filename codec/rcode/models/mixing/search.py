"""The choice of a plan: each likely one codes a sample, and the best few code a larger one."""

import math
from collections.abc import Callable

import numpy as np

from rcode.models.mixing import structure
from rcode.models.mixing.header import Plan

# Each round's sample: its least size, its share of the block, and the plans that survive it.
_ROUNDS = ((1 << 13, 256, 3), (1 << 16, 48, 1))
_MARGIN = 1.15  # a plan this much worse than the best is dropped
_RUNS = 3  # stretches that a sample takes of each long axis
_MIN_RUN = 32
_MIN_PERIODS = 6  # in a sample
_LONG_ROW = 4096  # rows this long may be series of their own
_MAX_MOVED_AXES = 3

Box = tuple[np.ndarray, ...]


def _orders(axes: int) -> list[tuple[int, ...]]:
    """The stored order, and each one that moves another axis to the end."""
    moved = range(min(axes - 1, _MAX_MOVED_AXES))
    return [(), *((*range(axis), *range(axis + 1, axes), axis) for axis in moved)]


def plans_for(indexes: np.ndarray, top: int) -> list[Plan]:
    if top == 1:
        series, images, tables = ["bit-series"], ["bit-image"], ["bit-table"]
        if indexes.ndim > 2:
            images.append("bit-volume")
    else:
        series, images, tables = ["count-series"], ["count-image"], ["count-table"]
        if top > 15:
            series, tables = [*series, "skewed-series"], [*tables, "skewed-table"]
        if 2 * np.count_nonzero(indexes) > indexes.size:
            series, images = [*series, "reading-series"], [*images, "reading-image"]
        series.append("symbols")
    plans = [Plan(name) for name in series]
    if indexes.ndim > 1:
        plans += [Plan(name, order) for order in _orders(indexes.ndim) for name in images + tables]
        if top > 1:
            plans.append(Plan("mask"))
    if indexes.ndim == 1 or indexes.shape[-1] >= _LONG_ROW:
        for periods in structure.periods_of(indexes.reshape(-1)):
            if 2 * periods[0] <= indexes.shape[-1]:
                plans += [Plan(name, periods=periods) for name in images + tables]
    return plans


def plans_for_bytes(data: np.ndarray) -> list[Plan]:
    return [Plan("bytes"), *(Plan("records", periods=p) for p in structure.periods_of(data))]


def best_plan(
    plans: list[Plan], shape: tuple[int, ...], cost: Callable[[Plan, Box], float]
) -> Plan:
    """`cost` gives the bytes that a plan needs for a part of the block."""
    for least, share, survivors in _ROUNDS:
        if len(plans) == 1:
            break
        period = max(plan.periods[0] if plan.periods else 0 for plan in plans)
        box = sample_box(shape, max(least, math.prod(shape) // share), period)
        costs = {plan: cost(plan, box) for plan in plans}
        whole = math.prod(map(np.size, box)) == math.prod(shape)
        plans = sorted(plans, key=costs.__getitem__)[: 1 if whole else survivors]
        plans = [plan for plan in plans if costs[plan] <= _MARGIN * costs[plans[0]]]
    return plans[0]


def sample_box(shape: tuple[int, ...], size: int, period: int = 0) -> Box:
    """An index that takes about `size` values, in a few stretches of each axis."""
    lengths = list(shape)
    while math.prod(lengths) > size:
        axis = max(range(len(shape)), key=lambda a: (lengths[a] > 1, lengths[a] ** 2 / shape[a]))
        lengths[axis] = lengths[axis] * 7 // 8
    taken = [_stretches(whole, length, _RUNS) for whole, length in zip(shape, lengths, strict=True)]
    if period:
        length = max(-(-lengths[-1] // period), _MIN_PERIODS) * period
        taken[-1] = _stretches(shape[-1], min(length, shape[-1]), 1)
    return np.ix_(*taken)


def _stretches(whole: int, length: int, most: int) -> np.ndarray:
    """`length` of `whole` places, in evenly spaced runs."""
    runs = max(min(most, length // _MIN_RUN), 1)
    places = np.arange(length)
    return places + (whole - length) * (2 * (places * runs // length) + 1) // (2 * runs)
