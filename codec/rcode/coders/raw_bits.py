"""Bits that no model predicts, packed low bit first, at most 32 at a time."""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import GROUP
from rcode.jit import inline
from rcode.vector import Vector, full, load_scalar_as, store, with_lane

_SLACK = 8  # each access touches a whole 64-bit word


class RawBits(NamedTuple):
    buffer: np.ndarray
    cursor: np.ndarray  # the position of the next bit


def for_writing(most_bytes: int) -> RawBits:
    return RawBits(np.empty(most_bytes + _SLACK, np.uint8), np.zeros(1, np.int64))


def for_reading(data: memoryview, spare_bytes: int) -> RawBits:
    """A copy that can be read `spare_bytes` past its end."""
    raw = for_writing(len(data) + spare_bytes)
    raw.buffer[: len(data)], raw.buffer[len(data) :] = data, 0
    return raw


def written(raw: RawBits) -> memoryview:
    return raw.buffer[: (raw.cursor[0] + 7) // 8].data


@inline
def has(raw: RawBits, size: int) -> bool:
    """Whether `size` more bytes can be read without leaving the buffer."""
    return (raw.cursor[0] >> 3) + size + _SLACK <= raw.buffer.size


@inline
def _bits_at(raw: RawBits, at: int, count: int) -> int:
    return (load_scalar_as(raw.buffer, at >> 3, np.int64) >> (at & 7)) & ((1 << count) - 1)


@inline
def read_one(raw: RawBits, count: int) -> int:
    raw.cursor[0] += count
    return _bits_at(raw, raw.cursor[0] - count, count)


@inline
def read(raw: RawBits, counts: np.ndarray, first: int) -> Vector:
    """A vector of numbers, with the lengths counts[first : first + GROUP]."""
    at, numbers = raw.cursor[0], full(GROUP, np.int32(0))
    for lane in range(GROUP):
        count = np.int64(np.uint8(counts[np.uint64(first + lane)]))
        numbers = with_lane(numbers, lane, np.int32(_bits_at(raw, at, count)))
        at += count
    raw.cursor[0] = at
    return numbers


@inline
def _append(raw: RawBits, at: int, pending: int, count: int, bits: int) -> tuple[int, int]:
    """`pending` holds the bits of the byte that `at` is in."""
    pending |= bits << (at & 7)
    store(raw.buffer, at >> 3, pending)
    return at + count, pending >> ((at & 7) + count & ~7)


@inline
def _pending(raw: RawBits) -> tuple[int, int]:
    at = raw.cursor[0]
    return at, np.int64(raw.buffer[at >> 3]) & (1 << (at & 7)) - 1


@inline
def write_one(raw: RawBits, count: int, bits: int) -> None:
    at, pending = _pending(raw)
    raw.cursor[0] = _append(raw, at, pending, count, np.int64(bits))[0]


@inline
def write(raw: RawBits, counts: np.ndarray, numbers: np.ndarray, size: int) -> None:
    at, pending = _pending(raw)
    for lane in range(size):
        at, pending = _append(raw, at, pending, counts[lane], np.int64(numbers[lane]))
    raw.cursor[0] = at
