"""How to lay a shape out in lanes."""

import functools
import math
from typing import NamedTuple

from rcode.format.models.lanes.recipe import MAX_LANES, Walk

LOOKAHEAD = 3  # columns that every geometry can see to the right in the row above

FULL_SPEED_SIZE = 2 * 10**6  # from here on, a block takes all the lanes whatever they cost
_VALUES_A_LANE = 4096
_BYTES_A_LANE = 1200  # a lane costs about 3 bytes, which is then 0.25% at most
_FEW_LANES = 16  # enough for a block that is small anyway
_MIN_BAND = 32  # columns; each band's first lacks its left neighbours
_MIN_STRIP = 64  # rows; each strip's first lacks the row above
_MAX_REACH = 2**20  # values back to a neighbour, so that all planes fit the history's limit


class Geometry(NamedTuple):
    lanes: int  # the most that the walk allows
    walk: Walk
    width: int
    axes: tuple[tuple[int, int], ...]  # one step back along each, as (up, left); last axis first

    def place(self, *steps: int) -> tuple[int, int]:
        """(up, left) of the neighbour that many steps back along each axis."""
        up = sum(count * axis[0] for count, axis in zip(steps, self.axes, strict=False))
        left = sum(count * axis[1] for count, axis in zip(steps, self.axes, strict=False))
        # In a narrow table, "above and to the right" can wrap round to the present.
        return up, max(left, -LOOKAHEAD if up else 1)


def lanes_for(size: int, coded_bytes: float, hurried: bool = False) -> int:
    """As many lanes as the block needs to be fast, or can pay for; four times more in a hurry."""
    needed = MAX_LANES if size >= FULL_SPEED_SIZE else min(size // _VALUES_A_LANE, _FEW_LANES)
    affordable = int(coded_bytes) // (_BYTES_A_LANE // 4 if hurried else _BYTES_A_LANE)
    lanes = min(max(needed, affordable, 1), MAX_LANES)
    return 1 << (lanes.bit_length() - 1)


@functools.lru_cache(256)
def geometry_of(shape: tuple[int, ...]) -> Geometry:
    """The walk with the most lanes that keeps nearly all neighbours; `shape` is `essential`."""
    size = math.prod(shape)
    strides = [math.prod(shape[axis:]) for axis in range(len(shape), 0, -1)]
    lanes = lanes_for(size, size, hurried=True)
    while True:
        walks = [(Walk.WAVEFRONT, width) for width in strides[1:] if _fits(size, width, lanes)]
        walks += [(Walk.BANDS, width) for width in strides[1:] if width >= _MIN_BAND * lanes]
        if lanes == 1 or len(shape) == 1 or size >= _MIN_STRIP * lanes * strides[-1]:
            walks.append((Walk.BANDS, size))
        if walks:
            walk, width = walks[0]
            # A single row is cut into strips, and each lane then keeps a history of its own.
            reach = _MAX_REACH // (lanes if width == size else 1)
            axes = tuple(divmod(stride, width) for stride in strides if stride <= reach)
            return Geometry(lanes, walk, width % size, axes)
        lanes //= 2


def _fits(size: int, width: int, lanes: int) -> bool:
    """A wavefront needs room for its lookahead, and wastes a row a lane to get under way."""
    return width >= (LOOKAHEAD + 1) * lanes and size // width >= 4 * lanes
