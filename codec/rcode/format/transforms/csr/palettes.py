"""The distinct values of each row or column, listed or as the normalised counts that they are."""

from enum import IntEnum

import numpy as np

from rcode.format import wire
from rcode.format.transforms.csr.run import read_integers, read_values, require


class Scaling(IntEnum):
    """How a value follows from x, a count times its palette's unit."""

    LISTED = 0  # it does not
    LINEAR = 1
    LOG = 2  # of 1 + x
    LOG2 = 3
    LOG10 = 4


_SCALES = {Scaling.LOG: 1.0, Scaling.LOG2: 1.4426950408889634, Scaling.LOG10: 0.4342944819032518}
_LARGEST = 2.0**60  # so that no unit times a count overflows


def bits_of(values: np.ndarray) -> np.ndarray:
    return values.view(f"i{values.itemsize}")


def unbent(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """The x of each value, within bounds that keep all later arithmetic finite."""
    from rcode.format.transforms.csr import moves

    with np.errstate(invalid="ignore"):  # signalling NaN
        numbers = values.astype(np.float64)
    if scaling != Scaling.LINEAR:
        moves.exponentials(numbers, _SCALES[scaling])
    return np.where((numbers > 0) & (numbers < _LARGEST), numbers, 0.0)


def predicted(
    scaling: Scaling, firsts: np.ndarray, sizes: np.ndarray, rises: np.ndarray
) -> np.ndarray:
    """The palettes' values from the first of each, and from how their counts rise from 1."""
    from rcode.format.transforms.csr import moves

    starts = np.cumsum(sizes) - sizes
    totals = np.cumsum(rises)
    counts = totals - np.repeat((totals - rises)[starts] - 1, sizes)
    numbers = np.repeat(unbent(scaling, firsts) / counts[starts], sizes) * counts
    if scaling != Scaling.LINEAR:
        moves.logarithms(numbers, _SCALES[scaling])
    with np.errstate(over="ignore"):
        values = numbers.astype(firsts.dtype)
    values[starts] = firsts
    return values


def read(reader: wire.Reader, scaling: int, sizes: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with palettes of these sizes, one after another."""
    if scaling == Scaling.LISTED:
        read_values(reader, out)
        return
    require(0 < scaling < len(Scaling) and out.dtype.kind == "f" and out.itemsize <= 8)
    sizes = sizes[sizes > 0]
    firsts = read_values(reader, np.empty(sizes.size, out.dtype))
    rises = read_integers(reader, out.size)
    require(rises.min() >= 0 and rises.max() < 2**32)
    misses = read_integers(reader, out.size)
    bits_of(out)[:] = bits_of(predicted(Scaling(scaling), firsts, sizes, rises)) + misses
