"""Reversible filters, which file formats put between an array and its bytes.

A filter works on whole units. `unpack` gives the plain bytes and the corrections from which
`pack` makes the same packed bytes again. Kernels load late, so that `describe` needs no Numba.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from rcode.format.transforms.parts import damaged

MAX_TILE_AXES = 16
MAX_SAMPLE_BITS = 32
PNG_FILTER_TYPES = 5


class Filter(ABC):
    """Its fields are its parameters. One that is out of range raises FormatError."""

    @classmethod
    def from_parameters(cls, parameters: tuple[int, ...]) -> Self:
        try:
            return cls(*parameters)
        except TypeError:
            raise damaged("a step has the wrong number of parameters") from None

    def parameters(self) -> tuple[int, ...]:
        return tuple(map(int, vars(self).values()))

    def __post_init__(self) -> None:
        if not self._is_sound() or min(self.units) < 1:
            raise damaged("a filter's parameters are out of range")

    @abstractmethod
    def _is_sound(self) -> bool: ...

    @property
    @abstractmethod
    def units(self) -> tuple[int, int]:
        """The bytes of a unit, plain and packed."""

    @abstractmethod
    def pack(self, plain: np.ndarray, corrections: bytes) -> np.ndarray: ...

    @abstractmethod
    def unpack(self, packed: np.ndarray) -> tuple[np.ndarray, bytes]: ...


@dataclass(frozen=True)
class Shuffle(Filter):
    """In each span, the first bytes of all its items, then the second bytes, and so on."""

    item_bytes: int
    span: int

    def _is_sound(self) -> bool:
        return 0 < self.item_bytes <= self.span

    @property
    def units(self) -> tuple[int, int]:
        return self.span, self.span

    def pack(self, plain: np.ndarray, corrections: bytes) -> np.ndarray:
        return self._transposed(plain, self.span // self.item_bytes, self.item_bytes)

    def unpack(self, packed: np.ndarray) -> tuple[np.ndarray, bytes]:
        return self._transposed(packed, self.item_bytes, self.span // self.item_bytes), b""

    def _transposed(self, data: np.ndarray, rows: int, columns: int) -> np.ndarray:
        from rcode.format.transforms.layout import loops

        out = data.copy()  # bytes after the last whole item stay where they are
        loops.transpose(_frozen(data), out, self.span, rows, columns)
        return out


@dataclass(frozen=True)
class RowDifferences(Filter):
    """Each integer of a row less the one `lag` before it, as under TIFF's predictor."""

    item_bytes: int
    is_big_endian: int
    lag: int
    groups: int  # of `lag` integers, in a row

    def _is_sound(self) -> bool:
        return self.item_bytes in (1, 2, 4, 8) and self.is_big_endian <= 1

    @property
    def units(self) -> tuple[int, int]:
        return (self.item_bytes * self.lag * self.groups,) * 2

    def pack(self, plain: np.ndarray, corrections: bytes) -> np.ndarray:
        rows = self._rows(plain)
        out = rows.copy()
        out[:, 1:] -= rows[:, :-1]
        return out

    def unpack(self, packed: np.ndarray) -> tuple[np.ndarray, bytes]:
        rows = self._rows(packed)
        sums = np.cumsum(rows, axis=1, dtype=rows.dtype.newbyteorder("="))
        return sums.astype(rows.dtype, copy=False), b""

    def _rows(self, data: np.ndarray) -> np.ndarray:
        dtype = f"{'<>'[self.is_big_endian]}u{self.item_bytes}"
        return data.view(dtype).reshape(-1, self.groups, self.lag)


@dataclass(frozen=True)
class PngFilters(Filter):
    """Images whose rows each begin with a filter's type. The types are the corrections."""

    pixel_bytes: int
    row_bytes: int
    rows: int

    def _is_sound(self) -> bool:
        return 0 < self.pixel_bytes <= self.row_bytes

    @property
    def units(self) -> tuple[int, int]:
        return self.rows * self.row_bytes, self.rows * (self.row_bytes + 1)

    def pack(self, plain: np.ndarray, corrections: bytes) -> np.ndarray:
        from rcode.format.transforms.layout import loops

        rows = plain.reshape(-1, self.row_bytes)
        if len(corrections) != len(rows) or max(corrections) >= PNG_FILTER_TYPES:
            raise damaged("a row has no filter type")
        out = np.empty((len(rows), self.row_bytes + 1), np.uint8)
        out[:, 0] = np.frombuffer(corrections, np.uint8)
        loops.filter_rows(_frozen(rows), out, self.pixel_bytes, self.rows)
        return out

    def unpack(self, packed: np.ndarray) -> tuple[np.ndarray, bytes]:
        from rcode.format.transforms.layout import loops

        rows = packed.reshape(-1, self.row_bytes + 1)
        if rows[:, 0].max() >= PNG_FILTER_TYPES:
            raise damaged("a row has no filter type")
        out = np.empty((len(rows), self.row_bytes), np.uint8)
        loops.unfilter_rows(_frozen(rows), out, self.pixel_bytes, self.rows)
        return out, rows[:, 0].tobytes()


