"""Bits that no model predicts, packed low bit first, at most 32 at a time."""

from typing import NamedTuple

import numpy as np

from rcode.kernels.jit import inline
from rcode.kernels.vector import load_scalar_as, lowest_one, store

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
def read(raw: RawBits, counts: np.ndarray, numbers: np.ndarray, lanes: int) -> None:
    """For each lane in the mask, read its count of bits into the low bits of its number."""
    at = raw.cursor[0]
    while lanes:
        lane = lowest_one(np.uint64(lanes))
        lanes &= lanes - 1
        bits = load_scalar_as(raw.buffer, at >> 3, np.int64) >> (at & 7)
        numbers[lane] |= bits & (1 << counts[lane]) - 1
        at += counts[lane]
    raw.cursor[0] = at


@inline
def write(raw: RawBits, counts: np.ndarray, numbers: np.ndarray, lanes: int) -> None:
    """For each lane in the mask, write its number in its count of bits."""
    at = raw.cursor[0]
    pending = raw.buffer[at >> 3] & (1 << (at & 7)) - 1  # the bits of the byte that `at` is in
    while lanes:
        lane = lowest_one(np.uint64(lanes))
        lanes &= lanes - 1
        pending |= np.int64(numbers[lane]) << (at & 7)
        store(raw.buffer, at >> 3, pending)
        at, pending = at + counts[lane], pending >> ((at & 7) + counts[lane] & ~7)
    raw.cursor[0] = at
