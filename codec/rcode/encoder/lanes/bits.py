"""Finds a recipe for bits: the neighbours that tell most, with or without a local rate."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from rcode.encoder.lanes import features, levels, regression
from rcode.encoder.lanes.geometry import LOOKAHEAD, Geometry, lanes_for
from rcode.encoder.lanes.levels import Prediction
from rcode.encoder.lanes.survey import LaneSurvey
from rcode.format.models.lanes import machine
from rcode.format.models.lanes import recipe as recipes
from rcode.format.models.lanes.recipe import (
    MAX_FIELD_BITS,
    VALUES,
    FlagField,
    LaneRecipe,
    Learning,
    Tap,
)

Steps = tuple[int, ...]  # back along each axis

_CANDIDATES = 32
_BOXES = {
    1: [range(_CANDIDATES + 1)],
    2: [range(-LOOKAHEAD, 9), range(13)],
    3: [range(-2, 4), range(-2, 4), range(3)],
}
_MAX_TEMPLATE = 16
_VALUES_A_CONTEXT_BITS = 8
_SIGNIFICANCE = 12  # times the gain that a useless neighbour has on average
_WORTH_THE_TIME = 0.997
_LEARNING = Learning(memory=14, borrowing=0, thinning=3)


class _BitContexts(NamedTuple):
    template: list[Steps]
    rate: Prediction | None = None


def fit(values: np.ndarray) -> LaneRecipe:
    survey = LaneSurvey(values.view(np.uint8))
    neighbours = _neighbours(len(survey.geometry.axes))
    depth = min(max(values.size.bit_length() - _VALUES_A_CONTEXT_BITS, 2), _MAX_TEMPLATE)
    table = survey.table((), tuple(Tap(VALUES, *survey.geometry.place(*n)) for n in neighbours))
    order, _ = regression.stepwise(table, table[-2], _SIGNIFICANCE / table.shape[1], depth)
    informative = [neighbours[row] for row in order.tolist() if row < len(neighbours)]
    rate = levels.fit_rate(survey.features(), values.size)

    # No regression sees a rule such as a parity, so the nearest neighbours get a trial too.
    plans = [
        _BitContexts([]),
        _BitContexts(informative),
        _BitContexts(neighbours[:depth]),
        _BitContexts(informative[: depth // 2], rate),
    ]
    best, least = plans[0], _trial_bytes(survey, plans[0])
    for plan in plans[1:]:
        if (plan.template or plan.rate) and (
            size := _trial_bytes(survey, plan)
        ) < least * _WORTH_THE_TIME:
            best, least = plan, size
    recipe = _recipe(survey.block_geometry, best)
    return recipe._replace(lanes=min(recipe.lanes, lanes_for(values.size, least)))


@functools.lru_cache(len(_BOXES))
def _neighbours(dimensions: int) -> list[Steps]:
    box = itertools.product(*_BOXES[dimensions])
    earlier = (steps for steps in box if steps[::-1] > (0,) * dimensions)
    return sorted(earlier, key=lambda steps: sum(count * count for count in steps))[:_CANDIDATES]


def _recipe(geometry: Geometry, plan: _BitContexts) -> LaneRecipe:
    fields: list[FlagField] = []
    for up, left in sorted({geometry.place(*steps) for steps in plan.template}):
        last = fields[-1] if fields else FlagField(0, 0, MAX_FIELD_BITS)
        if (last.up, last.left + last.bits) == (up, left) and last.bits < MAX_FIELD_BITS:
            fields[-1] = last._replace(bits=last.bits + 1)
        else:
            fields.append(FlagField(up, left, 1))
    recipe = LaneRecipe(
        geometry.lanes,
        geometry.walk,
        geometry.width,
        _LEARNING,
        fields=tuple(fields),
        is_last_step=True,
    )
    if plan.rate is None:
        return recipe
    nodes = tuple(plan.rate.graph(geometry).nodes)
    scale = levels.scale_of(len(nodes), plan.rate.estimates, 2)
    return features.pruned(recipe._replace(nodes=nodes, scales=(scale,)))


def _trial_bytes(survey: LaneSurvey, plan: _BitContexts) -> float:
    recipe = _recipe(survey.geometry, plan)
    coded = len(machine.encode(recipe, survey.sample).data)
    return coded * survey.size / survey.sample.size + len(recipes.write(recipe))
