"""Values as ranks among those that occur: for labels, rounded multiples and constant blocks."""

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.transforms.scaled import above

MAX_ENTRIES = 2**16

_DENSE_SPAN = 2**20  # up to here, a table over the range is quicker than sorting
_PIECE = 2**15


def is_dense(span: int, values: np.ndarray) -> bool:
    return span < min(_DENSE_SPAN, 16 * values.size)


def _rank_dtype(count: int) -> np.dtype:
    return np.dtype(bool) if count == 2 else np.min_scalar_type(count - 1)


def write(entries: np.ndarray, values: np.ndarray, encode_part: Encode) -> Coded:
    """`entries` hold every value, and are sorted if there are more than two."""
    words = entries.view(f"u{entries.itemsize}")
    steps = np.diff(words, prepend=words.dtype.type(0))
    payload = wire.varint(len(entries) - 1) + encode_part(steps).nested()
    if len(entries) > 1:
        least, span = int(entries[0]), int(entries[-1]) - int(entries[0])
        dtype = _rank_dtype(len(entries))
        if len(entries) == 2:
            ranks = values != entries[0]
        elif is_dense(span, values):
            rank_of = np.zeros(span + 1, dtype)
            rank_of[above(entries, least)] = np.arange(len(entries))
            ranks = rank_of[above(values, least)]
        else:
            ranks = entries.searchsorted(values).astype(dtype)
        payload += encode_part(ranks).nested()
    return Coded(Model.PALETTE, payload)


def read(payload: memoryview, out: np.ndarray) -> None:
    reader, words = wire.Reader(payload), out.view(f"u{out.itemsize}")
    steps = np.empty(reader.varint(MAX_ENTRIES - 1) + 1, words.dtype)
    catalog.decode_nested(reader, steps)
    entries = np.cumsum(steps, dtype=words.dtype)
    if len(entries) == 1:
        words[...] = entries[0]
        return
    ranks = np.empty(out.shape, _rank_dtype(len(entries)))
    catalog.decode_nested(reader, ranks)
    ranks = ranks.view(f"u{ranks.itemsize}")
    if len(entries) == 2:
        np.multiply(ranks, steps[1], out=words)
        words += steps[0]
        return
    if ranks.max() >= len(entries):
        raise FormatError("the data is damaged: a value is not in its block's palette")
    # In pieces, because `take` first widens its indices to 64 bits.
    for start in range(0, out.size, _PIECE):
        piece = slice(start, start + _PIECE)
        entries.take(ranks.reshape(-1)[piece], out=words.reshape(-1)[piece], mode="clip")


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    count = reader.varint() + 1
    catalog.describe_nested(reader)
    return f"palette of {count}, {catalog.describe_nested(reader)}" if count > 1 else "constant"
