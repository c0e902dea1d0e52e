"""Bits for each value of an image or a series, for a picture of where they go.

The file's own coder may see the values sorted, transposed or as gaps. So one plain model draws
every map: a value, or its step from a neighbour, given the size of those before it.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from rcode.analysis.readers import mapped
from rcode.encoder import floats, split

MOST_CELLS = 512  # along each side of a map
MOST_CHANNELS = 4  # in a last axis that holds colours

_SLAB_VALUES = 2**19
_STEPS_AN_OCTAVE = 4
_STEPPED_AXES = 3
_NEIGHBOURS = 2  # along each axis


class CostMap(NamedTuple):
    """The mean bits a value in each cell of a grid over some of an array's axes."""

    axes: tuple[int, ...]
    lengths: tuple[int, ...]  # of those axes
    bits: np.ndarray


def maps(array: np.ndarray) -> list[CostMap]:
    """A map of the series or of the image's plane, and one along each further axis."""
    long = [axis for axis, length in enumerate(array.shape) if length > 1]
    has_colours = len(long) > 2 and array.shape[long[-1]] <= MOST_CHANNELS
    plane = tuple(long[-3:-1] if has_colours else long[-2:])
    views = [plane, *((axis,) for axis in long if axis not in plane)]
    sides = [min(length, MOST_CELLS) for length in array.shape]
    cells = [
        np.arange(length) * side // length for length, side in zip(array.shape, sides, strict=True)
    ]
    sums = [np.zeros([sides[axis] for axis in view]) for view in views]
    for index, _ in split.cuts(array.shape, _SLAB_VALUES):
        box = [each if isinstance(each, slice) else slice(each, each + 1) for each in index]
        box += [slice(None)] * (array.ndim - len(box))
        slab = array[tuple(box)]
        bits = _bits_of(
            floats.as_integers(slab) if slab.dtype.kind == "f" else slab.astype(np.int64)
        )
        for view, total in zip(views, sums, strict=True):
            others = tuple(axis for axis in range(array.ndim) if axis not in view)
            np.add.at(total, np.ix_(*(cells[axis][box[axis]] for axis in view)), bits.sum(others))
        mapped.release(array)
    found = []
    for view, total in zip(views, sums, strict=True):
        lengths = tuple(array.shape[axis] for axis in view)
        areas = math.prod(np.ix_(*(np.bincount(cells[axis]) for axis in view)))
        found.append(CostMap(view, lengths, total / areas / (array.size / math.prod(lengths))))
    return found


def _bits_of(values: np.ndarray) -> np.ndarray:
    """Of the values themselves or of their steps along an axis, whichever is least in all."""
    steps = (
        np.concatenate(
            [_bits_of(values.take([0], axis)), _bits_in_context(np.diff(values, axis=axis))], axis
        )
        for axis, length in enumerate(values.shape)
        if length > 1 and axis >= values.ndim - _STEPPED_AXES
    )
    return min(itertools.chain([_bits_in_context(values)], steps), key=np.sum)


def _bits_in_context(residuals: np.ndarray) -> np.ndarray:
    sizes = np.abs(residuals.astype(np.float64))
    nearby = np.zeros_like(sizes)
    for axis, lag in itertools.product(range(sizes.ndim), range(1, _NEIGHBOURS + 1)):
        np.moveaxis(nearby, axis, 0)[lag:] += np.moveaxis(sizes, axis, 0)[:-lag]
    tokens, raw_bits = _tokens(sizes)
    tokens, contexts = 2 * tokens + (residuals < 0), _tokens(nearby)[0]
    cells = contexts * (tokens.max() + 1) + tokens
    totals, counts = np.bincount(contexts.ravel()), np.bincount(cells.ravel())
    return np.log2(totals[contexts] / counts[cells]) + raw_bits


def _tokens(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small numbers as they are, and larger ones by their top bits; and how many bits are left."""
    raw_bits = np.maximum(np.frexp(sizes / (2 * _STEPS_AN_OCTAVE))[1], 0)
    return _STEPS_AN_OCTAVE * raw_bits + np.ldexp(sizes, -raw_bits).astype(np.int64), raw_bits
