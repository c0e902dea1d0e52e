"""A step of the lanes, which reader and writer share: what the neighbours say of each value.

They give a level, which the value should be near, and a signal, whose bin selects its law. `own`
is where a channel's part of the workspace starts, and `position` is that of lane 0.
"""

import numpy as np

from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.plan import (
    LEVEL,
    MAX_LANES,
    MAX_TAPS,
    MEAN,
    OPENING,
    SPREAD,
    SUMS,
)
from rcode.format.models.codebook.workspace import (
    AFTER,
    BEGIN,
    END,
    FLAGS,
    FRONT,
    GAINED,
    LEAST_RING,
    MEAN_SUMS,
    MEANS,
    OPENED,
    RING_MASKS,
    RING_STARTS,
    SEEN_SUMS,
    SIGNALS,
    SPREADS,
    TAP_SIZE,
    TAPS,
    Workspace,
)
from rcode.kernels.jit import inline
from rcode.kernels.vector import (
    Vector,
    convert,
    full,
    load,
    load_as,
    load_scalar_as,
    rarely,
    store,
    view,
    where,
)
from rcode.kernels.vector.bounds import at_least, at_most, magnitude, shifted_down
from rcode.kernels.vector.shuffles import load_floats

_TINY = np.float32(2.0**-20)  # keeps fading sums clear of subnormal floats, which are slow
_ONE, _OCTAVE = 0x3F800000, 2.0**23  # a float32's bits are nearly its logarithm


@inline
def _integer(work: np.ndarray, at: int) -> int:
    return int(np.int64(load_scalar_as(work, at, np.int32)))


@inline
def _real(work: np.ndarray, at: int) -> np.float32:
    return load_scalar_as(work, at, np.float32)


@inline
def _floats(work: np.ndarray, at: int) -> Vector:
    return load_as(work, at, np.float32, MAX_LANES)


@inline
def _in_ring(work: np.ndarray, own: int, ring: int, position: int) -> int:
    start, mask = _integer(work, own + RING_STARTS + ring), _integer(work, own + RING_MASKS + ring)
    return start + (position & mask)


@inline
def _sum(work: np.ndarray, own: int, which: int, position: int, bias: np.float32) -> Vector:
    result, mask = full(MAX_LANES, bias), _integer(work, own + RING_MASKS + which % OPENING)
    first = own + TAPS + which * MAX_TAPS * TAP_SIZE
    tap, end = first, first + _integer(work, own + which) * TAP_SIZE
    while tap < end:
        at = _integer(work, tap + 1) + ((position - _integer(work, tap)) & mask)
        result += load_floats(work, at, MAX_LANES) * _real(work, tap + 2)
        tap += TAP_SIZE
    return result


@inline
def kinds_at(space: Workspace, step: int, phase: int) -> tuple[Vector, int]:
    """For each lane 0 if it has a value, and else FRONT or AFTER; then the next step's phase."""
    kinds, work = load(space.kinds, phase, MAX_LANES), space.work
    if rarely(not space.busy_from <= step < space.busy_until):
        wide = where(load(work, END, MAX_LANES) > step, convert(kinds, np.int32), AFTER)
        kinds = convert(where(load(work, BEGIN, MAX_LANES) > step, FRONT, wide), np.int8)
    phase += space.front.lanes
    return kinds, phase - space.period if phase >= space.period else phase


@inline
def flags_around(space: Workspace, own: int, position: int) -> Vector:
    """Which neighbours are the marker: 1 for left, 2 for up and 4 for up and left."""
    work, left = space.work, position - space.front.lanes
    flags = _floats(work, _in_ring(work, own, FLAGS, left))
    if space.up:
        flags += _floats(work, _in_ring(work, own, FLAGS, position - space.up)) * 2
        flags += _floats(work, _in_ring(work, own, FLAGS, left - space.up)) * 4
    return convert(flags, np.int32)


@inline
def signal_of(space: Workspace, own: int, position: int) -> Vector:
    work = space.work
    signal = _sum(work, own, SPREAD, position, _TINY)
    store(work, SPREADS, signal)
    if _integer(work, own + MEAN):
        mean = _sum(work, own, MEAN, position, _TINY)
        store(work, MEANS, mean)
        if _integer(work, own + fields.GAIN_RATE):
            mean *= _floats(work, own + SEEN_SUMS) / _floats(work, own + MEAN_SUMS)
        if space.is_logarithmic:
            bits = convert(at_most(at_least(mean, 0), 32) * _OCTAVE, np.int32)
            mean = view(bits + _ONE, np.float32) - 1
        store(work, GAINED, mean)
        signal += mean * _real(work, own + fields.SIGNAL_WEIGHT)
    if _integer(work, own + fields.COUNTED):
        store(work, SIGNALS, signal)
    return signal


