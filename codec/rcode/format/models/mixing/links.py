"""Links between columns: a logistic regression of each column on the earlier ones in its row.

Its inputs are the surprises of the row so far, so a sparse or predictable row costs little.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.logistic import inverse_root
from rcode.format.models.mixing.octets import LANES, load, whole
from rcode.format.models.mixing.recipe import Recipe
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import store

MAX_WIDTH = 2048  # the weights then take 32 MB
_PATIENCE = 2.0  # squared gradient that a weight is deemed to have seen at first
_MIN_SURPRISE = 0.125


class Links(NamedTuple):
    pitch: int  # the width in whole octets, or 0 if there are no links
    sums: np.ndarray  # the log-odds that the row so far adds to each column
    errors: np.ndarray
    surprises: np.ndarray
    weights: np.ndarray  # by earlier column and octet of later ones: weights, squared gradients


def start(recipe: Recipe, grid: Grid) -> Links:
    linked = recipe.settings.links and grid.width <= MAX_WIDTH
    pitch = whole(grid.width) if linked else 0
    sums, errors, surprises = np.zeros((3, pitch), np.float32)
    return Links(pitch, sums, errors, surprises, np.zeros(2 * pitch * pitch, np.float32))


@inline
def note(links: Links, column: int, error: float, surprise: float) -> None:
    """Take in how the first decision on a column's value went."""
    links.errors[column] = error
    if abs(surprise) > _MIN_SURPRISE:
        links.surprises[column] = surprise
        for later in range(column & -LANES, links.pitch, LANES):
            weights = load(links.weights, 2 * (column * links.pitch + later))
            store(links.sums, later, load(links.sums, later) + weights * surprise)


@helper
def end_row(links: Links, rate: float) -> None:
    for column in range(links.pitch):
        surprise = links.surprises[column]
        if surprise:
            for later in range(column & -LANES, links.pitch, LANES):
                own = 2 * (column * links.pitch + later)
                gradient = load(links.errors, later) * surprise
                seen = load(links.weights, own + LANES) + gradient * gradient
                store(links.weights, own + LANES, seen)
                change = gradient * rate * inverse_root(seen + _PATIENCE)
                store(links.weights, own, load(links.weights, own) + change)
    for column in range(links.pitch):
        links.sums[column] = links.errors[column] = links.surprises[column] = 0
