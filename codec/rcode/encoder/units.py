"""Finds the integers behind floats: multiples of a unit, in the whole block or in each channel."""

from functools import partial

import numpy as np

from rcode.encoder import channels as channel_search
from rcode.encoder import routes, sampling
from rcode.encoder.narrowing import narrowed
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import lattice
from rcode.format.transforms.channels import Channels
from rcode.format.transforms.lattice import Lattice, words_of
from rcode.kernels.jit import helper, kernel

_LEAST_VALUES = 64
_VALUES_A_POINT = 64  # a wide lattice shows only in a sample that holds near neighbours
_PROBES, _CHANNEL_POINTS = 3, 2**11
_ROUNDING = 3  # units in the last place, within which two floats are the same point
_TOLERANCE = 1 / 8  # of the unit
_MISSES = 8  # gaps for each one that is off the lattice
_EUCLID_STEPS = 8
_FEW_GAPS = 8  # so few fit a much finer unit by chance
_LARGEST = 2.0**52  # of a multiplier
_THROUGH_ZERO = 1 / 64  # of the unit
_DIGITS = (3, 6, 10)  # to which people round a unit
_FITTING_POINTS = 256
_VALUES_A_CELL = 4  # of a table of corrections


def encode(values: np.ndarray, encode_part: Encode) -> Coded | None:
    """None unless the floats are on lattices, or each channel has only a few of them."""
    values = np.atleast_1d(values.squeeze())
    if values.size < _LEAST_VALUES:
        return None
    with np.errstate(all="ignore"):
        few = sampling.points(values, max(sampling.POINTS, values.size // _VALUES_A_POINT))
        if _are_on_lattices(few[None]):
            return _write(Channels(), few[None], values, encode_part)
        axes = list(channel_search.axes_of(values.shape)) if values.ndim > 1 else []
        probes = [
            np.array(list(channel_search.probes(values, axis, _PROBES, _CHANNEL_POINTS)))
            for axis in axes
        ]
        for axis, table in zip(axes, probes, strict=True):
            if _are_on_lattices(table):
                channels = Channels.along(values.shape, axis)
                few = channel_search.points_of(channels, values, _CHANNEL_POINTS)
                return _write(channels, few, values, encode_part)
    # Ranks pay where a channel's values come again far more than the block's do.
    for axis, table in zip(axes, probes, strict=True):
        own = sum(np.unique(words_of(row)).size for row in table)
        if 2 * own < table.size:
            write = partial(channel_search.write_ranks, axis)
            sample = channel_search.trial_sample(values, axis)
            tried = write(sample, routes.DEFAULT.trial)
            if tried and len(tried.payload) < len(routes.DEFAULT.trial(words_of(sample)).payload):
                return write(values, encode_part)
    return None


def _lattices(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, as columns: its unit, or 0 if it has none; and a point of its lattice."""
    ordered, found = np.sort(table).astype(np.float64, "C"), np.zeros((2, len(table), 1))
    rounding, gaps = _ROUNDING * float(np.finfo(table.dtype).eps) / 2, np.diff(ordered)
    gaps[~(gaps > rounding * np.abs(ordered[:, 1:]))] = np.inf
    _fit_rows(ordered, gaps, np.sort(gaps, axis=1), rounding, found)
    return found[0], found[1]


def _are_on_lattices(table: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(_lattices(table)[0]) > len(table))


def _write(channels: Channels, few: np.ndarray, values: np.ndarray, encode_part: Encode) -> Coded:
    units, points = _lattices(few)
    units[units == 0] = 1
    turns = points / units
    offsets = np.where(np.abs(turns - np.rint(turns)) < _THROUGH_ZERO, 0, points)
    plan = _exact(Lattice(channels, offsets, units), few)

    steps = channels.split(values) - offsets
    steps /= units
    steps = np.rint(steps, out=steps).reshape(values.shape)
    if not -_LARGEST < steps.min() <= steps.max() < _LARGEST:  # NaN and the like share one marker
        is_sound = np.abs(steps) < _LARGEST
        steps[~is_sound] = steps.min(where=is_sound, initial=0) - 1
    multipliers = narrowed(steps)
    return lattice.write(_with_table(plan, multipliers, values), multipliers, values, encode_part)


def _exact(plan: Lattice, few: np.ndarray) -> Lattice:
    """With the spelling of each unit, among those near it, that gives most of the sample's bits."""
    few = np.ascontiguousarray(channel_search.points_of(Channels(*few.shape), few, _FITTING_POINTS))
    rows = Channels(len(few), few.shape[1])
    multipliers = np.nan_to_num(np.rint((few - plan.offsets) / plan.steps), posinf=0, neginf=0)
    largest = np.abs(multipliers).argmax(axis=1)[:, None]
    ratios = np.take_along_axis((few - plan.offsets) / multipliers, largest, axis=1)
    ratios = np.where(np.abs(ratios / plan.steps - 1) < _THROUGH_ZERO, ratios, plan.steps)
    best = []
    for divides in (False, True):
        near, step = (1 / ratios, 1 / plan.steps) if divides else (ratios, plan.steps)
        spellings = [np.array([[float(f"{x:.{n}g}")] for x in step.ravel()]) for n in _DIGITS]
        spellings += [
            step.astype(few.dtype),
            step,
            near,
            *(np.nextafter(near, n) for n in (0, np.inf)),
        ]
        steps = np.array(spellings, np.float64)
        steps[~(np.isfinite(steps) & (steps > 0))] = 1
        tried = (Lattice(rows, plan.offsets, each, divides) for each in steps)
        misses = np.array(
            [
                np.count_nonzero(lattice.corrections_for(each, multipliers, few), axis=1)
                for each in tried
            ]
        )
        # Where no spelling gives the bits, the fitted unit leaves the smallest corrections.
        is_hopeless = 2 * misses.min(axis=0) > np.count_nonzero(multipliers, axis=1)
        choice = np.where(is_hopeless, len(_DIGITS) + 1, misses.argmin(axis=0))
        chosen = steps[choice, np.arange(len(few))]
        best.append((misses.min(axis=0).sum(), plan._replace(steps=chosen, divides=divides)))
    return min(best, key=lambda entry: entry[0])[1]


def _with_table(plan: Lattice, multipliers: np.ndarray, values: np.ndarray) -> Lattice:
    """Whatever the formula was, equal integers became equal floats: so correct each only once."""
    corrections = plan.channels.split(lattice.corrections_for(plan, multipliers, values))
    is_wrong = corrections != 0
    wrong = plan.channels.split(multipliers)[is_wrong].astype(np.int64)
    if not wrong.size:
        return plan
    ordered = np.sort(sampling.points(wrong))
    start, stop = int(wrong.min()), int(wrong.max()) + 1
    if (stop - start) * plan.channels.total * _VALUES_A_CELL > values.size:  # leave out the tails
        start, stop = int(ordered[ordered.size // 32]), int(ordered[-1 - ordered.size // 32]) + 1
    if (stop - start) * plan.channels.total * _VALUES_A_CELL > values.size:
        return plan
    table = np.zeros((plan.channels.total, stop - start), corrections.dtype)
    rows = np.broadcast_to(np.arange(len(table))[:, None], is_wrong.shape)[is_wrong]
    inside = (wrong >= start) & (wrong < stop)
    table[rows[inside], wrong[inside] - start] = corrections[is_wrong][inside]
    tabled = plan._replace(table=table, table_start=start)
    left = np.count_nonzero(lattice.corrections_for(tabled, multipliers, values))
    return tabled if 2 * left + np.count_nonzero(table) < wrong.size else plan


@helper
def _refined(gaps: np.ndarray, unit: float, finest: float) -> float:
    """Euclid's algorithm on rising gaps, each a little off. Returns 0 if it finds no unit."""
    for _ in range(_EUCLID_STEPS):
        if unit < finest:
            break
        length = turns = remainder = 0.0
        misses = 0
        for gap in gaps:
            whole = np.rint(gap / unit)
            error = abs(gap - whole * unit)
            if whole and error < _TOLERANCE * unit:
                length, turns = length + gap, turns + whole
                unit = length / turns
            else:
                misses, remainder = misses + 1, remainder or (error if whole else gap)
                if misses * _MISSES > len(gaps):
                    break
        if misses * _MISSES <= len(gaps):
            return unit if len(gaps) > _FEW_GAPS or turns < len(gaps) * _FEW_GAPS**2 else 0.0
        unit = remainder
    return 0.0


@kernel
def _fit_rows(
    table: np.ndarray, gaps: np.ndarray, rising: np.ndarray, rounding: float, found: np.ndarray
) -> None:
    """`gaps` lie between the sorted rows' distinct numbers, and are infinite elsewhere."""
    ends = np.empty(table.shape[1])
    for row in range(len(table)):
        count = 0
        for index in range(gaps.shape[1]):
            ends[count] = abs(table[row, index + 1])
            count += gaps[row, index] < np.inf
        if not count:
            found[1, row, 0] = table[row, 0] if np.isfinite(table[row, 0]) else 0.0
            continue
        few = rising[row, :count]
        # All floats are multiples of their last place, which is no unit.
        finest = rounding * max(ends[count // 4], ends[3 * count // 4], few[count // 2])
        # The least gaps may be those of strays.
        unit = _refined(few, few[count // 16], finest) or _refined(few, few[count // 4], finest)
        if unit:
            found[0, row, 0], found[1, row, 0] = _fitted(table[row], unit)


@helper
def _fitted(ordered: np.ndarray, unit: float) -> tuple[float, float]:
    """The least-squares unit, and the lattice's least point in the sample."""
    first, stop = 0, len(ordered)
    while not np.isfinite(ordered[first]):
        first += 1
    while not np.isfinite(ordered[stop - 1]):
        stop -= 1
    middle = ordered[(first + stop) // 2]
    count = turns = squares = length = products = lowest = 0.0
    for value in ordered[first:stop]:
        whole = np.rint((value - middle) / unit)
        error = value - middle - whole * unit
        if abs(error) < _TOLERANCE * unit:
            count, turns, squares = count + 1, turns + whole, squares + whole * whole
            length, products, lowest = length + error, products + whole * error, min(lowest, whole)
    if 2 * count < stop - first or count * squares <= turns * turns:
        return 0.0, 0.0
    slope = (count * products - turns * length) / (count * squares - turns * turns)
    return unit + slope, middle + (length - slope * turns) / count + lowest * (unit + slope)
