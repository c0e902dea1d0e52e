"""Codes booleans or integers: the routes' result, unless zstd or mixing needs fewer bytes."""

import numpy as np

from rcode.encoder import default, plain
from rcode.encoder.choice import Level, Settings, smallest
from rcode.format.catalog import Coded
from rcode.format.models import stored
from rcode.format.transforms.parts import INTEGER_DTYPES, with_dtype

_ALWAYS_ZSTD_BELOW = 2**18  # bytes
_HIGH_RATIO, _POOR_RATIO = 1 / 512, 0.85  # beyond either zstd is quick, and may well be ahead
_PIECES, _PIECE_BYTES = 8, 2**13
_WINDOW_GAIN = 0.95  # zstd's size on a whole text, over what its pieces lead one to expect


def encode(values: np.ndarray, settings: Settings) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array, under the named family if any."""
    if settings.named:
        return settings.named(values)
    return best_of(default.encode(values), values, settings.level)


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


def best_of(modelled: Coded, values: np.ndarray, level: Level) -> Coded:
    """What the default model made of the values, unless another model needs fewer bytes."""
    candidates, size = [modelled], len(modelled.payload)
    if _zstd_may_win(values, size):
        candidates.append(plain.encode_zstd(values))
    if level == "max":
        from rcode.encoder import mixing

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

    data = stored.plain_bytes(values)
    if values.dtype != bool:
        pieces = data[: size // _PIECES * _PIECES].reshape(_PIECES, -1)
        middle = (pieces.shape[1] - _PIECE_BYTES) // 2
        sample = pieces[:, middle : middle + _PIECE_BYTES].flatten()
        if len(plain.encode_zstd(sample).payload) / sample.size * size * _WINDOW_GAIN < coded_size:
            return True
    return repeats.are_common(data, values.itemsize, coded_size)
