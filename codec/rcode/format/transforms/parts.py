"""Parts that name their own dtype, as the text, view and whole transforms store them."""

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded

# A payload names a dtype by its place here, as a frame does. Integers come narrowest first.
INTEGER_DTYPES = tuple(map(np.dtype, ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")))
DTYPES = (*INTEGER_DTYPES, *map(np.dtype, ("f4", "f8", "f2")))


def damaged(cause: str) -> FormatError:
    return FormatError(f"the data is damaged: {cause}")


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
