"""Which lane codes each pixel, and at which step.

Row y starts at position y × pitch, and its pixels lie a step apart. So each row has a lane, a
little behind the row above, and any neighbour is a fixed distance back. A series is cut into one
row for each lane.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.codebook import plan as fields
from rcode.kernels.jit import helper, inline

MARGIN = 2  # positions in front of a row that stand in for its missing neighbours
_MOST_LANE_BITS, _MOST_VALUES = 6, 2**30
_POSITIONS_A_PIXEL, _SPARE_POSITIONS = 4, 2**14


class Wavefront(NamedTuple):
    lanes: int
    lane_bits: int
    channels: int
    pixels: int
    width: int
    pitch: int
    rows: int
    steps: int  # 0 if the plan does not fit the block


@helper
def wavefront_of(plan: np.ndarray, size: int) -> Wavefront:
    given = int(np.int64(plan[0, fields.LANE_BITS]))
    width, pitch = int(np.int64(plan[0, fields.WIDTH])), int(np.int64(plan[0, fields.PITCH]))
    lane_bits, channels = given & 7, plan[0, fields.MORE_CHANNELS] + 1
    lanes, pixels = 1 << lane_bits, size // channels
    rows = (pixels + width - 1) // max(width, 1)
    steps = (((rows - 1) * pitch) >> lane_bits) + width
    is_sound = 0 <= given <= _MOST_LANE_BITS and 0 < width <= pixels and pitch > 0
    is_sound &= pitch % 2 == 1 and pixels * channels == size < _MOST_VALUES
    is_sound &= rows <= lanes or pitch >= width + MARGIN
    is_sound &= (
        max(steps, pitch // lanes) <= (_POSITIONS_A_PIXEL * pixels + _SPARE_POSITIONS) // lanes
    )
    return Wavefront(lanes, lane_bits, channels, pixels, width, pitch, rows, steps * is_sound)


@inline
def first_step(front: Wavefront, row: int) -> int:
    return (row * front.pitch) >> front.lane_bits


@inline
def end_step(front: Wavefront, row: int) -> int:
    return first_step(front, row) + min(front.width, front.pixels - row * front.width)
