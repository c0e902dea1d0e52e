"""Finds the sound blocks in damaged data, and tells what lay between them."""

import bisect
import contextlib
import itertools
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from rcode.errors import FormatError
from rcode.format import supplied, wire
from rcode.format.container import marks, npy, reading, reordered, tails
from rcode.format.container.block import Block, read_block
from rcode.format.container.header import MAGIC, Header, Kind, read_header
from rcode.format.container.items import EXTENSIBLE_KINDS, Item, entries, items
from rcode.format.container.source import Source

_ZEROS_BYTES = 2**24


class Loss(NamedTuple):
    """A damaged block, or several whose borders are lost. Blocks count from 1 through the file."""

    number: int
    offset: int  # where the damaged stretch begins in the compressed data
    header: Header | None  # None if no sound block vouches for a header
    start: int = 0  # the bytes of content that are missing
    stop: int | None = None  # None if the end is unknown
    lacking: str = ""  # the prior or the labels that it asked for, in words


class Survey:
    """The items in damaged data, each with its sound blocks only, and the losses among them."""

    def __init__(self, source: Source) -> None:
        self.items: list[Item] = []
        self.losses: list[Loss] = []
        self._numbers = itertools.count(1)
        self._sound_end = 0  # in the compressed data
        self._claims: list[int] = []  # the positions that damaged blocks have claimed since
        self._lacking = ""  # what one of them asked for
        size = source.make_seekable()
        source.status = marks.Status()
        for offset, block, error in _candidates(source, size):
            if not block:
                self._sound_end += source.position - offset if offset == self._sound_end else 0
            elif not error:
                self._add(block, offset)
            else:
                self._claims.append(block.position)
                if isinstance(error, supplied.NotSupplied):
                    self._lacking = str(error)
        promise = source.status.promise
        self._end_item(
            is_followed_by_damage=max(size, promise.end if promise else 0) > self._sound_end
        )
        if self.items and not self.losses and not _fits_together(source):
            self._lose(None)

    def _add(self, block: Block, offset: int) -> None:
        if self.items and _continues(self.items[-1].blocks[-1], block):
            reached = self.items[-1].size
        else:
            # If the new item lacks its start, that accounts for the bytes that were passed over.
            self._end_item(is_followed_by_damage=offset > self._sound_end and not block.position)
            self.items.append(Item(block.header, []))
            reached = 0
        self._lose_between(block.header, reached, block.position)
        self.items[-1].blocks.append(block)
        next(self._numbers)
        self._sound_end, self._claims, self._lacking = block.payload_end, [], ""

    def _end_item(self, is_followed_by_damage: bool) -> None:
        last = self.items[-1].blocks[-1] if self.items else None
        if not last or last.is_last:
            if is_followed_by_damage:
                self._lose(None)
        elif not last.header.is_open and last.end < last.header.nbytes:
            self._lose_between(last.header, last.end, last.header.nbytes)
        else:
            self._lose(last.header, last.end)

    def _lose_between(self, header: Header, start: int, stop: int) -> None:
        borders = sorted({start, stop, *(claim for claim in self._claims if start < claim < stop)})
        for low, high in itertools.pairwise(borders):
            self._lose(header, low, high)

    def _lose(self, header: Header | None, start: int = 0, stop: int | None = None) -> None:
        number = next(self._numbers)
        self.losses.append(Loss(number, self._sound_end, header, start, stop, self._lacking))


def _fits_together(source: Source) -> bool:
    """Sound blocks may lack what lay between them, as a mapping does that is cut at an entry."""
    source.position = 0
    try:
        list(items(source))
    except FormatError:
        return False
    return True


