"""Sparse matrices as runs of rows, in time and memory that follow their entries.

As a model it fills a block of a matrix, or a table that is mostly zeros. Other models embed its
runs of rows and its triples. docs/format/csr.md specifies all four.
"""

from enum import IntEnum

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.transforms.csr import steps
from rcode.format.transforms.csr.head import MatrixHead, read_head
from rcode.format.transforms.csr.run import (
    Rows,
    are_within,
    as_stored,
    read_integers,
    read_values,
    require,
)

MOST_ROWS_A_TRIPLE = 16
_TABLE, _MATRIX = 0, 1


class Majors(IntEnum):
    """How triples give their major indices."""

    LISTED = 0  # one for each triple
    RUNS = 1  # one for each row
    COUNTED = 2  # rows count up from an origin


def write_rows(first_step: bytes) -> bytes:
    """Rows without entries have no steps."""
    return wire.sized(first_step)


def read_rows(reader: wire.Reader, out: Rows) -> None:
    coded = wire.Reader(reader.sized())
    if not out.indices.size:
        out.lengths[:] = 0
        return
    require(out.lengths.size)
    stored = as_stored(out)
    steps.read(coded, stored)
    if stored.indices.itemsize != out.indices.itemsize:
        out.indices[:] = stored.indices


def describe_rows(reader: wire.Reader) -> str:
    coded = reader.sized()
    return f"sparse rows ({steps.describe(wire.Reader(coded)) if coded else 'empty'})"


def write_triples(majors: Majors, rows: int, origin: int, *rest: bytes) -> bytes:
    """`rest` is three parts if majors are listed, or else rows and any part for their runs."""
    return wire.varint(majors, rows) + wire.signed_varint(origin) + b"".join(rest)


def read_triples(
    reader: wire.Reader, major: np.ndarray, minor: np.ndarray, values: np.ndarray
) -> None:
    majors, height = reader.varint(len(Majors) - 1), reader.varint(MOST_ROWS_A_TRIPLE * major.size)
    origin = reader.signed_varint(2**63 - 1)
    if majors == Majors.LISTED:
        for out in (major, minor, values.view(np.uint8) if values.dtype == bool else values):
            read_values(reader, out)
        return
    read_rows(reader, rows := Rows(np.empty(height, np.int64), minor, values))
    if majors == Majors.RUNS:
        labels = np.cumsum(read_integers(reader, height))
    else:
        labels = np.arange(height)
    major[:] = np.repeat(labels + origin, rows.lengths)


def describe_triples(reader: wire.Reader) -> str:
    """It leaves the reader within the triples."""
    majors, *_ = (reader.varint() for _ in range(3))
    return "triples" if majors == Majors.LISTED else describe_rows(reader)


def write_table(width: int, entries: int, rows: bytes) -> Coded:
    return Coded(Model.CSR, wire.varint(_TABLE, width, entries) + rows)


def write_block(head: MatrixHead, entries: bytes) -> Coded:
    """`entries` is triples in a COO matrix, and otherwise rows."""
    return Coded(Model.CSR, wire.varint(_MATRIX) + wire.sized(head.pack()) + entries)


def head_of(payload: memoryview) -> tuple[MatrixHead, memoryview]:
    """The head of a matrix's block and its bytes, from the beginning of the payload."""
    reader = wire.Reader(payload)
    require(reader.varint() == _MATRIX)
    packed = reader.sized()
    return read_head(wire.Reader(packed)), packed


def read(payload: memoryview, out: np.ndarray) -> None:
    reader = wire.Reader(payload)
    if reader.varint(_MATRIX) == _TABLE:
        return _read_table(reader, out)
    head = read_head(wire.Reader(packed := reader.sized()))
    arrays = head.begin(out, packed)
    if head.layout.is_coo:
        return read_triples(reader, *arrays)
    return read_rows(reader, Rows(*arrays))


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    if reader.varint(_MATRIX) == _TABLE:
        reader.varint(), reader.varint()
    elif read_head(wire.Reader(reader.sized())).layout.is_coo:
        return describe_triples(reader)
    return describe_rows(reader)


def _read_table(reader: wire.Reader, out: np.ndarray) -> None:
    from rcode.format.transforms.csr import moves

    width, count = reader.varint(out.size), reader.varint(out.size)
    require(width and count and out.size % width == 0 and out.itemsize <= 8)
    rows = Rows(
        np.empty(out.size // width, np.int64), np.empty(count, np.int32), np.empty(count, out.dtype)
    )
    read_rows(reader, rows)
    require(are_within(rows.indices, width))
    words = f"u{out.itemsize}"
    table = out.reshape(-1, width).view(words)
    moves.spread(rows.lengths, rows.indices, rows.values.view(words), table)
