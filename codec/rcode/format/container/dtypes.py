"""Dtypes as headers store them, and arrays as plain bytes."""

import ast
import re
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from rcode.errors import FormatError
from rcode.format import wire

# A header names these by their place in the list, and spells out any other dtype.
COMMON = tuple(map(np.dtype, ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]))
WITH_METADATA = 13
SPELLED_OUT = 15
MAX_TEXT_BYTES = 2**19  # some 20,000 fields; Python parses as much within a second
MAX_ITEM_BYTES = 2**29

Metadata = dict[tuple[str, ...], dict[Any, Any]]  # by the names that lead to a field

# NumPy has one name for long doubles of several layouts. The bits of the fraction tell them apart.
_LONG_DOUBLE = re.compile(r"[<>](f12|f16|c24|c32)")
_X86_FRACTION_BITS = 63
_OWN_FRACTION_BITS = np.finfo(np.longdouble).nmant
_CODES = {dtype: code for code, dtype in enumerate(COMMON)}


def pack(dtype: np.dtype) -> tuple[int, bytes]:
    """The dtype's code, and the bytes that must follow it."""
    if dtype in _CODES and not dtype.metadata:
        return _CODES[dtype], b""
    if dtype.hasobject:
        raise TypeError(
            f"cannot compress dtype {dtype}: it holds references to Python objects, not values;"
            " convert it to numbers or to strings of a fixed size"
        )
    try:
        description = npy_format.dtype_to_descr(without_metadata(dtype))
        text = ascii(description).encode()
        if _OWN_FRACTION_BITS != _X86_FRACTION_BITS and _has_long_doubles(description):
            text += b"#%d" % _OWN_FRACTION_BITS
        storable = len(text) <= MAX_TEXT_BYTES and _parse(text) == dtype
    except ValueError:
        storable = False
    if not storable:
        raise TypeError(
            f"cannot compress dtype {dtype}: it is user-defined or too large, or its fields"
            " overlap or are out of order; view it as a plain dtype or repack its fields"
        )
    if metadata := metadata_of(dtype):
        return WITH_METADATA, wire.sized(text) + wire.sized(_metadata_text(metadata))
    return SPELLED_OUT, wire.sized(text)


def read(code: int, reader: wire.Reader) -> np.dtype:
    if code < len(COMMON):
        return COMMON[code]
    if code not in (SPELLED_OUT, WITH_METADATA):
        raise FormatError(f"dtype {code} is unknown: upgrade rcode, or else the data is damaged")
    dtype = _parse(bytes(reader.take(reader.varint(MAX_TEXT_BYTES))))
    if code == SPELLED_OUT:
        return dtype
    text = bytes(reader.take(reader.varint(MAX_TEXT_BYTES)))
    try:
        return _with_metadata(dtype, ast.literal_eval(text.decode("ascii")), ())
    except Exception:  # the parser and NumPy raise errors of many kinds
        raise FormatError("the data is damaged: its dtype's metadata cannot be read") from None


def metadata_of(dtype: np.dtype, path: tuple[str, ...] = ()) -> Metadata:
    """What libraries have attached to a dtype and its fields, such as the names of an h5py enum."""
    own = dict(dtype.metadata or dtype.base.metadata or ())
    found = {path: own} if own else {}
    for name in dtype.base.names or ():
        found |= metadata_of(dtype.base[name], (*path, name))
    return found


def without_metadata(dtype: np.dtype) -> np.dtype:
    """NumPy's own `drop_metadata` fails on fields with titles."""
    return _with_metadata(dtype, {}, ()) if metadata_of(dtype) else dtype


def _metadata_text(metadata: Metadata) -> bytes:
    text = ascii(metadata)
    try:
        if len(text) <= MAX_TEXT_BYTES and ast.literal_eval(text) == metadata:
            return text.encode()
    except (ValueError, SyntaxError):
        pass
    raise TypeError(
        "the dtype's metadata is too large or holds more than Python literals, and would be lost:"
        " pass array.view(numpy.lib.format.drop_metadata(array.dtype))"
    )


def _with_metadata(dtype: np.dtype, metadata: Metadata, path: tuple[str, ...]) -> np.dtype:
    if dtype.shape:
        return np.dtype((_with_metadata(dtype.base, metadata, path), dtype.shape))
    if dtype.names and dtype.fields:
        fields = [dtype.fields[name] for name in dtype.names]
        layout: Any = {
            "names": dtype.names,
            "formats": [_with_metadata(dtype[n], metadata, (*path, n)) for n in dtype.names],
            "offsets": [field[1] for field in fields],
            "titles": [field[2] if len(field) > 2 else None for field in fields],
            "itemsize": dtype.itemsize,
        }
        dtype = np.dtype(layout)
    else:
        dtype = np.dtype(dtype.str)
    return np.dtype(dtype, metadata=metadata[path]) if path in metadata else dtype


def _has_long_doubles(description: Any) -> bool:
    if isinstance(description, str):
        return bool(_LONG_DOUBLE.fullmatch(description))
    return any(_has_long_doubles(field[1]) for field in description)


def _parse(text: bytes) -> np.dtype:
    bits = int(mark[1]) if (mark := re.search(rb"#(\d{1,3})$", text)) else _X86_FRACTION_BITS
    try:
        description = ast.literal_eval(text.decode("ascii"))
        is_foreign = bits != _OWN_FRACTION_BITS and _has_long_doubles(description)
        dtype = None if is_foreign else npy_format.descr_to_dtype(description)
    except Exception:  # both parsers raise errors of many kinds
        raise FormatError("the data is damaged: its dtype cannot be read") from None
    if dtype is None:
        raise FormatError(
            f"the data holds long doubles with {bits} bits of fraction, and this system's have"
            f" {_OWN_FRACTION_BITS}: read it on the kind of system that wrote it"
        )
    if dtype.hasobject or dtype.shape or dtype.itemsize > MAX_ITEM_BYTES:
        raise FormatError("the data is damaged: its dtype is not one that rcode writes")
    return dtype


def native(dtype: np.dtype) -> np.dtype:
    """`dtype` as models take it: every field in this machine's byte order, and no metadata."""
    # `isnative` overlooks fields that are arrays.
    if dtype.isnative and not dtype.names and not dtype.metadata:
        return dtype
    return without_metadata(dtype).newbyteorder("=")


def swap_foreign_fields(values: np.ndarray) -> None:
    """Reverse in place the bytes of all that the dtype marks as big-endian."""
    if values.dtype.names:
        for name in values.dtype.names:
            swap_foreign_fields(values[name])
    elif not values.dtype.isnative:
        values.byteswap(inplace=True)
