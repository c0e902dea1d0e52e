"""rcode as a numcodecs codec, which is what Zarr format 2 takes as a compressor."""

from typing import Any

import numcodecs
import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_ndarray, ndarray_copy

import rcode
from rcode.api import gate
from rcode.levels import Level, check_level

# numcodecs does not tell a codec how large a chunk should be. Blosc has the same limit.
MAX_CHUNK_BYTES = 2**31


def decode_chunk(blob: Any, max_bytes: int) -> Any:
    """One thread, because Zarr and Dask already run chunks side by side."""
    chunk = rcode.decompress(blob, threads=1, max_bytes=max_bytes)
    if not isinstance(chunk, np.ndarray | bytes):
        raise rcode.FormatError("the chunk holds a sparse matrix, which this codec never writes")
    return chunk


class Rcode(Codec):
    """A chunk comes back with the dtype, shape and memory order that it had."""

    codec_id = "rcode"

    def __init__(self, level: Level = "default") -> None:
        check_level(level)  # refuses a wrong level before it reaches the metadata
        self.level = level

    def encode(self, buf: Any) -> bytes:
        values = ensure_ndarray(gate.exact_array(buf) if hasattr(buf, "__array__") else buf)
        if values.nbytes > MAX_CHUNK_BYTES:
            raise ValueError(f"a chunk may hold {MAX_CHUNK_BYTES} bytes, not {values.nbytes}")
        data = buf if isinstance(buf, bytes | bytearray) else values
        return rcode.compress(data, level=self.level, threads=1)

    def decode(self, buf: Any, out: Any = None) -> Any:
        if out is None:
            return decode_chunk(buf, MAX_CHUNK_BYTES)
        out = ensure_ndarray(out)
        chunk = ensure_ndarray(decode_chunk(buf, out.nbytes))
        if chunk.nbytes != out.nbytes:
            raise ValueError(f"the chunk holds {chunk.nbytes} bytes, but `out` has {out.nbytes}")
        if (chunk.shape, chunk.dtype) != (out.shape, out.dtype):
            return ndarray_copy(chunk, out)
        out[...] = chunk  # ndarray_copy would transpose it if the memory orders differed
        return out


# The entry point does this for a process that has not imported rcode.
numcodecs.register_codec(Rcode)
