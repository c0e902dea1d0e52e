"""Streams of one packing that share a string of corrections."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rcode.errors import FormatError

MOST_BYTES = 1 << 30  # plain or packed, so that positions fit in 32 bits
PADDING = 1024  # zeros after an array, so that kernels may load and store past its end
# In kernels it widens an integer, and spares Numba a compile for each constant argument.
int64: Any = np.int64


def damaged() -> FormatError:
    return FormatError("the data is damaged: a packed stream cannot be rebuilt")


class Batch(NamedTuple):
    """Stream i is plain[plain_edges[i] : plain_edges[i + 1]], and packed likewise."""

    plain: np.ndarray  # with PADDING
    plain_edges: np.ndarray  # the first is the length of the history
    packed_edges: np.ndarray

    @classmethod
    def of(
        cls, padded: np.ndarray, plain_sizes: np.ndarray, packed_sizes: np.ndarray, history: int
    ) -> "Batch":
        """Streams of no packed bytes are left out."""
        kept = packed_sizes > 0
        return cls(padded, np.append(history, plain_sizes[kept]).cumsum(), _edges(packed_sizes))

    @classmethod
    def checked(
        cls,
        plain: np.ndarray,
        plain_sizes: Sequence[int] | np.ndarray,
        packed_sizes: Sequence[int] | np.ndarray,
        history: int,
    ) -> "Batch":
        if len(plain_sizes) != len(packed_sizes):
            raise damaged()
        sizes = np.array([plain_sizes, packed_sizes], np.float64)  # exact, and cannot overflow
        if history < 0 or (sizes < 0).any() or (sizes.sum(axis=1) > MOST_BYTES).any():
            raise damaged()
        padded = np.concatenate([plain, np.zeros(PADDING, np.uint8)])
        batch = cls.of(padded, sizes[0].astype(np.int64), sizes[1].astype(np.int64), history)
        if batch.plain_edges[-1] != len(plain) or history > MOST_BYTES // 2:
            raise damaged()
        return batch

    def room(self) -> np.ndarray:
        """Where a kernel puts the packed streams."""
        return np.empty(self.packed_edges[-1] + PADDING, np.uint8)


def _edges(sizes: np.ndarray) -> np.ndarray:
    return np.append(0, sizes[sizes > 0]).cumsum()


class Rebuilt(NamedTuple):
    """What `write` gives: the corrections, and the streams that `read` makes of them."""

    corrections: bytes
    packed: np.ndarray
