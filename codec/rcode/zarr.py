"""rcode as a Zarr format 3 codec. Format 2 takes `Rcode`, the numcodecs codec."""

import asyncio
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer
from zarr.registry import register_codec

import rcode
from rcode.levels import Level, check_level
from rcode.numcodecs import Rcode, decode_chunk

__all__ = ["Rcode", "RcodeCodec"]


@dataclass(frozen=True)
class RcodeCodec(ArrayBytesCodec):
    """Turns each chunk into one rcode frame. Give it as `serializer`, with `compressors=None`."""

    is_fixed_size = False

    level: Level = "default"

    def __post_init__(self) -> None:
        check_level(self.level)  # refuses a wrong level before it reaches the metadata

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": Rcode.codec_id, "configuration": {"level": self.level}}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        # Not in `validate`, which Zarr does not call on the codecs inside a shard.
        dtype = array_spec.dtype.to_native_dtype()
        if dtype.hasobject:
            raise ValueError(f"rcode takes dtypes of a fixed size, not {dtype}")
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a compressed chunk depends on its values")

    def _encode_sync(self, chunk: NDBuffer, spec: ArraySpec) -> Buffer:
        # The stored bytes depend on the values alone, not on how the writer held them.
        dtype = spec.dtype.to_native_dtype().newbyteorder("<")
        values = np.asarray(chunk.as_numpy_array(), dtype, order="C")
        return spec.prototype.buffer.from_bytes(rcode.compress(values, level=self.level, threads=1))

    def _decode_sync(self, blob: Buffer, spec: ArraySpec) -> NDBuffer:
        dtype = spec.dtype.to_native_dtype()
        size = math.prod(spec.shape) * dtype.itemsize
        values = np.asarray(decode_chunk(blob.as_numpy_array().data, size))
        if values.shape != spec.shape or not np.can_cast(values.dtype, dtype, "equiv"):
            raise rcode.FormatError(
                f"the chunk holds {values.dtype} of shape {values.shape}, "
                f"but the array's metadata says {dtype} of shape {spec.shape}"
            )
        return spec.prototype.nd_buffer.from_numpy_array(values.astype(dtype, copy=False))

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return await asyncio.to_thread(self._encode_sync, chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(self._decode_sync, chunk_data, chunk_spec)


# The entry point does this for a process that has not imported rcode.
register_codec(Rcode.codec_id, RcodeCodec)
