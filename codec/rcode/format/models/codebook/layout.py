"""Which lane codes each pixel, and at which step.

Row y starts at position y × pitch, and its pixels lie a step apart. So each row has a lane, a
little behind the row above, and any neighbour is a fixed distance back. A series is cut into one
row for each lane. Values move between rows and steps a tile at a time.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.plan import MAX_LANES
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import convert, load, load_as, prefetch, store, transpose
from rcode.kernels.vector.shuffles import NATIVE

MARGIN = 2  # positions in front of a row that stand in for its missing neighbours
_TILE_STEPS = 64
_SPARE_POSITIONS = 2**14


class Wavefront(NamedTuple):
    lanes: int
    lane_bits: int
    channels: int
    pixels: int
    width: int
    pitch: int
    rows: int
    steps: int  # 0 if the plan does not fit the block
    tile_steps: int


class Tile(NamedTuple):
    """The values of some steps, as int32 less the origin."""

    by_step: np.ndarray  # MAX_LANES for each step and channel
    by_lane: np.ndarray  # the same, transposed, for NATIVE lanes
    rows: np.ndarray  # the row that each lane is in
    ahead: np.ndarray  # where each lane goes on in the block


@helper
def layout_of(plan: np.ndarray, size: int) -> Wavefront:
    lane_bits, channels = plan[0, fields.LANE_BITS], plan[0, fields.MORE_CHANNELS] + 1
    width, pitch = plan[0, fields.WIDTH], plan[0, fields.PITCH]
    lanes, pixels = 1 << (lane_bits & 7), size // channels
    rows = (pixels + width - 1) // max(width, 1)
    steps = (((rows - 1) * pitch) >> (lane_bits & 7)) + width
    is_sound = 0 <= lane_bits < 7 and 0 < width <= pixels and pitch > 0 and pitch & 1 == 1
    is_sound &= pixels * channels == size and (rows <= lanes or pitch >= width + MARGIN)
    is_sound &= max(steps, pitch // lanes) <= (4 * pixels + _SPARE_POSITIONS) // lanes
    tile_steps = _TILE_STEPS // (1 if channels == 1 else 2)
    return Wavefront(
        lanes, lane_bits, channels, pixels, width, pitch, rows, steps * is_sound, tile_steps
    )


@inline
def first_step(layout: Wavefront, row: int) -> int:
    return (row * layout.pitch) >> layout.lane_bits


@inline
def end_step(layout: Wavefront, row: int) -> int:
    return first_step(layout, row) + min(layout.width, layout.pixels - row * layout.width)


@inline
def lane_of(layout: Wavefront, row: int) -> int:
    return (row * layout.pitch) & (layout.lanes - 1)


@inline
def _put(run: np.ndarray, start: int, memory: np.ndarray, at: int, count: int, dtype: type) -> None:
    size = np.iinfo(dtype).bits // 8
    if count == _TILE_STEPS:
        store(memory, at * size, convert(load(run, start, _TILE_STEPS), dtype))
    elif count < NATIVE:
        for done in range(count):
            store(memory, (at + done) * size, convert(load(run, start + done, 1), dtype))
    else:
        for vector in range(0, count, NATIVE):
            done = min(vector, count - NATIVE)
            store(memory, (at + done) * size, convert(load(run, start + done, NATIVE), dtype))


@inline
def _get(run: np.ndarray, start: int, memory: np.ndarray, at: int, count: int, dtype: type) -> None:
    size = np.iinfo(dtype).bits // 8
    if count < NATIVE:
        for done in range(count):
            value = load_as(memory, (at + done) * size, dtype, 1)
            store(run, start + done, convert(value, np.int32))
    else:
        for vector in range(0, count, NATIVE):
            done = min(vector, count - NATIVE)
            values = load_as(memory, (at + done) * size, dtype, NATIVE)
            store(run, start + done, convert(values, np.int32))


@inline
def _next_run(layout: Wavefront, tile: Tile, lane: int, step: int) -> tuple[int, int, int, bool]:
    """Where a lane's row lies in a tile and in the block, its length, and whether it ends."""
    row = tile.rows[np.uint64(lane)]
    first, end = first_step(layout, row), end_step(layout, row)
    begin, stop = max(first, step), min(end, step + layout.tile_steps)
    ends = end <= stop and row < layout.rows
    tile.rows[np.uint64(lane)] = row + layout.lanes * ends
    start = (lane & (NATIVE - 1)) * layout.tile_steps + begin - step
    at, count = row * layout.width + begin - first, (stop - begin) * (row < layout.rows)
    tile.ahead[np.uint64(lane)] = (at + count) * layout.channels * (row < layout.rows)
    return start * layout.channels, at * layout.channels, count * layout.channels, ends


@inline
def fetch_ahead(tile: Tile, step: int, memory: np.ndarray, itemsize: int) -> None:
    """No CPU follows 64 streams by itself, so each step asks for one lane's next run."""
    at = np.int64(tile.ahead[np.uint64(step & (MAX_LANES - 1))]) * itemsize
    for line in range(itemsize + 1):
        prefetch(memory, min(at + 64 * line, memory.size - 1))


@helper
def to_block(layout: Wavefront, tile: Tile, step: int, memory: np.ndarray, itemsize: int) -> None:
    """Write the tile that starts at `step` to the bytes of the block."""
    length, run = layout.tile_steps * layout.channels, tile.by_lane
    for group in range(0, layout.lanes, NATIVE):
        for done in range(0, length, NATIVE):
            square = (tile.by_step, done * MAX_LANES + group)
            transpose(square, MAX_LANES, (run, done), length, NATIVE)
        for lane in range(group, min(group + NATIVE, layout.lanes)):
            ends = True
            while ends:
                start, at, count, ends = _next_run(layout, tile, lane, step)
                if itemsize == 2:
                    _put(run, start, memory, at, count, np.int16)
                elif itemsize == 1:
                    _put(run, start, memory, at, count, np.int8)
                elif itemsize == 4:
                    _put(run, start, memory, at, count, np.int32)
                else:
                    _put(run, start, memory, at, count, np.int64)


@helper
def widen(
    run: np.ndarray, start: int, memory: np.ndarray, at: int, count: int, itemsize: int
) -> None:
    """Copy values from the bytes of a block as int32. `itemsize` is negative if they are signed."""
    if itemsize == 2:
        _get(run, start, memory, at, count, np.uint16)
    elif itemsize == -2:
        _get(run, start, memory, at, count, np.int16)
    elif itemsize == 1:
        _get(run, start, memory, at, count, np.uint8)
    elif itemsize == -1:
        _get(run, start, memory, at, count, np.int8)
    elif abs(itemsize) == 4:
        _get(run, start, memory, at, count, np.int32)
    else:
        _get(run, start, memory, at, count, np.int64)


@helper
def from_block(layout: Wavefront, tile: Tile, step: int, memory: np.ndarray, itemsize: int) -> None:
    length = layout.tile_steps * layout.channels
    for group in range(0, layout.lanes, NATIVE):
        for lane in range(group, min(group + NATIVE, layout.lanes)):
            ends = True
            while ends:
                start, at, count, ends = _next_run(layout, tile, lane, step)
                widen(tile.by_lane, start, memory, at, count, itemsize)
        for done in range(0, length, NATIVE):
            square = (tile.by_step, done * MAX_LANES + group)
            transpose((tile.by_lane, done), length, square, MAX_LANES, NATIVE)
