"""Tells a label image from other integers, and lists its neighbours."""

import numpy as np

from rcode.encoder.edges import boundaries_of
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.sampling import essential
from rcode.format.catalog import Coded, Encode
from rcode.format.models import regions
from rcode.format.models.regions.neighbourhood import Neighbourhood

_LEAST_SIDE = 16
_FEW_CHANGES, _MOST_CHANGES = 0.5, 0.7  # of those between values that lie far apart
_NEARLY = 0.85  # the same, by the summary's few points
_FEW_EDGES, _MOST_EDGES = 0.5, 0.7  # of all values
_MOST_CORNERS = 0.45  # of the edges: values unlike both the one on the left and the one above
_MEMORY = 200
# (slices back, rows up, columns left), likeliest first.
_IMAGE = [(0, 0, 1), (0, 1, 0), (0, 1, -1), (0, 1, 1), (0, 1, -2), (0, 0, 2), (0, 2, 0)]
_IMAGE += [(0, 2, -1), (0, 2, 1), (0, 1, 2), (0, 1, -3), (0, 0, 3), (0, 3, 0), (0, 2, -2)]
_VOLUME = [*_IMAGE[:2], (1, 0, 0), *_IMAGE[2:7], (1, -1, 0), (1, 0, -1), (1, 1, 0), (1, 0, 1)]
_VOLUME += [(1, -1, -1), (2, 0, 0)]


def encode(profile: Profile, below: Router) -> Coded | None:
    """None unless the block is an image of regions."""
    values, summary = profile.values, profile.summary
    if summary.across > _MOST_EDGES * summary.points or values.dtype == bool:
        return None
    if (
        min(values.shape[-2:]) < _LEAST_SIDE
        or max(summary.across, summary.down) > _NEARLY * summary.far + 4
    ):
        return None
    _, seen, across, down = boundaries_of(values)
    edges = np.count_nonzero(across | down)
    if edges > _MOST_EDGES * seen.size or np.count_nonzero(across & down) > _MOST_CORNERS * edges:
        return None
    far_apart = np.count_nonzero(seen != np.roll(seen, seen.size // 3 + values.shape[-1] // 3))
    changes = max(np.count_nonzero(across), np.count_nonzero(down))
    if changes >= _MOST_CHANGES * far_apart:
        return None
    is_clear = changes < _FEW_CHANGES * far_apart and edges < _FEW_EDGES * seen.size
    return _write(values, below) if is_clear else below.if_smaller(values, _write)


def _write(values: np.ndarray, encode_part: Encode) -> Coded | None:
    return regions.write(neighbourhood_for(values), values, encode_part)


def neighbourhood_for(values: np.ndarray) -> Neighbourhood:
    shape = essential(values.shape)
    width = shape[-1]
    layer = shape[-2] * width
    places = _VOLUME if len(shape) == 3 else _IMAGE
    neighbours = tuple(back * layer + up * width + left for back, up, left in places)
    return Neighbourhood(neighbours, (width, layer)[: len(shape) - 1], _MEMORY)
