"""DICOM whose pixels are stored as they are."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydicom import filereader, uid

from rcode.encoder.files.finds import Find, StoredArray, unread, whole
from rcode.encoder.files.formats.quiet import quiet
from rcode.encoder.files.stores import Region
from rcode.format.transforms.layout.filters import PackedSamples

_PREAMBLE_BYTES = 132
_META_GROUP = 2
_SYNTAX = 0x00020010
_PIXELS = {0x7FE00010: "", 0x7FE00008: "f", 0x7FE00009: "f"}  # the tags, with the kind of dtype
_DESCRIBING = [
    0x00280000 | element for element in (2, 6, 8, 0x10, 0x11, 0x100, 0x103, 0x1052, 0x1053)
]
_ENCAPSULATED = 0xFFFFFFFF  # in place of a length


def locate(region: Region) -> Iterator[Find]:
    with quiet("pydicom"):
        finds = list(_pixels(region))
    return iter(finds)


def _pixels(region: Region) -> Iterator[Find]:
    file: Any = io.BufferedReader(region)
    file.seek(_PREAMBLE_BYTES)
    meta = filereader.read_dataset(
        file,
        False,
        True,
        stop_when=lambda tag, *_: tag.group != _META_GROUP,
        specific_tags=[_SYNTAX],
    )
    syntax = meta.get("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        yield unread(region.origin, "a deflated data set", 0)
        return
    is_little = syntax != uid.ExplicitVRBigEndian
    element: list[Any] = []

    def is_pixels(tag: int, representation: str | None, length: int) -> bool:
        if tag in _PIXELS:  # the file is then at the element's value
            element[:] = _PIXELS[tag], file.tell(), length
        return bool(element)

    is_implicit = syntax == uid.ImplicitVRLittleEndian
    tags = filereader.read_dataset(
        file, is_implicit, is_little, stop_when=is_pixels, specific_tags=_DESCRIBING
    )
    if not element:
        return
    kind, start, length = element
    frames, samples = int(tags.get("NumberOfFrames") or 1), int(tags.get("SamplesPerPixel") or 1)
    plane = int(tags.Rows), int(tags.Columns)
    shape = (
        (frames, samples, *plane) if tags.get("PlanarConfiguration") else (frames, *plane, samples)
    )
    bits, kind = int(tags.BitsAllocated), kind or "ui"[bool(tags.get("PixelRepresentation"))]
    filters = [PackedSamples(1, 8, is_little_endian=1)] if bits == 1 else []
    dtype = np.dtype(bool if filters else f"{'><'[is_little]}{kind}{bits // 8}")
    scaling = float(tags.get("RescaleSlope") or 1), float(tags.get("RescaleIntercept") or 0)
    chunk = whole(StoredArray(region.origin, dtype, shape, scalings={"": scaling}), start, *filters)
    if length == _ENCAPSULATED:
        yield unread(region.origin, "compressed pixels", chunk.size)
    elif not 0 < chunk.stop - start <= length or (bits > 1 and bits % 8):
        raise ValueError("its pixels do not fit their description")
    else:
        yield chunk._replace(size=chunk.size // 8 * 8) if filters else chunk
