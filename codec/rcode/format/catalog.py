"""The models that a block may name.

Each is a module with `write`, `read(payload, out)` and `describe(payload)`. `write` takes a plan,
if the model has any choices, and the values; a transform also takes the coder for its parts.
`out` is a C-contiguous array in native byte order that `read` fills, or it raises FormatError.
Modules load on first use, because most of them import Numba.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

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

_ANY, _INTEGERS, _NUMBERS = "", "biu", "biuf"


class Model(IntEnum):
    """The number that a block stores, the module under `format`, and the dtype kinds it takes."""

    STORED = 0, "models.stored", _ANY
    ZSTD = 1, "models.zstd", _ANY
    NAMED = 2, "models.named", _ANY
    LANES = 3, "models.lanes", _INTEGERS
    MIXING = 4, "models.mixing", _ANY
    TRANSPOSED = 5, "transforms.transposed", _INTEGERS
    SYMMETRIC = 6, "transforms.symmetric", _INTEGERS
    SPARSE = 7, "transforms.sparse", _INTEGERS
    WHOLE = 8, "transforms.whole", _ANY
    VIEW = 9, "transforms.view", _ANY
    TEXT = 10, "transforms.text", _ANY
    PALETTE = 11, "transforms.palette", _INTEGERS
    SCALED = 12, "transforms.scaled", _INTEGERS
    DIFFERENCES = 13, "transforms.differences", _INTEGERS
    EDGES = 14, "models.edges", _INTEGERS
    SORTED = 15, "transforms.sorted", _INTEGERS
    REGIONS = 16, "models.regions", _INTEGERS
    CODEBOOK = 17, "models.codebook", "iu"
    SUBSETS = 18, "models.subsets", "b"
    RESHAPED = 19, "transforms.reshaped", _INTEGERS
    COPIES = 20, "transforms.copies", _INTEGERS
    LATTICE = 21, "transforms.lattice", _NUMBERS
    RANKS = 22, "transforms.ranks", _NUMBERS
    TABLE = 23, "transforms.table", "u"
    STRINGS = 24, "models.strings", "u"
    LAST_STEP = 25, "models.lanes.last_step", "b"
    CSR = 26, "transforms.csr", "biufc"
    LAYOUT = 27, "transforms.layout", "u"
    ENTRIES = 28, "transforms.entries", "u"
    CONDITIONED = 29, "models.conditioned", _INTEGERS
    PRIMED = 30, "models.primed", _INTEGERS

    module: str
    kinds: str

    def __new__(cls, number: int, module: str = "", kinds: str = _ANY) -> "Model":
        model = int.__new__(cls, number)
        model._value_, model.module, model.kinds = number, module, kinds
        return model


class Coded(NamedTuple):
    """One block of values, coded."""

    model: Model
    payload: bytes

    def nested(self) -> bytes:
        """This block as a part of another block's payload."""
        return bytes([self.model]) + wire.sized(self.payload)


Encode = Callable[[np.ndarray], Coded]


Watcher = Callable[[Model, memoryview, Any], None]


class _Nesting(threading.local):
    """Where this thread is among the parts of the block that it reads."""

    depth = 0
    allowance = 0
    is_spread = False
    watcher: Watcher | None = None


_nesting = _Nesting()


def _one_level_down(call: Callable[..., Any], *arguments: Any) -> Any:
    """No context manager, because Ctrl-C can land on entry to its exit and leave the depth up."""
    if (depth := _nesting.depth) == MAX_DEPTH:
        raise FormatError("the data is damaged: its models are nested too deeply")
    try:
        _nesting.depth = depth + 1
        return call(*arguments)
    finally:
        _nesting.depth = depth


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Show `watcher` each part that this thread decodes, with its values, or describes."""
    before, _nesting.watcher = _nesting.watcher, watcher
    try:
        yield
    finally:
        _nesting.watcher = before


def model_of(number: int) -> Model:
    try:
        return Model(number)
    except ValueError:
        raise FormatError(
            f"model {number} is unknown: upgrade rcode, or else the data is damaged"
        ) from None


@cache
def _module_of(model: Model) -> ModuleType:
    return import_module(f"rcode.format.{model.module}")


def decode(model: Model, payload: memoryview, out: np.ndarray) -> None:
    if not _nesting.depth:
        _nesting.allowance = MAX_PART_VALUES * out.nbytes + SPARE_PART_VALUES
        _nesting.is_spread = False
    _nesting.allowance -= out.size
    if _nesting.allowance < 0:
        raise FormatError("the data is damaged: a block's parts are larger than it can use")
    if model.kinds and (out.dtype.kind not in model.kinds or not out.size):
        raise FormatError("the data is damaged: a block's model does not fit its dtype")
    _one_level_down(_module_of(model).read, payload, out)
    if _nesting.watcher:
        _nesting.watcher(model, payload, out)


@contextmanager
def spread_over(cells: int) -> Iterator[None]:
    """Give a table that holds a sparse matrix an allowance of its own. These do not nest."""
    if _nesting.is_spread:
        raise FormatError("the data is damaged: its models are nested too deeply")
    kept = _nesting.allowance
    _nesting.allowance, _nesting.is_spread = MAX_DEPTH * cells + SPARE_PART_VALUES, True
    try:
        yield
    finally:
        _nesting.allowance, _nesting.is_spread = kept, False


def allow_workspace(size: int) -> None:
    """Let a layout's parts fill its workspace too. It is no part of another, so this is once."""
    if _nesting.depth > 1:
        raise FormatError("the data is damaged: a layout lies within another model")
    _nesting.allowance += MAX_PART_VALUES * size


def decode_nested(reader: wire.Reader, out: np.ndarray) -> None:
    """Decode what `Coded.nested` wrote."""
    decode(model_of(reader.byte()), reader.sized(), out)


def describe(model: Model, payload: memoryview) -> str:
    """A few words on how a block was coded. It decodes nothing and does not import Numba."""
    if _nesting.watcher:
        _nesting.watcher(model, payload, None)
    return _one_level_down(_module_of(model).describe, payload)


def describe_nested(reader: wire.Reader) -> str:
    return describe(model_of(reader.byte()), reader.sized())