@dataclass(frozen=True)
class PackedSamples(Filter):
    """Rows of integers with any number of bits, each row padded to a whole byte.

    Plain samples are little-endian, in 1, 2 or 4 bytes. If any padding is not zero, the
    corrections are the padding of each row.
    """

    bits: int
    row_samples: int
    is_signed: int = 0
    is_little_endian: int = 0

    def _is_sound(self) -> bool:
        has_bytes = self.bits % 8 == 0 or (self.bits == 1 and self.row_samples % 8 == 0)
        is_in_range = 0 < self.bits <= MAX_SAMPLE_BITS and self.is_signed <= (self.bits > 1)
        return is_in_range and self.is_little_endian <= has_bytes

    @property
    def _bit_order(self) -> Literal["big", "little"]:
        return "little" if self.is_little_endian else "big"

    @property
    def dtype(self) -> np.dtype:
        size = 1 if self.bits <= 8 else 2 if self.bits <= 16 else 4
        return np.dtype(bool if self.bits == 1 else f"<{'ui'[self.is_signed]}{size}")

    @property
    def units(self) -> tuple[int, int]:
        return self.row_samples * self.dtype.itemsize, -(-self.row_samples * self.bits // 8)

    def pack(self, plain: np.ndarray, corrections: bytes) -> np.ndarray:
        from rcode.format.transforms.layout import loops

        samples = plain.view(f"<u{self.dtype.itemsize}").reshape(-1, self.row_samples)
        if self.bits == 1:
            out = np.packbits(samples, 1, bitorder=self._bit_order)
        else:
            out = np.empty((len(samples), self.units[1]), np.uint8)
            aligned = _frozen(np.require(samples, requirements="A"))
            if self.bits == 24:
                loops.pack_three_bytes(
                    aligned.reshape(-1), out.reshape(-1), bool(self.is_little_endian)
                )
            else:
                loops.pack_samples(aligned, out, self.bits, bool(self.is_little_endian))
        if corrections:
            if len(corrections) != len(out):
                raise damaged("a row has no padding")
            out[:, -1] |= np.frombuffer(corrections, np.uint8)
        return out

    def unpack(self, packed: np.ndarray) -> tuple[np.ndarray, bytes]:
        from rcode.format.transforms.layout import loops

        rows = packed.reshape(-1, self.units[1])
        if self.bits == 1:
            out = np.unpackbits(rows, 1, self.row_samples, self._bit_order)
        else:
            out = np.empty((len(rows), self.row_samples), f"<u{self.dtype.itemsize}")
            sign = self.is_signed << (self.bits - 1)
            if self.bits == 24:
                loops.unpack_three_bytes(
                    _frozen(packed), out.reshape(-1), bool(self.is_little_endian), sign
                )
            else:
                loops.unpack_samples(
                    _frozen(rows), out, self.bits, bool(self.is_little_endian), sign
                )
        padding_mask = (1 << (-self.row_samples * self.bits % 8)) - 1
        padding = rows[:, -1] & padding_mask if padding_mask else rows[:0, 0]
        return out, padding.tobytes() * bool(padding.any())


@dataclass(frozen=True)
class Tiles(Filter):
    """An array tile by tile. Plain, it is in C order, and the tiles' padding follows it."""

    item_bytes: int
    shape: tuple[int, ...]
    tile: tuple[int, ...]

    @classmethod
    def from_parameters(cls, parameters: tuple[int, ...]) -> Self:
        middle = len(parameters) // 2 + 1
        return cls(sum(parameters[:1]), parameters[1:middle], parameters[middle:])

    def parameters(self) -> tuple[int, ...]:
        return (self.item_bytes, *self.shape, *self.tile)

    def _is_sound(self) -> bool:
        return 0 < len(self.shape) == len(self.tile) <= MAX_TILE_AXES and 0 not in self.tile

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(-(-length // side) for length, side in zip(self.shape, self.tile, strict=True))

    @property
    def units(self) -> tuple[int, int]:
        return (self.item_bytes * math.prod(self.grid) * math.prod(self.tile),) * 2

    def pack(self, plain: np.ndarray, corrections: bytes) -> np.ndarray:
        items = plain.view(f"V{self.item_bytes}").reshape(-1, self.units[0] // self.item_bytes)
        if self._padded_shape != self.shape:
            padded, taken = np.empty((len(items), *self._padded_shape), items.dtype), 0
            for box in self._boxes(padded):
                box[...] = items[:, taken : taken + box[0].size].reshape(box.shape)
                taken += box[0].size
            items = padded
        lengths = (length for pair in zip(self.grid, self.tile, strict=True) for length in pair)
        return np.ascontiguousarray(items.reshape(-1, *lengths).transpose(self._tile_order))

    def unpack(self, packed: np.ndarray) -> tuple[np.ndarray, bytes]:
        tiles = packed.view(f"V{self.item_bytes}").reshape(-1, *self.grid, *self.tile)
        padded = tiles.transpose(np.argsort(self._tile_order)).reshape(-1, *self._padded_shape)
        if self._padded_shape == self.shape:
            return np.ascontiguousarray(padded), b""
        return np.hstack([box.reshape(len(box), -1) for box in self._boxes(padded)]), b""

    @property
    def _padded_shape(self) -> tuple[int, ...]:
        return tuple(count * side for count, side in zip(self.grid, self.tile, strict=True))

    @property
    def _tile_order(self) -> tuple[int, ...]:
        axes = 2 * len(self.shape) + 1
        return (0, *range(1, axes, 2), *range(2, axes, 2))

    def _boxes(self, padded: np.ndarray) -> Iterator[np.ndarray]:
        """The array, and then what each axis adds to the axes before it."""
        inside = [slice(None), *map(slice, self.shape)]
        yield padded[tuple(inside)]
        for axis, length in enumerate(self.shape, 1):
            yield padded[(*inside[:axis], slice(length, None))]


def _frozen(data: np.ndarray) -> np.ndarray:
    """A read-only view, so that a kernel is compiled for one type."""
    view = data.view()
    view.flags.writeable = False
    return view
