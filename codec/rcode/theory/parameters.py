"""Checking the parameters of families and predictors, and rounding those that are fitted."""

import decimal
import math
import numbers
from typing import Any

# The default of a parameter that the data will decide. No arithmetic sees it.
FITTED: Any = None

# Far beyond any data, yet the cube of such a number is still a double.
LARGEST = 1e60
SMALLEST = 1e-60


def check(name: str, value: float | None, low: float = -LARGEST, high: float = LARGEST) -> None:
    """Refuse a parameter that is given and is not a number from `low` to `high`."""
    if value is not None and not (isinstance(value, numbers.Real) and low <= value <= high):
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def check_whole(name: str, value: float | None, low: int, high: int) -> None:
    if value is not None and not (
        isinstance(value, numbers.Real) and low <= value <= high and value == int(value)
    ):
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def rounded(value: float, resolution: float, rounding: str = decimal.ROUND_HALF_EVEN) -> float:
    """`value` as a multiple of the largest power of ten within `resolution`: quick to spell."""
    if not math.isfinite(value):
        return value
    step = decimal.Decimal((0, (1,), decimal.Decimal(max(resolution, SMALLEST)).adjusted()))
    context = decimal.Context(prec=decimal.MAX_PREC, rounding=rounding)
    return float(context.quantize(decimal.Decimal(value), step))


def rounded_outwards(low: float, high: float, resolution: float) -> tuple[float, float]:
    return (
        rounded(low, resolution, decimal.ROUND_FLOOR),
        rounded(high, resolution, decimal.ROUND_CEILING),
    )


def rounded_scale(value: float, count: int) -> float:
    """A positive scale, to the precision with which `count` values determine it."""
    value = min(max(value, SMALLEST), LARGEST)
    return rounded(value, value * min(1.0, 2 / math.sqrt(count)))
