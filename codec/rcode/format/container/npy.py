"""The header of a .npy file. Nothing here unpickles."""

import ast
import math
import sys
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy_format

MAGIC = b"\x93NUMPY"
MAX_HEADER_BYTES = 2**19

# The bytes of the length field and the text's encoding, by format version.
_VERSIONS = {b"\1\0": (2, "latin1"), b"\2\0": (4, "latin1"), b"\3\0": (4, "utf8")}
_ALIGNMENT = 64
_GROWTH_DIGITS = 21  # NumPy leaves room for the slowest axis to grow to this many digits


class Layout(NamedTuple):
    dtype: np.dtype
    shape: tuple[int, ...]
    is_fortran: bool


def read_header(stream: BinaryIO) -> tuple[bytes, Layout | None]:
    """The bytes taken from `stream`, and what they say if they are the header of a .npy file."""
    taken = stream.read(len(MAGIC) + 2)
    if not taken.startswith(MAGIC) or taken[-2:] not in _VERSIONS:
        return taken, None
    field_bytes, encoding = _VERSIONS[taken[-2:]]
    field = stream.read(field_bytes)
    taken += field
    length = int.from_bytes(field, "little")
    if len(taken) + length > MAX_HEADER_BYTES:
        return taken, None
    text = stream.read(length)
    return taken + text, _parse(text, encoding) if len(text) == length else None


def _parse(text: bytes, encoding: str) -> Layout | None:
    try:
        fields = ast.literal_eval(text.decode(encoding))
        dtype = npy_format.descr_to_dtype(fields["descr"])
        # An array of zero strides has NumPy check the shape without taking memory.
        shape = np.broadcast_to(0, fields["shape"]).shape
        is_fortran = bool(fields["fortran_order"])
    except Exception:  # the parsers raise errors of many kinds
        return None
    too_large = math.prod(filter(None, (*shape, dtype.itemsize))) > sys.maxsize
    return None if dtype.hasobject or dtype.shape or too_large else Layout(dtype, shape, is_fortran)


def usual_header(dtype: np.dtype, shape: tuple[int, ...], is_fortran: bool) -> bytes:
    """The header as NumPy 2 writes it.

    Frames leave this header out, so it is part of the format and must not follow NumPy's changes.
    """
    descr = ascii(npy_format.dtype_to_descr(dtype))
    text = f"{{'descr': {descr}, 'fortran_order': {is_fortran}, 'shape': {shape}, }}"
    if shape:
        text += " " * (_GROWTH_DIGITS - len(str(shape[-1 if is_fortran else 0])))
    version = b"\1\0" if len(text) + _ALIGNMENT + 1 < 2**16 else b"\2\0"
    field_bytes, encoding = _VERSIONS[version]
    unpadded = len(MAGIC) + len(version) + field_bytes + len(text) + 1
    text += " " * (_ALIGNMENT - unpadded % _ALIGNMENT) + "\n"
    return MAGIC + version + len(text).to_bytes(field_bytes, "little") + text.encode(encoding)
