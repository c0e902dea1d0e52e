"""Finds the lag at which a series is most like itself: a period, or a row length."""

from typing import NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.summary import bytes_of, kind_of, value_at
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import (
    Vector,
    convert,
    full,
    highest_one,
    load,
    load_as,
    store,
    total,
    where,
)

_LEAST_PERIODS = 3
_LONG, _LONG_SHARE, _LONGEST = 2**15, 16, 2**20  # lags past the first need that many periods
_LEAST_WINDOW = 2**12
_LINES = 4  # of a table, along its longest axis
_WIDTH = 64
_MIDDLE = 7  # levels run from 0 to twice this, so that a byte holds a batch's distances
_BATCH, _BATCHES = 16, 16  # of probes, which are compared at every lag
_CANDIDATES = 16  # lags that are then compared at every place
_MULTIPLES = 32
_SIGMAS = 6
_FAR = 2**62


class Period(NamedTuple):
    axis: int
    length: int
    multiple: int  # the strongest, such as the week beside the day
    # Mean distances between values `length` apart: over those at shorter lags, and those at lag 1.
    over_typical: float
    over_adjacent: float


def period_of(
    values: np.ndarray, effort: int = 1, of_changes: bool = True, longest: int = _LONGEST
) -> Period | None:
    """Along the longest axis. Changes show what neighbours do not predict, whatever the trend."""
    length = max(values.shape)
    axis = values.shape.index(length)
    longest = min(length // _LEAST_PERIODS, max(_LONG, length // _LONG_SHARE), longest)
    if longest <= _CANDIDATES:
        return None
    window = min(length, max(3 * longest, _LEAST_WINDOW) * effort)
    first = (length - window) // 2
    if values.ndim == 1:
        lines = values[first : first + window]
    else:
        table = values.reshape(-1, length, values[(0,) * (axis + 1)].size)
        count = min(_LINES * effort, values.size // length)
        picks = np.arange(count) * sampling.stride_for(values.size // length, count)
        outer, inner = np.divmod(picks % (values.size // length), table.shape[2])
        lines = table[outer, first : first + window, inner]
    lag, *found = _find(bytes_of(lines), kind_of(values), window, longest, effort, of_changes)
    return Period(axis, lag, *found) if lag else None


@inline
def _words(data: np.ndarray, itemsize: int, index: int) -> Vector:
    if itemsize == 1:
        return convert(load(data, index, _WIDTH), np.int32)
    if itemsize == 2:
        return convert(load_as(data, 2 * index, np.int16, _WIDTH), np.int32)
    if itemsize == 4:
        return load_as(data, 4 * index, np.int32, _WIDTH)
    return convert(load_as(data, 8 * index, np.int64, _WIDTH), np.int32)


@helper
def _set_levels(data: np.ndarray, kind: int, of_changes: bool, levels: np.ndarray) -> None:
    """Each value less the one before, or less the mean, in halves of the typical difference."""
    itemsize, size = abs(kind), len(data) // abs(kind)
    points, mean = range(1, size, (size >> 8) | 1), 0.0
    for index in points:
        mean += value_at(data, kind, index)
    centre = np.int64(min(max(mean / len(points), -(2.0**62)), 2.0**62))
    octaves = count = 0
    for index in points:
        before = value_at(data, kind, index - 1) if of_changes else centre
        difference = abs(value_at(data, kind, index) - before) & 0xFFFFFFFF
        if difference:
            octaves, count = octaves + highest_one(difference), count + 1
    shift, unused = (2 * octaves + count) // max(2 * count, 1), max(32 - 8 * itemsize, 0)
    scale = np.float32(2 / (1 << shift))
    levels[0] = _MIDDLE
    for start in range(1, size, _WIDTH):
        index = min(start, size - _WIDTH)
        base = _words(data, itemsize, index - 1) if of_changes else full(_WIDTH, np.int32(centre))
        changes = ((_words(data, itemsize, index) - base) << unused) >> unused
        level = convert(changes, np.float32) * scale + (_MIDDLE + 0.5)
        level = where(level > 2 * _MIDDLE, 2.0 * _MIDDLE, where(level < 0, 0.0, level))
        store(levels, index, convert(convert(level, np.int32), np.uint8))


@inline
def _apart(one: Vector, other: Vector) -> Vector:
    return where(one > other, one, other) - where(one < other, one, other)


@helper
def _distance(levels: np.ndarray, window: int, longest: int, lag: int) -> int:
    """Summed over every line, from the first place that all lags can be measured at."""
    distance = 0
    for end in range(window, len(levels) + 1, window):
        for start in range(end - window + longest, end - _WIDTH + 1, _BATCH * _WIDTH):
            sums = full(_WIDTH, np.uint8(0))
            for at in range(start, min(start + _BATCH * _WIDTH, end - _WIDTH + 1), _WIDTH):
                sums += _apart(load(levels, at, _WIDTH), load(levels, at - lag, _WIDTH))
            distance += total(convert(sums, np.uint16))
    return distance


@helper
def _probe(levels: np.ndarray, probes: np.ndarray, longest: int, distances: np.ndarray) -> None:
    """Sum the probes' distances at each lag; the longest comes first."""
    for first in range(0, longest, _WIDTH):
        sums = full(_WIDTH, np.uint16(0))
        for batch in range(0, len(probes), _BATCH):
            part = full(_WIDTH, np.uint8(0))
            for probe in range(batch, batch + _BATCH):
                at = probes[np.uint64(probe)]
                earlier = load(levels, at - longest + first, _WIDTH)
                part += _apart(earlier, full(_WIDTH, levels[at]))
            sums += convert(part, np.uint16)
        store(distances, first, sums)


@inline
def _least_at(distances: np.ndarray) -> int:
    """Numba's argmin takes a branch at every value."""
    least = distances[0]
    for index in range(len(distances)):
        least = min(least, distances[index])
    at = 0
    while distances[np.uint64(at)] != least:
        at += 1
    return at


@kernel
def _find(
    data: np.ndarray, kind: int, window: int, longest: int, effort: int, of_changes: bool
) -> tuple[int, int, float, float]:
    size, nothing = len(data) // abs(kind), (0, 0, 1.0, 1.0)
    if window - longest < _WIDTH:
        return nothing
    padded = np.zeros(size + _WIDTH, np.uint8)
    levels = padded[:size]
    _set_levels(data, kind, of_changes, levels)

    # Flat stretches say nothing, so each probe moves on to the next change.
    probes, busy = np.empty(_BATCH * _BATCHES * effort, np.uint32), 0
    room = size // window * (window - longest)
    for probe in range(len(probes)):
        line, place = divmod(probe * room // len(probes), window - longest)
        at = line * window + longest + place
        end = min(at + room // len(probes), (line + 1) * window - 1)
        while at < end and levels[at] == _MIDDLE:
            at += 1
        probes[probe], busy = at, busy + (levels[at] != _MIDDLE)
    if busy < _BATCH:
        return nothing
    distances = np.empty(longest + _WIDTH, np.uint16)
    _probe(padded, probes, longest, distances)

    best, least = 0, _FAR
    for share in range(_CANDIDATES):
        first, stop = (
            (longest - 1) * share // _CANDIDATES,
            (longest - 1) * (share + 1) // _CANDIDATES,
        )
        lag = longest - first - _least_at(distances[first:stop])
        distance = _distance(levels, window, longest, lag)
        if distance < least:
            best, least = lag, distance
    typical = 0.0  # at shorter lags, so that the slope of a smooth series is no dip
    for fraction in (0.382, 0.541, 0.618, 0.854):
        typical += _distance(levels, window, longest, max(int(best * fraction), 1)) / 4
    if not least < typical or (typical - least) ** 2 < _SIGMAS**2 * 2 * typical:
        return nothing

    # First the period that `best` is a multiple of. Then a shorter one may fit a little worse,
    # since it is learnt sooner.
    period = best
    for patience in range(2):
        slack = 3 * np.sqrt(2 * least) + patience * (typical - least) * 2 * period / size
        root = int(np.sqrt(period))
        for index in range(2, 2 * root):  # the divisors in rising order, from the small ones
            small = min(index, 2 * root + 1 - index)
            if period % small == 0:
                divisor = small if index <= root else period // small
                distance = _distance(levels, window, longest, divisor)
                if distance <= least + min(slack, (typical - least) / 2):
                    period, least = divisor, distance
                    break
    multiple, nearest = 2 * period, _FAR
    for lag in range(2 * period, min(_MULTIPLES * period, longest) + 1, period):
        distance = _distance(levels, window, longest, lag)
        if distance < nearest:
            multiple, nearest = lag, distance
    return period, multiple, least / typical, least / max(_distance(levels, window, longest, 1), 1)
