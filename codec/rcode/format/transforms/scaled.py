"""Values as offset + step * high + low: for multiples of a step, and for numbers over 32 bits."""

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model

_HALF_BITS = 32


def above(values: np.ndarray, least: int) -> np.ndarray:
    """values - least, in the unsigned twin of the values' dtype."""
    return (values - values.dtype.type(least)).view(f"u{values.itemsize}")


def write(least: int, step: int, values: np.ndarray, encode_part: Encode) -> Coded:
    """For values that are `least` plus fewer than 2**32 whole steps."""
    words = above(values, least)
    high = words // words.dtype.type(step)
    part = encode_part(high.astype(f"u{min(values.itemsize, 4)}", copy=False))
    offset = least % (1 << (8 * values.itemsize))
    return Coded(Model.SCALED, wire.varint(offset, step, False) + part.nested())


def write_halves(values: np.ndarray, encode_part: Encode) -> Coded:
    """For any 64-bit values. Both halves are signed, so that small negative values stay small."""
    low = values.astype(np.int32)
    high = ((values.view(np.int64) - low) >> _HALF_BITS).astype(np.int32)
    parts = encode_part(high).nested() + encode_part(low).nested()
    return Coded(Model.SCALED, wire.varint(0, 1 << _HALF_BITS, True) + parts)


def read(payload: memoryview, out: np.ndarray) -> None:
    reader, words = wire.Reader(payload), out.view(f"u{out.itemsize}")
    largest = np.iinfo(words.dtype).max
    offset, step, has_low = reader.varint(largest), reader.varint(largest), reader.varint(1)
    part = np.empty(out.shape, f"{'i' if has_low else 'u'}{min(out.itemsize, 4)}")
    catalog.decode_nested(reader, part)
    words[...] = part
    words *= words.dtype.type(step)
    words += words.dtype.type(offset)
    if has_low:
        catalog.decode_nested(reader, part)
        np.add(words, part, out=words, dtype=words.dtype, casting="unsafe")


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    _, step, has_low = reader.varint(), reader.varint(), reader.varint()
    high = catalog.describe_nested(reader)
    return f"halves, {catalog.describe_nested(reader)}" if has_low else f"step {step}, {high}"
