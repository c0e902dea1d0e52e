"""One family and one predictor of the papers, followed exactly at every value."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rcode.errors import FormatError
from rcode.format import names, wire
from rcode.format.catalog import Coded, Model


class OutsideModel(ValueError):
    """A value that the family or the predictor cannot code, at a `position` in C order."""

    def __init__(self, value: Any, position: int, reason: str) -> None:
        super().__init__(value, position, reason)
        self.value, self.position, self.reason = value, position, reason

    def __str__(self) -> str:
        return f"the value {self.value} at position {self.position} {self.reason}"


def encoder(family: Any, predictor: Any) -> Callable[[np.ndarray], Coded]:
    """What codes a block under this pair. Each is an object or a name, or None for the default."""
    from rcode.format.models.named import blocks
    from rcode.format.models.named.pair import Pair

    pair = Pair.of(family, predictor)
    return lambda values: Coded(Model.NAMED, blocks.encode(pair, values).payload)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.named import blocks

    blocks.decode(*_read_names(payload), payload[1:], out)


def describe(payload: memoryview) -> str:
    return ", ".join(_read_names(payload))


def pack_names(family: str, predictor: str) -> bytes:
    return bytes([names.FAMILIES.index(family) << 4 | names.PREDICTORS.index(predictor)])


def _read_names(payload: memoryview) -> tuple[str, str]:
    family, predictor = divmod(wire.Reader(payload).byte(), 1 << 4)
    if family >= len(names.FAMILIES) or predictor >= len(names.PREDICTORS):
        raise FormatError(
            "a block's family or predictor is unknown: upgrade rcode, or else the data is damaged"
        )
    return names.FAMILIES[family], names.PREDICTORS[predictor]
