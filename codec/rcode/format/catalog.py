"""The models that a block may name.

Each is a module with `read(payload, out)` and `describe(payload)`. `out` is a C-contiguous
array in native byte order that `read` fills, or it raises FormatError. Modules load on first
use, because most of them import Numba.
"""

import threading
from collections.abc import Callable
from enum import IntEnum
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format import wire

# A block's size bounds the time and memory that any one step of a decoder can take.
MAX_BLOCK_VALUES = 2**26
# Parts of parts must not multiply that: they nest this deep at most, and all of a block's parts
# together hold at most this many values for each of its bytes, and a few more.
MAX_DEPTH = 12
MAX_PART_VALUES = 64
SPARE_PART_VALUES = 2**16


class Model(IntEnum):
    """The number that a block stores, by the name of the model's module."""

    STORED = 0
    ZSTD = 1
    NAMED = 2
    LANES = 3
    MIXING = 4
    TRANSPOSED = 5
    SYMMETRIC = 6
    SPARSE = 7
    WHOLE = 8
    VIEW = 9
    TEXT = 10
    PALETTE = 11
    SCALED = 12
    DIFFERENCES = 13
    EDGES = 14
    SORTED = 15
    REGIONS = 16


_FINAL_MODELS = frozenset(
    {Model.STORED, Model.ZSTD, Model.NAMED, Model.LANES, Model.MIXING, Model.EDGES, Model.REGIONS}
)
_INTEGER_MODELS = frozenset(
    {Model.LANES, Model.TRANSPOSED, Model.SYMMETRIC, Model.SPARSE}
    | {Model.PALETTE, Model.SCALED, Model.DIFFERENCES, Model.EDGES, Model.SORTED, Model.REGIONS}
)


class Coded(NamedTuple):
    """One block of values, coded."""

    model: Model
    payload: bytes

    def nested(self) -> bytes:
        """This block as a part of another block's payload."""
        return bytes([self.model]) + wire.sized(self.payload)


Encode = Callable[[np.ndarray], Coded]


def smallest(*candidates: Coded) -> Coded:
    return min(candidates, key=lambda coded: len(coded.payload))


class _Nesting(threading.local):
    """Where this thread is among the parts of the block that it reads."""

    depth = 0
    allowance = 0

    def __enter__(self) -> None:
        if self.depth == MAX_DEPTH:
            raise FormatError("the data is damaged: its models are nested too deeply")
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


_nesting = _Nesting()


def model_of(number: int) -> Model:
    try:
        return Model(number)
    except ValueError:
        raise FormatError(
            f"model {number} is unknown: upgrade rcode, or else the data is damaged"
        ) from None


def _module_of(model: Model) -> ModuleType:
    folder = "models" if model in _FINAL_MODELS else "transforms"
    return import_module(f"rcode.format.{folder}.{model.name.lower()}")


def decode(model: Model, payload: memoryview, out: np.ndarray) -> None:
    if not _nesting.depth:
        _nesting.allowance = MAX_PART_VALUES * out.nbytes + SPARE_PART_VALUES
    _nesting.allowance -= out.size
    if _nesting.allowance < 0:
        raise FormatError("the data is damaged: a block's parts are larger than it can use")
    if model in _INTEGER_MODELS and (out.dtype.kind not in "biu" or not out.size):
        raise FormatError("the data is damaged: a block's model does not fit its dtype")
    with _nesting:
        _module_of(model).read(payload, out)


def decode_nested(reader: wire.Reader, out: np.ndarray) -> None:
    """Decode what `Coded.nested` wrote."""
    decode(model_of(reader.byte()), reader.sized(), out)


def describe(model: Model, payload: memoryview) -> str:
    """A few words on how a block was coded. It decodes nothing and does not import Numba."""
    with _nesting:
        return _module_of(model).describe(payload)


def describe_nested(reader: wire.Reader) -> str:
    return describe(model_of(reader.byte()), reader.sized())
