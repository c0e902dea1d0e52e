"""`decompress` and `load`, and compressed data as the file that it stands for."""

import io
import warnings
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rcode.api.files import File, flat_bytes, is_path, open_source, opened
from rcode.api.lazy import LazyMapping, SharedSource
from rcode.errors import FormatError, UnfinishedWarning
from rcode.format import supplied, wire
from rcode.format.container import items, lone, matrices, npy, reading, reordered, salvage
from rcode.format.container.header import Header, Kind
from rcode.format.container.items import Item
from rcode.format.container.source import Source
from rcode.kernels.pipeline import check_threads

UNFINISHED = (
    "unfinished: its writer is still at work or was stopped, and only what had reached the file"
    " was read"
)

_ZIP_MAGIC = b"PK\3\4"


class _NoMoreArrays(FormatError, EOFError):
    """As with NumPy, a loop over the arrays of an open file can end on EOFError."""


def decompress(
    blob: Any,
    *,
    threads: int | None = None,
    max_bytes: int | None = None,
    context: Any = None,
    prior: Any = None,
) -> Any:
    """The array, sparse matrix, dict or bytes that `compress` was given.

    Raises FormatError if `blob` is damaged, cut short, foreign or too new, or if it holds more
    than `max_bytes`, or if it needs a `context` or a `prior` other than the one given.
    """
    data = blob if type(blob) is bytes else flat_bytes(blob)
    if context is None and prior is None and (array := lone.decode(data, max_bytes)) is not None:
        check_threads(threads)
        return array
    source = Source(data)
    if context is not None or prior is not None:
        with supplied.given(context, prior, next(items.items(source)).shape):
            return decompress(blob, threads=1, max_bytes=max_bytes)
    value = decode_items(source, list(items.items(source)), threads, max_bytes)
    warn_if_unfinished(source)
    return value


def load(
    file: File,
    *,
    threads: int | None = None,
    max_bytes: int | None = None,
    context: Any = None,
    prior: Any = None,
) -> Any:
    """Read what `save` or `ArrayWriter` wrote, or a compressed .npy or .npz file.

    A mapping's entries are decoded when they are asked for. From an open file that can seek, it
    reads one item and stops after it.
    """
    with opened(file, "rb") as stream, open_source(stream) as source:
        if source.size == 0:
            raise _NoMoreArrays("the data is cut short: none is left in the file")
        reads_all = is_path(file) or source.size is None
        found = items.items(source)
        first = next(found)
        if first.header.is_file and not first.header.is_npy:
            data = decode_items(source, [first, *found], threads, max_bytes)
            warn_if_unfinished(source)
            return _load_bytes(data, max_bytes)
        if reads_all:
            refuse_more(found)
        elif first.header.is_npy:
            items.pass_closing_mark(source)
        end = source.position
        if first.header.kind == Kind.MAPPING:
            _check_entries(first, max_bytes)
            is_own = is_path(file) and stream.seekable()
            # The caller may close an open file before asking for an entry.
            kept = SharedSource(stream.fileno()) if is_own else _copy_of(source, first, end)
            value = LazyMapping(
                first, kept, partial(decode_item, threads=threads, max_bytes=max_bytes)
            )
        elif context is not None or prior is not None:
            with supplied.given(context, prior, first.shape):
                value = decode_item(source, first, 1, max_bytes)
        else:
            value = decode_item(source, first, threads, max_bytes)
        source.position = end
        warn_if_unfinished(source)
        return value


def _copy_of(source: Source, item: Item, end: int) -> Source:
    """The item's blocks in memory, at the offsets that they had. A pipe has lost what is before."""
    source.position = start = item.blocks[0].payload_start
    return Source(bytes(start) + source.take(end - start))


def _check_entries(mapping: Item, max_bytes: int | None) -> None:
    """Sparse matrices of version 1 are checked each alone: their blocks do not tell their size."""
    sizes = (entry.size for entry in mapping.parts if not entry.parts)
    items.check_size(sum(sizes), max_bytes)


def warn_if_unfinished(source: Source, stacklevel: int = 3) -> None:
    if not source.status.is_finished:
        warnings.warn(f"the file is {UNFINISHED}", UnfinishedWarning, stacklevel)


def refuse_more(found: Iterator[items.Item]) -> None:
    if next(found, None):
        raise ValueError("the data holds several arrays: load each in turn from a file opened 'rb'")


def restored(source: Source, threads: int | None, max_bytes: int | None) -> Iterator[wire.Bytes]:
    """The decompressed bytes, part by part. Arrays come as .npy, the rest as .npz."""
    return within(_parts(source, threads, max_bytes), max_bytes)


