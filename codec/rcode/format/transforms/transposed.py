"""A block with its last axis first, so that a few columns or channels become rows or planes."""

from collections.abc import Iterator

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model

_PIECE, _LEAST_PIECE_ROWS = 2**15, 64


def write(values: np.ndarray, encode_part: Encode) -> Coded:
    planes = np.empty((values.shape[-1], *values.shape[:-1]), values.dtype)
    for rows, columns in _pieces(values, planes):
        columns[:] = rows.T
    return Coded(Model.TRANSPOSED, encode_part(planes).nested())


def read(payload: memoryview, out: np.ndarray) -> None:
    out = np.atleast_1d(out)
    planes = np.empty((out.shape[-1], *out.shape[:-1]), out.dtype)
    catalog.decode_nested(wire.Reader(payload), planes)
    for rows, columns in _pieces(out, planes):
        rows[:] = columns.T


def _pieces(values: np.ndarray, planes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Matching pieces of the two that stay in cache, which NumPy's own copy does not see to."""
    table, columns = values.reshape(-1, len(planes)), planes.reshape(len(planes), -1)
    step = max(_PIECE // len(planes), _LEAST_PIECE_ROWS)
    for start in range(0, len(table), step):
        yield table[start : start + step], columns[:, start : start + step]


def describe(payload: memoryview) -> str:
    return "transposed " + catalog.describe_nested(wire.Reader(payload))
