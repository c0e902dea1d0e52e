"""The default model: a mixture in each context, coded in interleaved lanes.

docs/default.md tells how it works, and docs/format/lanes.md specifies the payload.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.lanes import recipe as recipes
from rcode.format.models.lanes.recipe import Recipe

_MISLED = 1.12  # coded size over the estimate, from which the sample was unlike the block
_SECOND_LOOK = 8  # times the first sample


def encode(values: np.ndarray) -> Coded:
    """Code booleans, or integers that are int32 once viewed as signed."""
    from rcode.encoder.lanes import bits, numbers

    if values.dtype == bool:
        return Coded(Model.LANES, _payload(bits.fit(values), values))
    recipe, expected_bits = numbers.fit(values)
    payload = _payload(recipe, values)
    if 8 * len(payload) > _MISLED * expected_bits:
        payload = min(payload, _payload(numbers.fit(values, _SECOND_LOOK)[0], values), key=len)
    return Coded(Model.LANES, payload)


def _payload(recipe: Recipe, values: np.ndarray) -> bytes:
    from rcode.format.models.lanes import machine

    return recipes.write(recipe) + machine.encode(recipe, values).data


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
