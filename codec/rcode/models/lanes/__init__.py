"""The default model: a mixture in each context, coded in interleaved lanes.

docs/default.md tells how it works, and docs/format/lanes.md specifies the payload.
"""

import numpy as np

from rcode import wire
from rcode.models.catalog import Coded, Model
from rcode.models.lanes import recipe as recipes
from rcode.models.lanes.recipe import Recipe


def recipe_for(values: np.ndarray) -> Recipe:
    from rcode.models.lanes.search import bits, numbers

    return (bits if values.dtype == bool else numbers).fit(values)


def encode(values: np.ndarray) -> Coded:
    """Code booleans, or integers that are int32 once viewed as signed."""
    from rcode.models.lanes import machine

    recipe = recipe_for(values)
    return Coded(Model.LANES, recipes.write(recipe) + machine.encode(recipe, values).data)


def decode(payload: memoryview, out: np.ndarray) -> None:
    from rcode.models.lanes import machine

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
