"""Shares out what was found in a file among blocks, each of which unpacks to a bounded size."""

import contextlib
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rcode.encoder.files import dense
from rcode.encoder.files.finds import Chunk, Deflated, Find, Member, Wrapper
from rcode.encoder.files.inflating import DeflateStream, Inflater
from rcode.encoder.files.locating import locate
from rcode.encoder.files.stores import Origin, Region, Spool, Store
from rcode.encoder.packing import DeflatePieces, Unpacked
from rcode.format.catalog import MAX_BLOCK_VALUES
from rcode.format.transforms.layout.ranges import Ranges
from rcode.format.transforms.layout.steps import MAX_HISTORY, StepKind

BLOCK_BYTES = 2**24  # unpacked
MARGIN_BYTES = 2**16  # a header or trailer this short shares a block with its array
# What cannot be cut is unpacked only up to these sizes, unpacked and in the file.
MAX_WHOLE_BYTES = 2**27
MAX_WHOLE_PACKED_BYTES = 3 * 2**24
# Deflate alone reaches 1,032, and LZW 1,400. Only packing within packing can pass this.
MAX_EXPANSION = 2**12
MAX_DEFLATE_NESTING = 3

_LEAST_PIECE_BYTES = 2**14
_AMPLE_BYTES = 2**17  # for a piece of any stream; a stream that ends so soon is not cut
# A piece may end short of its goal by a match, or by a whole block where deflate only stores.
_MATCH_BYTES, _STORED_BYTES = 2**9, 2**16


class Excerpt(NamedTuple):
    """Some bytes, and the units in them by position from their start."""

    data: np.ndarray
    units: list["Unit"]


class DeflateRun(NamedTuple):
    """A whole stream, or a piece that is unpacked already, with the bytes that it was made from."""

    spans: Ranges  # from the start of its unit
    plain_start: int  # in the unit's excerpt
    plain_size: int
    writer: bytes
    piece: tuple[Unpacked, bytes] | None = None


class Inflated(NamedTuple):
    """Runs of deflate, and an excerpt that has all their plain bytes."""

    start: int
    stop: int
    runs: list[DeflateRun]
    excerpt: Excerpt
    origin: Origin
    growth: int

    @property
    def grain(self) -> int:
        return self.stop - self.start


Unit = Chunk | Member | Inflated


