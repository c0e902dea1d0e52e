"""Values as they are, for data that no model shrinks. Booleans take one bit each."""

import numpy as np

from rcode.errors import FormatError
from rcode.format.catalog import Coded, Model


def plain_bytes(values: np.ndarray) -> np.ndarray:
    """The values' bytes, which are little-endian on every machine that Numba runs on."""
    if values.dtype == bool:
        return np.packbits(values)
    return values.reshape(-1).view(np.uint8)


def plain_size(values: np.ndarray) -> int:
    return (values.size + 7) // 8 if values.dtype == bool else values.nbytes


def write(values: np.ndarray) -> Coded:
    return Coded(Model.STORED, plain_bytes(values).tobytes())


def read(payload: memoryview, out: np.ndarray) -> None:
    if len(payload) != plain_size(out):
        raise FormatError("the data is damaged: a block has the wrong length")
    if out.dtype == bool:
        out.reshape(-1)[:] = np.unpackbits(np.frombuffer(payload, np.uint8), count=out.size)
    else:
        out.reshape(-1).view(np.uint8)[:] = np.frombuffer(payload, np.uint8)


def describe(payload: memoryview) -> str:
    return "stored"
