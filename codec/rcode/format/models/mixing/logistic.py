"""Logarithms and the logistic function from basic arithmetic, alike on every CPU."""

import numpy as np

from rcode.format.models.mixing.octets import (
    Octet,
    at_least,
    at_most,
    bits_of,
    from_bits,
    to_floats,
)
from rcode.kernels.jit import inline

_ONE_BITS = 0x3F800000
_FRACTION_BITS = 23
_LN_2 = 0.693147
_INVERSE_ROOT_BITS = 0x5F3759DF
_STEPS_PER_NAT = 128
_STEPS = 16 * _STEPS_PER_NAT  # e^-16 is about the least chance that the coder can express
_HALF_STEP_ODDS = 1.003913889338  # e^(1/256)


@inline
def _log(positive: Octet) -> Octet:
    """Natural logarithms to within 0.001: a float's bits are its log2, less a bulge."""
    bits = bits_of(positive)
    fraction = from_bits(bits & (1 << _FRACTION_BITS) - 1 | _ONE_BITS) - 1.0
    bulge = fraction * (1.0 - fraction) * (0.2932 - fraction * 0.1085)
    return to_floats(bits - _ONE_BITS) * (_LN_2 / (1 << _FRACTION_BITS)) + bulge


@inline
def octaves(number: float, fraction_bits: int) -> int:
    """Roughly log2 of a number of at least 1, in fixed point."""
    return (int(np.float32(number).view(np.int32)) - _ONE_BITS) >> (_FRACTION_BITS - fraction_bits)


@inline
def logit(odds: Octet) -> Octet:
    """The logarithm of any odds, kept within about ±16."""
    return _log(at_most(at_least(odds, 1e-7), 1e7))


@inline
def stretch(chance: Octet) -> Octet:
    return logit(chance / (1.0 - chance))


@inline
def inverse_root(positive: Octet) -> Octet:
    """1 / sqrt to within 4%, which is enough for a learning rate."""
    return from_bits(_INVERSE_ROOT_BITS - (bits_of(positive) >> 1))


def _chances() -> np.ndarray:
    """The logistic function at the middle of each step, by repeated multiplication."""
    odds = np.cumprod(np.full(2 * _STEPS, _HALF_STEP_ODDS))[::2]
    return (np.concatenate((np.ones(_STEPS), odds)) / (1 + np.r_[odds[::-1], odds])).astype("f4")


_CHANCES = _chances()


@inline
def squash(log_odds: float) -> float:
    """The chance of a 1."""
    step = log_odds * _STEPS_PER_NAT + _STEPS
    step = step if step > 0 else 0.0
    return np.float64(_CHANCES[np.uint64(np.int64(min(step, 2.0 * _STEPS - 1)))])