def take_entries(source: Source, mapping: Item, later: deque[Item]) -> dict[str, Item]:
    """Take from a survey's `later` items those that belong to a mapping, under their names.

    Names go by order. Once damage hides where an entry ends, the rest are named by their offsets.
    """
    names: list[str] = []
    ends: list[int] = []
    is_whole = False
    with contextlib.suppress(FormatError):
        for name, _ in entries(source, mapping):
            names.append(name)
            ends.append(source.position)
        is_whole = True
    found: dict[str, Item] = {}
    while later:
        header, blocks, *_ = later[0]
        offset = blocks[0].payload_start
        number = bisect.bisect_left(ends, offset)
        is_placed = number < len(names)
        if not is_placed and (is_whole or header.is_file or header.kind == Kind.MAPPING):
            break
        later.popleft()
        # Entries of one shape and dtype seem one item where the border between them is damaged.
        own = [block for block in blocks if not is_placed or block.payload_start <= ends[number]]
        if others := blocks[len(own) :]:
            later.appendleft(Item(header, others))
        name = names[number] if is_placed and names[number] not in found else f"unnamed_{offset}"
        found[name] = Item(header, own)
    return found


def recovered(source: Source, items: list[Item], threads: int | None) -> Iterator[wire.Bytes]:
    """The items of a survey as files, with zeros for what is missing."""
    for item in items:
        yield from reordered.in_file_order(item.header.order, _recovered(source, item, threads))


def _recovered(source: Source, item: Item, threads: int | None) -> Iterator[wire.Bytes]:
    header = item.blocks[-1].header
    if item.header.is_sparse:
        raise FormatError("a sparse matrix cannot be salvaged in part")
    shape, size = header.shape, item.size
    if header.is_open:
        shape = (-(-size // header.row_bytes), *shape[1:])
    if not item.blocks[-1].is_last:
        size = max(size, header._replace(shape=shape).nbytes)
    if header.is_file:
        yield header.npy_header
    else:
        yield npy.usual_header(header.dtype, shape, header.is_fortran)
    reached = 0
    for block, content in reading.decode_blocks(source, item.blocks, threads):
        yield from _zeros(block.position - reached)
        yield content.data
        reached = block.end
    yield from _zeros(size - reached)


def _zeros(count: int) -> Iterator[bytes]:
    for start in range(0, count, _ZEROS_BYTES):
        yield bytes(min(_ZEROS_BYTES, count - start))


def _candidates(
    source: Source, size: int
) -> Iterator[tuple[int, Block | None, FormatError | None]]:
    """Each place where a block or a mark (None) seems to begin, and why it does not decode."""
    # The last header that a sound block vouched for, and any read since. All frames of bytes
    # have the same one, so that it can be guessed where it is damaged.
    headers = [Header(Kind.BYTES)]
    sound = None
    offset = 0
    while offset < size:
        if _passes_mark(source, offset):
            yield offset, None, None
            offset = source.position
            continue
        for block in _blocks_at(source, offset, headers):
            try:
                [sound] = reading.decode_blocks(source, [block], threads=1, known=sound)
            except FormatError as error:
                yield offset, block, error
            else:
                yield offset, block, None
                headers, offset = [block.header], block.payload_end
                break
        else:
            offset = tails.next_beginning(source, offset + 1, size)


def _passes_mark(source: Source, offset: int) -> bool:
    source.position = offset
    try:
        start = bytes(source.take(len(marks.OPENING)))
        source.status = marks.read(source, start, source.status)
    except FormatError:
        return False
    return True


def _blocks_at(source: Source, offset: int, headers: list[Header]) -> Iterator[Block]:
    """The block at `offset` under each header that it may belong to. Adds a header found there."""
    source.position = offset
    magic = source.take_some(len(MAGIC))
    if magic == MAGIC:
        with contextlib.suppress(FormatError):
            header = read_header(source, magic)
            if header.kind != Kind.MARK:
                headers[1:] = [header]
                yield read_block(source, header, header.seed(), is_first=True)
        return
    for header in headers:
        source.position = offset
        with contextlib.suppress(FormatError):
            yield read_block(source, header, header.seed(), is_first=False)


def _continues(last: Block, block: Block) -> bool:
    """Whether two blocks belong to one item."""
    old, new = last.header, block.header
    if block.position < last.end:
        return False
    if block.seed == last.seed:
        return not last.is_last
    has_same_rows = (new.dtype, new.shape[1:]) == (old.dtype, old.shape[1:])
    is_extensible = old.kind in EXTENSIBLE_KINDS or old.kind == Kind.MORE_ROWS
    return new.kind == Kind.MORE_ROWS and is_extensible and has_same_rows
