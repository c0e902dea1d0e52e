"""A step of the lanes, which reader and writer share: what the neighbours say of each value.

They give a level, which the value should be near, and a signal, whose bin selects its law. The
past lies in rings of floats, by position: for each channel one of values, of spreads, of means and
of flags.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.layout import (
    MARGIN,
    Tile,
    Wavefront,
    end_step,
    first_step,
    lane_of,
)
from rcode.format.models.codebook.plan import (
    FIELDS,
    LEVEL,
    MAX_CHANNELS,
    MAX_LANES,
    MAX_TAPS,
    MEAN,
    OPENING,
    SPREAD,
    SUMS,
    real_of,
    rows_and_values,
    tap_at,
)
from rcode.kernels.jit import allocating, helper, inline
from rcode.kernels.vector import Vector, convert, full, load, load_as, rarely, store, view, where
from rcode.kernels.vector.bounds import at_least, at_most, magnitude, shifted_down
from rcode.kernels.vector.shuffles import NATIVE

_FLAGS = OPENING  # the opening sum reads the ring of values, so its number is free for this ring
_GUARD = MAX_LANES  # a ring's start is repeated after its end, so that loads need not wrap
_HIGHEST_LEVEL = 2.0**30 - 64
_TINY = np.float32(2.0**-20)  # keeps fading sums clear of subnormal floats, which are slow
_ONE, _OCTAVE = 0x3F800000, 2.0**23  # a float32's bits are nearly its logarithm
_FRONT, _AFTER = -1, 1

# Rows of MAX_LANES in the work array. Each channel then has two for its gain.
SCRATCH, _SPREAD, _MEAN, _GAINED, _SIGNAL = range(0, 5 * MAX_LANES, MAX_LANES)
_BEGIN, _END, _OPENED, _PHASE, _GAINS = range(5 * MAX_LANES, 10 * MAX_LANES, MAX_LANES)
_WORK_SIZE = _GAINS + 2 * MAX_CHANNELS * MAX_LANES


class CodebookWalk(NamedTuple):
    layout: Wavefront
    plan: np.ndarray
    reals: np.ndarray  # float32 [channel, field]: the plan's fields that stand for fractions
    taps: np.ndarray  # [channel × SUMS + sum, 2 × tap]: each one's distance, and its ring's start
    weights: np.ndarray  # float32 [channel × SUMS + sum, tap]
    rings: np.ndarray  # [channel × SUMS + ring, 2]: where it starts in `past`, and its size less 1
    past: np.ndarray  # float32; empty if the plan is unsound
    work: np.ndarray  # int32
    tile: Tile
    opening_steps: int
    growth: np.float32
    is_marked: bool
    kinds: np.ndarray  # int8: of each position, until they repeat
    period: int
    busy_from: int  # in these steps, no lane has yet to begin and none has finished
    busy_until: int


@inline
def _is_image(layout: Wavefront) -> bool:
    return layout.pitch >= 2 * layout.lanes


@helper
def _place_taps(plan: np.ndarray, layout: Wavefront, taps: np.ndarray, reaches: np.ndarray) -> bool:
    """Find each tap's distance and channel, and how far back each ring is read."""
    for number in range(layout.channels * SUMS):
        channel, total = number // SUMS, number % SUMS
        for tap in range(plan[channel + 1, total]):
            place = np.int64(plan[channel + 1, tap_at(total, tap)])
            up, left = rows_and_values(place, np.int64(plan[0, fields.HEIGHT]))
            source = (channel - left) % layout.channels
            distance = up * layout.pitch - (channel - left) // layout.channels * layout.lanes
            least = 0 if source < channel else layout.lanes
            if not least <= distance <= (layout.steps + MAX_TAPS) * layout.lanes:
                return False
            ring = source * SUMS + (LEVEL if total == OPENING else total)
            taps[number, 2 * tap], taps[number, 2 * tap + 1] = distance, ring
            reaches[ring % SUMS] = max(reaches[ring % SUMS], distance)
    return True


