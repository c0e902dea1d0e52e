"""Whole files and pipes: `save`, `load`, and one stream into another."""

import contextlib
import errno
import io
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

import numpy as np

from rcode.api import drafts, memory, sparse
from rcode.api.appending import write_fully
from rcode.encoder.choice import Level
from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.container import items, npy, reading
from rcode.format.container.header import Kind
from rcode.format.container.source import FileSource, Source

File = str | os.PathLike[str] | BinaryIO

_ZIP_MAGIC = b"PK\3\4"


class _NoMoreArrays(FormatError, EOFError):
    """As with NumPy, a loop over the arrays of an open file can end on EOFError."""


def save(
    file: File,
    arr: Any,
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
    settings = memory.settings_for(level, family, predictor)
    data = arr if sparse.is_sparse(arr) else np.asanyarray(arr)
    with _for_saving(file) as stream:
        memory.write_data(data, partial(write_fully, stream), settings, threads)


def load(file: File, *, threads: int | None = None, max_bytes: int | None = None) -> Any:
    """Read what `save` or `ArrayWriter` wrote, or a compressed .npy or .npz file.

    From an open file that can seek, it reads one array and stops after it.
    """
    with open_source(file) as source:
        if source.size == 0:
            raise _NoMoreArrays("the data is cut short: none is left in the file")
        reads_all = is_path(file) or source.size is None
        found = items.items(source)
        first = next(found)
        if first.header.kind == Kind.BYTES:
            return _load_bytes(memory.decode_items(source, [first, *found], threads, max_bytes))
        end = source.position
        if reads_all:
            refuse_more(found)
        array = memory.decode_item(source, first, threads, max_bytes)
        source.position = end
        return array


def refuse_more(found: Iterator[items.Item]) -> None:
    if next(found, None):
        raise ValueError("the data holds several arrays: load each in turn from a file opened 'rb'")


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
            yield sparse.as_npz(memory.decode_item(source, item, threads, max_bytes))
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


def is_path(file: object) -> TypeGuard[str | bytes | os.PathLike[str]]:
    return isinstance(file, str | bytes | os.PathLike)


def opened(file: Any, mode: str) -> contextlib.AbstractContextManager[Any]:
    """A path, opened and then closed, or a file that is open already and stays so."""
    if is_path(file):
        # Blocks need no buffer to be written, and a forked child would write one out again.
        return Path(os.fsdecode(file)).open(mode, buffering=-1 if mode == "rb" else 0)
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read" if "r" in mode else "write"):
        raise TypeError(f"expected a path or a binary file, not {type(file).__name__}")
    return contextlib.nullcontext(file)


@contextlib.contextmanager
def open_source(file: File) -> Iterator[Source]:
    with opened(file, "rb") as stream, contextlib.closing(FileSource(stream)) as source:
        yield source


def _for_saving(file: Any) -> contextlib.AbstractContextManager[BinaryIO]:
    if not is_path(file) or drafts.is_device(path := Path(os.fsdecode(file))):
        return opened(file, "wb")
    if path.exists() and not os.access(path, os.W_OK):  # a rename would replace it all the same
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    return drafts.replacing(path.resolve(), like=path.stat() if path.exists() else None)


def _load_bytes(data: bytes) -> Any:
    if not data.startswith((npy.MAGIC, _ZIP_MAGIC)):
        raise ValueError("the file holds bytes and not an array: read it with rcode.open")
    return np.load(io.BytesIO(data), allow_pickle=False)
