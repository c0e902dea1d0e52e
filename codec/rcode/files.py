"""Whole files and pipes: `save`, `load`, and one stream into another."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rcode import api, drafts, sparse, wire
from rcode.container import items, reading
from rcode.container.header import Kind
from rcode.container.source import FileSource, Source
from rcode.inputs import npy
from rcode.models.choice import Level

File = str | os.PathLike[str] | BinaryIO

_ZIP_MAGIC = b"PK\3\4"


def save(
    file: File,
    array: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
) -> None:
    """Write an array or a sparse matrix to a path, exactly as named, or to an open file.

    A file that exists is replaced only once the new one is whole. The options are those of
    `compress`.
    """
    settings = api.settings_for(level, family, predictor)
    data = array if sparse.is_sparse(array) else np.asanyarray(array)
    with _for_saving(file) as stream:
        api.write_data(data, stream.write, settings, threads)


def load(file: File, *, threads: int | None = None, max_bytes: int | None = None) -> Any:
    """Read what `save` or `ArrayWriter` wrote, or a compressed .npy or .npz file.

    From an open file it reads one array and stops after it.
    """
    with open_source(file) as source:
        found = items.items(source)
        first = next(found)
        if first.header.kind == Kind.BYTES:
            return _load_bytes(api.decode_items(source, [first, *found], threads, max_bytes))
        end = source.position
        if is_path(file) and next(found, None):
            raise ValueError("the file holds several arrays: open it, and load each in turn")
        array = api.decode_item(source, first, threads, max_bytes)
        source.position = end
        return array


def restored(source: Source, threads: int | None, max_bytes: int | None) -> Iterator[wire.Bytes]:
    """The decompressed bytes, part by part. Arrays come as .npy, and sparse matrices as .npz."""
    return within(_parts(source, threads, max_bytes), max_bytes)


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
            yield from _after(header.npy_header, reading.decode_blocks(source, blocks, threads))
            continue
        item = items.read_item(source, header)
        end = source.position
        if header.kind == Kind.SPARSE:
            yield sparse.as_npz(api.decode_item(source, item, threads, max_bytes))
        else:
            items.check_size(item.size, max_bytes)
            npy_header = npy.usual_header(header.dtype, item.shape, header.is_fortran)
            yield from _after(npy_header, reading.decode_blocks(source, item.blocks, threads))
        source.position = end


def _after(npy_header: bytes, blocks: Iterator[reading.Decoded]) -> Iterator[wire.Bytes]:
    """The header and the blocks' content. Only a block's checksum vouches for the header."""
    for decoded in blocks:
        yield npy_header
        yield decoded.content.data
        npy_header = b""


def is_path(file: object) -> bool:
    return isinstance(file, str | bytes | os.PathLike)


def opened(file: Any, mode: str) -> contextlib.AbstractContextManager[Any]:
    """A path, opened and then closed, or a file that is open already and stays so."""
    return Path(os.fsdecode(file)).open(mode) if is_path(file) else contextlib.nullcontext(file)


@contextlib.contextmanager
def open_source(file: File) -> Iterator[Source]:
    with opened(file, "rb") as stream, contextlib.closing(FileSource(stream)) as source:
        yield source


def _for_saving(file: Any) -> contextlib.AbstractContextManager[BinaryIO]:
    if not is_path(file) or drafts.is_device(path := Path(os.fsdecode(file))):
        return opened(file, "wb")
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666
    return drafts.replacing(path.resolve(), mode)


def _load_bytes(data: bytes) -> Any:
    if not data.startswith((npy.MAGIC, _ZIP_MAGIC)):
        raise ValueError("the file holds bytes and not an array: read it with rcode.open")
    return np.load(io.BytesIO(data), allow_pickle=False)
