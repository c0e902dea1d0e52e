"""The ladder: how a value becomes a few decisions of the form "is it above this threshold?"

The first threshold is the expected value. The next ones move outwards, a rung at a time, until
the value is enclosed; then they halve the rung. Symbols are found by halving alone.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.recipe import Family, Settings
from rcode.kernels.jit import inline

FIRST, UP, DOWN, HALVE = range(4)
_EVEN_RUNGS = 6  # later rungs double in width, so that an outlier costs few decisions
_WIDE = 4  # the regime where a rung holds more than one value
_EXCLUDING = 5  # the regime after a wrong guess on the cheap path
_MAX_EDGE = 1e12


class Ladder(NamedTuple):
    low: int
    high: int
    threshold: int
    move: int
    node: int  # from bit 0: 2 of move, 3 of rung, 3 of regime, then the path of halvings
    rungs: int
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
def begin(settings: Settings, top: int, excluded: int, mean: float, spread: float) -> Ladder:
    """`excluded` is a value that has just been ruled out, or -1."""
    low, high = int(excluded == 0), top - (excluded == top)
    if settings.family == Family.SYMBOLS.value:
        node = HALVE | (_EXCLUDING if excluded >= 0 else 0) << 5 | 1 << 8
        return Ladder(low, high, _middle(low, high), HALVE, node, 0, 0, 0.0, 0.0)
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
    return Ladder(low, high, threshold, FIRST, FIRST | regime << 5, 0, 0, edge, width)


@inline
def is_unit(ladder: Ladder) -> bool:
    """Whether the decision is one of a climb through single values."""
    return ladder.move != HALVE and ladder.width <= 1.0


@inline
def climb(ladder: Ladder, above: bool, roots: int) -> Ladder:
    low = ladder.threshold + 1 if above else ladder.low
    high = ladder.high if above else ladder.threshold
    move = UP if above else DOWN
    if ladder.move == FIRST or ladder.move == move:
        rungs = ladder.rungs + 1
        width = ladder.width * 2 if rungs > _EVEN_RUNGS else ladder.width
        edge = ladder.edge + width if above else ladder.edge - width
        node = move | min(rungs, 7) << 2 | ladder.node & 0xE0
        threshold = _threshold(edge, roots, low, high)
        return Ladder(low, high, threshold, move, node, rungs, 0, edge, width)
    path = (ladder.node >> 8 if ladder.move == HALVE else 1) << 1 | above
    node = HALVE | ladder.node & 0xFC | (path & 0xFFFFFF) << 8
    halvings = ladder.halvings + (ladder.move == HALVE)
    return Ladder(low, high, _middle(low, high), HALVE, node, 0, halvings, 0.0, 0.0)
