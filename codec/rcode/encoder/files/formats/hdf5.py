"""HDF5, and with it NeXus, netCDF-4, MATLAB 7.3, 10x .h5 and .h5ad.

Only hard links are walked. Virtual and external datasets lie in other files, and are passed over
before their shape is asked for, since that could open those files.
"""

import contextlib
import math
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5l, h5o, h5t, h5z

from rcode.encoder.files.finds import (
    HEAP_REFERENCE,
    SPARSE_PARTS,
    Chunk,
    ChunkList,
    Find,
    StoredArray,
    unread,
    whole,
)
from rcode.encoder.files.stores import Origin, Region
from rcode.format.transforms.layout.filters import Filter, Shuffle
from rcode.format.transforms.layout.steps import StepKind

LEAST_DATASET_BYTES = 2**6  # a smaller one is a setting, and stays with the file's metadata

_MOST_POINTER_BYTES = 2**26
_CHECKSUM_BYTES = 4


class _Extent:
    """The stretch of the file that some chunks lie in, and how much they grow when unpacked."""

    def __init__(self) -> None:
        self.start, self.stop, self.growth = math.inf, 0, 0

    def add(self, start: int, stop: int, size: int) -> None:
        self.start, self.stop = min(self.start, start), max(self.stop, stop)
        self.growth += max(size - (stop - start), 0)


def locate(region: Region) -> Iterable[Find]:
    chunks = ChunkList()
    groups: dict[str, dict[str, StoredArray]] = defaultdict(dict)
    extents: dict[str, _Extent] = defaultdict(_Extent)
    with h5py.File(region, "r") as file:
        for path, dataset in _datasets(file):
            folder, leaf = posixpath.split(path)
            is_wanted = region.is_strict or leaf in SPARSE_PARTS
            if not is_wanted and dataset.get_storage_size() < LEAST_DATASET_BYTES:
                continue
            extent = extents[folder] if leaf in SPARSE_PARTS else _Extent()
            array = _add_dataset(dataset, region.origin.inside(path), chunks, extent)
            if array and leaf in SPARSE_PARTS:
                groups[folder][leaf] = array
        for folder, arrays in groups.items():
            if len(arrays) == len(SPARSE_PARTS) and extents[folder].stop:
                _note_group(file[folder or "/"], arrays, extents[folder], region.is_strict)
    return chunks


def _datasets(file: Any) -> Iterator[tuple[str, Any]]:
    """Each dataset once, however many links it has."""
    names: dict[int, bytes] = {}  # by address

    def note(name: bytes, link: Any) -> None:
        if link.type == h5l.TYPE_HARD:
            names.setdefault(link.u, name)

    file.id.links.visit(note, info=True)
    for name in names.values():
        if isinstance(found := h5o.open(file.id, name), h5d.DatasetID):
            yield name.decode(errors="replace"), found


def _note_group(
    group: Any, arrays: dict[str, StoredArray], extent: _Extent, is_strict: bool
) -> None:
    for array in arrays.values():
        array.reach = int(extent.stop - extent.start + extent.growth)
        array.matrix = _matrix(group.attrs) if is_strict else None
    indices, pointers = arrays["indices"], arrays["indptr"]
    is_readable = pointers.dtype.kind in "iu" and len(pointers.shape) == 1 and not pointers.obstacle
    if is_readable and pointers.nbytes <= min(indices.nbytes, _MOST_POINTER_BYTES):
        with contextlib.suppress(OSError):
            indices.row_edges = group["indptr"][()].astype(np.int64)


def _matrix(attributes: Any) -> tuple[str, tuple[int, ...]] | None:
    """The layout and the shape of a sparse group, as AnnData has written them."""
    for layout, shape in ("encoding-type", "shape"), ("h5sparse_format", "h5sparse_shape"):
        if layout in attributes and shape in attributes:
            return np.asarray(attributes[layout]).astype(str).item()[:3], tuple(
                map(int, attributes[shape])
            )
    return None


