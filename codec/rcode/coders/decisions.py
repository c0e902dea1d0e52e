"""A serial arithmetic coder of binary decisions, as a value that a kernel keeps in registers.

The interval [low, high] never carries: a byte leaves it once both ends agree on that byte.
One function both writes and reads. A reader's stream is read-only, which a kernel can tell
from its type.
"""

from typing import NamedTuple

import numpy as np

from rcode.kernels.jit import inline
from rcode.kernels.vector import either, rarely, store

PROBABILITY_BITS = 24  # a certain decision then costs about 1e-7 bit
CERTAIN = 1 << PROBABILITY_BITS
WINDOW_BYTES = 7  # the most that leaves int64 arithmetic without a sign to mind
_WINDOW = (1 << (8 * WINDOW_BYTES)) - 1
_TOP_BYTE = 8 * (WINDOW_BYTES - 1)


class Interval(NamedTuple):
    low: int
    high: int
    point: int  # the reader's window on the stream
    position: int  # past the stream's end, a reader sees zeros and a writer only counts


def for_writing(capacity: int) -> tuple[Interval, np.ndarray]:
    return Interval(0, _WINDOW, 0, 0), np.empty(capacity, np.uint8)


def for_reading(payload: bytes | bytearray | memoryview) -> tuple[Interval, np.ndarray]:
    padded = bytes(payload) + bytes(WINDOW_BYTES)
    point = int.from_bytes(padded[:WINDOW_BYTES], "big")
    return Interval(0, _WINDOW, point, WINDOW_BYTES), np.frombuffer(padded, np.uint8)


def finish(interval: Interval, stream: np.ndarray) -> bytes:
    """All that was written. The last byte, followed by zeros, lies inside the interval."""
    return stream[: interval.position].tobytes() + bytes([(interval.low >> _TOP_BYTE) + 1])


@inline
def code(
    interval: Interval, stream: np.ndarray, reading: bool, bit: bool, chance: int
) -> tuple[Interval, bool]:
    """Write `bit`, or read one in its place. `chance` / CERTAIN is that of a 1, in (0, 1)."""
    low, high, point, position = interval
    split = low + ((high - low) >> PROBABILITY_BITS) * chance
    if reading:
        bit = point <= split
    low, high = either(bit, low, split + 1), either(bit, split, high)
    while rarely(((low ^ high) >> _TOP_BYTE) == 0):
        inside = position < len(stream)
        if reading:
            point = ((point << 8) | (stream[position] if inside else 0)) & _WINDOW
        elif inside:
            store(stream, position, np.uint8(low >> _TOP_BYTE))
        position += 1
        low, high = (low << 8) & _WINDOW, ((high << 8) | 0xFF) & _WINDOW
    return Interval(low, high, point, position), bit