@helper
def _set_reals(plan: np.ndarray, channel: int, reals: np.ndarray, weights: np.ndarray) -> None:
    row = channel + 1
    for field in range(fields.START, FIELDS):
        reals[channel, field] = real_of(np.int64(plan[row, field]))
    for field in (fields.SPREAD_RATE, fields.MEAN_RATE, fields.GAIN_RATE):
        reals[channel, field] = plan[row, field] / (1 << fields.RATE_BITS)
    reals[channel, fields.START] = plan[row, fields.START]
    ceiling = float(plan[row, fields.CEILING])
    reals[channel, fields.CEILING] = ceiling if 0 < ceiling < _HIGHEST_LEVEL else _HIGHEST_LEVEL
    for total in range(SUMS):
        is_fine = total in (LEVEL, OPENING)
        bits = plan[0, fields.PRECISION] & 31 if is_fine else fields.FRACTION_BITS
        for tap in range(plan[row, total]):
            weights[channel * SUMS + total, tap] = plan[row, tap_at(total, tap) + 1] / (1 << bits)


@helper
def _start_lanes(walk: CodebookWalk) -> None:
    layout, work = walk.layout, walk.work
    for row in range(layout.lanes):
        lane = lane_of(layout, row)
        walk.tile.rows[lane] = row
        work[_BEGIN + lane] = first_step(layout, row)
        for at, rows in ((_END, layout.rows), (_OPENED, _opening_rows(walk.plan, layout))):
            if row < rows:
                work[at + lane] = end_step(layout, rows - 1 - (rows - 1 - row) % layout.lanes)
    for channel in range(layout.channels):
        for ring in range(SUMS):
            start, mask = walk.rings[channel * SUMS + ring, 0], walk.rings[ring, 1]
            field = fields.SPREAD_START if ring == SPREAD else fields.START
            first = np.float32(0) if ring == _FLAGS else walk.reals[channel, field]
            for at in range(start, start + mask + _GUARD, 16):
                store(walk.past, at, full(16, first))
        gains = _GAINS + 2 * channel * MAX_LANES
        for at in range(gains, gains + 2 * MAX_LANES, 16):
            store(work, at, full(16, walk.reals[channel, fields.GAIN_FLOOR]))


@inline
def _opening_rows(plan: np.ndarray, layout: Wavefront) -> int:
    return min(plan[0, fields.OPENING_ROWS], layout.rows)


