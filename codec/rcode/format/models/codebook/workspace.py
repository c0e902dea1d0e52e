"""All that the lanes keep while they code a block, in one array of int32.

With one base address and constant offsets, a step needs few registers. The past lies in rings of
floats, by position: each channel has one of values, of spreads, of means and of flags.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.plan import (
    FIELDS,
    LEVEL,
    MAX_LANES,
    MAX_TAPS,
    MEAN,
    OPENING,
    SPREAD,
    SUMS,
    real_of,
    tap_at,
)
from rcode.format.models.codebook.wavefront import MARGIN, Wavefront, end_step, first_step
from rcode.kernels.jit import allocating, helper
from rcode.kernels.vector import full, store
from rcode.kernels.vector.shuffles import NATIVE

FLAGS = OPENING  # the opening sum reads the ring of values, so its number is free for this ring
GUARD = MAX_LANES  # a ring's start is repeated after its end, so that loads need not wrap
LEAST_RING = 1024
FRONT, AFTER = -1, 1  # the kinds of void position
TILE_STEPS = (
    64  # that move between the block's rows and the lanes together; half that with channels
)

# At the start, an entry for each lane: what a step holds between its stages; the steps in which
# the lane begins, ends and leaves the opening rows; and where it is in the block.
SCRATCH, SPREADS, MEANS, GAINED, SIGNALS, MARKS = range(0, 6 * MAX_LANES, MAX_LANES)
BEGIN, END, OPENED, ROW, ROW_END, AHEAD = range(6 * MAX_LANES, 12 * MAX_LANES, MAX_LANES)
FIRST_CHANNEL = 12 * MAX_LANES

# Then each channel's own: the plan's fields, as floats after the numbers of taps; each ring's
# start, and its size less 1 (0 if nothing reads it); the gain's sums; and each tap's distance, ring
# and weight.
RING_STARTS, RING_MASKS = FIELDS, FIELDS + SUMS
SEEN_SUMS, MEAN_SUMS, TAPS = MAX_LANES, 2 * MAX_LANES, 3 * MAX_LANES
TAP_SIZE = 3
CHANNEL_SIZE = TAPS + SUMS * MAX_TAPS * TAP_SIZE

_HIGHEST_LEVEL = 2.0**30 - 64
_LINE = 16  # entries in a cache line


class Workspace(NamedTuple):
    work: np.ndarray  # empty if the plan is unsound
    front: Wavefront
    up: int  # the distance of the row above; 0 in a series
    tile: int  # where a tile starts: MAX_LANES for each step and channel, and then by lane
    tile_steps: int
    kinds: np.ndarray  # int8: of each position, until they repeat
    period: int
    busy_from: int  # in these steps, no lane has yet to begin and none has finished
    busy_until: int
    opening_steps: int
    growth: np.float32
    is_marked: bool
    marker: int
    is_logarithmic: bool


@helper
def _tap_of(plan: np.ndarray, front: Wavefront, row: int, field: int) -> tuple[int, int]:
    """A place's distance, or −1 if it is unsound; and its channel."""
    place = plan[row, field]
    up = (place & 3) + (plan[0, fields.HEIGHT] - 1 if place & 4 else 0)
    pixels_right, source = divmod(row - 1 - (place >> 3), front.channels)
    distance = up * front.pitch - pixels_right * front.lanes
    least, most = 0 if source < row - 1 else front.lanes, (front.steps + MAX_TAPS) * front.lanes
    return distance if least <= distance <= most else -1, source


@helper
def _ring_mask(plan: np.ndarray, front: Wavefront, ring: int, up: int) -> int:
    """−1 if a tap is unsound."""
    reach = 1 if ring == FLAGS and plan[0, fields.IS_MARKED] else 0
    for number in range(front.channels * SUMS):
        row, which = number // SUMS + 1, number % SUMS
        for tap in range(plan[row, which] if which % OPENING == ring else 0):
            distance, _ = _tap_of(plan, front, row, tap_at(which, tap))
            if distance < 0:
                return -1
            reach = max(reach, distance + 1)
    size = LEAST_RING
    while size < max(reach, up + front.lanes) + 2 * GUARD:
        size *= 2
    return size - 1 if reach else 0


@helper
def _fill(work: np.ndarray, start: int, count: int, value: float) -> None:
    for at in range(start, start + count, _LINE):
        store(work, at, full(_LINE, np.float32(value)))


