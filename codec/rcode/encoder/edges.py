"""Finds an image's template: the nearest pixels, then those that tell most at its edges."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.lanes import regression
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.summary import bytes_of
from rcode.format.catalog import Coded
from rcode.format.models import edges
from rcode.format.models.edges.template import LEAST_WIDTH, Strip, Template
from rcode.kernels.jit import kernel

Place = tuple[int, int]  # rows up, columns to the left

_LEAST_ROWS = 8
_SEARCHED, _STRETCH = 2**17, 512  # pixels searched for edges, and how many of them in one piece
_FEW_CHANGES, _MOST_CHANGES = 0.7, 0.85  # of those that independent pixels have
_MOST_EDGES = 0.25  # of all pixels; the lanes are quicker on busier images
_CANDIDATES = 44
_POINTS = 4096
_SIGNIFICANCE = 4  # times the gain that a useless neighbour has on average
_MAX_BITS = 18  # 20 would save 1%, but its 4 MB of states cost a tenth of the time
# In a smaller image a regression takes longer than the coding, and saves about 1%.
_REGRESSED_FROM, _MOST_UNREGRESSED_BITS = 2**17 + 1, 16
_PARENT_BITS = 9
_MARGIN = 2
_MEMORY = 200


class Boundaries(NamedTuple):
    """Stretches of an image, a row each."""

    starts: np.ndarray
    values: np.ndarray
    across: np.ndarray  # whether each value differs from the one on its left
    down: np.ndarray  # and from the one above


def encode(profile: Profile, below: Router) -> Coded | None:
    """None unless this is a bit image whose pixels mostly agree with those beside and above."""
    values = profile.values
    if values.dtype != bool or not LEAST_WIDTH <= values.shape[-1] <= values.size // _LEAST_ROWS:
        return None
    boundaries = boundaries_of(values)
    _, pixels, across, down = boundaries
    ones = np.count_nonzero(pixels)
    by_chance = 2 * ones * (1 - ones / pixels.size)
    changes = max(np.count_nonzero(across), np.count_nonzero(down))
    if (
        changes > _MOST_CHANGES * by_chance
        or np.count_nonzero(across | down) > _MOST_EDGES * pixels.size
    ):
        return None
    if changes > _FEW_CHANGES * by_chance:
        return below.if_smaller(values, lambda image, _: edges.write(template_for(image), image))
    return edges.write(template_for(values, boundaries), values)


def boundaries_of(values: np.ndarray) -> Boundaries:
    flat, width = values.reshape(-1), values.shape[-1]
    room = flat.size - width
    count = max(min(room, _SEARCHED) // _STRETCH, 1)
    share = room // count - 1 | 1  # odd, so that it seldom falls into step with the rows
    here, left, above = (
        sampling.stretches(flat[start:][: count * share], count, _STRETCH)
        for start in (width, width - 1, 0)
    )
    starts = np.arange(count) * share + width + (share - here.shape[1]) // 2
    return Boundaries(starts, here, here != left, here != above)


@functools.lru_cache(16)
def _neighbours(slice_rows: int) -> list[Place]:
    """Earlier pixels, nearest first; `slice_rows` is 0 unless the image is a volume."""
    if slice_rows:
        box = itertools.product(range(3), range(-2, 4), range(-2, 4))
    else:
        box = itertools.product(range(1), range(13), range(-5, 6))
    earlier = (steps for steps in box if steps > (0, 0, 0))
    nearest = sorted(earlier, key=lambda steps: sum(count * count for count in steps))
    places = dict.fromkeys((back * slice_rows + up, left) for back, up, left in nearest)
    return [place for place in places if place > (0, 0)][:_CANDIDATES]


def template_for(values: np.ndarray, boundaries: Boundaries | None = None) -> Template:
    width = values.shape[-1]
    starts, pixels, across, down = boundaries or boundaries_of(values)
    is_edge = across | down
    shape = sampling.essential(values.shape)
    slice_rows = shape[1] if len(shape) == 3 else 0
    bits = min(
        (int(np.count_nonzero(is_edge)) * values.size // pixels.size).bit_length() + 4, _MAX_BITS
    )
    if values.size < _REGRESSED_FROM:
        return _nearest_template(width, slice_rows, min(bits, _MOST_UNREGRESSED_BITS))
    stretches, columns = np.divmod(np.flatnonzero(is_edge), pixels.shape[1])
    neighbours = _neighbours(slice_rows)
    informative = _informative(values, starts[stretches] + columns, neighbours, bits)
    nearest = neighbours[: 4 if slice_rows else _PARENT_BITS]
    ranked = list(dict.fromkeys(nearest + informative + neighbours))
    return _template(ranked[:bits], width, slice_rows)


@functools.lru_cache(64)
def _nearest_template(width: int, slice_rows: int, bits: int) -> Template:
    return _template(_neighbours(slice_rows)[:bits], width, slice_rows)


def _informative(
    values: np.ndarray, at_edges: np.ndarray, places: list[Place], most: int
) -> list[Place]:
    """The neighbours that a regression at the edges takes, in that order."""
    if not at_edges.size:
        return []
    width, picks = values.shape[-1], np.arange(_POINTS)
    # A point lies on an edge or just beside it, so that being at an edge tells nothing.
    points = (
        at_edges[picks * at_edges.size // _POINTS] + picks % 3 - 1 + (picks // 3 % 3 - 1) * width
    )
    backs = np.array([up * width + left for up, left in [*places, (0, 0), (0, 0)]])
    table = np.empty((backs.size, _POINTS), np.float32)
    _look_back(bytes_of(values), points, backs, table)
    table[-2] = 1
    order, _ = regression.stepwise(table, table[-2], _SIGNIFICANCE / _POINTS, most)
    return [places[row] for row in order.tolist() if row < len(places)]


@kernel
def _look_back(
    pixels: np.ndarray, points: np.ndarray, backs: np.ndarray, table: np.ndarray
) -> None:
    for row in range(backs.size):
        for point in range(points.size):
            place = min(max(points[point] - backs[row], 0), pixels.size - 1)
            table[row, point] = pixels[np.uint64(place)]


def _template(ranked: list[Place], width: int, slice_rows: int) -> Template:
    # The pixels of the same row must follow one another without holes.
    recent = itertools.count(1)
    ranked = [(up, left) if up else (0, next(recent)) for up, left in ranked]
    places = sorted(ranked, key=lambda place: (place[0], -place[1] if place[0] else place[1]))
    strips: list[Strip] = []
    for up, left in places:
        if strips and (strips[-1].up, strips[-1].left - strips[-1].span) == (up, left):
            strips[-1] = strips[-1]._replace(span=strips[-1].span + 1)
        elif up:
            strips.append(Strip(up, left, 1))
    parent_mask = sum(1 << places.index(place) for place in ranked[:_PARENT_BITS])
    watched = (1, slice_rows) if slice_rows else (1,)
    return Template(width, next(recent) - 1, tuple(strips), parent_mask, watched, _MARGIN, _MEMORY)
