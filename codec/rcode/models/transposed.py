"""A table with its axes swapped, so that each of a few long columns becomes a row."""

import numpy as np

from rcode import wire
from rcode.models import catalog
from rcode.models.catalog import Coded, Encode, Model

_NARROW = 64  # columns: too few for a row's own scale to show
_TALL = 16  # rows for each column


def suits(values: np.ndarray) -> bool:
    return values.ndim == 2 and 1 < values.shape[1] < min(_NARROW, len(values) // _TALL)


def encode(values: np.ndarray, encode_part: Encode) -> Coded:
    return Coded(Model.TRANSPOSED, encode_part(np.ascontiguousarray(values.T)).nested())


def decode(payload: memoryview, out: np.ndarray) -> None:
    table = out.reshape(-1, out.shape[-1] if out.ndim else 1)
    columns = np.empty(table.shape[::-1], out.dtype)
    catalog.decode_nested(wire.Reader(payload), columns)
    table[:] = columns.T


def describe(payload: memoryview) -> str:
    return "transposed " + catalog.describe_nested(wire.Reader(payload))
