"""What the HDF5 filter stores with a dataset: its identifier, its name and its parameters."""

import enum
import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError

FILTER_ID = 0xC0DE  # in HDF5's range for private use
FILTER_NAME = b"rcode (to read it, install the Python package rcode-codec and import rcode.hdf5)"

LEVELS = ("default", "max")
MAX_WORDS = 16  # h5py shows no more of a filter's parameters
MAX_RANK = 8
MAX_RUN = (1 << 11) - 1
TYPES = (
    "|u1",
    "|i1",
    *(order + kind for order in "<>" for kind in ("u2", "i2", "u4", "i4", "u8", "i8")),
    *(order + kind for order in "<>" for kind in ("f2", "f4", "f8")),
)

_FIXED_WORDS = 4
_TYPE_BITS = 5


class Arrival(enum.IntEnum):
    """What the filters before this one make of a chunk."""

    UNKNOWN = 0
    VALUES = 1
    SHUFFLED = 2


class Run(NamedTuple):
    """Numbers of one of TYPES, side by side in an element."""

    type: str
    length: int


class Parameters(NamedTuple):
    """An element begins with its `runs`, and whatever is left of it is bytes."""

    level: str
    arrival: Arrival = Arrival.UNKNOWN
    item_size: int = 0
    shape: tuple[int, ...] = ()
    runs: tuple[Run, ...] = ()

    @property
    def chunk_size(self) -> int:
        return self.item_size * math.prod(self.shape)

    def words(self) -> tuple[int, ...]:
        """Runs that do not fit are left out."""
        codes = [(run.length << _TYPE_BITS) | TYPES.index(run.type) for run in self.runs]
        pairs = (
            low | (high << 16) for low, high in zip(codes[::2], [*codes[1::2], 0], strict=False)
        )
        head = LEVELS.index(self.level), int(self.arrival), self.item_size, len(self.shape)
        return (*head, *self.shape, *pairs)[:MAX_WORDS]

    def dtype(self) -> np.dtype:
        """Of an element. It has no padding, which a frame would not keep."""
        parts = [np.dtype((run.type, (run.length,) * (run.length > 1))) for run in self.runs]
        if rest := self.item_size - sum(part.itemsize for part in parts):
            parts.append(np.dtype(f"V{rest}"))
        return parts[0] if len(parts) == 1 else np.dtype([("", part) for part in parts])


def read_parameters(words: Sequence[int]) -> Parameters:
    """HDF5 leaves a user's words, the level or none, on a dataset of variable-length elements."""
    try:
        level = LEVELS[words[0] if words else 0]
        if len(words) < _FIXED_WORDS:
            return Parameters(level)
        _, arrival, item_size, rank, *rest = words
        codes = struct.unpack(f"<{2 * len(rest[rank:])}H", np.array(rest[rank:], "<u4").tobytes())
        runs = (Run(TYPES[code % (1 << _TYPE_BITS)], code >> _TYPE_BITS) for code in codes if code)
        return Parameters(level, Arrival(arrival), item_size, tuple(rest[:rank]), tuple(runs))
    except (IndexError, ValueError):
        raise FormatError(
            f"rcode's filter does not know the options {tuple(words)}: upgrade rcode, or else"
            " they are wrong"
        ) from None