@allocating
def _aligned(size: int) -> np.ndarray:
    """int32 that start on a cache line, since a vector that straddles two takes twice as long."""
    memory = np.empty(size + 16, np.int32)
    skipped = np.int64(-(memory.ctypes.data // 4) & 15)
    return memory[skipped : skipped + size]


@allocating
def start(plan: np.ndarray, layout: Wavefront) -> CodebookWalk:
    sums = layout.channels * SUMS
    reals = np.empty((layout.channels, FIELDS), np.float32)
    taps, weights = np.empty((sums, 2 * MAX_TAPS), np.int64), np.empty((sums, MAX_TAPS), np.float32)
    rings, reaches = np.empty((sums, 2), np.int64), np.empty(SUMS, np.int64)
    for ring in range(SUMS):
        is_used = ring in (LEVEL, MEAN) or plan[0, fields.IS_MARKED] != 0
        reaches[ring] = layout.lanes + layout.pitch * (is_used and _is_image(layout))
    is_sound = _place_taps(plan, layout, taps, reaches)
    size = 0
    for ring in range(sums):
        rings[ring, 0], rings[ring, 1] = size, 1023
        while rings[ring, 1] < reaches[ring % SUMS] + 2 * _GUARD:
            rings[ring, 1] = 2 * rings[ring, 1] + 1
        size += rings[ring, 1] + 1 + _GUARD
    length = layout.tile_steps * layout.channels
    by_lane, rows = _WORK_SIZE + length * MAX_LANES, _WORK_SIZE + length * (MAX_LANES + NATIVE)
    work = _aligned(rows + 2 * MAX_LANES + size)
    past = work[rows + 2 * MAX_LANES :].view(np.float32)
    tile = Tile(work[_WORK_SIZE:], work[by_lane:], work[rows:], work[rows + MAX_LANES :])
    opening_steps = first_step(layout, _opening_rows(plan, layout) - 1) + layout.width
    opening_steps *= plan[0, fields.OPENING_ROWS] > 0
    period = layout.pitch if layout.rows > layout.lanes else 1
    period *= (MAX_LANES - 1) // period + 1
    kinds = np.zeros(period + MAX_LANES, np.int8)
    for column in range(layout.width, layout.pitch * (layout.rows > layout.lanes)):
        for at in range((column * layout.lanes) % layout.pitch, kinds.size, layout.pitch):
            kinds[at] = _AFTER if column < layout.pitch - MARGIN else _FRONT
    busy_until = min(
        end_step(layout, layout.rows - layout.lanes), end_step(layout, layout.rows - 1)
    )
    busy_until *= layout.rows >= layout.lanes == MAX_LANES
    walk = CodebookWalk(
        layout,
        plan,
        reals,
        taps,
        weights,
        rings,
        past[: size * is_sound],
        work,
        tile,
        opening_steps,
        np.float32(1 << (plan[0, fields.GROWTH] & 31)),
        plan[0, fields.IS_MARKED] != 0,
        kinds,
        period,
        first_step(layout, layout.lanes - 1),
        busy_until,
    )
    for at in range(0, _GAINS, 16):
        store(work, at, full(16, np.int32(0)))
    store(tile.ahead, 0, full(MAX_LANES, np.int32(0)))
    for channel in range(layout.channels * is_sound):
        _set_reals(plan, channel, reals, weights)
        for total in range(SUMS):
            number = channel * SUMS + total
            for tap in range(plan[channel + 1, total]):
                taps[number, 2 * tap + 1] = rings[taps[number, 2 * tap + 1], 0]
    if is_sound:
        _start_lanes(walk)
    return walk


@inline
def _floats(walk: CodebookWalk, at: int) -> Vector:
    return load_as(walk.work, at, np.float32, MAX_LANES)


@inline
def _field(walk: CodebookWalk, channel: int, field: int) -> int:
    return walk.plan[np.uint64(channel + 1), field]


@inline
def _real(walk: CodebookWalk, channel: int, field: int) -> float:
    return walk.reals[np.uint64(channel), field]


@inline
def _in_ring(walk: CodebookWalk, channel: int, ring: int, position: int) -> int:
    number = np.uint64(channel * SUMS + ring)
    return walk.rings[number, 0] + (position & walk.rings[number, 1])


@inline
def _sum(
    walk: CodebookWalk, channel: int, total: int, ring: int, position: int, bias: float
) -> Vector:
    number, mask = np.uint64(channel * SUMS + total), walk.rings[ring, 1]
    result = full(MAX_LANES, np.float32(bias))
    for tap in range(_field(walk, channel, total)):
        distance, start = (
            walk.taps[number, np.uint64(2 * tap)],
            walk.taps[number, np.uint64(2 * tap + 1)],
        )
        earlier = load(walk.past, start + ((position - distance) & mask), MAX_LANES)
        result += earlier * walk.weights[number, np.uint64(tap)]
    return result


@inline
def kinds_at(walk: CodebookWalk, step: int) -> Vector:
    """For each lane: 0 if it has a value, and else whether it is in front of a row or after one."""
    phase = walk.work[_PHASE]
    kinds = load(walk.kinds, phase, MAX_LANES)
    phase += walk.layout.lanes
    walk.work[_PHASE] = phase - walk.period if phase >= walk.period else phase
    if rarely(not walk.busy_from <= step < walk.busy_until):
        wide = where(load(walk.work, _END, MAX_LANES) > step, convert(kinds, np.int32), _AFTER)
        kinds = convert(where(load(walk.work, _BEGIN, MAX_LANES) > step, _FRONT, wide), np.int8)
    return kinds


@inline
def unless_void(kinds: Vector, usual: Vector, void: Vector) -> Vector:
    return where(kinds == 0, usual, void)


@inline
def _earlier(walk: CodebookWalk, channel: int, ring: int, position: int) -> Vector:
    return load(walk.past, _in_ring(walk, channel, ring, position), MAX_LANES)


@inline
def flags_around(walk: CodebookWalk, channel: int, step: int) -> Vector:
    """Which neighbours are the marker: 1 for left, 2 for up and 4 for up and left."""
    layout, position = walk.layout, step << walk.layout.lane_bits
    flags = _earlier(walk, channel, _FLAGS, position - layout.lanes)
    if _is_image(layout):
        flags += _earlier(walk, channel, _FLAGS, position - layout.pitch) * 2
        flags += _earlier(walk, channel, _FLAGS, position - layout.pitch - layout.lanes) * 4
    return convert(flags, np.int32)


@inline
def signal_of(walk: CodebookWalk, channel: int, step: int) -> Vector:
    position, work = step << walk.layout.lane_bits, walk.work
    signal = _sum(walk, channel, SPREAD, SPREAD, position, _TINY)
    store(work, _SPREAD, signal)
    if _field(walk, channel, MEAN):
        mean = _sum(walk, channel, MEAN, MEAN, position, _TINY)
        store(work, _MEAN, mean)
        if _field(walk, channel, fields.GAIN_RATE):
            gains = _GAINS + 2 * channel * MAX_LANES
            mean *= _floats(walk, gains) / _floats(walk, gains + MAX_LANES)
        if walk.plan[0, fields.IS_LOGARITHMIC]:
            bits = convert(at_most(at_least(mean, 0), 32) * _OCTAVE, np.int32)
            mean = view(bits + _ONE, np.float32) - 1
        store(work, _GAINED, mean)
        signal += mean * _real(walk, channel, fields.SIGNAL_WEIGHT)
    store(work, _SIGNAL, signal)
    return signal


@inline
def level_of(walk: CodebookWalk, channel: int, step: int) -> Vector:
    """It comes after `signal_of`."""
    position = step << walk.layout.lane_bits
    level = _sum(walk, channel, LEVEL, LEVEL, position, _real(walk, channel, fields.BIAS))
    if _field(walk, channel, MEAN):
        level += _floats(walk, _GAINED) * _real(walk, channel, fields.LEVEL_WEIGHT)
    if rarely(step < walk.opening_steps):
        bias = _real(walk, channel, fields.OPENING_BIAS)
        opening = _sum(walk, channel, OPENING, LEVEL, position, bias)
        level = where(load(walk.work, _OPENED, MAX_LANES) > step, opening, level)
    return at_most(at_least(level, 0), _real(walk, channel, fields.CEILING))


@inline
def _centre_and_turn(level: Vector) -> tuple[Vector, Vector]:
    """The level, rounded; and all ones where it was rounded down."""
    doubled = convert(level + level, np.int32)
    return (doubled + 1) >> 1, (doubled & 1) - 1


@inline
def number_of(walk: CodebookWalk, channel: int, level: Vector, value: Vector) -> Vector:
    """A count is its own number. A residual is folded, with the likelier sign first."""
    centre, turn = _centre_and_turn(level)
    residual = ((value - centre) ^ turn) - turn
    number = (residual << 1) ^ (residual >> 31)
    if _field(walk, channel, fields.COUNTED):
        number = where(_floats(walk, _SIGNAL) < _real(walk, channel, fields.COUNTED), value, number)
    return number


@inline
def value_of(walk: CodebookWalk, channel: int, level: Vector, number: Vector) -> Vector:
    centre, turn = _centre_and_turn(level)
    residual = shifted_down(number, 1) ^ ((number << 31) >> 31)
    value = (residual ^ turn) + (centre - turn)
    if _field(walk, channel, fields.COUNTED):
        value = where(_floats(walk, _SIGNAL) < _real(walk, channel, fields.COUNTED), number, value)
    return value


@inline
def _padding(walk: CodebookWalk, channel: int, ring: int, position: int, kinds: Vector) -> Vector:
    """In front of a row, what lies above and to the right; after it, what lies to the left."""
    lanes = walk.layout.lanes
    ahead = walk.layout.pitch - lanes if _is_image(walk.layout) else lanes
    front = _earlier(walk, channel, ring, position - ahead)
    return where(kinds < 0, front, _earlier(walk, channel, ring, position - lanes))


@inline
def _remember(walk: CodebookWalk, channel: int, ring: int, position: int, floats: Vector) -> None:
    start, mask = walk.rings[np.uint64(channel * SUMS + ring), 0], walk.rings[ring, 1]
    store(walk.past, start + (position & mask), floats)
    if rarely((position & mask) < MAX_LANES):
        store(walk.past, start + mask + 1, load(walk.past, start, MAX_LANES))


@inline
def _moved(walk: CodebookWalk, usual: Vector, seen: Vector, rate: float) -> Vector:
    """A running mean's next value. The limit on its growth keeps one wild value from lingering."""
    return usual * (np.float32(1) - rate) + at_most(seen, (usual + 1) * walk.growth) * rate


@inline
def learn(
    walk: CodebookWalk, channel: int, step: int, kinds: Vector, level: Vector, value: Vector
) -> None:
    """Add the values to the past."""
    position, spread = step << walk.layout.lane_bits, _floats(walk, _SPREAD)
    seen = convert(value, np.float32)
    error = magnitude(seen - level)
    if walk.is_marked:
        is_marker = value == walk.plan[0, fields.MARKER]
        seen, error = where(is_marker, level, seen), where(is_marker, spread, error)
        flags = unless_void(kinds, where(is_marker, 1, 0), 0)
        _remember(walk, channel, _FLAGS, position, convert(flags, np.float32))
    rate = _real(walk, channel, fields.SPREAD_RATE)
    learned = _moved(walk, spread, error, rate)
    _remember(walk, channel, SPREAD, position, unless_void(kinds, learned, spread))
    padding = _padding(walk, channel, LEVEL, position, kinds)
    _remember(walk, channel, LEVEL, position, unless_void(kinds, seen, padding))
    if _field(walk, channel, MEAN):
        mean, rate = _floats(walk, _MEAN), _real(walk, channel, fields.MEAN_RATE)
        if walk.plan[0, fields.IS_LOGARITHMIC]:
            seen = convert(view(at_least(seen, 0) + 1, np.int32) - _ONE, np.float32) * (1 / _OCTAVE)
        learned = _moved(walk, mean, seen, rate)
        padding = _padding(walk, channel, MEAN, position, kinds)
        _remember(walk, channel, MEAN, position, unless_void(kinds, learned, padding))
        if _field(walk, channel, fields.GAIN_RATE):
            rate, at = _real(walk, channel, fields.GAIN_RATE), _GAINS + 2 * channel * MAX_LANES
            kept, floor = np.float32(1) - rate, _real(walk, channel, fields.GAIN_FLOOR) * rate
            seen_sum, mean_sum = _floats(walk, at), _floats(walk, at + MAX_LANES)
            store(walk.work, at, unless_void(kinds, seen_sum * kept + floor + seen, seen_sum))
            learned = mean_sum * kept + floor + mean
            store(walk.work, at + MAX_LANES, unless_void(kinds, learned, mean_sum))
