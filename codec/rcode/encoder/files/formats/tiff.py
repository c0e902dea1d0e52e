"""TIFF and its kin. Like pages are one array.

tifffile's `series` is left alone, because for OME and others it opens further files.
"""

import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import tifffile

from rcode.encoder.files.finds import Chunk, ChunkList, Find, StoredArray, unread
from rcode.encoder.files.formats.quiet import quiet
from rcode.encoder.files.stores import Origin, Region
from rcode.format.transforms.layout.filters import Filter, PackedSamples, RowDifferences, Shuffle
from rcode.format.transforms.layout.steps import StepKind

MAX_PAGES = 2**20
_PACKINGS = {
    1: None,
    5: StepKind.LZW,
    8: StepKind.ZLIB,
    32946: StepKind.ZLIB,
    32773: StepKind.PACKBITS,
}
_NO_PREDICTOR, _INTEGER_PREDICTOR, _FLOAT_PREDICTOR = 1, 2, 3
_STK_PLANES = 33629  # the tag that has an entry for each plane of a MetaMorph stack
_OME_AXES = re.compile(r'\b(Size[ZCT]|DimensionOrder)="(\w+)"')


def locate(region: Region) -> Iterator[Find]:
    chunks, stacks = ChunkList(), dict[Any, _Stack]()
    with quiet("tifffile"), tifffile.TiffFile(region) as file:
        for page in _pages(file):
            first = page.keyframe
            if first.hash not in stacks:
                name = f"series {len(stacks) + 1}" if stacks else ""
                stacks[first.hash] = _Stack(first, region.origin.inside(name), chunks)
            stacks[first.hash].add(page)
        if region.is_strict and _goes_on(file, region):
            raise ValueError("it is cut short, or its chain of pages is broken or too long")
        for stack in stacks.values():
            stack.finish(file)
    return iter(chunks)


def _pages(file: tifffile.TiffFile) -> Iterator[Any]:
    """Each page, and then the smaller copies under it. A ring of pages is walked once."""
    file.pages.useframes = file.is_uniform  # a frame is read several times faster than a page
    seen = set()
    for page in itertools.islice(file.pages, MAX_PAGES):
        if page.offset in seen and page.offset:
            return
        seen.add(page.offset)
        yield page
        for at, offset in enumerate(page.subifds or ()):
            if offset not in seen and len(seen) < MAX_PAGES:
                seen.add(offset)
                file.filehandle.seek(offset)
                yield tifffile.TiffPage(file, (page.index, at))


def _goes_on(file: tifffile.TiffFile, region: Region) -> bool:
    """Whether there is more after the last page, where tifffile stops with no error."""
    link = file.pages.next_page_offset
    return len(file.pages) > MAX_PAGES or bool(link and any(region.at(link, file.tiff.offsetsize)))


class _Stack:
    """Like pages, whose chunks go to `chunks`."""

    def __init__(self, page: Any, origin: Origin, chunks: ChunkList) -> None:
        self._first, self._chunks, self._count = page, chunks, 0
        self._array = None
        if obstacle := _obstacle(page):
            chunks.extend([unread(origin, obstacle, page.nbytes)])
            return
        samples = page.shaped[-1]
        dtype, filters = _filters(page, page.tilewidth or page.imagewidth, samples)
        tile = (1, 1, page.tiledepth, page.tilelength, page.tilewidth, samples)
        self._array = StoredArray(origin, dtype, (1, *page.shaped), tile if page.is_tiled else None)
        self._page_bytes = self._array.nbytes
        self._pattern = Chunk(0, 0, 0, 0, self._array, _PACKINGS[page.compression], filters)
        self._number = chunks.pattern(self._pattern)
        if page.is_tiled:
            self._sizes = self._chunk_sizes([math.prod(tile) * dtype.itemsize], self._array.grid)
        elif page.is_contiguous:
            self._sizes = self._chunk_sizes([self._page_bytes], ())
        else:
            row_bytes = page.imagewidth * samples * dtype.itemsize
            strips, rest = divmod(page.imagelength, page.rowsperstrip)
            rows = [page.rowsperstrip] * min(strips, len(page.dataoffsets)) + [rest] * (rest > 0)
            self._sizes = self._chunk_sizes([count * row_bytes for count in rows], page.shaped[:2])
        self._page_bytes = sum(size for size, _ in self._sizes)

    def _chunk_sizes(self, sizes: list[int], repeats: tuple[int, ...]) -> list[tuple[int, int]]:
        """The bytes of each chunk of a page: plain, and in the file if it is not packed."""
        if len(sizes) * math.prod(repeats) > len(self._first.dataoffsets):
            raise ValueError("a page has too few strips or tiles")
        stored = {size: self._pattern._replace(size=size).filtered_size for size in set(sizes)}
        return [(size, stored[size]) for size in sizes] * math.prod(repeats)

    def add(self, page: Any) -> None:
        if self._array:
            position, is_packed = self._count * self._page_bytes, self._pattern.packing is not None
            places = zip(page.dataoffsets, page.databytecounts, self._sizes, strict=False)
            for start, length, (size, stored) in places:
                if start and length:
                    stop = start + (length if is_packed else stored)
                    self._chunks.add(self._number, start, stop, position, size)
                position += size
            self._count += 1

    def finish(self, file: tifffile.TiffFile) -> None:
        """Give the array its shape, now that the pages are counted."""
        if not self._array:
            return
        page, claimed = self._first, _claimed_shape(self._first, file)
        further, stored = math.prod(claimed) - 1, self._sizes[0][1]
        start = page.dataoffsets[0] + stored
        has_room = page.is_contiguous and start + stored <= file.filehandle.size
        # Further images may follow the first with no pages of their own. OME's are in other files.
        if further and has_room and len(file.pages) == 1 and not page.is_ome:
            self._count, size = further + 1, further * self._page_bytes
            self._chunks.add(self._number, start, start + further * stored, self._page_bytes, size)
        leading = claimed if math.prod(claimed) == self._count else (self._count,)
        self._array.shape = (*leading, *page.shaped)
        if self._array.tile:
            self._array.tile = (1,) * len(leading) + self._array.tile[1:]


