"""Recognises a .npy file by its header. Nothing here unpickles."""

import ast
import functools
import math
import sys
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from rcode.format.container.npy import MAGIC, MAX_HEADER_BYTES, VERSIONS


class Layout(NamedTuple):
    dtype: np.dtype
    shape: tuple[int, ...]
    is_fortran: bool


def read_header(stream: BinaryIO) -> tuple[bytes, Layout | None]:
    """The bytes taken from `stream`, and what they say if they are the header of a .npy file."""
    taken = stream.read(len(MAGIC) + 2)
    if not taken.startswith(MAGIC) or taken[-2:] not in VERSIONS:
        return taken, None
    field_bytes, encoding = VERSIONS[taken[-2:]]
    field = stream.read(field_bytes)
    taken += field
    length = int.from_bytes(field, "little")
    if len(taken) + length > MAX_HEADER_BYTES:
        return taken, None
    text = stream.read(length)
    return taken + text, _parse(text, encoding) if len(text) == length else None


@functools.lru_cache(4)  # an archive's members often have one header, and parsing is slow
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
