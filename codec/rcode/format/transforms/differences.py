"""Each value less the one before: for time stamps and totals too large for a float32 to follow."""

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model


def write(values: np.ndarray, encode_part: Encode) -> Coded:
    """The first change is made like the second, so that a ramp's are all alike."""
    words = values.reshape(-1).view(f"u{values.itemsize}")
    changes = np.zeros_like(words)
    np.subtract(words[1:], words[:-1], out=changes[1:])
    changes[0] = changes[1 % len(words)]
    part = encode_part(changes.view(f"i{values.itemsize}").reshape(values.shape))
    return Coded(Model.DIFFERENCES, wire.varint(int((words[:1] - changes[:1])[0])) + part.nested())


def read(payload: memoryview, out: np.ndarray) -> None:
    reader, words = wire.Reader(payload), out.reshape(-1).view(f"u{out.itemsize}")
    first = reader.varint(np.iinfo(words.dtype).max)
    catalog.decode_nested(reader, out.view(f"i{out.itemsize}"))
    words[:1] += words.dtype.type(first)
    np.cumsum(words, dtype=words.dtype, out=words)


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    reader.varint()
    return "differences, " + catalog.describe_nested(reader)
