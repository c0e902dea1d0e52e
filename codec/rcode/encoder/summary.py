"""Counts at a few points of a block, in one call, so that most routes can refuse it at once."""

from typing import NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.kernels.jit import inline, kernel
from rcode.kernels.vector import highest_one, load_scalar_as

_LEAST_POINTS, _VALUES_A_POINT = 192, 64
_SURE = 8  # times that a value is seen, from which a hole beside it is no accident
_SCATTER = 0x9E3779B1


class Summary(NamedTuple):
    """Of the sampled points. A 64-bit value is taken as signed."""

    points: int
    least: int
    greatest: int
    distinct: int
    commonest: int
    commonest_count: int
    nonzeros: int
    step: int  # that the points of either half of the block are whole multiples apart
    has_holes: bool  # values recur, and the next integer does not
    pairs: int  # of equal points
    across: int  # points unlike the value before
    down: int  # unlike the value a row before
    far: int  # unlike a distant point


def bytes_of(values: np.ndarray) -> np.ndarray:
    """Flat and read-only, so that a kernel has one type for all blocks."""
    data = values.ravel().view(np.uint8)
    data.setflags(write=False)
    return data


def kind_of(values: np.ndarray) -> int:
    """The item size, negated for signed integers: how `value_at` reads the bytes."""
    return -values.itemsize if values.dtype.kind == "i" else values.itemsize


@inline
def value_at(data: np.ndarray, kind: int, index: int) -> int:
    if abs(kind) == 1:
        number = np.int64(data[np.uint64(index)])
    elif abs(kind) == 2:
        number = np.int64(load_scalar_as(data, 2 * index, np.uint16))
    elif abs(kind) == 4:
        number = np.int64(load_scalar_as(data, 4 * index, np.uint32))
    else:
        return load_scalar_as(data, 8 * index, np.int64)
    unused = 64 + 8 * kind if kind < 0 else 0
    return int((number << unused) >> unused)


def summarise(values: np.ndarray) -> Summary:
    size = values.size
    count = min(_LEAST_POINTS + size // _VALUES_A_POINT, sampling.POINTS)
    stride = sampling.stride_for(size, count)
    return Summary._make(_summarise(bytes_of(values), kind_of(values), values.shape[-1], stride))


@inline
def _slot(seen: np.ndarray, times: np.ndarray, value: int) -> np.uint64:
    """Where a value is in the hash table, or would go."""
    slot = np.uint64((((value ^ (value >> 29)) * _SCATTER) >> 20) & (len(seen) - 1))
    while times[slot] and seen[slot] != value:
        slot = (slot + np.uint64(1)) & np.uint64(len(seen) - 1)
    return slot


@inline
def _gcd(step: int, other: int) -> int:
    while other and step != 1:
        step, other = other, step % other
    return abs(step)


@kernel
def _summarise(data: np.ndarray, kind: int, width: int, stride: int) -> tuple:
    size = len(data) // abs(kind)
    count = -(-size // stride)
    slots = 4 << highest_one(count)
    seen, times, order = (
        np.empty(slots, np.int64),
        np.zeros(slots, np.int32),
        np.empty(count, np.uint32),
    )
    least = greatest = commonest = before = value_at(data, kind, 0)
    distinct = most = nonzeros = pairs = across = down = far = step = first_step = 0
    for point in range(count):
        index = point * stride
        value = value_at(data, kind, index)
        across += value != value_at(data, kind, max(index - 1, 0))
        down += value != value_at(data, kind, index - width if index >= width else index)
        far += value != value_at(data, kind, (index + size // 3) - size * (3 * index >= 2 * size))
        least, greatest, nonzeros = min(least, value), max(greatest, value), nonzeros + (value != 0)
        if point == count // 2:
            first_step, step = step, 0
        else:
            step = _gcd(step, value - before)
        before, slot = value, _slot(seen, times, value)
        seen[slot], order[distinct] = value, slot
        distinct, pairs = distinct + (times[slot] == 0), pairs + times[slot]
        times[slot] += 1
        if times[slot] > most:
            commonest, most = value, int(np.int64(times[slot]))

    # Where the density is smooth, a point is as likely to meet its successor as its equal.
    recurring = followed = lonely = 0
    for slot in order[:distinct]:
        weight, is_followed = min(times[slot], _SURE), times[_slot(seen, times, seen[slot] + 1)] > 0
        recurring, followed = recurring + weight * (weight > 1), followed + weight * is_followed
        lonely += weight == _SURE and not is_followed
    excess = 3 * recurring - 4 * followed - 4 * _SURE
    has_holes = lonely > 1 or (excess > 0 and excess * excess > 16 * recurring)
    spread = (count, least, greatest, distinct, commonest, most, nonzeros)
    return (*spread, max(step, first_step), has_holes, pairs, across, down, far)
