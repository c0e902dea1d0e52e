"""The default model: a mixture in each context, coded in interleaved lanes.

docs/default.md tells how it works, and docs/format/lanes.md specifies the payload.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.lanes import recipe as recipes
from rcode.format.models.lanes.recipe import LaneRecipe


def write(recipe: LaneRecipe, values: np.ndarray) -> Coded:
    """Code booleans, or integers that are int32 once viewed as signed."""
    from rcode.format.models.lanes import machine

    model = Model.LAST_STEP if recipe.is_last_step else Model.LANES
    return Coded(model, recipes.write(recipe) + machine.encode(recipe, values).data)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.lanes import machine

    reader = wire.Reader(payload)
    machine.decode(recipes.read(reader), reader, out)


def describe(payload: memoryview) -> str:
    recipe = recipes.read(wire.Reader(payload))
    neighbours = sum(field.bits for field in recipe.fields)
    subtracts = recipe.tokens is not None and recipe.tokens.level != recipes.VALUES
    notes = (
        "residual" if subtracts else "",
        ("local scale" if subtracts else "local rate") if recipe.scales else "",
        f"{neighbours} neighbours" if neighbours and recipe.tokens is None else "",
        "marker" if recipe.tokens and recipe.tokens.marker is not None else "",
    )
    return f"lanes ({', '.join(filter(None, notes)) or 'one context'})"
