"""Zstandard, for data with repeats and no numeric structure."""

import threading

import numpy as np
import zstandard

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.models import stored

LEVEL = 3  # zstd's own default

_MAGIC = zstandard.FRAME_HEADER  # a payload has `_ONCE` or `_TWICE` in its place
_ONCE, _TWICE = b"\1", b"\2"
_PREFIX_WINDOW_LOG = 22
_PREFIX_HASH_LOG = 19  # with the default of 17, zstd indexes only the last 1 MiB of a prefix


class _ZstdContexts(threading.local):
    """Making a context takes longer than coding a small block, and threads cannot share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=LEVEL, write_content_size=False)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _ZstdContexts()


def write(values: np.ndarray, prefix: bytes = b"") -> Coded:
    """Code any values. Matches may reach into `prefix`, which `read` then needs too."""
    frame = _compressor(prefix).compress(stored.plain_bytes(values).data)
    return Coded(Model.ZSTD, _ONCE + memoryview(frame)[len(_MAGIC) :])


def write_slowly(values: np.ndarray, level: int) -> Coded:
    """Like `write`, at another of zstd's levels."""
    compressor = zstandard.ZstdCompressor(level=level, write_content_size=False)
    return Coded(
        Model.ZSTD, _ONCE + compressor.compress(stored.plain_bytes(values).data)[len(_MAGIC) :]
    )


def write_again(once: Coded) -> Coded:
    """The same block, with what `write` made of it compressed in turn."""
    frame = _contexts.compressor.compress(once.payload[len(_ONCE) :])
    return Coded(Model.ZSTD, _TWICE + frame[len(_MAGIC) :])


def read(payload: memoryview, out: np.ndarray, prefix: bytes = b"") -> None:
    size = stored.plain_size(out)
    rounds, frame = payload[:1], payload[1:]
    if rounds == _TWICE:
        inner = memoryview(np.empty(size, np.uint8).data)
        frame = inner[: _expand(frame, inner, b"")]
    elif rounds != _ONCE:
        raise FormatError("the data is damaged: a zstd block has a wrong first byte")
    is_packed = out.dtype == bool
    plain = (np.empty(size, np.uint8) if is_packed else out.reshape(-1).view(np.uint8)).data
    if _expand(frame, plain, prefix) != size:
        raise FormatError("the data is damaged: a zstd block has the wrong length")
    if is_packed:
        stored.read(plain, out)


def describe(payload: memoryview) -> str:
    return "zstd"


def _compressor(prefix: bytes) -> zstandard.ZstdCompressor:
    if not prefix:
        return _contexts.compressor
    parameters = zstandard.ZstdCompressionParameters.from_level(
        LEVEL, window_log=_PREFIX_WINDOW_LOG, hash_log=_PREFIX_HASH_LOG, write_content_size=0
    )
    return zstandard.ZstdCompressor(dict_data=_raw(prefix), compression_params=parameters)


def _raw(prefix: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(prefix, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _expand(frame: wire.Bytes, out: memoryview, prefix: bytes) -> int:
    """Fill as much of `out` as the frame holds, and return that number of bytes."""
    decompressor = zstandard.ZstdDecompressor(_raw(prefix)) if prefix else _contexts.decompressor
    try:
        return decompressor.stream_reader(_MAGIC + frame).readinto(out)
    except zstandard.ZstdError as error:
        raise FormatError(f"the data is damaged: {error}") from None
