"""Whole numbers stored as floats, coded as integers.

A marker takes the place of each exception (NaN, infinity, −0.0, a fraction), and the
exceptions' bits follow as a second part.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.transforms import parts


def write(integers: bytes, count: int = 0, marker: int = 0, exceptions: bytes = b"") -> Coded:
    """From parts that name their dtypes: the integers, and the bits of `count` exceptions."""
    marked = wire.signed_varint(marker) + exceptions if count else b""
    return Coded(Model.WHOLE, integers + wire.varint(count) + marked)


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype.kind != "f" or out.dtype not in parts.DTYPES:
        raise parts.damaged("a block of floats has another dtype")
    reader = wire.Reader(payload)
    integers = parts.decode_integers(reader, out.shape)
    with np.errstate(over="ignore"):
        out[...] = integers
    if count := reader.varint(out.size):
        marked = integers == np.int64(reader.signed_varint(2**63 - 1))
        if np.count_nonzero(marked) != count:
            raise parts.damaged("floats and their exceptions disagree")
        bits_of(out)[marked] = parts.decode_integers(reader, (count,))


def describe(payload: memoryview) -> str:
    return f"whole floats: {parts.describe_integers(wire.Reader(payload))}"


def bits_of(values: np.ndarray) -> np.ndarray:
    return values.view(f"u{values.dtype.itemsize}")
