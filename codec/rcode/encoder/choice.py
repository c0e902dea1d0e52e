"""The choice of a model for one block of booleans or integers."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from rcode.encoder import default
from rcode.format.catalog import Coded, smallest
from rcode.format.models import stored, zstd

Level = Literal["default", "max"]

_ALWAYS_ZSTD_BELOW = 2**18  # bytes
_HIGH_RATIO, _POOR_RATIO = 1 / 512, 0.85  # beyond either zstd is quick, and may well be ahead
_PIECES, _PIECE_BYTES = 8, 2**13
_WINDOW_GAIN = 0.95  # zstd's size on a whole text, over what its pieces lead one to expect


class Settings(NamedTuple):
    """What the user asked for. `named` codes a block under a named family and predictor."""

    level: Level = "default"
    named: Callable[[np.ndarray], Coded] | None = None


def encode_numbers(values: np.ndarray, level: Level) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array of booleans or integers."""
    return best_of(default.encode(values), values, level)


def best_of(modelled: Coded, values: np.ndarray, level: Level) -> Coded:
    """What the default model made of the values, unless another model needs fewer bytes."""
    candidates, size = [modelled], len(modelled.payload)
    if _zstd_may_win(values, size):
        candidates.append(zstd.encode(values))
    if level == "max":
        from rcode.format.models import mixing

        candidates.append(mixing.encode(values))
    return smallest(*candidates)


def _zstd_may_win(values: np.ndarray, coded_size: int) -> bool:
    """Running zstd on a large block would take as long as coding it did, so look first."""
    size = stored.plain_size(values)
    if coded_size < default.LEAST_BYTES:
        return False
    if size < _ALWAYS_ZSTD_BELOW or not _HIGH_RATIO < coded_size / size < _POOR_RATIO:
        return True
    from rcode.encoder import repeats

    plain = stored.plain_bytes(values)
    if values.dtype != bool:
        pieces = plain[: size // _PIECES * _PIECES].reshape(_PIECES, -1)
        middle = (pieces.shape[1] - _PIECE_BYTES) // 2
        sample = pieces[:, middle : middle + _PIECE_BYTES].flatten()
        if len(zstd.encode(sample).payload) / sample.size * size * _WINDOW_GAIN < coded_size:
            return True
    return repeats.are_common(plain, values.itemsize, coded_size)