def _add_dataset(
    dataset: Any, origin: Origin, chunks: ChunkList, extent: _Extent
) -> StoredArray | None:
    properties = dataset.get_create_plist()
    layout = properties.get_layout()
    if layout == h5d.VIRTUAL or properties.get_external_count():
        chunks.extend([unread(origin, "data in other files", 0)])
        return None
    shape = dataset.shape
    if not shape or 0 in shape:
        return None
    dtype = _stored_dtype(dataset.get_type())
    if dtype is None or layout == h5d.COMPACT:
        chunks.extend([unread(origin, "an unusual type or compact storage", math.prod(shape))])
        return None
    array = StoredArray(origin, dtype.base, shape + dtype.shape)
    if layout == h5d.CHUNKED:
        _add_chunks(dataset, properties, array, chunks, extent)
    elif dataset.get_storage_size():
        chunk = whole(array, dataset.get_offset())
        chunks.extend([chunk])
        extent.add(chunk.start, chunk.stop, chunk.size)
    return array


def _stored_dtype(kind: Any) -> np.dtype | None:
    try:
        dtype = kind.dtype
    except (TypeError, ValueError):
        return None
    if dtype.kind == "O" and kind.get_class() != h5t.REFERENCE:
        return HEAP_REFERENCE
    return None if dtype.hasobject or dtype.itemsize != kind.get_size() else dtype


def _add_chunks(
    dataset: Any, properties: Any, array: StoredArray, chunks: ChunkList, extent: _Extent
) -> None:
    sides = properties.get_chunk()
    tile = sides + array.shape[len(sides) :]
    size = math.prod(tile) * array.dtype.itemsize
    if _are_consecutive(tile, array.shape):
        steps = [
            math.prod(array.shape[axis + 1 :]) * array.dtype.itemsize * side
            for axis, side in enumerate(sides)
        ]
    else:
        array.tile = tile
        steps = [math.prod(array.grid[axis + 1 :]) * size for axis in range(len(sides))]
    if array.dtype.kind in "biuf" and len(sides) == len(tile):
        array.fill = np.zeros(1, array.dtype)
        properties.get_fill_value(array.fill)
    pipeline = [properties.get_filter(at) for at in range(properties.get_nfilters())]
    patterns: dict[int, tuple[int, Chunk, int]] = {}

    def add(info: Any) -> bool | None:
        if info.filter_mask not in patterns:
            used = [entry for at, entry in enumerate(pipeline) if not (info.filter_mask >> at) & 1]
            pattern, checksum_bytes = _pattern(array, size, used)
            patterns[info.filter_mask] = chunks.pattern(pattern), pattern, checksum_bytes
        number, pattern, checksum_bytes = patterns[info.filter_mask]
        start, stop = info.byte_offset, info.byte_offset + info.size - checksum_bytes
        places = zip(info.chunk_offset, sides, steps, strict=True)
        position = sum(offset // side * step for offset, side, step in places)
        chunks.add(number, start, start if array.obstacle else stop, position, pattern.size)
        extent.add(start, stop, size)
        return True if array.obstacle else None  # which ends the walk

    dataset.chunk_iter(add)


def _are_consecutive(tile: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Whether tile after tile gives the array in C order, with padding only at its end."""
    axis = next((axis for axis, side in enumerate(tile) if side > 1), 0)
    return tile[axis + 1 :] == shape[axis + 1 :] and (not axis or shape[axis] % tile[axis] == 0)


def _pattern(array: StoredArray, size: int, pipeline: list[Any]) -> tuple[Chunk, int]:
    """A chunk under these filters, and the bytes of the checksum that follows it in the file."""
    codes = [code for code, *_ in pipeline]

    def take(code: int, end: int) -> bool:
        return bool(codes) and codes[end] == code and bool(codes.pop(end))

    checksum_bytes = _CHECKSUM_BYTES * take(h5z.FILTER_FLETCHER32, -1)
    trailer = _CHECKSUM_BYTES * take(h5z.FILTER_FLETCHER32, 0)  # netCDF sums the plain bytes
    packing = StepKind.ZLIB if take(h5z.FILTER_DEFLATE, -1) else None
    filters: tuple[Filter, ...] = ()
    if take(h5z.FILTER_SHUFFLE, -1):
        item_bytes = next(
            values[0] for code, _, values, _ in pipeline if code == h5z.FILTER_SHUFFLE
        )
        filters = (Shuffle(item_bytes, size + trailer),) * (item_bytes > 1)
    if codes:
        names = {code: name.decode(errors="replace") for code, _, _, name in pipeline}
        array.obstacle = f"the filter {names[codes[-1]].partition(';')[0] or codes[-1]}"
    return Chunk(0, 0, 0, size + trailer, array, packing, filters, trailer), checksum_bytes
