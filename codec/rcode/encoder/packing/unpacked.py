"""Streams before and after they are unpacked."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.packing.batch import MOST_BYTES, PADDING, Batch, Rebuilt


def read_only(data: wire.Bytes | np.ndarray) -> np.ndarray:
    """One type of array for all inputs, so that a kernel compiles once."""
    return np.frombuffer(np.frombuffer(data, np.uint8).data.toreadonly(), np.uint8)


class PackedStreams(NamedTuple):
    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def total(self) -> int:
        return int((self.ends - self.starts).sum())


class Output(NamedTuple):
    """What an unpacking kernel fills. The sizes of a declined stream stay 0."""

    plain: np.ndarray  # with PADDING beyond the most that it may hold
    plain_sizes: np.ndarray
    packed_sizes: np.ndarray

    @classmethod
    def empty(cls, streams: PackedStreams, most_bytes: int) -> "Output":
        sizes = np.zeros((2, len(streams.starts)), np.int64)
        return cls(np.empty(most_bytes + PADDING, np.uint8), sizes[0], sizes[1])


class Unpacked:
    """`plain` has `history` bytes of the piece before, and then each stream's bytes."""

    def __init__(
        self,
        streams: PackedStreams,
        output: Output,
        rebuild: Callable[[Batch], Rebuilt | None],
        history: int = 0,
    ) -> None:
        self.plain_sizes, self.packed_sizes = output.plain_sizes, output.packed_sizes
        self.history = history
        size = history + int(self.plain_sizes.sum())
        self._padded = output.plain[: size + PADDING]
        self._padded[size:] = 0
        self.plain = self._padded[:size]
        self._ranges, self._rebuild = streams, rebuild

    def corrections(self) -> bytes | None:
        """What `pack` needs. None unless the streams rebuilt with it equal the originals."""
        if self.packed_sizes.sum() > MOST_BYTES:
            return None
        batch = Batch.of(self._padded, self.plain_sizes, self.packed_sizes, self.history)
        rebuilt = self._rebuild(batch)
        return rebuilt.corrections if rebuilt and self._equals(rebuilt.packed) else None

    def _equals(self, packed: np.ndarray) -> bool:
        data, starts, _ = self._ranges
        spans = zip(starts.tolist(), (starts + self.packed_sizes).tolist(), strict=True)
        return packed.tobytes() == b"".join([data.data[start:end] for start, end in spans])
