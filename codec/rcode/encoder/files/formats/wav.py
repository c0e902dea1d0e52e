"""WAV, also as RF64 and RIFX. The standard library reads neither these nor floats."""

import struct
from collections.abc import Iterator

import numpy as np

from rcode.encoder.files.finds import Find, StoredArray, unread, whole
from rcode.encoder.files.stores import ENDLESS, Region
from rcode.format.transforms.layout.filters import PackedSamples

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_UNKNOWN_SIZES = (0, 0xFFFFFFFF)  # left by a recorder that could not go back to its header
_MOST_CHUNKS = 2**10


def locate(region: Region) -> Iterator[Find]:
    order = ">" if region.at(0, 4) == b"RIFX" else "<"
    start, chunks = 12, {}
    for _ in range(_MOST_CHUNKS):
        tag, size = struct.unpack(order + "4sI", region.at(start, 8))
        start += 8
        if tag == b"data":
            break
        chunks[tag] = region.at(start, min(size, 32))
        start += size + size % 2
    if tag != b"data" or b"fmt " not in chunks:
        raise ValueError("it has no samples, or does not say their format first")
    if b"ds64" in chunks:
        (size,) = struct.unpack_from("<8xQ", chunks[b"ds64"])
    coding, channels, frame_bytes = struct.unpack_from(order + "HH8xH", chunks[b"fmt "])
    if coding == _EXTENSIBLE:
        (coding,) = struct.unpack_from(order + "24xH", chunks[b"fmt "])
    if coding not in (_PCM, _FLOAT):
        yield unread(region.origin, "a coding other than PCM", size)
        return

    width, filters = frame_bytes // channels, []
    if width == 3:
        filters.append(PackedSamples(24, channels, is_signed=1, is_little_endian=order == "<"))
        dtype = filters[0].dtype
    else:
        dtype = np.dtype(f"{order}{'f' if coding == _FLOAT else 'u' if width == 1 else 'i'}{width}")
    is_open_ended = size in _UNKNOWN_SIZES
    frames = (ENDLESS // 2 if is_open_ended else size) // (width * channels)
    shape = (frames, channels) if channels > 1 else (frames,)
    yield whole(
        StoredArray(region.origin, dtype, shape, is_open_ended=is_open_ended), start, *filters
    )
