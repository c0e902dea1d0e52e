"""The models that a block may name.

Each is a module with `decode(payload, out)` and `describe(payload)`. `out` is a C-contiguous
array in native byte order that `decode` fills, or it raises FormatError. Modules load on first
use, because most of them import Numba.
"""

from enum import IntEnum
from importlib import import_module
from typing import NamedTuple

import numpy as np

from rcode import wire
from rcode.errors import FormatError

# A block's size bounds the time and memory that any one step of a decoder can take.
MAX_BLOCK_VALUES = 2**26


class Model(IntEnum):
    """The number that a block stores, by the name of the model's module."""

    STORED = 0
    ZSTD = 1
    NAMED = 2
    LANES = 3
    MIXING = 4
    WHOLE = 8
    VIEW = 9
    TEXT = 10


class Coded(NamedTuple):
    """One block of values, coded."""

    model: Model
    payload: bytes

    def nested(self) -> bytes:
        """This block as a part of another block's payload."""
        return bytes([self.model]) + wire.sized(self.payload)


def model_of(number: int) -> Model:
    try:
        return Model(number)
    except ValueError:
        raise FormatError(
            f"model {number} is unknown: upgrade rcode, or else the data is damaged"
        ) from None


def decode(model: Model, payload: memoryview, out: np.ndarray) -> None:
    import_module(f"rcode.models.{model.name.lower()}").decode(payload, out)


def decode_nested(reader: wire.Reader, out: np.ndarray) -> None:
    """Decode what `Coded.nested` wrote."""
    decode(model_of(reader.byte()), reader.sized(), out)


def describe(model: Model, payload: memoryview) -> str:
    """A few words on how a block was coded. It decodes nothing and does not import Numba."""
    return import_module(f"rcode.models.{model.name.lower()}").describe(payload)
