"""Which value each lane codes at each step, and the copies between that order and the block's.

Position `step * lanes + lane` orders a block for coding. In that order every neighbour of a
value lies at a fixed distance, so all lanes fetch theirs with one vector load.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.lanes.recipe import MAX_LANES, Walk
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import convert, load, load_as, store, transpose

CHUNK = 256  # steps staged at a time: long enough runs to copy fast, few enough to stay in cache
STAGE_PITCH = CHUNK + 16  # not a power of two, which would crowd the cache's sets
TILE = 8  # steps and lanes transposed at a time
_RUN = 32  # values copied at a time

Run = tuple[int, int, int]  # its start in the block and in the stage, and its length


class LaneLayout(NamedTuple):
    """Each lane codes a run of neighbouring values every `period` steps."""

    size: int
    lanes: int
    walk: int
    width: int
    period: int
    steps: int

    def distance(self, up: int, left: int) -> int:
        """How many positions earlier a neighbour lies."""
        row = self.period if self.walk == Walk.WAVEFRONT else self.period * self.lanes
        return up * row + left * self.lanes


def plan(size: int, lanes: int, walk: Walk, width: int) -> LaneLayout:
    width = min(width, size) or size
    rows = -(-size // width)
    if walk == Walk.BANDS:
        period = -(-width // lanes)
        return LaneLayout(size, lanes, int(walk), width, period, rows * period)
    # Row r starts at position r * period. An odd period sends successive rows to every lane.
    period = width | 1
    return LaneLayout(size, lanes, int(walk), width, period, (rows - 1) * period // lanes + width)


class Stage(NamedTuple):
    """A block's values on their way to or from the lanes."""

    source: np.ndarray  # the block's bytes, read-only
    target: np.ndarray  # the same for a decoder to fill, and otherwise empty
    itemsize: int
    rows: np.ndarray  # int32: a chunk of steps for each lane
    tile: np.ndarray  # int32: every lane for each of TILE steps
    active: np.ndarray  # int64: for each step of the chunk, a bit for each lane with a value


@inline
def _copy_as(stage: Stage, dtype: type, size: int, run: Run, outward: bool) -> None:
    source, target, rows, (at, staged, count) = stage.source, stage.target, stage.rows, run
    if count < _RUN:
        for index in range(count):
            if outward:
                store(target, (at + index) * size, convert(load(rows, staged + index, 1), dtype))
            else:
                single = load_as(source, (at + index) * size, dtype, 1)
                store(rows, staged + index, convert(single, np.int32))
        return
    for start in range(0, count, _RUN):
        index = min(start, count - _RUN)
        if outward:
            store(target, (at + index) * size, convert(load(rows, staged + index, _RUN), dtype))
        else:
            several = load_as(source, (at + index) * size, dtype, _RUN)
            store(rows, staged + index, convert(several, np.int32))


@helper
def _copy(stage: Stage, run: Run, outward: bool) -> None:
    if stage.itemsize == 1:
        _copy_as(stage, np.uint8, 1, run, outward)
    elif stage.itemsize == 2:
        _copy_as(stage, np.uint16, 2, run, outward)
    elif stage.itemsize == 4:
        _copy_as(stage, np.int32, 4, run, outward)
    else:
        _copy_as(stage, np.int64, 8, run, outward)


@helper
def exchange(layout: LaneLayout, stage: Stage, first: int, inward: bool, outward: bool) -> None:
    """Mark the active lanes of the chunk that starts at step `first`, and copy it in or out."""
    active, period, width = stage.active, layout.period, layout.width
    for step in range(CHUNK + 1):
        active[step] = 0
    for turn in range(layout.lanes):
        if layout.walk == Walk.WAVEFRONT.value:
            step, lane = divmod(turn * period, layout.lanes)
            at, stride, length = turn * width, layout.lanes * width, width
        else:
            step, lane = 0, turn
            at, stride, length = turn * period, width, min(period, width - turn * period)
        passed = max(first - step, 0) // period
        step, at = step + passed * period, at + passed * stride
        while step < first + CHUNK:
            begin = max(step, first)
            count = min(step + min(length, layout.size - at), first + CHUNK) - begin
            if count > 0:
                active[begin - first] ^= 1 << lane
                active[begin - first + count] ^= 1 << lane
                source, staged = at + begin - step, lane * STAGE_PITCH + begin - first
                if inward or outward:
                    _copy(stage, (source, staged, count), outward)
            step, at = step + period, at + stride
    for step in range(CHUNK):
        active[step + 1] ^= active[step]


@inline
def turn_tile(stage: Stage, lanes: int, step: int, outward: bool) -> None:
    """Transpose TILE steps of the chunk, from `step` on, into the tile or out of it."""
    for lane in range(0, lanes, TILE):
        staged, tiled = (stage.rows, lane * STAGE_PITCH + step), (stage.tile, lane + 0)
        if outward:
            transpose(tiled, MAX_LANES, staged, STAGE_PITCH, TILE)
        else:
            transpose(staged, STAGE_PITCH, tiled, MAX_LANES, TILE)
