"""PNG. No library tells where its chunks of image data lie."""

import struct
from collections.abc import Iterator

import numpy as np

from rcode.encoder.files.finds import MAX_CHUNKS, Chunk, Deflated, Find, StoredArray, Wrapper, whole
from rcode.encoder.files.stores import Origin, Region
from rcode.format.transforms.layout.filters import Filter, PackedSamples, PngFilters
from rcode.format.transforms.layout.ranges import Ranges

_SIGNATURE_BYTES, _CRC_BYTES = 8, 4
_CHUNK_HEADER, _IMAGE_HEADER = struct.Struct(">I4s"), struct.Struct(">8x4x4sIIBB2xB")
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
# The first row and column of each pass of an interlaced image, and the steps between them.
ADAM7 = (
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
)


def locate(region: Region) -> Iterator[Find]:
    tag, width, height, bits, colour, is_interlaced = _IMAGE_HEADER.unpack(
        region.at(0, _IMAGE_HEADER.size)
    )
    if tag != b"IHDR" or colour not in _CHANNELS or bits not in (1, 2, 4, 8, 16):
        raise ValueError("its header is damaged")
    contents: list[Chunk] = []
    for top, left, down, across in ADAM7 if is_interlaced else [(0, 0, 1, 1)]:
        shape = len(range(top, height, down)), len(range(left, width, across)), _CHANNELS[colour]
        if 0 not in shape:
            start = contents[-1].stop if contents else 0
            contents.append(_image(region.origin, shape, bits, start))
            if is_interlaced:
                contents[-1].array.interlacing = (height, width), (top, left, down, across)
    spans = _image_data(region)
    yield Deflated(0, spans[-1][1], region.origin, Wrapper.ZLIB, contents[-1].stop, spans, contents)


def _image(origin: Origin, shape: tuple[int, int, int], bits: int, start: int) -> Chunk:
    rows, columns, channels = shape
    row_bytes = -(-columns * channels * bits // 8)
    filters: list[Filter] = [PngFilters(max(channels * bits // 8, 1), row_bytes, rows)]
    dtype = np.dtype(">u2" if bits == 16 else "u1")
    if bits < 8:
        filters.append(samples := PackedSamples(bits, columns * channels))
        dtype = samples.dtype
    return whole(StoredArray(origin, dtype, shape if channels > 1 else shape[:2]), start, *filters)


def _image_data(region: Region) -> Ranges:
    spans: Ranges = []
    start = _SIGNATURE_BYTES
    for _ in range(MAX_CHUNKS):
        header = region.at(start, _CHUNK_HEADER.size).ljust(_CHUNK_HEADER.size, b"\0")
        size, tag = _CHUNK_HEADER.unpack(header)
        start += _CHUNK_HEADER.size
        if tag == b"IDAT":
            spans += [(start, start + size)] * (size > 0)
        elif spans or not tag.isalpha():
            break
        start += size + _CRC_BYTES
    if not spans:
        raise ValueError("it has no image data")
    return spans