class Excerpter:
    """Goes through a store once, and looks no further ahead than the next unit."""

    def __init__(
        self, store: Store, finds: Iterable[Find], depth: int = 0, block_bytes: int = 0
    ) -> None:
        self._store, self._block_bytes = store, block_bytes or BLOCK_BYTES
        self._coming = _units(store, finds, depth, self._block_bytes)
        self._ahead: deque[Unit] = deque()
        self._groups: set[str] = set()  # of sparse matrices that have been given room
        self.has_ended = False

    def border(self, start: int, suits_dense: bool = False) -> int:
        """Where the block that begins at `start` should end.

        `suits_dense` is for the default level, whose model of dense arrays has nothing to learn.
        """
        start = self.resumption(start)
        room, is_empty = self._block_bytes, True
        limit = start + room
        for unit in self._lookahead():
            begin = max(unit.start, start)
            if unit.stop <= start:
                continue
            if begin >= limit:
                break
            is_first = is_empty and begin - start <= MARGIN_BYTES
            if isinstance(unit, Chunk):
                if (
                    is_first
                    and suits_dense
                    and (size := dense.block_bytes(unit, begin, self._store))
                ):
                    room, limit = size, begin + size + min(size // 64, MARGIN_BYTES)
                reach, group = unit.array.reach, unit.array.origin.path.rpartition("/")[0]
                if 0 < reach <= MAX_WHOLE_PACKED_BYTES and group not in self._groups:
                    if begin + reach > limit and not is_first:
                        return begin
                    limit = max(limit, begin + reach)
                    self._groups.add(group)
            length = unit.stop - unit.start
            growth = unit.growth * (unit.stop - begin) // length
            if unit.stop + growth <= limit:
                limit -= growth
            elif unit.grain >= length:
                if not is_first:
                    return begin
                limit = unit.stop + MARGIN_BYTES
            else:
                goal = begin + (limit - begin) * length // (length + unit.growth)
                cut = cut_before(unit, goal, room)
                limit = cut if cut > begin else begin + unit.grain if is_first else begin
                break
            is_empty = False
        return min(limit, start + MAX_BLOCK_VALUES)

    def resumption(self, position: int) -> int:
        """`position`, or the start of a unit there that cannot be cut."""
        for unit in self._ahead:
            if unit.stop > position:
                if unit.start >= position:
                    break
                return position - (position - unit.start) % unit.grain
        return position

    def has_units(self, start: int, stop: int) -> bool:
        """Whether more lies between these positions than a file that nobody recognised."""
        return any(
            unit.start < stop
            and unit.stop > start
            and (type(unit) is not Member or unit.origin.formats)
            for unit in self._ahead
        )

    def excerpt(self, start: int, stop: int) -> Excerpt:
        """These bytes, or as many of them as there are."""
        data = np.frombuffer(self._store.read(start, stop - start), np.uint8)
        stop = start + data.size
        self._look_past(stop)
        units: list[Unit] = []
        kept = []
        while self._ahead and self._ahead[0].start < stop:
            unit = self._ahead.popleft()
            can_be_cut = unit.grain < unit.stop - unit.start
            # The next piece of a deflate stream begins with the end of this one.
            if unit.stop > stop - MAX_HISTORY * can_be_cut:
                kept.append(unit)
            if unit.start < start or unit.stop > stop:
                if isinstance(unit, Inflated):
                    continue
                unit = unit.clipped(start, stop)
            if unit.start < unit.stop:
                units.append(
                    unit._replace(start=unit.start - start, stop=unit.stop - start)
                    if start
                    else unit
                )
        self._ahead.extendleft(reversed(kept))
        return Excerpt(data, units)

    def abandon(self) -> None:
        """Find nothing more."""
        self._ahead.clear()
        self._coming = iter(())

    def _look_past(self, stop: int) -> None:
        """A piece of a stream ends later than its border, and then its bytes are let go."""
        growth = 0
        for unit in self._lookahead():
            if unit.stop >= stop:
                return
            if (growth := growth + unit.growth) > 2 * MAX_WHOLE_BYTES:
                return self.abandon()

    def _lookahead(self) -> Iterator[Unit]:
        yield from list(self._ahead)
        for unit in self._coming:
            self._ahead.append(unit)
            yield unit
        self.has_ended = True


def cut_before(unit: Unit, goal: int, block_bytes: int) -> int:
    """The last place up to `goal` that parts the unit well: between frames, or else rows."""
    step = unit.grain
    if isinstance(unit, Chunk):
        length, slab = unit.stop - unit.start, unit.array.dtype.itemsize
        for side in reversed(unit.array.shape):
            slab *= side
            stored, odd = divmod(slab * length, unit.size)
            if slab <= block_bytes and not odd and unit.position % slab == 0:
                step = math.lcm(step, stored)
    return goal - (goal - unit.start) % step


def _units(store: Store, finds: Iterable[Find], depth: int, block_bytes: int) -> Iterator[Unit]:
    """The finds that can be unpacked within the limits. None overlaps the one before."""
    reached = 0
    for find in finds:
        if find.start < reached or find.stop <= find.start:
            continue
        if isinstance(find, Chunk):
            find = as_stream(find, block_bytes) or find
        if isinstance(find, Deflated):
            is_shallow = depth < MAX_DEFLATE_NESTING
            for unit in _inflated(store, find, depth + 1, block_bytes) if is_shallow else ():
                reached = unit.stop
                yield unit
        elif isinstance(find, Member) or is_within_limits(find, depth):
            reached = find.stop
            yield find


def as_stream(chunk: Chunk, block_bytes: int) -> Deflated | None:
    """A deflated chunk that is too long for a block, as a stream that is taken in pieces."""
    if chunk.packing != StepKind.ZLIB or chunk.size <= block_bytes:
        return None
    inner = chunk._replace(start=0, stop=chunk.filtered_size, packing=None)
    if inner.grain > block_bytes and is_within_limits(chunk, 0):
        return None
    return Deflated(chunk.start, chunk.stop, chunk.array.origin, Wrapper.ZLIB, None, [inner])


def is_within_limits(chunk: Chunk, depth: int) -> bool:
    length, grain = chunk.stop - chunk.start, chunk.grain
    most_packed = MAX_WHOLE_BYTES if depth else MAX_WHOLE_PACKED_BYTES
    is_small = grain <= most_packed and chunk.size * grain <= MAX_WHOLE_BYTES * length
    return is_small and 0 < chunk.size <= 8 * MAX_EXPANSION * length and not chunk.array.obstacle


def _inflated(store: Store, find: Deflated, depth: int, block_bytes: int) -> Iterator[Inflated]:
    """The stream piece by piece, until it ends or turns out to be damaged."""
    inflater = Inflater(store, find)
    with contextlib.closing(Spool(inflater.read)) as plain:
        contents = find.contents or locate(Region(plain, origin=find.origin))
        excerpter, cutter = Excerpter(plain, contents, depth, block_bytes), _Cutter(inflater, plain)
        allowance = MAX_WHOLE_BYTES
        while plain.read(done := cutter.plain_position, 1):
            border = excerpter.border(done)
            start = min(
                excerpter.resumption(done), max(done - MAX_HISTORY * cutter.is_in_stream, 0)
            )
            runs = cutter.runs(border, start)
            if not runs:
                return
            first, last = runs[0].spans[0][0], runs[-1].spans[-1][1]
            data, units = excerpter.excerpt(start, cutter.plain_position)
            weight = data.size + sum(unit.growth for unit in units)
            allowance += MAX_EXPANSION * (last - first) - weight
            if allowance < 0:
                excerpter.abandon()
                weight, units = data.size, []
            runs = [
                run._replace(spans=[(low - first, high - first) for low, high in run.spans])
                for run in runs
            ]
            growth = max(weight - (last - first), 0)
            yield Inflated(first, last, runs, Excerpt(data, units), find.origin, growth)
            plain.release(
                min(
                    excerpter.resumption(cutter.plain_position),
                    max(cutter.plain_position - MAX_HISTORY, 0),
                )
            )


class _Cutter:
    """Takes deflate streams whole where it can, and otherwise in pieces."""

    def __init__(self, inflater: Inflater, plain: Store) -> None:
        self._inflater, self._plain = inflater, plain
        self._pieces: DeflatePieces | None = None
        self._position = self.plain_position = 0
        self._has_failed = False

    @property
    def is_in_stream(self) -> bool:
        return self._pieces is not None

    def runs(self, goal: int, origin: int) -> list[DeflateRun]:
        """Runs up to about `goal` in the plain bytes, with their places counted from `origin`."""
        goal = max(goal, self.plain_position + _LEAST_PIECE_BYTES)
        self._plain.read(goal + 2 * _AMPLE_BYTES, 1)  # so that a near end is known
        streams, runs = self._inflater.streams, []
        while streams and self.plain_position < goal and not self._has_failed:
            stream = streams[0]
            is_near_end = stream.plain_stop is not None and stream.plain_stop <= goal + _AMPLE_BYTES
            if stream.plain_stop == self.plain_position:
                streams.popleft()
                self._pieces = None
            elif is_near_end and not self._pieces:
                runs.append(self._whole(streams.popleft(), origin))
            elif run := self._piece(stream, goal + _AMPLE_BYTES * is_near_end, origin):
                runs.append(run)
        return runs

    def _whole(self, stream: DeflateStream, origin: int) -> DeflateRun:
        assert stream.stop is not None
        assert stream.plain_stop is not None
        spans = self._inflater.packed.ranges(stream.start, stream.stop)
        start, self.plain_position = stream.plain_start, stream.plain_stop
        return DeflateRun(spans, start - origin, stream.plain_stop - start, stream.writer)

    def _piece(self, stream: DeflateStream, goal: int, origin: int) -> DeflateRun | None:
        if not self._pieces:
            self._pieces, self._position = DeflatePieces(), stream.start
        overshoot = _STORED_BYTES if self._inflater.is_stored else _MATCH_BYTES
        size = goal + overshoot - self.plain_position
        stop = self._position + 2 * size + _AMPLE_BYTES
        stop = min(stream.stop or self._inflater.position, stop)
        packed = self._inflater.packed.read(self._position, stop - self._position)
        piece = self._pieces.take(packed, size) or self._pieces.take(packed, size + _AMPLE_BYTES)
        if piece is None or not piece.plain_sizes[0]:
            self._has_failed = True
            return None
        packed_size, plain_size = int(piece.packed_sizes[0]), int(piece.plain_sizes[0])
        spans = self._inflater.packed.ranges(self._position, self._position + packed_size)
        made = piece, bytes(packed[:packed_size])
        run = DeflateRun(spans, self.plain_position - origin, plain_size, stream.writer, made)
        self._position += packed_size
        self.plain_position += plain_size
        return run
