"""Dtypes as headers store them, and arrays as plain bytes."""

import ast

import numpy as np
from numpy.lib import format as npy_format

from rcode.errors import FormatError
from rcode.format import wire

# A header names these by their place in the list, and spells out any other dtype.
COMMON = tuple(map(np.dtype, ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]))
SPELLED_OUT = 15
MAX_TEXT_BYTES = 2**19  # some 20,000 fields; Python parses as much within a second
MAX_ITEM_BYTES = 2**29

_CODES = {dtype: code for code, dtype in enumerate(COMMON)}


def pack(dtype: np.dtype) -> tuple[int, bytes]:
    """The dtype's code, and the bytes that must follow it."""
    if dtype in _CODES:
        return _CODES[dtype], b""
    if dtype.hasobject:
        raise TypeError(
            f"cannot compress dtype {dtype}: it holds references to Python objects, not values;"
            " convert it to numbers or to strings of a fixed size"
        )
    try:
        text = ascii(npy_format.dtype_to_descr(dtype)).encode()
        storable = len(text) <= MAX_TEXT_BYTES and _parse(text) == dtype
    except ValueError:
        storable = False
    if not storable:
        raise TypeError(
            f"cannot compress dtype {dtype}: it is user-defined or too large, or its fields"
            " overlap or are out of order; view it as a plain dtype or repack its fields"
        )
    return SPELLED_OUT, wire.sized(text)


def read(code: int, reader: wire.Reader) -> np.dtype:
    if code < len(COMMON):
        return COMMON[code]
    if code != SPELLED_OUT:
        raise FormatError(f"dtype {code} is unknown: upgrade rcode, or else the data is damaged")
    return _parse(bytes(reader.take(reader.varint(MAX_TEXT_BYTES))))


def _parse(text: bytes) -> np.dtype:
    try:
        dtype = npy_format.descr_to_dtype(ast.literal_eval(text.decode("ascii")))
    except Exception:  # both parsers raise errors of many kinds
        raise FormatError("the data is damaged: its dtype cannot be read") from None
    if dtype.hasobject or dtype.shape or dtype.itemsize > MAX_ITEM_BYTES:
        raise FormatError("the data is damaged: its dtype is not one that rcode writes")
    return dtype


def content_of(array: np.ndarray) -> np.ndarray:
    """The array's bytes in C order as 1-D uint8: a view where it is contiguous, else a copy."""
    if not array.nbytes:
        return np.empty(0, np.uint8)
    if not array.flags.c_contiguous:
        # A copy field by field would skip a structure's padding.
        array = (array.view(f"V{array.itemsize}") if array.dtype.names else array).copy()
    return array.reshape(-1).view(np.uint8)


def native(dtype: np.dtype) -> np.dtype:
    """`dtype` with every field in this machine's byte order."""
    # `isnative` overlooks fields that are arrays.
    return dtype if dtype.isnative and not dtype.names else dtype.newbyteorder("=")


def swap_foreign_fields(values: np.ndarray) -> None:
    """Reverse in place the bytes of all that the dtype marks as big-endian."""
    if values.dtype.names:
        for name in values.dtype.names:
            swap_foreign_fields(values[name])
    elif not values.dtype.isnative:
        values.byteswap(inplace=True)
