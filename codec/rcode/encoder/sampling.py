"""The three shapes that a sample of a block takes: single points, stretches and patches."""

import math
from collections.abc import Sequence

import numpy as np

POINTS = 2048

_PROBES, _FEW_PROBES = 4096, 8  # values that show where the background is
_MAX_PATCHES = 32  # along one axis
_PATCH_LENGTHS = (4, 16, 128)  # least lengths of a patch, along the last three axes
_LEAST_SIDES = {1: (1,), 2: (96, 1), 3: (8, 16, 1)}  # least sample lengths, by dimensions

Box = list[list[slice]]  # for each axis, the stretches to take


def essential(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape without axes of length 1, and with all but the last two merged."""
    sides = [side for side in shape if side > 1] or [1]
    return (math.prod(sides[:-2]), *sides[-2:]) if len(sides) > 2 else tuple(sides)


def stride_for(size: int, count: int) -> int:
    """Between about `count` points. It is prime to every axis, so they visit all columns alike."""
    stride = max(size // count, 1)
    while math.gcd(stride, size) > 1:
        stride += 1
    return stride


def points(values: np.ndarray, count: int = POINTS) -> np.ndarray:
    """About `count` evenly spaced values, or all of them."""
    return values.reshape(-1)[:: stride_for(values.size, count)]


def sorted_points(values: np.ndarray, count: int = POINTS) -> np.ndarray:
    # NumPy's stable sort is a radix sort for narrow integers, and its default is quicker on wide.
    return np.sort(points(values, count), kind="stable" if values.itemsize == 1 else None)


def stretches(values: np.ndarray, count: int, length: int) -> np.ndarray:
    """The middles of `count` equal shares of the values, a row each and at most `length` long."""
    shares = values.reshape(-1)[: values.size // count * count].reshape(count, -1)
    return shares[:, max(shares.shape[1] - length, 0) // 2 :][:, :length]


def middle(values: np.ndarray, sides: Sequence[int]) -> np.ndarray:
    """One patch, with at most these sides."""
    firsts = (max(whole - side, 0) // 2 for whole, side in zip(values.shape, sides, strict=True))
    patch = values[
        tuple(slice(first, first + side) for first, side in zip(firsts, sides, strict=True))
    ]
    return values if patch.size == values.size else np.ascontiguousarray(patch)


def patches(values: np.ndarray, size: int, least_sides: tuple[int, ...] = ()) -> np.ndarray:
    """About `size` values, as patches joined into an array with the same axes."""
    return values if values.size <= size else cut(values, box_for(values, size, least_sides))


def box_for(
    values: np.ndarray, size: int, least_sides: tuple[int, ...] = (), unbroken: int = 0
) -> Box:
    """Where patches go: where values differ from the background, since that is where bits go.

    The first axes give way first, each down to its least side. If `unbroken` values in a row
    are asked for, the last axis gives one stretch of at least so many.
    """
    stride = stride_for(values.size, _PROBES)
    probes = values.reshape(-1)[::stride].copy()
    busy = np.flatnonzero(probes != np.sort(probes[::16], kind="stable")[probes.size // 32])
    if busy.size < _FEW_PROBES:
        busy = np.arange(probes.size)
    places = np.unravel_index(busy[:: busy.size // 256 | 1] * stride, values.shape)
    least_sides = least_sides or (2,) * (values.ndim - 3) + _LEAST_SIDES[min(values.ndim, 3)]

    box, left = [], values.size
    for axis, side in enumerate(values.shape):
        wanted = min(max(side * size // left, least_sides[axis], 2), side)
        count = min(max(wanted // _PATCH_LENGTHS[max(axis - values.ndim, -3)], 1), _MAX_PATCHES)
        if unbroken and axis == values.ndim - 1:
            wanted, count = max(wanted, unbroken), 1
        box.append(_runs(side, wanted // count, count, places[axis]) if wanted < side else [])
        left = left // side * wanted
    return box


def _runs(side: int, length: int, count: int, busy: np.ndarray) -> list[slice]:
    """Runs that do not overlap, around evenly spaced quantiles of the busy places."""
    runs, free, centres = [], 0, np.sort(busy).tolist()
    for run in range(count):
        centre = centres[len(centres) * (2 * run + 1) // (2 * count)]
        start = min(max(centre - length // 2, free), side - length * (count - run))
        free = start + length
        runs.append(slice(start, free))
    return runs


def cut(values: np.ndarray, box: Box) -> np.ndarray:
    for axis, runs in enumerate(box):
        if runs:
            values = np.concatenate([values[(*[slice(None)] * axis, run)] for run in runs], axis)
    return values
