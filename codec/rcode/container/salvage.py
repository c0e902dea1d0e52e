"""Finds the sound blocks in damaged data, and tells what lay between them."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from rcode import wire
from rcode.container import reading
from rcode.container.block import MARKER, Block, read_block
from rcode.container.header import MAGIC, Header, Kind, read_header
from rcode.container.items import EXTENSIBLE_KINDS, Item
from rcode.container.source import Source
from rcode.container.split import BLOCK_BYTES
from rcode.errors import FormatError
from rcode.inputs import npy

_BEGINNING = re.compile(re.escape(MAGIC) + b"|" + re.escape(MARKER))
_SEARCH_BYTES = 2**16


class Loss(NamedTuple):
    """A damaged block, or several whose borders are lost. Blocks count from 1 through the file."""

    number: int
    offset: int  # where the damaged stretch begins in the compressed data
    header: Header | None  # None if no sound block vouches for a header
    start: int = 0  # the bytes of content that are missing
    stop: int | None = None  # None if the end is unknown


class Survey(NamedTuple):
    items: list[Item]  # with their sound blocks only
    losses: list[Loss]


def survey(source: Source) -> Survey:
    size = source.make_seekable()
    found = Survey([], [])
    numbers = itertools.count(1)
    previous = None
    suspects: list[int] = []
    for offset, (block, _, error) in _candidates(source, size):
        if error:
            suspects.append(block.position)
            continue
        if previous and _continues(found.items[-1], block):
            start = previous.end
        else:
            # If the new item lacks its start, that accounts for the bytes that were passed over.
            found.losses.extend(
                _lost_end(previous, None if block.position else offset, suspects, numbers)
            )
            found.items.append(Item(block.header, []))
            start = 0
        found.losses.extend(_lost(previous, block.header, start, block.position, suspects, numbers))
        found.items[-1].blocks.append(block)
        next(numbers)
        previous, suspects = block, []
    found.losses.extend(_lost_end(previous, size, suspects, numbers))
    return found


def recovered(source: Source, items: list[Item], threads: int | None) -> Iterator[wire.Bytes]:
    """The items of a survey as files, with zeros for what is missing."""
    for item in items:
        yield from _recovered(source, item, threads)


def _recovered(source: Source, item: Item, threads: int | None) -> Iterator[wire.Bytes]:
    header = item.blocks[-1].header
    if item.header.kind == Kind.SPARSE:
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
    for block, content, _ in reading.decode_blocks(source, item.blocks, threads):
        yield from _zeros(block.position - reached)
        yield content.data
        reached = block.end
    yield from _zeros(size - reached)


def _zeros(count: int) -> Iterator[bytes]:
    for start in range(0, count, BLOCK_BYTES):
        yield bytes(min(BLOCK_BYTES, count - start))


def _candidates(source: Source, size: int) -> Iterator[tuple[int, reading.Decoded]]:
    """Each place where a block seems to begin, and what came of decoding it."""
    # The last header that a sound block vouched for, and any read since. All frames of bytes
    # have the same one, so that it can be guessed where it is damaged.
    headers = [Header(Kind.BYTES)]
    sound = None
    offset = 0
    while offset < size:
        for block in _blocks_at(source, offset, headers):
            [decoded] = reading.try_blocks(source, [block], threads=1, known=sound)
            yield offset, decoded
            if not decoded.error:
                sound, headers, offset = decoded, [block.header], block.payload_end
                break
        else:
            offset = _next_beginning(source, offset + 1, size)


def _blocks_at(source: Source, offset: int, headers: list[Header]) -> Iterator[Block]:
    """The block at `offset` under each header that it may belong to. Adds a header found there."""
    source.position = offset
    magic = source.take_some(len(MAGIC))
    if magic == MAGIC:
        with contextlib.suppress(FormatError):
            header = read_header(source, magic)
            headers[1:] = [header]
            yield read_block(source, header, header.seed(), is_first=True)
        return
    for header in headers:
        source.position = offset
        with contextlib.suppress(FormatError):
            yield read_block(source, header, header.seed(), is_first=False)


def _next_beginning(source: Source, offset: int, size: int) -> int:
    for start in range(offset, size, _SEARCH_BYTES):
        source.position = start
        if match := _BEGINNING.search(source.take_some(_SEARCH_BYTES + 1)):
            return start + match.start()
    return size


def _continues(item: Item, block: Block) -> bool:
    last = item.blocks[-1]
    old, new = last.header, block.header
    if block.position < last.end:
        return False
    if new.seed() == old.seed():
        return not last.is_last
    has_same_rows = (new.dtype, new.shape[1:]) == (old.dtype, old.shape[1:])
    is_extensible = old.kind in EXTENSIBLE_KINDS or old.kind == Kind.MORE_ROWS
    return new.kind == Kind.MORE_ROWS and is_extensible and has_same_rows


def _lost(
    previous: Block | None,
    header: Header,
    start: int,
    stop: int,
    suspects: list[int],
    numbers: Iterator[int],
) -> Iterator[Loss]:
    """The content from `start` to `stop`, parted where damaged blocks claimed to begin."""
    borders = sorted({start, stop, *(place for place in suspects if start < place < stop)})
    for low, high in itertools.pairwise(borders):
        yield Loss(next(numbers), previous.payload_end if previous else 0, header, low, high)


def _lost_end(
    previous: Block | None, resumed: int | None, suspects: list[int], numbers: Iterator[int]
) -> Iterator[Loss]:
    """What is missing after an item's last sound block, where sound data goes on at `resumed`."""
    offset = previous.payload_end if previous else 0
    if previous and not previous.is_last:
        header = previous.header
        if not header.is_open and previous.end < header.nbytes:
            yield from _lost(previous, header, previous.end, header.nbytes, suspects, numbers)
        else:
            yield Loss(next(numbers), offset, header, previous.end)
    elif resumed is not None and resumed > offset:
        yield Loss(next(numbers), offset, None)