def salvaged(source: Source, found: list[Item], threads: int | None) -> Iterator[wire.Bytes]:
    """The items of a survey as files. A sparse matrix has empty rows for those that are lost."""
    later = deque(found)
    while later:
        item = later.popleft()
        if item.header.kind == Kind.MAPPING:
            from rcode.api import npz

            yield from npz.streamed(
                (
                    name + (".npz" if matrices.is_matrix(entry) else ".npy"),
                    salvaged(source, [entry], threads),
                )
                for name, entry in salvage.take_entries(source, item, later).items()
            )
        elif matrices.is_matrix(item):
            from rcode.api import sparse

            matrix = matrices.find(source, item, is_salvaged=True)
            yield sparse.as_npz(sparse.read_whole(source, matrix, threads, None))
        else:
            yield from salvage.recovered(source, [item], threads)


def within(parts: Iterator[wire.Bytes], max_bytes: int | None) -> Iterator[wire.Bytes]:
    total = 0
    for part in parts:
        total += len(part)
        items.check_size(total, max_bytes)
        yield part


def _parts(source: Source, threads: int | None, max_bytes: int | None) -> Iterator[wire.Bytes]:
    for header in reading.headers(source):
        if header.is_file:  # streams through a pipe, where an array must first be measured
            blocks = reading.frame_blocks(source, header)
            content = _after(header.npy_header, reading.decode_blocks(source, blocks, threads))
            yield from reordered.in_file_order(header.order, content)
            continue
        item = items.read_item(source, header)
        end = source.position
        yield from _as_file(source, item, threads, max_bytes)
        source.position = end


def _as_file(
    source: Source, item: Item, threads: int | None, max_bytes: int | None
) -> Iterator[wire.Bytes]:
    header = item.header
    if header.kind == Kind.MAPPING:
        from rcode.api import npz

        yield from npz.streamed(
            (name + suffix_of(entry.header), _as_file(source, entry, threads, max_bytes))
            for name, entry in zip(item.names, item.parts, strict=True)
        )
    elif header.is_sparse:
        from rcode.api import sparse

        yield sparse.as_npz(decode_item(source, item, threads, max_bytes))
    else:
        items.check_size(item.size, max_bytes)
        npy_header = npy.usual_header(header.dtype, item.shape, header.is_fortran)
        yield from _after(npy_header, reading.decode_blocks(source, item.blocks, threads))


def suffix_of(header: Header) -> str:
    """Of the file that an item is restored as, unless it was a file already."""
    if header.is_file:
        return ""
    return ".npz" if header.is_sparse or header.kind == Kind.MAPPING else ".npy"


def _after(npy_header: bytes, blocks: Iterator[reading.Decoded]) -> Iterator[wire.Bytes]:
    """The header and the blocks' content. Only a block's checksum vouches for the header."""
    for decoded in blocks:
        yield npy_header
        yield decoded.content.data
        npy_header = b""


def decode_items(
    source: Source, found: list[Item], threads: int | None, max_bytes: int | None
) -> Any:
    """All of `found` as one value."""
    if all(item.header.is_file for item in found):
        return _join_files(source, found, threads, max_bytes)
    if len(found) > 1:
        raise FormatError(
            "the data holds an array and more: call rcode.load on an open file for each in turn"
        )
    return decode_item(source, found[0], threads, max_bytes)


def decode_item(source: Source, item: Item, threads: int | None, max_bytes: int | None) -> Any:
    if item.header.is_sparse:
        from rcode.api import sparse

        return sparse.read(source, item, threads, max_bytes)
    if item.header.kind == Kind.MAPPING:
        _check_entries(item, max_bytes)
        entries = (decode_item(source, entry, threads, max_bytes) for entry in item.parts)
        return dict(zip(item.names, entries, strict=True))
    items.check_size(item.size, max_bytes)
    return items.decode_array(source, item, threads)


def _join_files(
    source: Source, files: list[Item], threads: int | None, max_bytes: int | None
) -> bytes:
    size = sum(len(file.header.npy_header) + file.size for file in files)
    items.check_size(size, max_bytes)
    try:
        joined = io.BytesIO(bytes(size))  # filled in place and returned without a copy
    except (MemoryError, OverflowError):
        raise reading.too_large(size) from None
    for file in files:
        joined.write(file.header.npy_header)
        origin, order = joined.tell(), file.header.order or ((0, file.size),)
        blocks = reading.decode_blocks(source, file.blocks, threads)
        for start, run in reordered.placed(order, (decoded.content.data for decoded in blocks)):
            joined.seek(origin + start)
            joined.write(run)
        joined.seek(origin + file.size)
    return joined.getvalue()


def _load_bytes(data: bytes, max_bytes: int | None) -> Any:
    if not data.startswith((npy.MAGIC, _ZIP_MAGIC)):
        raise ValueError("the file holds bytes and not an array: read it with rcode.open")
    if max_bytes is not None and data.startswith(_ZIP_MAGIC):
        from rcode.api import npz

        data = npz.inflated(data, max_bytes)
    return np.load(io.BytesIO(data), allow_pickle=False)
