"""Tells the torn end that a stopped writer leaves from damage, and from a later cut."""

import re

from rcode.errors import CutShort, FormatError
from rcode.format import wire
from rcode.format.container import marks
from rcode.format.container.block import CHECKSUM_BYTES, MARKER, read_block
from rcode.format.container.header import MAGIC, VERSION, Kind, read_header
from rcode.format.container.source import Source

_BEGINNING = re.compile(re.escape(MAGIC) + b"|" + re.escape(MARKER))
_SEARCH_BYTES = 2**16


def end_at(source: Source, start: int, error: FormatError) -> None:
    """Reading from `start` has failed with `error`. End the data there if it is torn, or raise."""
    status, promise = source.status, source.status.promise
    if status.torn_at is None:
        is_mended = source.is_being_repaired and promise and (source.size or 0) < promise.end
        if promise and start < promise.end and not is_mended:
            raise _broken_promise(source, promise) if isinstance(error, CutShort) else error
        if source.size is None or not _is_torn(source, start, error):
            raise error
        source.status = status._replace(torn_at=start)
    source.position = source.make_seekable()


def check_end(source: Source) -> None:
    """The data has ended between frames."""
    promise = source.status.promise
    if promise and source.position < promise.end and not source.is_being_repaired:
        raise _broken_promise(source, promise)


def _broken_promise(source: Source, promise: marks.Promise) -> FormatError:
    if source.size is not None and source.size >= promise.end:
        return FormatError("the data is damaged: a block reaches past the end of the file")
    return CutShort(f"the data is cut short: it had {promise.end:,} bytes when it was closed")


def _is_torn(source: Source, start: int, error: FormatError) -> bool:
    status = source.status
    source.position = start
    tail = bytes(source.take_some(marks.PROMISE_BYTES))
    is_watched = status.is_open and status.promise is not None
    if not isinstance(error, CutShort):
        # A power cut may leave zeros or old bytes. One damaged byte leaves the other of a magic.
        may_be_torn = (
            is_watched and tail[:1] != MAGIC[:1] and tail[1:2] not in (MAGIC[1:], MARKER[1:])
        )
    elif is_watched or source.is_being_repaired:
        may_be_torn = True
    else:
        is_mark = status.promise is not None or (start > 0 and len(tail) >= len(marks.OPENING))
        may_be_torn = is_mark and not status.is_open and tail != b"" and marks.begins_opening(tail)
    return may_be_torn and not has_whole_block(source, start + 1)


def has_whole_block(source: Source, offset: int) -> bool:
    """Whether a block lies past `offset` whose length leads exactly to what may follow a block.

    Chance hardly ever does that, and no checksum could be tried where a header is damaged.
    """
    size = source.make_seekable()
    while (offset := next_beginning(source, offset, size)) < size:
        source.position = offset
        try:
            content, source.position = _extent(source)
        except FormatError:
            pass
        else:
            for sequel in (MARKER + wire.varint(content.stop), MAGIC + bytes([VERSION])):
                end = source.position
                if content and end <= size and sequel.startswith(source.take_some(len(sequel))):
                    return True
                source.position = end
        offset += 1
    return False


def _extent(source: Source) -> tuple[range, int]:
    """The content of the block or frame that begins here, and where its first payload ends."""
    if (magic := source.take(len(MAGIC))) == MAGIC:
        header = read_header(source, magic)
        if header.kind == Kind.MARK:
            raise FormatError("a mark has no block")
        block = read_block(source, header, header.seed(), is_first=True)
        return range(block.position, block.end), block.payload_end
    position, _, size, length = source.varint(), source.byte(), source.varint(), source.varint()
    return range(position, position + size), source.position + CHECKSUM_BYTES + length


def next_beginning(source: Source, offset: int, size: int) -> int:
    """The next place where a frame or a block may begin, or else `size`."""
    for start in range(offset, size, _SEARCH_BYTES):
        source.position = start
        if match := _BEGINNING.search(source.take_some(_SEARCH_BYTES + 1)):
            return start + match.start()
    return size