@inline
def level_of(space: Workspace, own: int, step: int, position: int) -> Vector:
    """It comes after `signal_of`."""
    work = space.work
    level = _sum(work, own, LEVEL, position, _real(work, own + fields.BIAS))
    if _integer(work, own + MEAN):
        level += _floats(work, GAINED) * _real(work, own + fields.LEVEL_WEIGHT)
    if rarely(step < space.opening_steps):
        opening = _sum(work, own, OPENING, position, _real(work, own + fields.OPENING_BIAS))
        level = where(load(work, OPENED, MAX_LANES) > step, opening, level)
    return at_most(at_least(level, 0), _real(work, own + fields.CEILING))


@inline
def _unless_count(work: np.ndarray, own: int, usual: Vector, count: Vector) -> Vector:
    if not _integer(work, own + fields.COUNTED):
        return usual
    return where(_floats(work, SIGNALS) < _real(work, own + fields.COUNTED), count, usual)


@inline
def _centre_and_turn(level: Vector) -> tuple[Vector, Vector]:
    """The level, rounded; and all ones where it was rounded down."""
    doubled = convert(level + level, np.int32)
    return (doubled + 1) >> 1, (doubled & 1) - 1


@inline
def number_of(space: Workspace, own: int, level: Vector, value: Vector) -> Vector:
    """A count is its own number. A residual is folded, with the likelier sign first."""
    centre, turn = _centre_and_turn(level)
    residual = ((value - centre) ^ turn) - turn
    return _unless_count(space.work, own, (residual << 1) ^ (residual >> 31), value)


@inline
def value_of(space: Workspace, own: int, level: Vector, number: Vector) -> Vector:
    centre, turn = _centre_and_turn(level)
    residual = shifted_down(number, 1) ^ ((number << 31) >> 31)
    return _unless_count(space.work, own, (residual ^ turn) + (centre - turn), number)


@inline
def _remember(
    space: Workspace, own: int, ring: int, position: int, kinds: Vector, seen: Vector
) -> None:
    """In front of a row goes what lies above and to the right; after it, what lies to the left."""
    work, lanes = space.work, space.front.lanes
    ahead = space.up - lanes if space.up else lanes
    seen = where(
        kinds < 0, load_floats(work, _in_ring(work, own, ring, position - ahead), MAX_LANES), seen
    )
    seen = where(kinds > 0, _floats(work, _in_ring(work, own, ring, position - lanes)), seen)
    store(work, _in_ring(work, own, ring, position), seen)


@inline
def _moved(space: Workspace, usual: Vector, seen: Vector, rate: np.float32) -> Vector:
    """A running mean's next value. The limit on its growth keeps one wild value from lingering."""
    return usual * (np.float32(1) - rate) + at_most(seen, (usual + 1) * space.growth) * rate


@inline
def learn(
    space: Workspace, own: int, step: int, kinds: Vector, level: Vector, value: Vector
) -> None:
    """Add the values to the past."""
    work, position, seen = space.work, step << space.front.lane_bits, convert(value, np.float32)
    error = magnitude(seen - level)
    if space.is_marked:
        is_marker = value == space.marker
        seen, error = where(is_marker, level, seen), where(is_marker, _floats(work, SPREADS), error)
        flags = where(is_marker & (kinds == 0), 1, full(MAX_LANES, np.float32(0)))
        store(work, _in_ring(work, own, FLAGS, position), flags)
    if _integer(work, own + RING_MASKS + SPREAD):
        spread = _floats(work, SPREADS)
        moved = _moved(space, spread, error, _real(work, own + fields.SPREAD_RATE))
        store(work, _in_ring(work, own, SPREAD, position), where(kinds == 0, moved, spread))
    if _integer(work, own + RING_MASKS + LEVEL):
        _remember(space, own, LEVEL, position, kinds, seen)
    if _integer(work, own + MEAN):
        if space.is_logarithmic:
            seen = convert(view(at_least(seen, 0) + 1, np.int32) - _ONE, np.float32) * (1 / _OCTAVE)
        mean = _floats(work, MEANS)
        moved = _moved(space, mean, seen, _real(work, own + fields.MEAN_RATE))
        if rarely(step < space.opening_steps):
            moved = where(load(work, OPENED, MAX_LANES) > step, seen, moved)
        _remember(space, own, MEAN, position, kinds, moved)
        if _integer(work, own + fields.GAIN_RATE):
            rate = _real(work, own + fields.GAIN_RATE)
            kept, floor = np.float32(1) - rate, _real(work, own + fields.GAIN_FLOOR) * rate
            sums = _floats(work, own + SEEN_SUMS)
            store(work, own + SEEN_SUMS, where(kinds == 0, sums * kept + floor + seen, sums))
            sums = _floats(work, own + MEAN_SUMS)
            store(work, own + MEAN_SUMS, where(kinds == 0, sums * kept + floor + mean, sums))
    if rarely((position & (LEAST_RING - 1)) < MAX_LANES):
        for ring in range(SUMS):
            start, last = _in_ring(work, own, ring, 0), _in_ring(work, own, ring, -1)
            store(work, last + 1, _floats(work, start))
