"""Moves and compares the values of HDF5 datasets and attributes, without converting them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5s, h5t

from rcode_cli.repacking.common import Region, grid, regions

_SLAB_BYTES = 16 << 20
_SLAB_CHUNKS = 1024  # HDF5 needs some kilobytes for each chunk of one read
_POINTED_BYTES = 1024  # a guess at what an element of variable length points to


def holds_pointers(element: Any) -> bool:
    """Whether a type has references or parts of variable length, whose bytes are file addresses."""
    kind = element.get_class()
    if kind == h5t.COMPOUND:
        members = map(element.get_member_type, range(element.get_nmembers()))
        return any(map(holds_pointers, members))
    if kind == h5t.ARRAY:
        return holds_pointers(element.get_super())
    return kind in (h5t.VLEN, h5t.REFERENCE) or (kind == h5t.STRING and element.is_variable_str())


class Element:
    """How values of one type are held in memory: as the file's own bytes, if those can be moved."""

    def __init__(self, stored: Any) -> None:
        self.is_plain = not holds_pointers(stored)
        self.dtype = np.dtype(f"V{stored.get_size()}") if self.is_plain else stored.dtype
        self.in_memory = stored.copy() if self.is_plain else h5t.py_create(self.dtype)
        self.size = self.dtype.itemsize + (0 if self.is_plain else _POINTED_BYTES)

    def read(self, dataset: Any, region: Region) -> np.ndarray:
        values = np.zeros([side.stop - side.start for side in region], self.dtype)
        dataset.read(*_spaces(dataset, region), values, self.in_memory)
        return values

    def write(self, dataset: Any, region: Region, values: np.ndarray) -> None:
        dataset.write(*_spaces(dataset, region), values, self.in_memory)

    def read_attribute(self, attribute: Any) -> np.ndarray:
        values = np.zeros(attribute.shape, self.dtype)
        attribute.read(values, self.in_memory)
        return values


def _spaces(dataset: Any, region: Region) -> tuple[Any, Any]:
    """The selections in memory and in the file."""
    if not region:
        return h5s.ALL, h5s.ALL
    lengths, space = tuple(side.stop - side.start for side in region), dataset.get_space()
    space.select_hyperslab(tuple(side.start for side in region), lengths)
    return h5s.create_simple(lengths), space


def grown(unit: Sequence[int], shape: Sequence[int], most: int) -> tuple[int, ...]:
    """A box of up to `most` units and at least one, which covers the last axes first."""
    box = []
    for step, length in zip(unit[::-1], shape[::-1], strict=True):
        units = math.ceil(length / step)
        count = max(math.ceil(units / math.ceil(units / most)), 1) if units and most else 1
        box.append(count * step)
        most //= count
    return tuple(box[::-1])


def stored_regions(
    dataset: Any, element: Element, chunks: Sequence[int] | None
) -> Iterator[Region]:
    """Slabs of whole `chunks` that cover all that was ever written to `dataset`."""
    shape, properties = dataset.shape, dataset.get_create_plist()
    if shape is None or (properties.get_layout() != h5d.VIRTUAL and not dataset.get_storage_size()):
        return iter(())
    most = _SLAB_BYTES // element.size
    step = grown([1] * len(shape), shape, most)
    if chunks:
        step = grown(chunks, shape, min(most // math.prod(chunks), _SLAB_CHUNKS))
    if chunks and properties.get_layout() == h5d.CHUNKED:
        cells = math.prod(-(-length // chunk) for length, chunk in zip(shape, chunks, strict=True))
        if dataset.get_num_chunks() < cells:
            return regions(_written_chunks(dataset, chunks), chunks, shape)
    return regions(grid(shape, step), step, shape)


def _written_chunks(dataset: Any, chunks: Sequence[int]) -> list[tuple[int, ...]]:
    """The first corner of each. HDF5 lists wrong ones if only a later axis is unlimited."""

    def is_written(corner: tuple[int, ...]) -> bool:
        try:
            return bool(dataset.read_direct_chunk(corner))
        except (OSError, RuntimeError, ValueError):
            return False

    listed: set[tuple[int, ...]] = set()
    dataset.chunk_iter(lambda chunk: listed.add(chunk.chunk_offset))
    for candidates in sorted(listed), grid(dataset.shape, chunks):
        corners = list(filter(is_written, candidates))
        if len(corners) == dataset.get_num_chunks():
            return corners
    raise ValueError("some of its chunks cannot be read")


def replace_references(values: np.ndarray, replace: Callable[[Any], Any]) -> None:
    """Change every reference in `values` that is not null, however deep it lies."""
    if values.dtype.names:
        for name in values.dtype.names:
            replace_references(values[name], replace)
    elif values.dtype.hasobject and not h5py.check_string_dtype(values.dtype):
        for index, value in np.ndenumerate(values):
            if isinstance(value, np.ndarray):
                replace_references(value, replace)
            elif isinstance(value, h5py.Reference) and value:
                values[index] = replace(value)


def comparable(values: Any, identify: Callable[[Any], Any]) -> Any:
    """Something that is equal only for the same bits, with `identify` for each reference."""
    if isinstance(values, h5py.Reference):
        return identify(values) if values else None
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.names:
        return [comparable(values[name], identify) for name in values.dtype.names]
    if not values.dtype.hasobject:
        return values.tobytes()
    items = values.ravel().tolist()
    is_text = h5py.check_string_dtype(values.dtype)
    return items if is_text else [comparable(item, identify) for item in items]
