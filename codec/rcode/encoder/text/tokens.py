"""What a scan of a text fills in: tokens, each a value for a stream, and the entries they name."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from rcode.encoder.text.dialect import FIELD, SLOTS, Syntax, TextDialect
from rcode.format.transforms.table import templates as t
from rcode.kernels import jit
from rcode.kernels.vector import load_scalar_as, store

HOLE = -(2**63)  # in a matrix, stands for a cell that is no number
MAX_DIGITS = 18  # any number this long fits in int64
LONGEST_TEMPLATE = 1024  # past this, the rest of a cell is one word
KEY_FIELDS = 128
PADDING = 32  # line ends behind the text
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

TOTALS = np.dtype(
    [(name, np.int64) for name in ("tokens", "streams", "entries", "pool", "template", "full")]
)
ENTRY = np.dtype([("hash", np.uint64), ("start", np.int32), ("length", np.int32)])


class Scan(NamedTuple):
    """A word's entry points into `text`, and a template's into `pool`. Entry 0 is unused."""

    text: np.ndarray
    syntax: Syntax
    fields: np.ndarray
    keys: np.ndarray  # the hash of the key of each of the last fields
    totals: np.ndarray
    sequence: np.ndarray  # each token's stream
    values: np.ndarray
    entries: np.ndarray
    by_hash: np.ndarray  # the entries
    pool: np.ndarray
    template: np.ndarray  # of the cell at hand
    styles: np.ndarray  # how each stream last spelled a number
    decimals: np.ndarray  # counts of each stream's numbers by their decimals, in two forms


def new_scan(text: np.ndarray, dialect: TextDialect, keys: np.ndarray | None = None) -> Scan:
    """Most of this memory is never touched."""
    fields = np.zeros(dialect.fields.size + KEY_FIELDS * dialect.fields["keyed"].any(), FIELD)
    fields[: dialect.fields.size] = dialect.fields
    most_streams, most_tokens = fields.size * SLOTS, 3 * text.size + LONGEST_TEMPLATE
    places = 1 << (text.size // 3 + 1024).bit_length()
    return Scan(
        np.concatenate([text, np.full(PADDING, ord("\n"), np.uint8)]),
        dialect.syntax,
        fields,
        np.zeros(KEY_FIELDS, np.uint64) if keys is None else keys,
        np.array([(0, 1, 1, 0, 0, 0)], TOTALS),
        np.empty(most_tokens, np.uint16),
        np.empty(most_tokens, np.int64),
        np.empty(places, ENTRY),
        np.zeros(places, np.int32),
        np.empty(text.size + 8 * LONGEST_TEMPLATE, np.uint8),
        np.empty(2 * LONGEST_TEMPLATE, np.uint8),
        np.zeros((most_streams, t.STYLE_BYTES), np.int8),
        np.zeros((most_streams if dialect.syntax.surveying else 0, 2, MAX_DIGITS + 2), np.int32),
    )


@jit.inline
def byte_at(scan: Scan, position: int) -> int:
    return int64(scan.text[uint64(position)])


@jit.inline
def is_digit(byte: int) -> bool:
    return uint64(byte - ord("0")) < uint64(10)


@jit.inline
def is_letter(byte: int) -> bool:
    return uint64((byte | 0x20) - ord("a")) < uint64(26)


@jit.inline
def stream_of(scan: Scan, field: Any, slot: int) -> int:
    """Streams are numbered as they first appear. Stream 0 chooses each line's first template."""
    if not field.streams[slot]:
        totals = scan.totals[0]
        field.streams[slot] = totals.streams
        scan.styles[totals.streams, t.SCALE] = field.scales[slot]
        totals.streams += 1
    return int64(field.streams[slot])


@jit.inline
def add_token(scan: Scan, stream: int, value: int) -> None:
    totals = scan.totals[0]
    scan.sequence[uint64(totals.tokens)], scan.values[uint64(totals.tokens)] = stream, value
    totals.tokens += 1


@jit.inline
def add_byte(scan: Scan, byte: int) -> None:
    totals = scan.totals[0]
    scan.template[uint64(totals.template)] = byte
    totals.template += 1


@jit.inline
def add_literal(scan: Scan, start: int, stop: int) -> None:
    for position in range(start, stop):
        add_byte(scan, byte_at(scan, position))


@jit.inline
def add_instruction(scan: Scan, instruction: int, stream: int) -> None:
    totals = scan.totals[0]
    store(scan.template, totals.template, np.uint32(instruction | (stream << 8)))
    totals.template += 3


@jit.inline
def hash_of(source: np.ndarray, start: int, stop: int, salt: int) -> np.uint64:
    state = uint64((salt << 32) + stop - start + 1) * _MULTIPLIER
    for position in range(start, stop, 8):
        excess = uint64(8 * max(position + 8 - stop, 0))
        state = (state ^ (load_scalar_as(source, position, np.uint64) << excess)) * _MULTIPLIER
        state = (state ^ (state >> uint64(32))) * _MULTIPLIER
    return state


@jit.inline
def entry_of(scan: Scan, hashed: np.uint64, start: int, length: int) -> tuple[int, bool]:
    """The entry with this hash, and whether it is new.

    The bytes are not compared: the writer spells the whole text, and would see a collision.
    """
    totals, mask = scan.totals[0], scan.by_hash.size - 1
    place = int64(hashed >> uint64(32)) & mask
    while scan.by_hash[place]:
        found = int64(scan.by_hash[place])
        if scan.entries[found].hash == hashed:
            return found, False
        place = (place + 1) & mask
    if 4 * totals.entries > 3 * mask:
        totals.full = 1
        return 0, False
    entry = scan.entries[totals.entries]
    entry.hash, entry.start, entry.length = hashed, start, length
    scan.by_hash[place] = totals.entries
    totals.entries += 1
    return totals.entries - 1, True
