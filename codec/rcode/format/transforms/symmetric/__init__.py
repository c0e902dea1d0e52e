"""Half of a symmetric matrix, with each diagonal as a column: contact maps decay along rows."""

import math

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.models import stored


def _diagonals(square: np.ndarray) -> np.ndarray:
    """A view that holds every entry or its mirror image, except the very last.

    In rows one longer than the matrix's, column d is diagonal d and then, wrapped round, the
    mirror image of diagonal n + 1 - d.
    """
    side = len(square)
    return square.reshape(-1)[:-1].reshape(side - 1, side + 1)[:, : (side + 3) // 2]


def write(values: np.ndarray, encode_part: Encode) -> Coded:
    half = encode_part(np.ascontiguousarray(_diagonals(values)))
    return Coded(Model.SYMMETRIC, half.nested() + stored.write(values[-1, -1:]).payload)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.transforms.symmetric import mirror

    side, reader = math.isqrt(out.size), wire.Reader(payload)
    if side * side != out.size or side < 2:
        raise FormatError("the data is damaged: a symmetric block is not square")
    square = out.reshape(side, side)
    half = np.empty(_diagonals(square).shape, out.dtype)
    catalog.decode_nested(reader, half)
    square[:] = 0
    _diagonals(square)[:] = half
    stored.read(reader.rest(), square[-1, -1:])
    mirror.reflect(square)


def describe(payload: memoryview) -> str:
    return "symmetric " + catalog.describe_nested(wire.Reader(payload))
