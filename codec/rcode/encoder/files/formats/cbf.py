"""CBF, whose images each follow a MIME header. FabIO would decode them to find them."""

import math
import re
from collections.abc import Iterator

import numpy as np

from rcode.encoder.files.finds import Chunk, Find, StoredArray, unread, whole
from rcode.encoder.files.stores import Region
from rcode.format.transforms.layout.steps import StepKind

_BINARY_MARK = b"\x0c\x1a\x04\xd5"
_REACHES = 2**13, 2**20  # how far the next image is sought
_FIELD = re.compile(rb'(?:x-binary-([\w-]+):|(conversions)=)\s*"?([^"\r\n;]*)')
_ELEMENT = re.compile(rb"(u?)n?signed (8|16|32|64)-bit (integer|real)")
_AXES = b"size-third-dimension", b"size-second-dimension", b"size-fastest-dimension"


def locate(region: Region) -> Iterator[Find]:
    start = number = 0
    while text := _next_header(region, start):
        fields = {name or other: value for name, other, value in _FIELD.findall(text.lower())}
        start += len(text) + len(_BINARY_MARK)
        stop = start + abs(int(fields[b"size"]))
        origin = region.origin.inside(str(number + 1) if number else "")
        count = int(fields[b"number-of-elements"])
        shape = tuple(int(fields[axis]) for axis in _AXES if int(fields.get(axis, 1)) > 1)
        shape = shape if shape and math.prod(shape) == count else (count,)
        element = _ELEMENT.match(fields.get(b"element-type", b"unsigned 32-bit integer"))
        conversion = fields.get(b"conversions", b"x-cbf_none")
        if not element or count <= 0:
            raise ValueError("an image's header is damaged")
        kind = "f" if element[3] == b"real" else "u" if element[1] else "i"
        order = ">" if fields.get(b"element-byte-order") == b"big_endian" else "<"
        dtype = np.dtype(f"{order}{kind}{int(element[2]) // 8}")
        if conversion == b"x-cbf_none":
            yield whole(StoredArray(origin, dtype, shape), start)
        elif conversion == b"x-cbf_byte_offset" and kind != "f" and dtype.itemsize <= 4:
            array = StoredArray(origin, np.dtype("<u4" if dtype == "<u4" else "<i4"), shape)
            yield Chunk(start, stop, 0, array.nbytes, array, StepKind.BYTE_OFFSET)
        else:
            yield unread(origin, "a compression other than 32-bit byte offsets", count, start)
        start, number = stop, number + 1


def _next_header(region: Region, start: int) -> bytes:
    for reach in _REACHES:
        text, mark, _ = region.at(start, reach).partition(_BINARY_MARK)
        if mark:
            return text
    return b""
