"""The choice of a model for one block of booleans or integers."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from rcode.models import stored, zstd
from rcode.models.catalog import Coded

Level = Literal["default", "max"]


class Settings(NamedTuple):
    """What the user asked for. `named` codes a block under a named family and predictor."""

    level: Level = "default"
    named: Callable[[np.ndarray], Coded] | None = None


def encode_numbers(values: np.ndarray, level: Level) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array of booleans or integers."""
    return min(stored.encode(values), zstd.encode(values), key=lambda coded: len(coded.payload))
