"""Each value less the one before: for time stamps and totals too large for a float32 to follow."""

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model


def write(values: np.ndarray, encode_part: Encode) -> Coded:
    words = values.reshape(-1).view(f"u{values.itemsize}")
    changes = np.diff(words, prepend=words[0]).view(f"i{values.itemsize}").reshape(values.shape)
    return Coded(Model.DIFFERENCES, wire.varint(int(words[0])) + encode_part(changes).nested())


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