def _obstacle(page: Any) -> str:
    is_whole_bytes = page.dtype is not None and page.bitspersample == 8 * page.dtype.itemsize
    if page.compression not in _PACKINGS:
        return f"{getattr(page.compression, 'name', 'an unknown')} compression"
    if page.predictor > (_FLOAT_PREDICTOR if is_whole_bytes else _NO_PREDICTOR):
        return "an unusual predictor"
    is_integer = (
        isinstance(page.bitspersample, int) and page.bitspersample <= 32 and page.sampleformat <= 2
    )
    if page.dtype is None or not (is_whole_bytes or is_integer) or page.is_subsampled:
        return "unusual samples"
    return "reversed bits" if page.fillorder != 1 else "" if page.nbytes else "no pixels"


def _filters(page: Any, width: int, samples: int) -> tuple[np.dtype, tuple[Filter, ...]]:
    """The dtype of the plain samples, and the filters on the way to them."""
    order, size, bits = page.parent.byteorder, page.dtype.itemsize, page.bitspersample
    if bits != 8 * size:
        is_signed, is_little = page.sampleformat == 2 and bits > 1, order == "<" and bits == 24
        packed = PackedSamples(bits, width * samples, is_signed, is_little)
        return packed.dtype, (packed,)
    if page.predictor == _FLOAT_PREDICTOR:
        differences = RowDifferences(1, 0, samples, width * size)
        return page.dtype.newbyteorder(">"), (differences, Shuffle(size, width * samples * size))
    if page.predictor == _INTEGER_PREDICTOR:
        return page.dtype.newbyteorder(order), (RowDifferences(size, order == ">", samples, width),)
    return page.dtype.newbyteorder(order), ()


def _claimed_shape(page: Any, file: tifffile.TiffFile) -> tuple[int, ...]:
    """The axes along which the pages follow one another, if the first page tells them."""
    try:
        if page.is_stk:
            lengths = [page.tags[_STK_PLANES].count]
        elif page.is_imagej:
            given = file.imagej_metadata or {}
            lengths = [given.get(axis, 1) for axis in ("frames", "slices", "channels")]
            lengths = lengths if math.prod(lengths) > 1 else [given.get("images", 1)]
        elif page.is_ome:
            given = dict(reversed(_OME_AXES.findall(page.description)))
            lengths = [given[f"Size{axis}"] for axis in given["DimensionOrder"][:1:-1]]
        elif page.is_shaped:
            shape = json.loads(page.shaped_description)["shape"]
            axes = next(at for at in range(len(shape)) if math.prod(shape[at:]) == page.size)
            lengths = shape[:axes]
        else:
            lengths = []
        return tuple(max(int(length), 1) for length in lengths)
    except (ArithmeticError, LookupError, StopIteration, TypeError, ValueError):
        return ()
