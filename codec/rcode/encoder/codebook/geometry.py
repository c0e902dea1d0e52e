"""How a block's axes lie in the lanes, and which neighbours are worth trying."""

import functools
import math
from typing import NamedTuple

import numpy as np

from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.plan import MAX_CHANNELS, MAX_LANES, MAX_TAPS
from rcode.format.models.codebook.wavefront import MARGIN

_MEDIUM, _LARGE = 2**13, 2**18  # values
_PIXELS_A_CHANNEL = 256  # pay for a channel's own predictor and laws
_NARROW = 48  # rows this short leave most lanes idle in a wavefront
_ROWS_A_STRETCH = 32
_BYTES_A_LANE, _LEAST_BYTES_A_LANE = 100, 16  # a lane's state costs three
_LEAST_STEPS, _MOST_STEPS = 32, 2**12

Neighbour = tuple[int, int, bool]  # rows up, values left, and whether in the frame before

_AROUND = sorted(
    ((up, left) for up in range(4) for left in range(-2, 3) if up or left > 0),
    key=lambda offset: (offset[0] ** 2 + offset[1] ** 2, offset),
)
_BEFORE = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)]


class BlockGeometry(NamedTuple):
    """A block as frames of rows of pixels, each with a value for every channel."""

    size: int
    channels: int
    width: int  # of a 1-D block, its pixels rounded down to a power of two, as `size` is
    height: int  # 0 unless the frame before is within reach
    pieces: int  # that each of a few long rows is cut into, or 0
    is_series: bool  # cut into a stretch for each lane, whatever its rows
    most_lanes: int

    @property
    def effort(self) -> int:
        """0, 1 or 2: how much searching the block pays for."""
        return (self.size >= _MEDIUM) + (self.size >= _LARGE)

    @property
    def rows(self) -> int:
        return self.size // (self.channels * self.width)

    def offset_of(self, neighbour: Neighbour) -> int:
        up, left, is_far = neighbour
        return (up + is_far * self.height) * self.width * self.channels + left

    def place_of(self, neighbour: Neighbour) -> int:
        up, left, is_far = neighbour
        if self.is_series:
            return fields.place_of(0, self.offset_of(neighbour), False)
        if self.pieces and up:
            return fields.place_of(0, left - (-self.width % self.pieces) * self.channels, True)
        return fields.place_of(up, left, is_far)

    def reaches(self, neighbour: Neighbour) -> bool:
        up, left, is_far = neighbour
        offset, pixels_right = self.offset_of(neighbour), -(left // self.channels)
        if (is_far and not self.height) or (up and self.rows == 1) or 2 * offset > self.size:
            return False
        if self.is_series:
            return 0 < offset * self.most_lanes * 2 <= self.size
        if self.pieces and (up > 1 or offset >= self.size):
            return False
        return pixels_right <= self.lead * max(up, 1) and pixels_right < self.width

    @property
    def lead(self) -> int:
        """The pixels to the right that the row above has passed."""
        return 2 if self.width >= 3 * self.most_lanes and not self.pieces else 1


def _power_of_two_below(number: float) -> int:
    return 1 << max(int(number).bit_length() - 1, 0)


@functools.lru_cache(maxsize=256)
def geometry_of(shape: tuple[int, ...]) -> BlockGeometry:
    """For a shape without axes of length 1."""
    size, channels = math.prod(shape), 1
    if len(shape) > 1 and shape[-1] <= MAX_CHANNELS and size >= _PIXELS_A_CHANNEL * shape[-1]:
        *shape, channels = shape  # type: ignore[assignment]
    pixels, width = size // channels, shape[-1]
    rows, height = pixels // width, shape[-2] if len(shape) > 2 else 0
    lanes = min(_power_of_two_below(pixels / _LEAST_STEPS), MAX_LANES)
    if rows == 1:  # series of like length share a geometry, and all that is cached for it
        width = _power_of_two_below(width)
        return BlockGeometry(width * channels, channels, width, 0, 0, True, lanes)
    if width < _NARROW and 2 * rows > _ROWS_A_STRETCH * width:
        lanes = min(lanes, _power_of_two_below(rows / _ROWS_A_STRETCH))
        if 16 * height * lanes <= rows:
            return BlockGeometry(size, channels, width, height, 0, True, lanes)
    quick = min(lanes, _quick_lanes(pixels))
    if 2 * rows <= quick and width >= _LEAST_STEPS * quick:
        return BlockGeometry(size, channels, width, 0, quick // rows, False, quick)
    lanes = min(lanes, _power_of_two_below(min(2 * rows - 1, width / 1.5)))
    return BlockGeometry(size, channels, width, height, 0, False, lanes)


def _quick_lanes(pixels: int) -> int:
    """A step takes about as long with one lane as with all, so a larger block needs more."""
    return min(_power_of_two_below(math.isqrt(pixels) / 4), MAX_LANES)


def lanes_for(geometry: BlockGeometry, coded_bytes: int) -> int:
    if geometry.pieces:
        return geometry.most_lanes
    quick = min(
        _quick_lanes(geometry.size // geometry.channels),
        max(coded_bytes // _LEAST_BYTES_A_LANE, geometry.size // _MOST_STEPS),
    )
    return min(_power_of_two_below(max(quick, coded_bytes // _BYTES_A_LANE)), geometry.most_lanes)


def laid_out(geometry: BlockGeometry, lanes: int) -> np.ndarray:
    """A plan with its layout, and no taps. The width of a series is left to `cut_up`."""
    plan = np.zeros((geometry.channels + 1, fields.ROW), np.int32)
    width, height, pitch = geometry.width, geometry.height, (geometry.lead + 1) * lanes
    if geometry.is_series:
        width, height, pitch = 0, 0, 1
    elif geometry.pieces:
        width, height, pitch = -(-width // geometry.pieces), geometry.pieces, 2 * lanes - 1
    elif geometry.rows > lanes:
        pitch = max(pitch, width + MARGIN + geometry.lead)
    layout = plan[0]
    layout[fields.LANE_BITS], layout[fields.MORE_CHANNELS] = lanes.bit_length() - 1, len(plan) - 2
    layout[fields.WIDTH], layout[fields.HEIGHT], layout[fields.PITCH] = width, height, pitch | 1
    return plan


def cut_up(plan: np.ndarray, size: int) -> None:
    """Give each lane of a series its stretch of the values."""
    plan[0, fields.WIDTH] = -(-size // ((len(plan) - 1) << int(plan[0, fields.LANE_BITS])))


class Candidates(NamedTuple):
    """The neighbours that a linear predictor may take, those with an opening of their own last."""

    offsets: np.ndarray
    places: np.ndarray
    near: int
    opening_rows: int  # in which the others are missing


@functools.lru_cache(maxsize=256)
def candidates_of(geometry: BlockGeometry) -> Candidates:
    effort, channels = geometry.effort, geometry.channels
    others = range(1, min(channels, 4 + 2 * effort))
    near = [(0, channels, False), *((0, back, False) for back in others)]
    if geometry.rows == 1 or geometry.pieces:
        lags = (8, 12, 20)[effort]
        near += [(0, channels + back, False) for back in others]
        near += [(0, lag * channels, False) for lag in range(2, lags // channels + 1)]
        far = [(1, left * channels, False) for left in (0, 1, -1)]
    else:
        for number, (up, left) in enumerate(
            _AROUND[: (5, 10, 14 if channels == 1 else 12)[effort]]
        ):
            backs = range(min(channels, 3) if number < (2, 4, 6)[effort] else 1)
            near += [(up, left * channels + back, False) for back in backs]
        far = [(up, left * channels, True) for up, left in _BEFORE[: (3, 5, 5)[effort]]]
    far = [each for each in far if geometry.reaches(each)]
    near = [each for each in dict.fromkeys(near) if geometry.reaches(each)][: MAX_TAPS - len(far)]
    offsets = np.array([geometry.offset_of(each) for each in near + far], np.int64)
    places = np.array([geometry.place_of(each) for each in near + far], np.int64)
    opening_rows = 0 if geometry.is_series else geometry.pieces or geometry.height
    return Candidates(offsets, places, len(near), opening_rows)
