"""The parts that the text, view and whole models take their input apart into."""

import numpy as np

from rcode.encoder import choice
from rcode.encoder.choice import Level, Settings
from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, smallest
from rcode.format.models import stored, zstd

LEAST_BYTES = 256  # fewer do not pay for being taken apart

# A payload names a dtype by its place here, as a frame does. Integers come narrowest first.
INTEGER_DTYPES = tuple(map(np.dtype, ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")))
DTYPES = (*INTEGER_DTYPES, *map(np.dtype, ("f4", "f8", "f2")))


def damaged(cause: str) -> FormatError:
    return FormatError(f"the data is damaged: {cause}")


def encode_numbers(values: np.ndarray, settings: Settings) -> Coded:
    """Code the data's own booleans or integers, under the named family if there is one."""
    if settings.named:
        return settings.named(values)
    return choice.encode_numbers(values, settings.level)


def encode_plain(data: np.ndarray, level: Level) -> Coded:
    """Code bytes in which no numbers are sought."""
    coded = zstd.encode(data)
    if len(coded.payload) >= data.size:
        coded = stored.encode(data)
    if level == "max":
        from rcode.format.models import mixing

        coded = smallest(coded, mixing.encode_bytes(data))
    return coded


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


def zstd_size(values: np.ndarray) -> int:
    return len(zstd.encode(values).payload)


def trial_size(values: np.ndarray) -> int:
    """What the default level needs for a sample. Both levels decide by this, and so agree."""
    return len(choice.encode_numbers(narrowed(values), "default").payload)


def encode_integers(values: np.ndarray, settings: Settings) -> bytes:
    return with_dtype(encode_numbers(values, settings), values.dtype)


def with_dtype(coded: Coded, dtype: np.dtype) -> bytes:
    """A part that names its own dtype, for `decode_integers`."""
    return bytes([DTYPES.index(dtype)]) + coded.nested()


def decode_integers(reader: wire.Reader, shape: tuple[int, ...]) -> np.ndarray:
    values = np.empty(shape, INTEGER_DTYPES[reader.varint(len(INTEGER_DTYPES) - 1)])
    catalog.decode_nested(reader, values)
    return values


def describe_integers(reader: wire.Reader) -> str:
    reader.byte()
    return catalog.describe_nested(reader)
