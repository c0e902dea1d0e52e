"""What a locator finds in a file: chunks of arrays, members, and deflate streams."""

import bisect
import math
from array import array as growing_array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rcode.encoder.files.stores import Origin
from rcode.format.transforms.layout.filters import Filter
from rcode.format.transforms.layout.ranges import Ranges
from rcode.format.transforms.layout.steps import StepKind

MAX_CHUNKS = 2**22  # in a file whose chunks must be sorted; each takes 80 bytes of memory
SPARSE_PARTS = ("data", "indices", "indptr")  # the arrays of a group that is a sparse matrix
# In HDF5, a string or a list of any length is that length and a place in a heap.
HEAP_REFERENCE = np.dtype([("length", "<u4"), ("heap", "<u8"), ("object", "<u4")])
MEMBER_GRAIN = 24  # a member may be a raw dump, whose values should not be cut


@dataclass(eq=False)
class StoredArray:
    """An array in a file. It is stored in C order, or as tiles that follow in C order."""

    origin: Origin
    dtype: np.dtype
    shape: tuple[int, ...]
    tile: tuple[int, ...] | None = None
    # The bytes from its first chunk on, unpacked, that belong in one block with it.
    reach: int = 0
    row_edges: np.ndarray | None = None  # for sparse indices that may lie far from their `indptr`
    obstacle: str = ""  # why it cannot be unpacked, such as "JPEG compression"
    # The rest is for those who want the values' meaning.
    is_transposed: bool = False
    is_open_ended: bool = False  # it has as many rows as the file holds
    fill: Any = None  # the value of chunks that were never written
    scalings: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # factor and offset
    matrix: tuple[str, tuple[int, ...]] | None = None  # the layout and shape of its sparse group
    # Of a pass: the whole image's size, and the first row and column and the steps between them.
    interlacing: tuple[tuple[int, int], tuple[int, int, int, int]] | None = None

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def grid(self) -> tuple[int, ...]:
        """The number of tiles along each axis."""
        sides = self.tile or self.shape
        return tuple(-(-length // side) for length, side in zip(self.shape, sides, strict=True))


class Chunk(NamedTuple):
    """Bytes of the file that unpack to `size` bytes at `position` in the array as it is stored."""

    start: int
    stop: int
    position: int
    size: int
    array: StoredArray
    packing: StepKind | None = None
    filters: tuple[Filter, ...] = ()  # in the order in which they are undone
    trailer: int = 0  # of the `size` bytes, those at the end that are a checksum

    @property
    def filtered_size(self) -> int:
        """Its bytes with the packing undone, but not the filters."""
        size = self.size
        for rule in reversed(self.filters):
            size = size // rule.units[0] * rule.units[1]
        return size

    @property
    def growth(self) -> int:
        return max(self.size - (self.stop - self.start), 0)

    @property
    def grain(self) -> int:
        """It can be cut at multiples of this many of the file's bytes."""
        if self.packing is not None or self.array.tile or self.trailer:
            return max(self.stop - self.start, 1)
        return self.filters[0].units[1] if self.filters else self.array.dtype.itemsize

    def clipped(self, start: int, stop: int) -> "Chunk":
        """The grains that lie between these positions. There may be none."""
        length, grain = max(self.stop - self.start, 1), self.grain
        first = -(-max(start - self.start, 0) // grain) * grain
        last = max(first, (min(stop, self.stop) - self.start) // grain * grain)
        position, size = first * self.size // length, (last - first) * self.size // length
        return Chunk(
            self.start + first, self.start + last, self.position + position, size, *self[4:]
        )


class Member(NamedTuple):
    """A file in an archive, or other bytes that belong together."""

    start: int
    stop: int
    origin: Origin
    is_cut: tuple[bool, bool] = (False, False)  # at its start and at its end, by a block's border

    @property
    def growth(self) -> int:
        return 0

    @property
    def grain(self) -> int:
        return MEMBER_GRAIN

    def clipped(self, start: int, stop: int) -> "Member":
        first = self.start + -(-max(start - self.start, 0) // MEMBER_GRAIN) * MEMBER_GRAIN
        last = self.stop if stop >= self.stop else stop - (stop - self.start) % MEMBER_GRAIN
        return Member(first, max(first, last), self.origin, (first > self.start, last < self.stop))


class Wrapper(Enum):
    """What surrounds deflate streams, by zlib's `wbits` for it."""

    NONE = -15
    ZLIB = 15
    GZIP = 31


class Deflated(NamedTuple):
    """Deflated bytes. `spans` count from `start`. Without `contents`, they unpack to a file."""

    start: int
    stop: int
    origin: Origin
    wrapper: Wrapper
    plain_size: int = 0  # if a header claims one
    spans: Ranges | None = None
    contents: list[Chunk] | None = None


Find = Chunk | Member | Deflated


def whole(array: StoredArray, start: int, *filters: Filter) -> Chunk:
    """An array that lies in one piece."""
    chunk = Chunk(start, start, 0, array.nbytes, array, None, filters)
    return chunk._replace(stop=start + chunk.filtered_size)


def unread(origin: Origin, obstacle: str, nbytes: int, start: int = 0) -> Chunk:
    """Tells of an array that stays as it is."""
    return Chunk(
        start, start, 0, 0, StoredArray(origin, np.dtype("u1"), (nbytes,), obstacle=obstacle)
    )


class ChunkList:
    """Many chunks in little memory, which come out in the file's order."""

    def __init__(self) -> None:
        self._numbers = growing_array("q")
        self._patterns: list[Chunk] = []

    def pattern(self, chunk: Chunk) -> int:
        """Note all but the first four fields, which many chunks share."""
        self._patterns.append(chunk)
        return len(self._patterns) - 1

    def add(self, pattern: int, start: int, stop: int, position: int, size: int) -> None:
        if len(self._numbers) == 5 * MAX_CHUNKS:
            raise ValueError(f"it has more than {MAX_CHUNKS:,} chunks")
        self._numbers.extend((start, stop, position, size, pattern))

    def extend(self, chunks: Iterable[Chunk]) -> None:
        numbers: dict[object, int] = {}
        for chunk in chunks:
            if (shared := chunk[4:]) not in numbers:
                numbers[shared] = self.pattern(chunk)
            self.add(numbers[shared], *chunk[:4])

    def arrays(self) -> list[StoredArray]:
        return list(dict.fromkeys(chunk.array for chunk in self._patterns))

    def of(self, array: StoredArray) -> Iterator[Chunk]:
        numbers = [number for number, chunk in enumerate(self._patterns) if chunk.array is array]
        return self._chunks(self._rows[np.isin(self._rows[:, 4], numbers)])

    def between(self, start: int, stop: int) -> Iterator[Chunk]:
        """Those that begin there, and one that reaches in from before."""
        first, last = (bisect.bisect_left(self._rows[:, 0], end) for end in (start, stop))
        return self._chunks(
            self._rows[first - bool(first and self._rows[first - 1, 1] > start) : last]
        )

    def __iter__(self) -> Iterator[Chunk]:
        return self._chunks(self._rows)

    @cached_property
    def _rows(self) -> np.ndarray:
        rows = np.frombuffer(self._numbers, np.int64).reshape(-1, 5)
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def _chunks(self, rows: np.ndarray) -> Iterator[Chunk]:
        for *numbers, pattern in map(np.ndarray.tolist, rows):
            yield Chunk._make((*numbers, *self._patterns[pattern][4:]))
