"""Values as offset + step * multiplier, with an offset and a step for each channel.

Corrections to the result's bits make it exact, whatever arithmetic made the floats.
"""

from enum import IntFlag
from typing import NamedTuple

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.transforms import parts
from rcode.format.transforms.channels import Channels

MAX_TABLE_START = 2**61

_PIECE = 2**16  # values whose float64 products stay in cache


class Lattice(NamedTuple):
    channels: Channels
    # Columns of float64 for floats, and of the block's own words for integers.
    offsets: np.ndarray
    steps: np.ndarray
    divides: bool = False  # floats only: the multiplier is divided by the step
    # Corrections shared by all of a channel's values with one multiplier, from `table_start` on.
    table: np.ndarray | None = None
    table_start: int = 0


class _LatticeHas(IntFlag):
    DIVISION = 1
    TABLE = 2
    CORRECTIONS = 4


def words_of(values: np.ndarray) -> np.ndarray:
    """Signed, so that small corrections are small numbers."""
    return values.view(f"i{values.itemsize}")


def place(lattice: Lattice, multipliers: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the lattice's points."""
    multipliers, points = lattice.channels.split(multipliers), lattice.channels.split(out)
    words = words_of(points)
    if out.dtype.kind == "f":
        _place_floats(lattice, multipliers, points)
    else:
        np.multiply(multipliers, lattice.steps, out=words, dtype=words.dtype, casting="unsafe")
        words += lattice.offsets
    if lattice.table is not None:
        padded = np.pad(lattice.table, ((0, 0), (1, 1)))
        columns = multipliers.astype(np.int64) - (lattice.table_start - 1)
        columns.clip(0, padded.shape[1] - 1, out=columns)
        columns += np.arange(0, padded.size, padded.shape[1])[:, None]
        words += padded.take(columns)


def _place_floats(lattice: Lattice, multipliers: np.ndarray, points: np.ndarray) -> None:
    scale = np.divide if lattice.divides else np.multiply
    rows, is_shifted = max(_PIECE // points[0].size, 1), lattice.offsets.any()
    with np.errstate(all="ignore"):
        for start in range(0, len(points), rows):
            piece = slice(start, start + rows)
            scaled = scale(multipliers[piece], lattice.steps, dtype=np.float64)
            if is_shifted:
                scaled += lattice.offsets
            points[piece] = scaled


def corrections_for(lattice: Lattice, multipliers: np.ndarray, values: np.ndarray) -> np.ndarray:
    points = np.empty_like(values)
    place(lattice, multipliers, points)
    return np.subtract(words_of(values), words_of(points), out=words_of(points))


def write(
    lattice: Lattice,
    multipliers: np.ndarray,
    values: np.ndarray,
    encode_part: Encode,
    encode_multipliers: Encode | None = None,
) -> Coded:
    """Any multipliers restore the values; the right ones leave no corrections."""
    corrections = corrections_for(lattice, multipliers, values)
    has = _LatticeHas(_LatticeHas.DIVISION * lattice.divides)
    written = [
        wire.varint(*lattice.channels),
        parts.with_dtype((encode_multipliers or encode_part)(multipliers), multipliers.dtype),
        *(
            encode_part(words_of(column.ravel())).nested()
            for column in (lattice.offsets, lattice.steps)
        ),
    ]
    if lattice.table is not None:
        has |= _LatticeHas.TABLE
        written += [
            wire.signed_varint(lattice.table_start),
            wire.varint(lattice.table.shape[1] - 1),
        ]
        written.append(encode_part(lattice.table).nested())
    if corrections.any():
        has |= _LatticeHas.CORRECTIONS
        written.append(encode_part(corrections).nested())
    return Coded(Model.LATTICE, b"".join([wire.varint(has), *written]))


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype not in parts.DTYPES:
        raise parts.damaged("a block's model does not fit its dtype")
    reader, words = wire.Reader(payload), words_of(out)
    has = _LatticeHas(reader.varint(sum(_LatticeHas)))
    channels = Channels.read(reader, out.size)
    multipliers = parts.decode_integers(reader, out.shape)
    is_float = out.dtype.kind == "f"
    offsets, steps = (
        channels.read_column(reader, np.int64 if is_float else words.dtype) for _ in range(2)
    )
    if is_float:
        offsets, steps = offsets.view(np.float64), steps.view(np.float64)
        # Otherwise a point could be a NaN, whose bits depend on the CPU.
        if not (np.isfinite(offsets).all() and np.isfinite(steps).all() and steps.min() > 0):
            raise parts.damaged("a lattice's step or offset is out of range")
    lattice = Lattice(channels, offsets, steps, _LatticeHas.DIVISION in has)
    if _LatticeHas.TABLE in has:
        start = reader.signed_varint(MAX_TABLE_START)
        width = reader.varint(out.size // channels.total - 1) + 1
        table = np.empty((channels.total, width), words.dtype)
        catalog.decode_nested(reader, table)
        lattice = lattice._replace(table=table, table_start=start)
    place(lattice, multipliers, out)
    if _LatticeHas.CORRECTIONS in has:
        corrections = np.empty_like(words)
        catalog.decode_nested(reader, corrections)
        words += corrections
    if out.dtype == bool and out.view(np.uint8).max() > 1:
        raise parts.damaged("a block of booleans holds other values")


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    has, channels, _ = reader.varint(), reader.varint(), reader.varint()
    name = f"{channels} lattices" if channels > 1 else "lattice"
    corrected = " with corrections" * bool(has & _LatticeHas.CORRECTIONS)
    return f"{name}{corrected}, {parts.describe_integers(reader)}"
