"""Tells a label image from other integers, and lists its neighbours."""

import numpy as np

from rcode.encoder.edges import scout
from rcode.encoder.lanes.geometry import essential
from rcode.format.catalog import Coded, Encode
from rcode.format.models import regions
from rcode.format.models.regions.neighbourhood import Neighbourhood

_LEAST_SIDE, _LEAST_VALUES = 16, 2**12
_MOST_CHANGES = 0.6  # of those between values that lie far apart
_MOST_EDGES = 0.6  # of all values
_MOST_CORNERS = 0.45  # of the edges: values unlike both the one on the left and the one above
_MEMORY = 200
# (slices back, rows up, columns left), likeliest first.
_IMAGE = [(0, 0, 1), (0, 1, 0), (0, 1, -1), (0, 1, 1), (0, 1, -2), (0, 0, 2), (0, 2, 0)]
_IMAGE += [(0, 2, -1), (0, 2, 1), (0, 1, 2), (0, 1, -3), (0, 0, 3), (0, 3, 0), (0, 2, -2)]
_VOLUME = [*_IMAGE[:2], (1, 0, 0), *_IMAGE[2:7], (1, -1, 0), (1, 0, -1), (1, 1, 0), (1, 0, 1)]
_VOLUME += [(1, -1, -1), (2, 0, 0)]


def encode(values: np.ndarray, encode_part: Encode) -> Coded | None:
    around = neighbourhood_for(values)
    return around and regions.write(around, values, encode_part)


def neighbourhood_for(values: np.ndarray) -> Neighbourhood | None:
    """None unless the block is an image of regions."""
    if values.dtype == bool:
        return None
    shape = essential(values.shape)
    width = values.shape[-1]
    if len(shape) < 2 or min(width, shape[-2]) < _LEAST_SIDE or values.size < _LEAST_VALUES:
        return None
    _, seen, across, down = scout(values)
    edges = np.count_nonzero(across | down)
    if edges > _MOST_EDGES * seen.size or np.count_nonzero(across & down) > _MOST_CORNERS * edges:
        return None
    far_apart = np.count_nonzero(seen != np.roll(seen, seen.size // 3 + width // 3))
    if max(np.count_nonzero(across), np.count_nonzero(down)) >= _MOST_CHANGES * far_apart:
        return None

    layer = shape[-2] * width
    places = _VOLUME if len(shape) == 3 else _IMAGE
    neighbours = tuple(back * layer + up * width + left for back, up, left in places)
    return Neighbourhood(neighbours, (width, layer)[: len(shape) - 1], _MEMORY)
