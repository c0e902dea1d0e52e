"""Binarization: how a value becomes a few decisions of the form "is it above this threshold?"

The first threshold is the expected value. The next ones move outwards, a step at a time, until
the value is enclosed; then they halve the step. Symbols are found by halving alone.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.recipe import Tuning, ValueKind
from rcode.kernels.jit import inline

FIRST, UP, DOWN, HALVE = range(4)
_EVEN_STEPS = 6  # later steps double in width, so that an outlier costs few decisions
_WIDE = 4  # the regime where a step holds more than one value
_EXCLUDING = 5  # the regime after a wrong guess in run mode
_MAX_EDGE = 1e12


class Decision(NamedTuple):
    low: int
    high: int
    threshold: int
    move: int
    node: int  # from bit 0: 2 of move, 3 of steps, 3 of regime, then the path of halvings
    steps: int
    halvings: int
    edge: float  # the threshold, warped and not rounded
    width: float


@inline
def warp(value: float, roots: int) -> float:
    """The value itself for no roots, and nearer to log(1 + value) with each one."""
    value += 1.0
    for _ in range(roots):
        value = np.sqrt(value)
    return (value - 1.0) * (1 << roots)


@inline
def _threshold(edge: float, roots: int, low: int, high: int) -> int:
    value = max(edge / (1 << roots) + 1.0, 0.0)
    for _ in range(roots):
        value = min(value * value, _MAX_EDGE)
    return max(min(int(min(value, _MAX_EDGE)) - 1, high - 1), low)


@inline
def _middle(low: int, high: int) -> int:
    return (low + high) >> 1


@inline
def begin(settings: Tuning, top: int, excluded: int, mean: float, spread: float) -> Decision:
    """`excluded` is a value that has just been ruled out, or -1."""
    low, high = int(excluded == 0), top - (excluded == top)
    if settings.family == ValueKind.SYMBOLS.value:
        node = HALVE | ((_EXCLUDING if excluded >= 0 else 0) << 5) | (1 << 8)
        return Decision(low, high, _middle(low, high), HALVE, node, 0, 0, 0.0, 0.0)
    threshold = _threshold(mean, settings.roots, low, high)
    width = spread * settings.rung
    if settings.roots == 0:
        width = max(np.floor(width), 1.0)
    narrow = width <= 1.0 if settings.roots == 0 else threshold < _WIDE
    if settings.roots:
        width = max(width, 1 / (threshold + 2))
    regime = min(threshold, _WIDE - 1) if narrow else _WIDE
    regime = _EXCLUDING if excluded >= 0 else regime
    edge = warp(threshold + 0.5, settings.roots)
    return Decision(low, high, threshold, FIRST, FIRST | (regime << 5), 0, 0, edge, width)


@inline
def is_unit(decision: Decision) -> bool:
    """Whether the decision is one of a unary code of single values."""
    return decision.move != HALVE and decision.width <= 1.0


@inline
def advance(decision: Decision, above: bool, roots: int) -> Decision:
    low = decision.threshold + 1 if above else decision.low
    high = decision.high if above else decision.threshold
    move = UP if above else DOWN
    if decision.move == FIRST or decision.move == move:
        steps = decision.steps + 1
        width = decision.width * 2 if steps > _EVEN_STEPS else decision.width
        edge = decision.edge + width if above else decision.edge - width
        node = move | (min(steps, 7) << 2) | decision.node & 0xE0
        threshold = _threshold(edge, roots, low, high)
        return Decision(low, high, threshold, move, node, steps, 0, edge, width)
    path = ((decision.node >> 8 if decision.move == HALVE else 1) << 1) | above
    node = HALVE | decision.node & 0xFC | ((path & 0xFFFFFF) << 8)
    halvings = decision.halvings + (decision.move == HALVE)
    return Decision(low, high, _middle(low, high), HALVE, node, 0, halvings, 0.0, 0.0)
