"""How a flat run of values is laid out, which gives a recipe's offsets their meaning."""

import math
from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.header import MixingPlan
from rcode.format.models.mixing.recipe import Offset

# A value's role. Marker k has the role FIRST_MARKER + k.
CODED, MIRRORED, FIRST_MARKER = range(3)
NO_ROLES: np.ndarray = np.zeros(0, np.uint8)


class Grid(NamedTuple):
    size: int
    width: int  # values in a row, or in one period of a series
    plane: int  # values in a plane, or in a longer period
    top: int  # no value is above it

    def distance(self, offset: Offset) -> int:
        planes, rows, values = offset
        return max(planes * self.plane + rows * self.width + values, 1) if any(offset) else 0


def arranged(array: np.ndarray, plan: MixingPlan) -> np.ndarray:
    """A view of `array` in the order of coding, without axes of length 1."""
    squeezed = np.atleast_1d(array.squeeze())
    return squeezed.transpose(plan.order) if plan.order else squeezed


def grid_of(array: np.ndarray, plan: MixingPlan, top: int) -> Grid:
    shape = arranged(array, plan).shape
    width, plane = plan.periods or (shape[-1], math.prod(shape[-2:]))
    return Grid(array.size, width, plane, top)
