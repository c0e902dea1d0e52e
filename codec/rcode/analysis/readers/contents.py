"""Lists the arrays and members that the locators find in a file, and fetches their values."""

import contextlib
import math
import mmap
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rcode.analysis.readers import mapped
from rcode.encoder.files import excerpts
from rcode.encoder.files.finds import Chunk, Deflated, Find, Member, StoredArray
from rcode.encoder.files.inflating import Inflater
from rcode.encoder.files.locating import locate
from rcode.encoder.files.stores import ENDLESS, Origin, Region, Spool, Store
from rcode.encoder.files.workspace import FileWorkspace

MOST_UNWRITTEN_BYTES = 2**33  # of an array's chunks that the file leaves to their fill value

_STEP_BYTES = 2**24


@dataclass
class Entry:
    """An array, or else a member of unknown format. `number` is its place among them."""

    number: int
    origin: Origin
    array: StoredArray | None
    size: int = 0  # the bytes that the file has of it, unpacked
    start: int | None = None  # where it lies in the file, if that is plain and in one piece

    @property
    def name(self) -> str:
        return self.origin.path

    @property
    def shape(self) -> tuple[int, ...]:
        array = self.array
        if not array:
            return (self.size,)
        if array.is_open_ended:
            return (self.size // (array.nbytes // array.shape[0]), *array.shape[1:])
        return array.shape

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * (self.array.dtype.itemsize if self.array else 1)


class Contents:
    """Each method goes through the file once, and raises ValueError where it is damaged."""

    def __init__(self, data: mapped.Data) -> None:
        self._data, self._store = data, Store(memoryview(data))

    def entries(self) -> list[Entry]:
        found: dict[int, Entry] = {}
        for number, store, find in self._pieces():
            array = find.array if isinstance(find, Chunk) else None
            origin = find.array.origin if isinstance(find, Chunk) else find.origin
            entry = found.setdefault(number, Entry(number, origin, array, start=find.start))
            if isinstance(find, Member):
                entry.size += find.stop - find.start
                continue
            entry.size += find.size - find.trailer
            is_plain = find.packing is None and not find.filters and not find.array.tile
            if (
                not is_plain
                or store is not self._store
                or entry.start != find.start - find.position
            ):
                entry.start = None
        return list(found.values())

    def stacked(self, entries: list[Entry]) -> np.ndarray:
        """The values of entries with one dtype and shape, along a new first axis. Read-only."""
        first = entries[0]
        assert first.array
        dtype, shape = first.array.dtype, (len(entries), *first.shape)
        for entry in entries:
            _check_whole(entry)
        if len(entries) == 1 and first.start is not None and first.size >= first.nbytes:
            return np.frombuffer(self._data, dtype, math.prod(shape), first.start).reshape(shape)
        if not first.nbytes:
            return np.empty(shape, dtype)
        with tempfile.TemporaryFile() as file:
            file.truncate(len(entries) * first.nbytes)
            written = mmap.mmap(file.fileno(), 0)
            self._fill(np.frombuffer(written, dtype).reshape(shape), entries, written)
            return np.frombuffer(
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype
            ).reshape(shape)

    def _fill(self, out: np.ndarray, entries: list[Entry], written: mmap.mmap) -> None:
        targets = {entry.number: out[at, ...] for at, entry in enumerate(entries)}
        for entry in entries:
            if entry.array and entry.array.fill:
                targets[entry.number][...] = entry.array.fill
        held = 0
        for number, store, find in self._pieces():
            if number in targets and isinstance(find, Chunk):
                _place(_unpacked(_bytes_of(store, find), find), find, targets[number])
                held += find.size
            if held >= _STEP_BYTES and hasattr(mmap, "MADV_DONTNEED"):
                written.madvise(mmap.MADV_DONTNEED)
                held = 0

    def member(self, entry: Entry) -> mapped.Data:
        pieces = self._pieces()
        return mapped.spooled(
            _bytes_of(store, find).data for number, store, find in pieces if number == entry.number
        )

    def _pieces(self) -> Iterator[tuple[int, Store, Chunk | Member]]:
        numbers: dict[object, int] = {}
        read = 0
        for owner, store, find in self._walk(
            self._store, locate(Region(self._store, is_strict=True)), 0
        ):
            yield numbers.setdefault(owner, len(numbers)), store, find
            if (read := read + find.stop - find.start) >= _STEP_BYTES:
                mapped.release(self._data)
                read = 0

    def _walk(
        self, store: Store, finds: Iterator[Find] | list[Chunk], depth: int
    ) -> Iterator[tuple[object, Store, Chunk | Member]]:
        """Pieces of bounded size, each with what it is a piece of."""
        for find in finds:
            if isinstance(find, Chunk):
                find = excerpts.as_stream(find, _STEP_BYTES) or find
            if not isinstance(find, Deflated):
                owner = find.array if isinstance(find, Chunk) else object()
                yield from ((owner, store, piece) for piece in _cut(store, find))
                continue
            if depth == excerpts.MAX_DEFLATE_NESTING:
                raise ValueError("the file is packed too many times over")
            inflater = Inflater(store, find)
            with contextlib.closing(Spool(inflater.read)) as plain:
                inner = find.contents or locate(Region(plain, origin=find.origin, is_strict=True))
                yield from self._walk(plain, inner, depth + 1)
                while inflater.read(_STEP_BYTES):
                    pass
            if inflater.damage:
                raise ValueError(
                    f"the {find.origin.formats[-1]} data is damaged: {inflater.damage}"
                )


def _cut(store: Store, find: Chunk | Member) -> Iterator[Chunk | Member]:
    """What the store has of the find. There is at least one piece, which may be empty."""
    step = max(_STEP_BYTES // 8 // find.grain, 1) * find.grain
    for start in range(find.start, max(find.stop, find.start + 1), step):
        size = min(step, find.stop - start)
        if size and not store.read(start + size - 1, 1):
            stop = max(store.size(), start)
            if isinstance(find, Member) and find.stop < ENDLESS:
                raise ValueError(f"{find.origin.path or 'the file'} is cut short")
            yield (
                find.clipped(start, stop)
                if isinstance(find, Chunk)
                else Member(start, stop, find.origin)
            )
            return
        yield find.clipped(start, start + size)
        store.release(start)


def _bytes_of(store: Store, find: Chunk | Member) -> np.ndarray:
    return np.frombuffer(store.read(find.start, find.stop - find.start), np.uint8)


def _check_whole(entry: Entry) -> None:
    array, name = entry.array, repr(entry.name) if entry.name else "the array"
    if not array:
        return
    if array.obstacle:
        raise ValueError(f"{name} has {array.obstacle}, which is not read: save it as .npy")
    stored = (
        math.prod(array.grid) * math.prod(array.tile) * array.dtype.itemsize
        if array.tile
        else entry.nbytes
    )
    if stored - entry.size > (0 if array.fill is None else MOST_UNWRITTEN_BYTES):
        raise ValueError(f"the file has only {entry.size:,} of the {stored:,} bytes of {name}")


def _unpacked(data: np.ndarray, chunk: Chunk) -> np.ndarray:
    if not data.size:
        return data
    workspace = FileWorkspace(data, needs_steps=False)
    is_sound = excerpts.is_within_limits(chunk, depth=1)
    plain, _ = workspace.unpacked([chunk._replace(start=0, stop=data.size)] * is_sound)
    if not plain:
        raise ValueError(
            f"a chunk of {chunk.array.origin.path or 'the array'} is damaged or too large"
        )
    return workspace.gather([(plain[0].start, plain[0].stop - chunk.trailer)])


def _place(data: np.ndarray, chunk: Chunk, out: np.ndarray) -> None:
    array = chunk.array
    if not array.tile:
        target = out.reshape(-1).view(np.uint8)[chunk.position : chunk.position + data.size]
        target[:] = data[: target.size]
    elif data.size:
        corner = np.multiply(np.unravel_index(chunk.position // data.size, array.grid), array.tile)
        target = out[tuple(map(slice, corner, corner + array.tile))]
        target[...] = data.view(array.dtype).reshape(array.tile)[tuple(map(slice, target.shape))]
