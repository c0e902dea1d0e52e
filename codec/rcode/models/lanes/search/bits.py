"""Finds a recipe for bits: a template of the neighbours that tell most, or a local rate."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from rcode.models.lanes import machine
from rcode.models.lanes import recipe as recipes
from rcode.models.lanes.recipe import VALUES, Field, Learning, Recipe, Tap, Tokens
from rcode.models.lanes.search import features, levels, regression, scoring
from rcode.models.lanes.search.geometry import FULL_SPEED_SIZE, LOOKAHEAD, Geometry, lanes_for
from rcode.models.lanes.search.levels import Level
from rcode.models.lanes.search.numbers import Fit
from rcode.models.lanes.search.survey import Survey

_CANDIDATES = 48
_MAX_TEMPLATE = 20
_PARENT_BITS = 9
_NEAR = 6  # neighbours that differ at an edge
_FLAT_WEIGHT = 1 / 16  # of a point that is not at an edge, where nearly all the bits are spent
_SIGNIFICANCE = 8
_SHORT_MEMORY, _LONG_MEMORY = 7, 14
_THINNING = 3


class _Plan(NamedTuple):
    template: list[tuple[int, ...]]
    memory: int = _LONG_MEMORY
    rate: Level | None = None


@functools.lru_cache(4)
def _neighbours(dimensions: int) -> list[tuple[int, ...]]:
    """Steps back along each axis, nearest first."""
    reach = {1: [range(_CANDIDATES + 1)], 2: [range(-LOOKAHEAD, 9), range(13)]}.get(
        dimensions, [range(-2, 4), range(-2, 4), range(3)]
    )
    earlier = (steps for steps in itertools.product(*reach) if steps[::-1] > (0,) * dimensions)
    return sorted(earlier, key=lambda steps: sum(count * count for count in steps))[:_CANDIDATES]


def _fields(places: list[tuple[int, int]]) -> tuple[Field, ...]:
    """Sorted neighbours, with those side by side in one field."""
    fields: list[Field] = []
    for up, left in places:
        last = fields[-1] if fields else None
        if last and (last.up, last.left + last.bits) == (up, left) and last.bits < 16:
            fields[-1] = last._replace(bits=last.bits + 1)
        else:
            fields.append(Field(up, left, 1))
    return tuple(fields)


def fit(values: np.ndarray) -> Fit:
    survey = Survey(values.view(np.uint8), Tokens(1))
    ranked, telling, edges, clustered = _rank_neighbours(survey)
    if clustered:
        # Shapes on a background. Every neighbour helps, though no straight line may show it.
        depth = min(int(edges * values.size).bit_length() + 1, _MAX_TEMPLATE)
        nearest = _neighbours(len(survey.geometry.axes))[
            : _PARENT_BITS if len(ranked[0]) == 2 else 0
        ]
        template = nearest + [steps for steps in ranked if steps not in nearest]
        plans = [_Plan(template[:depth], _SHORT_MEMORY)]
    else:
        depth = min(values.size.bit_length() - 8, _MAX_TEMPLATE)
        plans = [_Plan([]), _Plan(ranked[: min(telling + 2, depth)])]
        if values.size < FULL_SPEED_SIZE:
            plans.append(_Plan(_neighbours(len(survey.geometry.axes))[:depth]))
        table = survey.table(*features.level_features(survey.geometry, survey.domain))
        plans.append(
            _Plan(ranked[: min(telling, depth // 2)], rate=levels.fit_rate(table, values.size))
        )

    bits = [edges * values.size] if clustered else [_trial(survey, plan) for plan in plans]
    best = bits.index(min(bits))
    recipe = _recipe(survey.block_geometry, plans[best])
    return Fit(
        bits[best], recipe._replace(lanes=min(recipe.lanes, lanes_for(values.size, bits[best] / 8)))
    )


def _rank_neighbours(survey: Survey) -> tuple[list[tuple[int, ...]], int, float, bool]:
    """Neighbours, best first; how many tell anything; the share of edges; if bits form shapes."""
    neighbours = _neighbours(len(survey.geometry.axes))
    taps = tuple(Tap(VALUES, *survey.geometry.place(*steps)) for steps in neighbours)
    table = survey.table((), taps)
    near = np.add.reduce(table[:_NEAR])
    is_edge = (near > 0) & (near < _NEAR)
    weights = np.where(is_edge, np.float32(1), np.float32(_FLAT_WEIGHT))
    order, _ = regression.stepwise(table, weights, _SIGNIFICANCE / near.size, _MAX_TEMPLATE)
    telling = [neighbours[row] for row in order.tolist() if row < len(neighbours)]
    ranked = telling + [steps for steps in neighbours if steps not in telling]
    ones, changes = np.count_nonzero(table[-1]), np.count_nonzero(table[-1] != table[0])
    clustered = len(survey.geometry.axes) > 1 and changes < ones * (1 - ones / near.size)
    return ranked, len(telling), np.count_nonzero(is_edge) / near.size, bool(clustered)


def _recipe(geometry: Geometry, plan: _Plan) -> Recipe:
    places = sorted({geometry.place(*steps) for steps in plan.template})
    fields = _fields(places)
    if plan.rate is None:
        # Earlier fields lie higher in a context, and in each field the nearest flag is lowest.
        order = [(up, left + bit) for up, left, bits in fields[::-1] for bit in range(bits)]
        parent = {geometry.place(*steps) for steps in plan.template[:_PARENT_BITS]}
        mask = sum(1 << order.index(place) for place in parent)
        return Recipe(*geometry[:3], Learning(plan.memory, mask, _THINNING), fields=fields)
    graph = plan.rate.graph(geometry)
    scale, _ = scoring.binned(len(graph.nodes), plan.rate.estimates, 2)
    learning = Learning(plan.memory, 0, _THINNING)
    return features.pruned(Recipe(*geometry[:3], learning, tuple(graph.nodes), fields, (scale,)))


def _trial(survey: Survey, plan: _Plan) -> float:
    recipe = _recipe(survey.geometry, plan)
    coded = len(machine.encode(recipe, survey.sample).data) - 3 * recipe.lanes
    return 8 * (coded * survey.size / survey.sample.size + len(recipes.write(recipe)))
