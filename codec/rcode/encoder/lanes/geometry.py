"""How to lay a shape out in lanes, and which part of a block to look at."""

import functools
import math
from typing import NamedTuple

import numpy as np

from rcode.format.models.lanes.recipe import MAX_LANES, Walk

LOOKAHEAD = 3  # columns that every geometry can see to the right in the row above

FULL_SPEED_SIZE = 2 * 10**6  # from here on, a block takes all the lanes whatever they cost
_VALUES_A_LANE = 4096
_BYTES_A_LANE = 1200  # a lane costs about 3 bytes, which is then 0.25% at most
_FEW_LANES = 16  # enough for a block that is small anyway
_MIN_BAND = 32  # columns; each band's first lacks its left neighbours
_MIN_STRIP = 64  # rows; each strip's first lacks the row above
_MAX_REACH = 2**20  # values back to a neighbour, so that all planes fit the history's limit
_SCOUTS, _FEW_SCOUTS = 4096, 8  # values that show where the background is
_MAX_PATCHES = 32  # along one axis
_PATCH_LENGTHS = (4, 16, 128)  # least lengths of a patch, along the last three axes
_LEAST_SIDES = {1: (1,), 2: (96, 1), 3: (8, 16, 1)}  # least sample lengths, by dimensions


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


def essential(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape without axes of length 1, and with all but the last two merged."""
    sides = [side for side in shape if side > 1] or [1]
    return (math.prod(sides[:-2]), *sides[-2:]) if len(sides) > 2 else tuple(sides)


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


def sample_of(values: np.ndarray, size: int) -> np.ndarray:
    """About `size` values, as patches joined into an array of the same kind.

    The patches go where values differ from the background, since that is where the bits go.
    """
    if values.size <= size:
        return values
    stride = values.size // _SCOUTS | 1
    scouts = values.reshape(-1)[::stride].copy()
    lively = np.flatnonzero(scouts != np.sort(scouts[::16], kind="stable")[scouts.size // 32])
    if lively.size < _FEW_SCOUTS:
        lively = np.arange(scouts.size)
    places = np.unravel_index(lively[:: lively.size // 256 | 1] * stride, values.shape)

    for axis, side in enumerate(values.shape):
        wanted = max(side * size // values.size, _LEAST_SIDES[values.ndim][axis], 2)
        if wanted < side:
            patches = min(max(wanted // _PATCH_LENGTHS[axis - values.ndim], 1), _MAX_PATCHES)
            length, cuts, free = wanted // patches, [], 0
            centres = np.sort(places[axis]).tolist()
            for patch in range(patches):
                centre = centres[len(centres) * (2 * patch + 1) // (2 * patches)]
                start = min(max(centre - length // 2, free), side - length * (patches - patch))
                free = start + length
                cuts.append(values[(*[slice(None)] * axis, slice(start, free))])
            values = np.concatenate(cuts, axis)
    return values
