"""Where a writer goes on in a file that exists."""

import contextlib
from typing import BinaryIO, NamedTuple

from rcode.errors import FormatError
from rcode.format.catalog import Coded
from rcode.format.container import block, items, marks, matrices, reading, tails
from rcode.format.container.block import Block, Form
from rcode.format.container.header import Kind
from rcode.format.container.items import Item
from rcode.format.container.source import FileSource, Source


class Resumption(NamedTuple):
    """By default, the start of a new file."""

    last: Item | None = None  # with its whole blocks only
    end: int = 0  # the file is cut here
    ending: bytes = b""  # and then needs this to end a frame that was left open
    status: marks.Status = marks.Status()
    loss: str = ""  # what is known to be missing, besides what a killed writer had in hand
    matrix: matrices.StoredMatrix | None = None  # if `last` is a sparse one


def find(file: BinaryIO) -> Resumption:
    """Changes nothing. Raises FormatError rather than cut off anything but a torn end."""
    file.seek(0)
    with contextlib.closing(FileSource(file)) as source:
        if not (size := source.make_seekable()):
            return Resumption()
        source.is_being_repaired = True
        found = list(items.items(source))
        status = source.status
        loss = _loss(status, size)
        if not status.is_finished and _drop_unsound_end(source, found):
            loss = loss or "its last blocks are damaged"
        is_sparse = found and found[-1].header.kind == Kind.SPARSE_ROWS
        matrix = matrices.find(source, found[-1]) if is_sparse else None
    nothing = marks.header_of_nothing(holds_rows=True)
    if not found or [(item.header.dtype, item.shape) for item in found] == [nothing[1:3]]:
        return Resumption(loss=loss)
    last = _last_block(found[-1])
    end = max(status.marks_end, last.payload_end)
    is_open = not last.is_last and end == last.payload_end
    return Resumption(found[-1], end, _ending(last) if is_open else b"", status, loss, matrix)


def _loss(status: marks.Status, size: int) -> str:
    if status.promise and size < status.promise.end:
        return f"it was cut short from {status.promise.end:,} to {size:,} bytes"
    if status.torn_at is None or (status.promise and status.promise.end <= status.torn_at):
        return ""
    return "it ends within a block"


def _drop_unsound_end(source: Source, found: list[Item]) -> bool:
    """Drop blocks until the last is sound and ends a row, and say whether any was damaged."""
    was_damaged = False
    while found:
        blocks = found[-1].blocks
        last = blocks[-1]
        can_grow = last.header.is_open or last.header.is_npy
        if not can_grow or last.payload_end <= source.status.marks_end:
            break
        stands_in = not last.size and source.status.torn_at is not None
        if not stands_in and not (last.header.is_open and last.end % last.header.row_bytes):
            if _is_sound(source, blocks):  # after a power cut, a block may be whole but for zeros
                break
            if tails.has_whole_block(source, last.payload_start):
                raise FormatError("the data is damaged, and whole blocks follow the damage")
            was_damaged = True
        blocks.pop()
        if not blocks:
            found.pop()
    return was_damaged


def _is_sound(source: Source, blocks: list[Block]) -> bool:
    """Whether the last of `blocks` decodes."""
    first = len(blocks) - 1
    while blocks[first].form == Form.CHAINED:
        first -= 1
    try:
        for _ in reading.decode_blocks(source, blocks[first:], threads=1):
            pass
    except FormatError as error:
        if "upgrade" in str(error) or "memory" in str(error):  # no sign of damage
            raise
        return False
    return True


def _last_block(item: Item) -> Block:
    return _last_block(item.parts[-1]) if item.parts else item.blocks[-1]


def _ending(last: Block) -> bytes:
    empty = block.empty_last(last.header, last.end, 0)
    digest = block.digest(reading.allocate(0), empty.seed, empty.position)
    encoded = block.Encoded(empty.position, 0, empty.form, Coded(empty.model, b""), digest)
    return block.pack_fields(last.header, encoded, is_first=False, is_last=True)
