"""The plans that are worth a trial on a block."""

import numpy as np

from rcode.encoder import lags, sampling
from rcode.format.models.mixing import recipe
from rcode.format.models.mixing.grid import arranged
from rcode.format.models.mixing.header import MixingPlan
from rcode.format.models.mixing.links import MAX_WIDTH

_SERIES_ROW = 1024  # rows this long may be series of their own
_LONG_PERIOD = 4096
_LARGE_IMAGE = 2**15
_MANY_ROWS = 32
_PERIODS_IN_BLOCK = 256
_MAX_MOVED_AXES = 3
_MAX_PLAIN_COUNT = 15  # smaller counts have no room for heavy tails
_HEAVY_SHARE = 1 / 512
_PROBES = 2**13
_ECHO_WINDOW = 2**18
_EFFORT = 8  # in the search for periods


def _orders(axes: int) -> list[tuple[int, ...]]:
    """The stored order, and each one that moves another axis to the end."""
    moved = range(min(axes - 1, _MAX_MOVED_AXES))
    return [(), *((*range(axis), *range(axis + 1, axes), axis) for axis in moved)]


def plans_for(indexes: np.ndarray, top: int) -> list[MixingPlan]:
    """A search that is short of time drops the last."""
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
    if indexes.ndim == 1 or indexes.shape[-1] >= _SERIES_ROW:
        names = ["periodic", *grids, "symbols"] if top > 1 else grids
        periodic = [MixingPlan(name, (), both) for both in _periods(indexes) for name in names]
        plans = plans[:1] + periodic + plans[1:] if indexes.ndim == 1 else plans + periodic
    return plans


def _recipes_for(indexes: np.ndarray, top: int) -> tuple[list[str], list[str]]:
    """Those worth trying on the values as a series, and those that need rows."""
    if top == 1:
        return ["bit-series"], ["bit-image", "bit-table"] + ["bit-volume"] * (indexes.ndim > 2)
    series, grids = ["count-series", "symbols"], ["count-image", "count-table"]
    probed = sampling.points(indexes, _PROBES)
    if np.count_nonzero(probed > _MAX_PLAIN_COUNT) > len(probed) * _HEAVY_SHARE:
        series.append("skewed-series")
        grids.append("skewed-table")
    if np.count_nonzero(probed) > len(probed) // 2:
        series.append("reading-series")
        grids.append("reading-image")
    if indexes.ndim > 1:
        # Where there are many rows, a series would gain nothing but a sample's luck.
        many_rows = _MANY_ROWS <= indexes.shape[-1] <= indexes.size // _MANY_ROWS
        labels = "label-volume" if indexes.ndim > 2 else "mask"
        series = [labels, "symbols"] if many_rows else [*series, labels]
    return series, grids


def refined(plan: MixingPlan, indexes: np.ndarray) -> MixingPlan:
    """A richer recipe of the same kind, which needs more values to learn than a sample has."""
    is_image = indexes.size >= _LARGE_IMAGE and arranged(indexes, plan).shape[-1] >= _MANY_ROWS
    if plan.recipe == "reading-image" and is_image and not plan.periods:
        return plan._replace(recipe="reading-plane")
    return plan


def plans_for_bytes(data: np.ndarray) -> list[MixingPlan]:
    return [MixingPlan("bytes"), *(MixingPlan("records", (), both) for both in _periods(data))]


def _periods(array: np.ndarray) -> list[tuple[int, int]]:
    """Those that are short enough for a sample to hold several, each with a multiple."""
    longest = min(max(array.size // _PERIODS_IN_BLOCK, _LONG_PERIOD), array.shape[-1] // 2)
    series = array.reshape(-1)
    stretch = sampling.stretches(series, 1, _ECHO_WINDOW)[0]
    # Where a rise is answered by a fall, as in read depth, only the places of changes repeat.
    echoes = stretch[1:] != stretch[:-1]
    found: dict[int, int] = {}
    for signal, of_changes in ((series, False), (series, True), (echoes, False)):
        if signal.size and (period := lags.period_of(signal, _EFFORT, of_changes)):
            if period.length <= longest:
                found.setdefault(period.length, period.multiple)
            # A week is the better match, but the day within it may be the better row.
            within = lags.period_of(signal, _EFFORT, of_changes, period.length // 2)
            if within and period.length % within.length == 0 and within.length <= longest:
                found[within.length] = period.length
    return list(found.items())
