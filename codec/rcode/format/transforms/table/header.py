"""How each stream of a table gets its values, and how that is stored."""

import numpy as np

from rcode.format import wire
from rcode.format.transforms.parts import damaged

MAX_STREAMS = 2**15
MAX_DIGITS = 14  # hexadecimal, below the first symbol of a residual

# Where a stream's values come from. Those of a matrix predict nothing else, which saves time.
CONSTANT, CODED, SERIES, MATRIX = range(4)
COPY, NEW, KNOWN = range(3)  # residuals under `escapes`; the entries count on from `KNOWN`
# Known entries count from the first; or else the first is followed by the newest, and back from it.
FROM_FIRST, FROM_NEWEST = 1, 2

# Registers hold what predicts a value. Each stream has two: its last value and its last residual.
NOTHING, COLUMN, ABOVE, RECENT, STREAM_REGISTERS = range(5)
PRECISIONS = 8  # a context is a register times this, plus how many of its top bits count (0: all)

BASES = "base", "second_base"
CONTEXTS = tuple(f"context{number}" for number in range(6))  # three pairs
STORED_FIELDS = (
    *("source", "entries", "words", "digits", "depth", "offset"),
    *CONTEXTS[::2],
    *("escapes", "step", "spare", "hole", *BASES),
    *CONTEXTS[1::2],
)
# How many of its entries are used, its place in the residuals, its values so far
_WORKING_FIELDS = "fresh", "cursor", "stop", "taken"
STREAM = np.dtype([(name, np.int64) for name in STORED_FIELDS + _WORKING_FIELDS])


def pack_streams(streams: np.ndarray) -> bytes:
    """Each stream as a mask of its fields that are not zero, and then those."""
    packed = [wire.varint(streams.size - 1)]
    for row in streams.tolist():
        fields = row[: len(STORED_FIELDS)]
        mask = sum(1 << place for place, field in enumerate(fields) if field)
        packed += [wire.varint(mask), wire.signed_varint(*filter(None, fields))]
    return b"".join(packed)


def read_streams(reader: wire.Reader) -> np.ndarray:
    table = np.zeros((reader.varint(MAX_STREAMS - 1) + 1, STREAM.itemsize // 8), np.int64)
    for row in table:
        mask = reader.varint((1 << len(STORED_FIELDS)) - 1)
        for place in range(mask.bit_length()):
            if (mask >> place) & 1:
                row[place] = reader.signed_varint(2**63 - 1)
    streams = table.view(STREAM).reshape(-1)

    registers = STREAM_REGISTERS + 2 * streams.size
    limits = {
        "source": MATRIX + 1,
        "escapes": FROM_NEWEST + 1,
        "entries": 2**32,
        "spare": streams.size,
    }
    limits |= dict.fromkeys(("digits", "depth"), MAX_DIGITS + 1)
    limits |= dict.fromkeys(BASES, registers) | dict.fromkeys(CONTEXTS, PRECISIONS * registers)
    if any(streams[name].view(np.uint64).max() >= limit for name, limit in limits.items()):
        raise damaged("a table's stream is out of range")
    return streams
