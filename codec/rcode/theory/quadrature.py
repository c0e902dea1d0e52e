"""Integrals of smooth functions, the same to the last bit on every machine.

A function is passed as `log_height(context, x)`, since kernels have no closures.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rcode import exact
from rcode.kernels.records import shared

LogHeight = Callable[[Any, float], float]

NEGLIGIBLE_NATS = 40.0  # a fall by this much leaves less than a double resolves
POINTS = 9  # for a polynomial of degree 8, which follows a bell to 10⁻⁷ over one deviation

_MAX_RESCALINGS = 200  # in search of a peak's width
_SHRINK = 0.75
_UNRESOLVED = 1e13  # in a logarithm this large, rounding hides the shape of the bump
_FAINTEST = exact.exp(-NEGLIGIBLE_NATS)
_TANH_SINH_STEP = 1 / 14
_TANH_SINH_STEPS = 49  # each way; the outermost point is 10⁻²² from the end


def _tanh_sinh_rule() -> np.ndarray:
    """Points in (0, 1) and their weights. They crowd towards the ends, where poles may be."""
    rule = []
    for step in range(-_TANH_SINH_STEPS, _TANH_SINH_STEPS + 1):
        rising = exact.exp(step * _TANH_SINH_STEP)
        odds = exact.exp(math.pi / 2 * (rising - 1 / rising))
        slope = math.pi / 2 * (rising + 1 / rising) * odds / ((1 + odds) * (1 + odds))
        rule.append((odds / (1 + odds), _TANH_SINH_STEP * slope))
    return np.array(rule)


def _lagrange_polynomials(nodes: list[float]) -> np.ndarray:
    """Row j holds the coefficients, constant first, of the polynomial that is 1 at node j only."""
    rows = np.zeros((len(nodes), len(nodes)))
    for row, node in zip(rows, nodes, strict=True):
        row[0] = 1
        for other in nodes:
            if other != node:
                row[:] = (np.roll(row, 1) - other * row) / (node - other)
    return rows


_TANH_SINH = _tanh_sinh_rule()
_NODES = np.array([-1.0, *(exact.sin(math.pi * step / 8) for step in range(-3, 4)), 1.0])
_LAGRANGE = _lagrange_polynomials(_NODES.tolist())


@shared
def _reach(log_height: LogHeight, context: Any, peak: float, end: float, scale: float) -> float:
    """How far from `peak` towards `end` the function is worth integrating."""
    floor = log_height(context, peak) - NEGLIGIBLE_NATS
    room = end - peak
    reach = math.copysign(min(10 * scale, abs(room)), room)
    for _ in range(_MAX_RESCALINGS):
        if reach == room or not log_height(context, peak + reach) > floor:
            break
        reach = 2 * reach if 2 * abs(reach) < abs(room) else room
    for _ in range(_MAX_RESCALINGS):
        if log_height(context, peak + reach * _SHRINK) > floor:
            break
        reach *= _SHRINK
    return reach


@shared
def log_integral(
    log_height: LogHeight, context: Any, low: float, high: float, peak: float, scale: float
) -> float:
    """ln ∫ from `low` to `high` of a function with one bump, about `scale` wide, near `peak`."""
    peak = min(max(peak, low), high)
    top = log_height(context, peak)
    if not abs(top) < _UNRESOLVED:
        return top
    total = 0.0
    for end in (low, high):
        if end != peak:
            reach = _reach(log_height, context, peak, end, scale)
            for index in range(len(_TANH_SINH)):
                height = exact.exp(log_height(context, peak + reach * _TANH_SINH[index, 0]) - top)
                total += abs(reach) * _TANH_SINH[index, 1] * height
                if height < _FAINTEST:
                    break
    return top + exact.log(total)


@shared
def interpolate(
    log_height: LogHeight, context: Any, low: float, high: float, level: float, out: np.ndarray
) -> float:
    """Fit a polynomial in z, from −1 at `low` to 1 at `high`, to the function over e^level.

    It writes the coefficients to `out` and returns an estimate of the error.
    """
    for power in range(POINTS):
        out[power] = 0.0
    for node in range(POINTS):
        x = low + (high - low) / 2 * (1 + _NODES[node])
        height = exact.exp(log_height(context, x) - level)
        for power in range(POINTS):
            out[power] += height * _LAGRANGE[node, power]
    return abs(out[7]) / 64 + abs(out[8]) / 128  # the last two terms of its Chebyshev series
