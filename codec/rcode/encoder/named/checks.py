"""Whether a family and a predictor can code some values, and if not, which one is at fault."""

import math
from typing import Any

import numpy as np

from rcode.errors import OutsideModel
from rcode.theory import parameters
from rcode.theory.families.base import Family
from rcode.theory.pair import Pair, spelled


def as_integers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Floats as integers, and which of them that changes."""
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int64)
    return integers, integers != values


def whole_numbers(values: np.ndarray, family: Family) -> np.ndarray:
    """`values` as booleans or integers, which must not change them."""
    if values.dtype.kind in "biu":
        return values
    if values.dtype.kind != "f":
        raise ValueError(f"a family takes numbers, not {values.dtype}: leave the family out")
    integers, changed = as_integers(values)
    if changed.any():
        position = int(np.argmax(changed))
        reason = f"is not a whole number, as {family.name} requires: use gaussian or exponential"
        raise OutsideModel(values.flat[position].item(), position, reason)
    return integers


def check(pair: Pair, values: np.ndarray, extremes: tuple[Any, Any], whole: bool) -> None:
    """Raise OutsideModel unless the family and the predictor take all of `values`."""
    family, predictor = pair
    check_unfitted(family, values, extremes, whole)
    reason = (
        f"is above {family.highest():.0f}, the most that {spelled(family)} takes:"
        " use a wider categorical or binomial family, or poisson"
    )
    _refuse(values, extremes, -math.inf, family.highest(), reason)
    low, high = predictor.value_range(family.core(whole))
    reason = (
        f"is outside [{low:g}, {high:g}], the range of {predictor.name}: widen it to"
        f" [{min(low, extremes[0])}, {max(high, extremes[1])}], or leave it to be fitted"
    )
    _refuse(values, extremes, low, high, reason)


def check_unfitted(
    family: Family, values: np.ndarray, extremes: tuple[Any, Any], whole: bool
) -> None:
    """The checks that need no fitted parameter."""
    reason = "is not a number of a size that any family takes: leave it out"
    _refuse(values, extremes, -parameters.LARGEST, parameters.LARGEST, reason)
    if family.lowest < 0:
        reason = "is above 2⁶³ − 1, the most that gaussian takes: use geometric"
        _refuse(values, extremes, -math.inf, (1 << 63) - 1 if whole else math.inf, reason)
    elif family.discrete or (whole and family.core(whole).discrete):
        reason = f"is negative, and {family.name} starts at 0: use gaussian"
        _refuse(values, extremes, 0, math.inf, reason)
    else:
        reason = (
            f"is not positive, as {family.name} requires: use gaussian, or geometric for counts"
        )
        _refuse(values, extremes, parameters.SMALLEST, math.inf, reason)


def _refuse(
    values: np.ndarray, extremes: tuple[Any, Any], low: float, high: float, reason: str
) -> None:
    if not (low <= extremes[0].item() and extremes[1].item() <= high):
        flat = values.reshape(-1)
        flat = flat.astype(np.float64) if flat.dtype.kind in "bf" else flat
        position = int(np.argmin((low <= flat) & (flat <= high)))
        raise OutsideModel(values.flat[position].item(), position, reason)
