"""Chooses a plan: each likely one codes a sample, and the best few code a larger one."""

import math

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.mixing import plans, structure
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.models import mixing
from rcode.format.models.mixing import block
from rcode.format.models.mixing.grid import CODED, FIRST_MARKER, MIRRORED, NO_ROLES
from rcode.format.models.mixing.header import MAX_TOP, MixingHeader, MixingPlan, write_header
from rcode.format.transforms import differences, scaled

# Each round's sample: its least size, its share of the block, and the plans that survive it.
_ROUNDS = ((2**13, 256, 3), (2**16, 48, 1))
_MARGIN = 1.15  # a plan this much worse than the best is dropped
# All trials of one round code this many times the block's values, or so many in a small block.
_BUDGET_SHARE, _LEAST_BUDGET = 1.25, 2**14
_LEAST_SAMPLE = 2**11
_NARROW_TOP, _WIDE_SLOWNESS = 2**16, 3  # wider values take more decisions, and tell more
_LEAST_PERIODS = 4  # in a sample
_BYTE_TOP = 255


def encode_differences(profile: Profile, below: Router) -> Coded | None:
    values = profile.values
    if values.dtype == bool or not structure.suits_differences(values):
        return None
    return differences.write(values, below)


def encode(profile: Profile, _: Router) -> Coded:
    return encode_values(profile.values)


def encode_values(values: np.ndarray) -> Coded:
    """Code booleans or integers that have no axes of length 1."""
    if values.dtype == bool:
        values = values.view(np.uint8)
    least, greatest, markers, commonest = structure.census_of(values)
    if greatest - least > MAX_TOP:
        return scaled.write_halves(values, encode_values)
    roles = structure.roles_of(values, markers, commonest)
    indexes, top = scaled.above(values, least), greatest - least
    if markers:
        indexes[roles >= FIRST_MARKER] = 0

    likely = plans.plans_for(indexes, top) if top else [MixingPlan("empty")]
    if (roles == MIRRORED).any():
        likely = [plan for plan in likely if not plan.order and not plan.periods]
    plan = plans.refined(_best(likely, indexes, top, roles), indexes)
    header = MixingHeader(plan, top, least, markers)
    if roles.size:
        layer = mixing.write(MixingHeader(MixingPlan("mask"), int(roles.max())), roles)
        header = header._replace(roles=layer)
    return mixing.write(header, indexes, roles)


def encode_bytes(data: np.ndarray) -> Coded:
    plan = _best(plans.plans_for_bytes(data), data, _BYTE_TOP, NO_ROLES)
    return mixing.write(MixingHeader(plan, _BYTE_TOP), data)


def _best(likely: list[MixingPlan], indexes: np.ndarray, top: int, roles: np.ndarray) -> MixingPlan:
    slowness = _WIDE_SLOWNESS if top > _NARROW_TOP else 1
    budget, tried = max(int(_BUDGET_SHARE * indexes.size), _LEAST_BUDGET // slowness), 0
    for least, share, survivors in _ROUNDS:
        needed = min(
            max(_LEAST_SAMPLE // slowness, _LEAST_PERIODS * _longest_period(likely)), indexes.size
        )
        affordable = max(budget // needed, 2)
        # Where there are too many to try each, a recipe's first layout speaks for its others.
        firsts = {plan.recipe: plan for plan in reversed(likely)}
        is_crowded = len(likely) > affordable and not tried
        entrants = [plan for plan in likely if not is_crowded or firsts[plan.recipe] is plan]
        entrants = entrants[: affordable + 1]
        size = min(max(least, indexes.size // share), budget // len(entrants), indexes.size)
        if len(likely) == 1 or tried == indexes.size:
            break
        costs, tried = _ranked(entrants, indexes, top, roles, size), size - is_crowded
        best = [plan for plan in costs if costs[plan] <= _MARGIN * min(costs.values())][:survivors]
        if is_crowded and survivors > 1:
            layouts = ([plan for plan in likely if plan.recipe == one.recipe] for one in costs)
            others = next((found for found in layouts if len(found) > 1), [])
            best = list(dict.fromkeys(best[:2] + others))
        likely = best
    return likely[0]


def _longest_period(likely: list[MixingPlan]) -> int:
    return max(plan.periods[0] if plan.periods else 0 for plan in likely)


def _ranked(
    likely: list[MixingPlan], indexes: np.ndarray, top: int, roles: np.ndarray, size: int
) -> dict[MixingPlan, float]:
    """The bytes that each plan would need, least first, to judge by about `size` values."""
    unbroken = _LEAST_PERIODS * _longest_period(likely)
    sides = _even_sides(indexes.shape, size)
    if sides[-1] < unbroken:  # the other axes give way, or the sample would outgrow its budget
        sides = (*_even_sides(indexes.shape[:-1], max(size // unbroken, 1)), sides[-1])
    box = sampling.box_for(indexes, size, sides, unbroken)
    part = sampling.cut(indexes, box)
    if roles.size:  # a part has no symmetry
        roles = sampling.cut(roles, box)
        roles = np.where(roles == MIRRORED, CODED, roles).astype(np.uint8)
    costs = {
        plan: block.encode(MixingHeader(plan, top), part, roles)[1] / 8 * indexes.size / part.size
        + len(write_header(MixingHeader(plan, 0)))
        for plan in likely
    }
    return dict(sorted(costs.items(), key=lambda entry: entry[1]))


def _even_sides(shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    """Sides of a sample that favours no order of the axes. None shrinks to 1 and so vanishes."""
    sides = list(shape)
    while math.prod(sides) > size and max(sides) > 2:
        axis = max(
            range(len(shape)), key=lambda axis: (sides[axis] > 2) * sides[axis] ** 2 / shape[axis]
        )
        sides[axis] = sides[axis] * 7 // 8
    return tuple(sides)
