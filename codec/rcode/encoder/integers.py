"""The way from booleans or integers to the routes, or to the family that the user named."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rcode.encoder.choice import LEAST_BYTES, Level, Settings
from rcode.format.catalog import Coded
from rcode.format.models import stored
from rcode.format.transforms.parts import INTEGER_DTYPES, with_dtype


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


def narrowest_dtype(least: int, greatest: int) -> np.dtype:
    if least >= 0 and greatest <= 1:
        return np.dtype(bool)
    return next(
        dtype
        for dtype in INTEGER_DTYPES[1:]
        if np.iinfo(dtype).min <= least and greatest <= np.iinfo(dtype).max
    )


def narrowed(values: np.ndarray) -> np.ndarray:
    """The same integers, C-contiguous, in the narrowest dtype that holds them."""
    values = np.ascontiguousarray(values)  # a table's column is slow to walk, so do it once
    return values.astype(narrowest_dtype(int(values.min()), int(values.max())), copy=False)
