"""Bits that no model predicts, packed low bit first. Buffers have SLACK bytes past their end."""

import numpy as np

from rcode.jit import inline
from rcode.vector import load_scalar_as, store

SLACK = 8  # each access touches a whole 64-bit word


@inline
def read(buffer: np.ndarray, at: int, count: int) -> int:
    """The `count` bits, at most 32, at bit position `at`."""
    return (load_scalar_as(buffer, at >> 3, np.int64) >> (at & 7)) & ((1 << count) - 1)


@inline
def write(buffer: np.ndarray, at: int, count: int, bits: int) -> int:
    """Append `count` bits at bit position `at`; return the next position."""
    kept = buffer[at >> 3] & ((1 << (at & 7)) - 1)
    store(buffer, at >> 3, np.int64(kept | bits << (at & 7)))
    return at + count
