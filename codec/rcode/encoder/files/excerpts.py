"""Shares out what was found in a file among blocks, each of which unpacks to a bounded size."""

import contextlib
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rcode.encoder.files import dense
from rcode.encoder.files.finds import Chunk, Deflated, Find, Member, Wrapper
from rcode.encoder.files.inflating import Inflater
from rcode.encoder.files.locating import locate
from rcode.encoder.files.runs import DeflateRun, StreamCutter, lone_run
from rcode.encoder.files.stores import Origin, Region, Spool, Store
from rcode.format.catalog import MAX_BLOCK_VALUES
from rcode.format.transforms.layout.steps import MAX_HISTORY, StepKind

BLOCK_BYTES = 2**24  # unpacked
MARGIN_BYTES = 2**16  # a header or trailer this short shares a block with its array
# What cannot be cut is unpacked only up to these sizes, unpacked and in the file.
MAX_WHOLE_BYTES = 2**27
MAX_WHOLE_PACKED_BYTES = 3 * 2**24
# Deflate alone reaches 1,032, and LZW 1,400. Only packing within packing can pass this.
MAX_EXPANSION = 2**12
MAX_DEFLATE_NESTING = 3


class Excerpt(NamedTuple):
    """Some bytes, and the units in them by position from their start."""

    data: np.ndarray
    units: list["Unit"]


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
    return Deflated(
        chunk.start, chunk.stop, chunk.array.origin, Wrapper.ZLIB, inner.stop, None, [inner]
    )


def is_within_limits(chunk: Chunk, depth: int) -> bool:
    length, grain = chunk.stop - chunk.start, chunk.grain
    most_packed = MAX_WHOLE_BYTES if depth else MAX_WHOLE_PACKED_BYTES
    is_small = grain <= most_packed and chunk.size * grain <= MAX_WHOLE_BYTES * length
    return is_small and 0 < chunk.size <= 8 * MAX_EXPANSION * length and not chunk.array.obstacle


def _inflated(store: Store, find: Deflated, depth: int, block_bytes: int) -> Iterator[Inflated]:
    """The stream piece by piece, until it ends or turns out to be damaged."""

    def look_into(plain: Store) -> Excerpter:
        contents = find.contents or locate(Region(plain, origin=find.origin))
        return Excerpter(plain, contents, depth, block_bytes)

    if (run := lone_run(store, find, block_bytes)) and run.piece:
        excerpter = look_into(Store(run.piece[0].plain.data))
        if excerpter.border(0) >= run.plain_size:
            yield _unit_of([run], excerpter.excerpt(0, run.plain_size), find.origin)
            return
    inflater = Inflater(store, find)
    with contextlib.closing(Spool(inflater.read)) as plain:
        excerpter, cutter = look_into(plain), StreamCutter(inflater, plain)
        allowance = MAX_WHOLE_BYTES
        while plain.read(done := cutter.plain_position, 1):
            border = excerpter.border(done)
            history = MAX_HISTORY * cutter.is_in_stream
            plain.release(start := min(excerpter.resumption(done), max(done - history, 0)))
            if not (runs := cutter.runs(border, start)):
                return
            unit = _unit_of(runs, excerpter.excerpt(start, cutter.plain_position), find.origin)
            allowance += MAX_EXPANSION * (unit.stop - unit.start) - unit.growth
            if allowance < 0:
                excerpter.abandon()
                unit = _unit_of(runs, unit.excerpt._replace(units=[]), find.origin)
            yield unit


def _unit_of(runs: list[DeflateRun], excerpt: Excerpt, origin: Origin) -> Inflated:
    start, stop = runs[0].spans[0][0], runs[-1].spans[-1][1]
    runs = [
        run._replace(spans=[(low - start, high - start) for low, high in run.spans]) for run in runs
    ]
    weight = excerpt.data.size + sum(unit.growth for unit in excerpt.units)
    return Inflated(start, stop, runs, excerpt, origin, max(weight - (stop - start), 0))
