"""The way from any array or any bytes to the models."""

import numpy as np

from rcode.models import choice, zstd
from rcode.models.catalog import Coded
from rcode.models.choice import Settings
from rcode.models.view import View


def encode_array(values: np.ndarray, settings: Settings) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array of any fixed-size dtype."""
    if values.dtype.kind not in "biu":
        return zstd.encode(values)
    if settings.named:
        return settings.named(values)
    return choice.encode_numbers(values, settings.level)


def encode_bytes(data: np.ndarray, settings: Settings, view: View | None = None) -> Coded:
    """Code a non-empty 1-D array of uint8 that holds a part of a file."""
    return encode_array(data, settings)
