"""Checking the parameters of families and predictors."""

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
