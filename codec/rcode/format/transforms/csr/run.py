"""A run of a sparse matrix's rows, and the parts that its entries are stored in."""

from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.transforms import parts


class Rows(NamedTuple):
    """Three contiguous 1-D arrays in native byte order. `lengths` is int64."""

    lengths: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    def resized(self, count: int) -> "Rows":
        """Room for as many rows, with another number of entries."""
        return Rows(
            np.empty_like(self.lengths),
            np.empty(count, self.indices.dtype),
            np.empty(count, self.values.dtype),
        )

    def row_numbers(self) -> np.ndarray:
        """Each entry's row."""
        return np.repeat(np.arange(self.lengths.size, dtype=self.indices.dtype), self.lengths)

    def reversed(self) -> "Rows":
        """With each row's entries from last to first."""
        order = np.repeat(2 * self.starts() + self.lengths - 1, self.lengths)
        order -= np.arange(order.size)
        return Rows(self.lengths, self.indices.take(order), self.values.take(order))

    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths


def as_stored(rows: Rows) -> Rows:
    """Indices as int32 or int64, copied if they are narrower, and booleans as bytes."""
    lengths, indices, values = rows
    indices = indices.view(f"i{indices.itemsize}") if indices.itemsize > 2 else indices.astype("i4")
    return Rows(lengths, indices, values.view(np.uint8) if values.dtype == bool else values)


def require(condition: object) -> None:
    if not condition:
        raise FormatError("the data is damaged: the parts of a sparse matrix do not fit together")


def are_within(numbers: np.ndarray, stop: int) -> bool:
    """Of signed integers. Taken as unsigned, the negative ones are the largest."""
    unsigned = numbers.view(numbers.dtype.str.replace("i", "u"))
    return int(unsigned.max()) < min(stop, 2 ** (8 * numbers.itemsize - 1))


def read_integers(reader: wire.Reader, count: int) -> np.ndarray:
    return parts.decode_integers(reader, (count,)).astype(np.int64, copy=False)


def read_values(reader: wire.Reader, out: np.ndarray) -> np.ndarray:
    """Integers may be stored in a narrower dtype."""
    if out.dtype.kind in "iu":
        out[...] = parts.decode_integers(reader, out.shape)
    else:
        catalog.decode_nested(reader, out)
    return out


def read_lengths(reader: wire.Reader, rows: int, entries: int) -> np.ndarray:
    lengths = read_integers(reader, rows)
    require(are_within(lengths, entries + 1) and lengths.sum() == entries)
    return lengths


def read_places(reader: wire.Reader, count: int, stop: int) -> np.ndarray:
    """`count` places below `stop` that never fall, from their differences."""
    differences = read_integers(reader, count)
    places = np.cumsum(differences)
    require(are_within(differences, stop) and places[-1] < stop)
    return places
