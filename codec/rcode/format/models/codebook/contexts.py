"""A channel's contexts: runs of bins, each with a law of the codebook or one that is stored."""

import numpy as np

from rcode.coders.rans import SLOTS
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.laws import LAWS
from rcode.format.models.codebook.plan import folded, put_varint, take_varint, unfolded
from rcode.format.models.codebook.tokens import ESCAPE, SYMBOLS, TOKENS
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import Vector, load, view
from rcode.kernels.vector.bounds import at_least, at_most
from rcode.kernels.vector.shuffles import look_up

BINS = 160  # of a signal: four to an octave, from 2⁻¹⁰
VOID_BIN = BINS  # where there is no value, or the marker
BIN_SHIFT = 21  # a float32's bits, shifted by this, are its bin plus FIRST_BIN
FIRST_BIN = 4 * (127 - 10)
CONTEXTS = 32
FLAG_CONTEXTS = 8
MAX_SHIFT = 2

# A channel's row of int32 has a law for each context; then, if there is a marker, its slots in each
# context of flags; and then these fields. Context c has the bins from (FIRST + c) << SHIFT on, and
# the outer ones take all beyond them too. A law from LAWS on is stored, that many bytes into the
# data that comes with the row.
MARKER_SLOTS = CONTEXTS
FIRST, SHIFT, COUNT = range(MARKER_SLOTS + FLAG_CONTEXTS, MARKER_SLOTS + FLAG_CONTEXTS + 3)
TURNED, ROW = 2 * CONTEXTS, 3 * CONTEXTS  # the rest of the row is the coder's own
MAX_BYTES = 2 * ROW  # without stored laws
MAX_LAW_BYTES = 2 * SYMBOLS


@helper
def put_law(sizes: np.ndarray, count: int, data: np.ndarray, at: int) -> int:
    """Store the slots of the first `count` tokens. The escape has all that are left."""
    at = put_varint(data, at, count)
    for token in range(count):
        at = put_varint(data, at, np.int64(sizes[token]))
    return at


@helper
def take_law(data: np.ndarray, at: int, sizes: np.ndarray) -> int:
    """On damage, end past the data."""
    count, at = take_varint(data, at)
    left = SLOTS
    for token in range(SYMBOLS):
        size = 0
        if token < count:
            size, at = take_varint(data, at)
        sizes[token], left = size, left - size
    sizes[ESCAPE] = left
    return at if count <= TOKENS and left > 0 else len(data) + 1


@helper
def pack(
    row: np.ndarray,
    is_marked: bool,
    stored: np.ndarray,
    sizes: np.ndarray,
    data: np.ndarray,
    at: int,
) -> int:
    """`sizes` is room for one law."""
    at = put_varint(data, at, np.int64(row[FIRST]))
    at = put_varint(data, at, (row[COUNT] - 1) * 3 + row[SHIFT])
    before = 0
    for context in range(row[COUNT]):
        law = min(row[context], LAWS)
        at, before = put_varint(data, at, folded(law - before)), law
        if law == LAWS:
            for byte in range(row[context] - LAWS, take_law(stored, row[context] - LAWS, sizes)):
                data[at], at = stored[byte], at + 1
    for context in range(FLAG_CONTEXTS * is_marked):
        at = put_varint(data, at, row[MARKER_SLOTS + context] - 1)
    return at


@helper
def _unpack(data: np.ndarray, at: int, is_marked: bool, row: np.ndarray, sizes: np.ndarray) -> int:
    first, at = take_varint(data, at)
    number, at = take_varint(data, at)
    count, shift = number // 3 + 1, number % 3
    if count > CONTEXTS or ((first + count) << shift) > BINS:
        return len(data) + 1
    row[FIRST], row[SHIFT], row[COUNT], law = first, shift, count, 0
    for context in range(count):
        number, at = take_varint(data, at)
        row[context] = law = law + unfolded(number)
        if not 0 <= law <= LAWS:
            return len(data) + 1
        if law == LAWS:
            row[context], at = LAWS + at, take_law(data, at, sizes)
    for context in range(FLAG_CONTEXTS * is_marked):
        number, at = take_varint(data, at)
        row[MARKER_SLOTS + context] = number + 1
        if number + 1 >= SLOTS:
            return len(data) + 1
    return at


@helper
def unpack_all(data: np.ndarray, plan: np.ndarray, table: np.ndarray, sizes: np.ndarray) -> int:
    """Read a payload's plan and contexts into tables with a row for every possible channel.

    On damage, end past the data. `sizes` is room for one law.
    """
    at = fields.unpack(data, 1, plan)
    for channel in range(plan[0, fields.MORE_CHANNELS] + 1 if at <= len(data) else 0):
        at = _unpack(data, at, plan[0, fields.IS_MARKED] != 0, table[channel], sizes)
    return at


@inline
def marker_slots(table: np.ndarray, channel: int, flags: Vector) -> Vector:
    """The marker owns this many first slots, and any other value the rest."""
    return look_up(load(table, channel * ROW + MARKER_SLOTS, CONTEXTS), flags)


@inline
def bins_between(signal: Vector, first: int, stop: int, shift: int) -> Vector:
    """Each signal's bin plus FIRST_BIN, held to a range, in units of 2^shift bins."""
    least = view(np.int32((FIRST_BIN + (first << shift)) << BIN_SHIFT), np.float32)
    most = view(np.int32((FIRST_BIN + (stop << shift) - 1) << BIN_SHIFT), np.float32)
    return view(at_most(at_least(signal, least), most), np.int32) >> (BIN_SHIFT + shift)
