"""Items: the files and arrays in compressed data. An array may go on over several frames."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format.container import mappings, marks, reading
from rcode.format.container.block import Block, empty_last
from rcode.format.container.header import MAGIC, Header, Kind, read_header
from rcode.format.container.source import Source

EXTENSIBLE_KINDS = frozenset({Kind.VECTOR, Kind.ARRAY, Kind.ROWS, Kind.SPARSE_ROWS})
SPARSE_PARTS = 3


class Item(NamedTuple):
    """The header of the first frame, and the blocks of all the frames."""

    header: Header
    blocks: list[Block]
    parts: tuple["Item", ...] = ()  # of a sparse matrix, or the entries of a mapping
    names: tuple[str, ...] = ()  # of those entries

    @property
    def size(self) -> int:
        """The bytes of content, which leave out the header of a .npy file."""
        return self.blocks[-1].end

    @property
    def shape(self) -> tuple[int, ...]:
        header = self.blocks[-1].header
        if header.is_open:
            return (self.size // header.row_bytes, *header.shape[1:])
        return header.shape


def items(source: Source) -> Iterator[Item]:
    """Find each item without decoding it. The caller may move about `source` in between."""
    for header in reading.headers(source):
        item = read_item(source, header)
        end = source.position
        yield item
        source.position = end


def read_item(source: Source, header: Header) -> Item:
    """Find the blocks that follow `header`, and stop after the last of them."""
    if header.kind == Kind.MORE_ROWS:
        raise FormatError("the data is damaged: it has further rows of an array that is missing")
    source.make_seekable()
    item = Item(header, list(reading.frame_blocks(source, header)))
    if header.kind == Kind.MAPPING:
        return _read_mapping(source, item)
    if header.kind == Kind.SPARSE:
        return item._replace(parts=tuple(_read_part(source) for _ in range(SPARSE_PARTS)))
    while header.kind in EXTENSIBLE_KINDS and (more := _more_rows(source)):
        if (more.dtype, more.shape) != (header.dtype, item.shape):
            raise FormatError("the data is damaged: further rows do not fit the array before")
        item.blocks.extend(reading.frame_blocks(source, more))
    if source.status.torn_at is not None and header.kind in EXTENSIBLE_KINDS:
        _end_at_whole_row(item.blocks)
    return item


def _end_at_whole_row(blocks: list[Block]) -> None:
    """A row that is larger than a block may have reached the disk only in part."""
    header, offset = blocks[-1].header, blocks[-1].payload_end
    if header.is_open and blocks[-1].end % header.row_bytes:
        while blocks and blocks[-1].end % header.row_bytes:
            blocks.pop()
        blocks.append(empty_last(header, blocks[-1].end if blocks else 0, offset))


def _read_mapping(source: Source, item: Item) -> Item:
    found = dict(entries(source, item))
    return item._replace(parts=tuple(found.values()), names=tuple(found))


def entries(source: Source, mapping: Item) -> Iterator[tuple[str, Item]]:
    """The names and the items that follow a mapping's first frame."""
    if mapping.size > mappings.MAX_BYTES:
        raise FormatError("the data is damaged: a mapping's names are over the limit")
    names = mappings.read(decode_array(source, mapping, threads=1).tobytes())
    source.position = mapping.blocks[-1].payload_end
    for name in names:
        header = read_header(source, bytes(source.take(len(MAGIC))))
        if header.is_file or header.kind in (Kind.MARK, Kind.MAPPING):
            raise FormatError("the data is damaged: an entry of a mapping is missing")
        yield name, read_item(source, header)


def _read_part(source: Source) -> Item:
    header = read_header(source, bytes(source.take(len(MAGIC))))
    if header.kind not in (Kind.VECTOR, Kind.ARRAY):
        raise FormatError("the data is damaged: a part of a sparse matrix is missing")
    return Item(header, list(reading.frame_blocks(source, header)))


def _more_rows(source: Source) -> Header | None:
    """The header that continues an array. Marks that open anything else stay unread."""
    end = source.position, source.status
    try:
        while (header := reading.next_header(source)) and header.kind == Kind.MARK:
            if not source.status.is_open:
                end = source.position, source.status
        if not header or header.kind == Kind.MORE_ROWS:
            return header
    except reading.ForeignTail:  # an open file may go on with anything after a finished array
        if source.status.is_open:
            raise
    source.position, source.status = end
    return None


def pass_closing_mark(source: Source) -> None:
    end = source.position
    if source.status.is_open and source.take_some(len(marks.CLOSING)) == marks.CLOSING:
        source.status = marks.read(source, marks.CLOSING, source.status)
    else:
        source.position = end


def check_size(size: int, max_bytes: int | None) -> None:
    if max_bytes is not None and size > max_bytes:
        raise FormatError(f"the data needs {size:,} bytes or more; the limit is {max_bytes:,}")


def check_whole(item: Item) -> None:
    if item.header.is_npy and item.size < item.header.nbytes:
        raise FormatError("the .npy file was cut short before it was compressed")


def decode_array(source: Source, item: Item, threads: int | None) -> np.ndarray:
    check_whole(item)
    content = reading.allocate(item.size)
    for _ in reading.decode_blocks(source, item.blocks, threads, content):
        pass
    order = "F" if item.header.is_fortran else "C"
    return np.ndarray(item.shape, item.header.dtype, content, order=order)  # type: ignore[arg-type]
