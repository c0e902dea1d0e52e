"""rcode as a Zarr format 3 codec. Format 2 takes `Rcode`, the numcodecs codec."""

import asyncio
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numcodecs import VLenBytes, VLenUTF8
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer
from zarr.registry import register_codec

import rcode
from rcode.levels import Level, check_level
from rcode.numcodecs import MAX_CHUNK_BYTES, Rcode, decode_chunk

__all__ = ["Rcode", "RcodeCodec"]

# Coding a chunk up to this size costs less than handing it to a thread and sharing the GIL with it.
_QUICK_VALUES = 2**17

_Batch = Iterable[tuple[Any, ArraySpec]]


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

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("the size of a compressed chunk depends on its values")

    def _encode_sync(self, chunk: NDBuffer, spec: ArraySpec) -> Buffer:
        values, dtype = chunk.as_numpy_array(), spec.dtype.to_native_dtype()
        data = (
            _joined_strings(values, dtype)
            if dtype.hasobject
            else _stored(values, dtype, spec.shape)
        )
        return spec.prototype.buffer.from_bytes(rcode.compress(data, level=self.level, threads=1))

    def _decode_sync(self, blob: Buffer, spec: ArraySpec) -> NDBuffer:
        dtype = spec.dtype.to_native_dtype()
        decode = _decode_strings if dtype.hasobject else _decode_values
        values = decode(blob.as_numpy_array().data, dtype, spec.shape)
        return spec.prototype.nd_buffer.from_numpy_array(values)

    async def encode(self, chunks_and_specs: _Batch) -> Iterable[Buffer | None]:
        return await _each(self._encode_single, chunks_and_specs)

    async def decode(self, chunks_and_specs: _Batch) -> Iterable[NDBuffer | None]:
        return await _each(self._decode_single, chunks_and_specs)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return await self._run(self._encode_sync, chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await self._run(self._decode_sync, chunk_data, chunk_spec)

    async def _run(self, code: Callable[[Any, ArraySpec], Any], chunk: Any, spec: ArraySpec) -> Any:
        if self.level == "default" and math.prod(spec.shape) <= _QUICK_VALUES:
            return code(chunk, spec)
        return await asyncio.to_thread(code, chunk, spec)


async def _each(code: Callable[[Any, ArraySpec], Any], batch: _Batch) -> list[Any]:
    """A batch is mostly one chunk, for which Zarr's own way would start a task and a semaphore."""
    jobs = [asyncio.sleep(0) if chunk is None else code(chunk, spec) for chunk, spec in batch]
    return [await jobs[0]] if len(jobs) == 1 else await asyncio.gather(*jobs)


def _stored(values: np.ndarray, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """The values that Zarr's `BytesCodec` would read back, little-endian and in C order.

    A filter may pass its result flat, or viewed as another dtype than it declares.
    """
    held = dtype if dtype.names else values.dtype  # no filter makes records
    values = np.asarray(values, held.newbyteorder("<"), order="C")
    if values.nbytes != math.prod(shape) * dtype.itemsize:
        raise ValueError(
            f"a filter declares {dtype} of shape {shape} but gives {values.dtype} of shape"
            f" {values.shape}, which Zarr could not read back"
        )
    return values.reshape(-1).view(dtype.newbyteorder("<")).reshape(shape)


def _decode_values(blob: memoryview, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    count = math.prod(shape)
    values = np.asarray(decode_chunk(blob, count * dtype.itemsize))
    # Release 0.1.0 stored a chunk flat if a filter passed it so.
    if values.shape not in (shape, (count,)) or not np.can_cast(values.dtype, dtype, "equiv"):
        raise rcode.FormatError(
            f"the chunk holds {values.dtype} of shape {values.shape}, "
            f"but the array's metadata says {dtype} of shape {shape}"
        )
    return values.astype(dtype.newbyteorder("<"), copy=False).reshape(shape)


def _string_codec(dtype: np.dtype) -> VLenBytes | VLenUTF8:
    """Zarr holds text in NumPy's StringDType, and byte strings as objects."""
    return VLenUTF8() if dtype.kind == "T" else VLenBytes()


def _joined_strings(values: np.ndarray, dtype: np.dtype) -> bytearray:
    joined = _string_codec(dtype).encode(values.astype(object).ravel())
    if len(joined) > MAX_CHUNK_BYTES:
        raise ValueError(f"a chunk may hold {MAX_CHUNK_BYTES} bytes of strings, not {len(joined)}")
    return joined


def _decode_strings(blob: memoryview, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    joined, count = decode_chunk(blob, MAX_CHUNK_BYTES), math.prod(shape)
    if not isinstance(joined, bytes) or not joined.startswith(count.to_bytes(4, "little")):
        raise rcode.FormatError(
            f"the chunk does not hold the {count} strings that the metadata says"
        )
    try:
        return _string_codec(dtype).decode(joined).astype(dtype, copy=False).reshape(shape)
    except ValueError as error:
        raise rcode.FormatError(f"the chunk's strings are damaged: {error}") from None


# Zarr refuses text of variable length unless its serializer's class has this name. Pickling, `repr`
# and Zarr's registry go by `__qualname__`, which stays.
RcodeCodec.__name__ = "VLenUTF8Codec"

# The entry point does this for a process that has not imported rcode.
register_codec(Rcode.codec_id, RcodeCodec)
