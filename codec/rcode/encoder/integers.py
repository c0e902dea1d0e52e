"""The way from booleans or integers to the routes, or to the family that the user named."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rcode.encoder.choice import LEAST_BYTES, Level, Settings
from rcode.encoder.narrowing import narrowed
from rcode.format.catalog import Coded
from rcode.format.models import stored
from rcode.format.transforms.parts import with_dtype


def encode(values: np.ndarray, settings: Settings) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array, under the named family if any."""
    if settings.named:
        return settings.named(values)
    if stored.plain_size(values) < LEAST_BYTES:
        return stored.write(values)
    return _best()(values, settings.level)


@cache
def _best() -> Callable[[np.ndarray, Level], Coded]:
    """The routes import Numba, so they load late; and an import statement takes a microsecond."""
    from rcode.encoder import routes

    return routes.encode


def encode_with_dtype(values: np.ndarray, settings: Settings) -> bytes:
    """A part for `parts.decode_integers`."""
    return with_dtype(encode(values, settings), values.dtype)


def trial_size(values: np.ndarray) -> int:
    """What the default level needs for a sample. Both levels decide by this, and so agree."""
    return len(encode(narrowed(values), Settings()).payload)
