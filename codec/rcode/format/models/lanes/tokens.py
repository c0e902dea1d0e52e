"""Integers as tokens. Small residuals are exact; larger ones keep their top bits, the rest raw."""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import GROUP
from rcode.format.models.lanes.contexts import MANTISSA_BITS, clip
from rcode.format.models.lanes.recipe import VALUES, Tokens
from rcode.kernels.jit import inline
from rcode.kernels.vector import Vector, convert, full, load, view, where

MARKER_TOKEN = 1
ESCAPED_TOKEN_BITS = 8  # the finest tokens of 32-bit numbers, and the marker, number 249
MAX_RAW_BYTES = 5  # for one value: an escaped token and 31 raw bits

MAX_PREDICTION = 2.0**31 - 128  # the last float32 that an int32 holds


class Rule(NamedTuple):
    """A recipe's `Tokens` in the form that kernels take."""

    fineness: int
    origin: int
    sign: int  # the sign bit of a narrow signed dtype, else 0
    marked: bool
    marker: int
    predicted: bool
    threshold: np.float32


def rule_of(tokens: Tokens, dtype: np.dtype) -> Rule:
    sign = 1 << (8 * dtype.itemsize - 1) if dtype.kind == "i" and dtype.itemsize < 4 else 0
    predicted = tokens.level != VALUES
    threshold = np.float32(-np.inf if tokens.threshold is None else tokens.threshold)
    marked, marker = tokens.marker is not None, tokens.marker or 0
    return Rule(
        tokens.fineness,
        tokens.origin,
        sign,
        marked,
        marker,
        predicted,
        threshold,
    )


@inline
def widen(rule: Rule, stored: Vector) -> Vector:
    """The model's integer for the bits that the block holds."""
    return (stored ^ rule.sign) - (rule.sign + rule.origin)


@inline
def level_of(rule: Rule, history: np.ndarray, at: int) -> Vector:
    if not rule.predicted:
        return full(GROUP, np.float32(0))
    return clip(load(history, at, GROUP), -MAX_PREDICTION, MAX_PREDICTION)


@inline
def _nearest(level: Vector) -> Vector:
    return convert(level + where(level < 0, full(GROUP, np.float32(-0.5)), 0.5), np.int32)


@inline
def fold(rule: Rule, value: Vector, level: Vector) -> Vector:
    """The value itself, or its residual as 0, -1, 1, -2, ... → 0, 1, 2, 3, ... modulo 2**32."""
    if not rule.predicted:
        return value
    residual = value - _nearest(level)
    return where(level >= rule.threshold, (residual << 1) ^ (residual >> 31), value)


@inline
def unfold(rule: Rule, folded: Vector, level: Vector) -> Vector:
    if not rule.predicted:
        return folded
    residual = view(view(folded, np.uint32) >> 1, np.int32) ^ (0 - (folded & 1))
    return where(level >= rule.threshold, residual + _nearest(level), folded)


@inline
def split(rule: Rule, folded: Vector) -> tuple[Vector, Vector, Vector]:
    """The token, the number of raw bits, and those bits."""
    number, fineness = view(folded, np.uint32), rule.fineness
    high = view(number >> (fineness + 1), np.int32)
    # Clearing the bit below the top one keeps the conversion from rounding up to a power of two.
    exponent = view(convert(high & ((high >> 1) ^ -1), np.float32), np.int32) >> MANTISSA_BITS
    raw_bits = where(high > 1, exponent - 126, 0)
    top = view(number >> view(raw_bits, np.uint32), np.int32)
    token = where(high > 1, top + ((raw_bits + 1) << fineness), folded)
    return token, raw_bits, folded - (top << raw_bits)


@inline
def join(rule: Rule, token: Vector) -> tuple[Vector, Vector]:
    """The least number that has this token, and the number of raw bits that follow it."""
    fineness = rule.fineness
    inexact = token >= (4 << fineness)
    raw_bits = where(inexact, (token >> fineness) - 2, 0)
    raw_bits = where(raw_bits < 31, raw_bits, 31)  # only damage gets here
    return where(inexact, (token - ((raw_bits + 1) << fineness)) << raw_bits, token), raw_bits


@inline
def with_marker(token: Vector, is_marker: Vector) -> Vector:
    return where(is_marker, MARKER_TOKEN, token - where(token >= MARKER_TOKEN, -1, 0))


@inline
def without_marker(rule: Rule, token: Vector) -> Vector:
    return token + where(token >= MARKER_TOKEN, -1, 0) if rule.marked else token