@helper
def _start_channel(work: np.ndarray, plan: np.ndarray, front: Wavefront, row: int) -> None:
    own = FIRST_CHANNEL + (row - 1) * CHANNEL_SIZE
    for field in range(SUMS, FIELDS):
        number = np.int64(plan[row, field])
        real = real_of(number)
        if field == fields.START:
            real = float(number)
        elif field == fields.CEILING:
            real = float(number) if 0 < number < _HIGHEST_LEVEL else _HIGHEST_LEVEL
        elif (fields.RATES >> field) & 1:
            real = number / (1 << fields.RATE_BITS)
        store(work, own + field, np.float32(real))
    _fill(work, own + SEEN_SUMS, 2 * MAX_LANES, real_of(np.int64(plan[row, fields.GAIN_FLOOR])))
    for which in range(SUMS):
        work[own + which] = plan[row, which]
        bits = fields.FRACTION_BITS if which % OPENING else plan[0, fields.PRECISION] & 31
        for tap in range(plan[row, which]):
            at, field = own + TAPS + (which * MAX_TAPS + tap) * TAP_SIZE, tap_at(which, tap)
            work[at], source = _tap_of(plan, front, row, field)
            work[at + 1] = work[
                FIRST_CHANNEL + source * CHANNEL_SIZE + RING_STARTS + which % OPENING
            ]
            store(work, at + 2, np.float32(plan[row, field + 1] / (1 << bits)))
        first = float(plan[row, fields.START]) if which in (LEVEL, MEAN) else 0.0
        if which == SPREAD:
            first = real_of(np.int64(plan[row, fields.SPREAD_START]))
        mask = work[own + RING_MASKS + which]
        _fill(work, np.int64(work[own + RING_STARTS + which]), mask + GUARD, first)


@helper
def _start_lanes(work: np.ndarray, front: Wavefront, opening_rows: int, kinds: np.ndarray) -> None:
    _fill(work, BEGIN, FIRST_CHANNEL - BEGIN, 0.0)
    for row in range(front.lanes):
        lane = (row * front.pitch) % front.lanes
        work[ROW + lane], work[BEGIN + lane] = row, first_step(front, row)
        for at, rows in ((END, front.rows), (OPENED, opening_rows)):
            if row < rows:
                work[at + lane] = end_step(front, rows - 1 - (rows - 1 - row) % front.lanes)
    for at in range(len(kinds)):
        kinds[at] = 0
    for column in range(front.width, front.pitch * (front.rows > front.lanes)):
        kind = AFTER if column < front.pitch - MARGIN else FRONT
        for at in range((column * front.lanes) % front.pitch, len(kinds), front.pitch):
            kinds[at] = kind


@allocating
def workspace_for(plan: np.ndarray, front: Wavefront) -> Workspace:
    """For a wavefront that is sound."""
    up = front.pitch if front.pitch >= 2 * front.lanes else 0
    tile, tile_steps = (
        FIRST_CHANNEL + front.channels * CHANNEL_SIZE,
        TILE_STEPS >> (front.channels > 1),
    )
    rings = size = tile + tile_steps * front.channels * (MAX_LANES + NATIVE)
    period = front.pitch if front.rows > front.lanes else 1
    period *= (MAX_LANES - 1) // period + 1
    kinds, masks = np.empty(period + MAX_LANES, np.int8), np.empty(SUMS, np.int32)
    for ring in range(SUMS):
        masks[ring] = _ring_mask(plan, front, ring, up)
        size += front.channels * ((masks[ring] | (_LINE - 1)) + 1 + GUARD)
    size += _LINE  # that `load_floats` may read
    is_sound = (masks[LEVEL] | masks[SPREAD] | masks[MEAN]) >= 0 and size < 2**31

    # A vector that straddles two cache lines takes twice as long.
    memory = np.empty(size * is_sound + _LINE, np.int32)
    skipped = np.int64(-(memory.ctypes.data // 4) % _LINE)
    work = memory[skipped : skipped + size * is_sound]
    opening_rows = min(max(plan[0, fields.OPENING_ROWS], 0), front.rows)
    if is_sound:
        for number in range(front.channels * SUMS):
            at, mask = (
                FIRST_CHANNEL + number // SUMS * CHANNEL_SIZE + number % SUMS,
                masks[number % SUMS],
            )
            work[at + RING_STARTS], work[at + RING_MASKS] = rings, mask
            rings += (mask | (_LINE - 1)) + 1 + GUARD
        for row in range(1, front.channels + 1):
            _start_channel(work, plan, front, row)
        _start_lanes(work, front, opening_rows, kinds)
    busy_until = min(end_step(front, front.rows - front.lanes), end_step(front, front.rows - 1))
    return Workspace(
        work,
        front,
        up,
        tile,
        tile_steps,
        kinds,
        period,
        first_step(front, front.lanes - 1),
        busy_until * (front.rows >= front.lanes == MAX_LANES),
        (first_step(front, opening_rows - 1) + front.width) * (opening_rows > 0),
        np.float32(1 << (plan[0, fields.GROWTH] & 31)),
        plan[0, fields.IS_MARKED] != 0,
        plan[0, fields.MARKER],
        plan[0, fields.IS_LOGARITHMIC] != 0,
    )
