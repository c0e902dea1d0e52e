"""Logarithms and the logistic function from basic arithmetic, alike on every CPU."""

import numpy as np

from rcode.jit import inline
from rcode.models.mixing.octets import Octet, recast, to_floats, where

MAX_LOGIT = 16.0  # about the least chance that the coder can express

_ONE_BITS = 0x3F800000
_FRACTION_BITS = 23
_LN_2 = 0.693147
_INVERSE_ROOT_BITS = 0x5F3759DF
_SQUARINGS = 5


@inline
def at_least(octet: Octet, least: float) -> Octet:
    """NaN becomes `least`."""
    return where(octet > least, octet, least)


@inline
def at_most(octet: Octet, most: float) -> Octet:
    return where(octet < most, octet, most)


@inline
def log(positive: Octet) -> Octet:
    """Natural logarithms to within 0.001: a float's bits are its log2, less a bulge."""
    bits = recast(positive)
    fraction = recast(bits & (1 << _FRACTION_BITS) - 1 | _ONE_BITS) - 1.0
    bulge = fraction * (1.0 - fraction) * (0.2932 - fraction * 0.1085)
    return to_floats(bits - _ONE_BITS) * (_LN_2 / (1 << _FRACTION_BITS)) + bulge


@inline
def logit(odds: Octet) -> Octet:
    """The logarithm of any odds, kept within about ±MAX_LOGIT."""
    return log(at_most(at_least(odds, 1e-7), 1e7))


@inline
def inverse_root(positive: Octet) -> Octet:
    """1 / sqrt to within 4%, which is enough for a learning rate."""
    return recast(_INVERSE_ROOT_BITS - (recast(positive) >> 1))


@inline
def squash(log_odds: float) -> float:
    """The chance of a 1. It takes e^x as the 32nd power of a series for e^(x/32)."""
    size = abs(np.float64(log_odds))
    part = (size if size < MAX_LOGIT else MAX_LOGIT) / (1 << _SQUARINGS)
    odds = (1.0 + part) + part * part * (0.5 + part * (1 / 6))
    for _ in range(_SQUARINGS):
        odds *= odds
    return (odds if log_odds > 0 else 1.0) / (1.0 + odds)
