"""A channel's contexts: runs of bins, each with a law of the codebook."""

import numpy as np

from rcode.coders.rans import SLOTS
from rcode.format.models.codebook.laws import LAWS
from rcode.format.models.codebook.plan import folded, put_varint, take_varint, unfolded
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import Vector, load, view
from rcode.kernels.vector.bounds import at_least, at_most
from rcode.kernels.vector.shuffles import look_up

BINS = 160  # of a signal: four to an octave, from 2⁻¹⁰
VOID_BIN = BINS  # where there is no value, or the marker
BIN_SHIFT = 21  # a float32's bits, shifted by this, are its bin plus FIRST_BIN
FIRST_BIN = 512 - 44
CONTEXTS = 32

FLAG_CONTEXTS = 8

# A channel's row of int32 has a law for each context; then, if there is a marker, its slots in each
# context of flags; and then these fields. Context c has the bins from (FIRST + c) << SHIFT on, and
# the outer ones take all beyond them too.
MARKER_SLOTS = CONTEXTS
FIRST, SHIFT, COUNT, ROW = range(2 * CONTEXTS, 2 * CONTEXTS + 4)
MAX_BYTES = 2 * ROW
MAX_SHIFT = 2


@helper
def pack(row: np.ndarray, is_marked: bool, data: np.ndarray, at: int) -> int:
    at = put_varint(data, at, np.int64(row[FIRST]))
    at = put_varint(data, at, (row[COUNT] - 1) * 3 + row[SHIFT])
    for context in range(row[COUNT]):
        at = put_varint(data, at, folded(row[context] - (row[context - 1] if context else 0)))
    for context in range(FLAG_CONTEXTS * is_marked):
        at = put_varint(data, at, row[MARKER_SLOTS + context] - 1)
    return at


@helper
def unpack(data: np.ndarray, at: int, is_marked: bool, row: np.ndarray) -> int:
    """On damage, end past the data."""
    first, at = take_varint(data, at)
    number, at = take_varint(data, at)
    count, shift = number // 3 + 1, number % 3
    if count > CONTEXTS or ((first + count) << shift) > BINS:
        return data.size + 1
    row[FIRST], row[SHIFT], row[COUNT], law = first, shift, count, 0
    for context in range(count):
        number, at = take_varint(data, at)
        row[context] = law = law + unfolded(number)
        if not 0 <= law < LAWS:
            return data.size + 1
    for context in range(FLAG_CONTEXTS * is_marked):
        number, at = take_varint(data, at)
        row[MARKER_SLOTS + context] = number + 1
        if number + 1 >= SLOTS:
            return data.size + 1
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
