"""Finds an image's template: the nearest pixels, then those that tell most at its edges."""

import functools
import itertools

import numpy as np

from rcode.encoder.lanes.geometry import essential
from rcode.format.catalog import Coded
from rcode.format.models import edges
from rcode.format.models.edges.template import LEAST_WIDTH, Strip, Template

Place = tuple[int, int]  # rows up, columns to the left

_LEAST_ROWS, _LEAST_PIXELS = 8, 2**12
_SCOUTED, _STRETCH = 2**17, 512  # pixels searched for edges, and how many of them in one piece
_MOST_CHANGES = 0.75  # of those that independent pixels have
_MOST_EDGES = 0.25  # of all pixels; the lanes are quicker on busier images
_CANDIDATES = 44
_POINTS = 2048
_SIGNIFICANCE = 4  # times the gain that a useless neighbour has on average
_MAX_BITS = 20
_PARENT_BITS = 9
_MARGIN = 2
_MEMORY = 200


def encode(values: np.ndarray) -> Coded | None:
    """None unless the block is a bit image of shapes."""
    template = template_for(values)
    return template and edges.write(template, values)


def scout(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Where some stretches start, their pixels, and which differ from the left and above."""
    flat, width = values.reshape(-1), values.shape[-1]
    room = flat.size - width
    stride = min(max(room * _STRETCH // _SCOUTED | 1, _STRETCH), room)
    count = room // stride
    here, left, above = (
        flat[start:][: count * stride].reshape(count, stride)[:, :_STRETCH]
        for start in (width, width - 1, 0)
    )
    return np.arange(count) * stride + width, here, here != left, here != above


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


def template_for(values: np.ndarray) -> Template | None:
    """None unless this is an image whose pixels mostly agree with those beside and above."""
    width = values.shape[-1]
    if values.dtype != bool or width < LEAST_WIDTH:
        return None
    if values.size < max(_LEAST_ROWS * width, _LEAST_PIXELS):
        return None
    starts, pixels, across, down = scout(values)
    ones = np.count_nonzero(pixels)
    by_chance = 2 * ones * (1 - ones / pixels.size)
    if max(np.count_nonzero(across), np.count_nonzero(down)) > _MOST_CHANGES * by_chance:
        return None
    stretches, columns = np.divmod(np.flatnonzero(across | down), pixels.shape[1])
    if columns.size > _MOST_EDGES * pixels.size:
        return None

    shape = essential(values.shape)
    slice_rows = shape[1] if len(shape) == 3 else 0
    bits = min((columns.size * values.size // pixels.size).bit_length() + 4, _MAX_BITS)
    neighbours = _neighbours(slice_rows)
    telling = _telling(values, starts[stretches] + columns, neighbours, bits)
    nearest = neighbours[: 4 if slice_rows else _PARENT_BITS]
    ranked = list(dict.fromkeys(nearest + telling + neighbours))
    return _template(ranked[:bits], width, (1, slice_rows) if slice_rows else (1,))


def _telling(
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
    table = values.reshape(-1).take(points - backs[:, None], mode="clip").astype(np.float32)
    table[-2] = 1
    from rcode.encoder.lanes import regression

    order, _ = regression.stepwise(table, table[-2], _SIGNIFICANCE / _POINTS, most)
    return [places[row] for row in order.tolist() if row < len(places)]


def _template(ranked: list[Place], width: int, watched: tuple[int, ...]) -> Template:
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
    return Template(width, next(recent) - 1, tuple(strips), parent_mask, watched, _MARGIN, _MEMORY)
