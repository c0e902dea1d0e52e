"""Joins plain chunks into arrays: the strips and tiles of each, and then like arrays."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from rcode.encoder.files.finds import Chunk, StoredArray
from rcode.encoder.files.workspace import FileWorkspace
from rcode.format.catalog import Coded
from rcode.format.transforms.layout import ranges
from rcode.format.transforms.layout.filters import MAX_TILE_AXES, Tiles
from rcode.format.transforms.layout.ranges import Ranges
from rcode.format.transforms.layout.table import Placement

MOST_TILE_RUNS = 4  # tiles that are more scattered than this are stacked as they are
MANY_LIKE_ARRAYS = 8  # so many of one shape are a series, whatever their names
SMALL_ARRAY_BYTES = 2**16  # such arrays are joined even if their lengths differ

_NUMBER = re.compile(r"(\d{1,100})")
Item = TypeVar("Item")


class Stretch(NamedTuple):
    """Consecutive bytes of an array as it is stored, from `position` on, and where they lie."""

    array: StoredArray
    position: int
    targets: Ranges


class Box(NamedTuple):
    """Values in C order. They begin at index `corner` of the array, if they are a part of it."""

    array: StoredArray
    shape: tuple[int, ...]
    targets: Ranges
    corner: tuple[int, ...] = ()


class Part(NamedTuple):
    """A placement, with the function that codes the bytes of its targets."""

    placement: Placement
    encode: Callable[[np.ndarray], Coded]


class RangeCursor:
    """Hands out the bytes of some ranges in turn."""

    def __init__(self, targets: Ranges) -> None:
        self._left = targets[::-1]

    def take(self, size: int) -> Ranges:
        taken = []
        while size and self._left:
            start, stop = self._left.pop()
            if stop - start > size:
                self._left.append((start + size, stop))
                stop = start + size
            taken.append((start, stop))
            size -= stop - start
        return taken


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def stretches(chunks: list[Chunk]) -> list[Stretch]:
    found = []
    for group in grouped(chunks, lambda chunk: chunk.array):
        array, reached = group[0].array, -1
        limit = math.inf if array.tile else array.nbytes
        for chunk in sorted(group, key=lambda chunk: chunk.position):
            size = int(min(chunk.size - chunk.trailer, limit - chunk.position))
            # A piece of a deflate stream repeats the end of the one before.
            repeated = max(reached - chunk.position, 0)
            if size <= repeated:
                continue
            if chunk.position > reached:
                found.append(Stretch(array, chunk.position, []))
            found[-1].targets.append((chunk.start + repeated, chunk.start + size))
            reached = chunk.position + size
    return [Stretch(array, position, ranges.merged(targets)) for array, position, targets in found]


def boxes(found: list[Stretch], workspace: FileWorkspace) -> Iterator[Box]:
    for group in grouped(found, lambda stretch: stretch.array):
        array = group[0].array
        if not array.tile:
            for stretch in group:
                yield from _boxes_of(stretch, array.shape, array.dtype.itemsize)
            continue
        tile_bytes = math.prod(array.tile) * array.dtype.itemsize
        if len(group) > MOST_TILE_RUNS or len(array.tile) > MAX_TILE_AXES:
            targets = [target for stretch in group for target in stretch.targets]
            yield Box(array, (ranges.total(targets) // tile_bytes, *array.tile), targets)
            continue
        for stretch in group:
            for tiles in _boxes_of(stretch, array.grid, tile_bytes):
                yield from _untiled(tiles, array.tile, workspace)


def _boxes_of(stretch: Stretch, shape: tuple[int, ...], item_bytes: int) -> Iterator[Box]:
    """The fewest boxes that make up a stretch of items in C order."""
    if not stretch.position and ranges.total(stretch.targets) == math.prod(shape) * item_bytes:
        yield Box(stretch.array, shape, stretch.targets, (0,) * len(shape))
        return
    cursor, position = RangeCursor(stretch.targets), stretch.position // item_bytes
    stop = min(position + ranges.total(stretch.targets) // item_bytes, math.prod(shape))
    slabs = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    while position < stop:
        corner = tuple(position // slab % length for slab, length in zip(slabs, shape, strict=True))
        axis = next(
            axis
            for axis, slab in enumerate(slabs)
            if position % slab == 0 and slab <= stop - position
        )
        count = min((stop - position) // slabs[axis], shape[axis] - corner[axis])
        targets = cursor.take(count * slabs[axis] * item_bytes)
        yield Box(stretch.array, (*[1] * axis, count, *shape[axis + 1 :]), targets, corner)
        position += count * slabs[axis]


def _untiled(tiles: Box, tile: tuple[int, ...], workspace: FileWorkspace) -> Iterator[Box]:
    array = tiles.array
    corner = tuple(np.multiply(tiles.corner, tile).tolist())
    shape = tuple(
        np.minimum(np.subtract(array.shape, corner), np.multiply(tiles.shape, tile)).tolist()
    )
    start = workspace.unfiltered(Tiles(array.dtype.itemsize, shape, tile), tiles.targets)
    if start is not None:
        yield Box(array, shape, [(start, start + math.prod(shape) * array.dtype.itemsize)], corner)


def joined(found: Iterable[Box]) -> Iterator[Box]:
    """Like arrays as one, in the order of their names, and without axes of length 1."""
    squeezed = [_squeezed(box) if 1 in box.shape else box for box in found]
    if len(squeezed) < 2:
        yield from squeezed
        return
    small = []
    for same_shape in grouped(squeezed, lambda box: (box.array.dtype, box.shape)):
        is_series = len(same_shape) >= MANY_LIKE_ARRAYS
        for group in [same_shape] if is_series else grouped(same_shape, _stem):
            if len(group) > 1:
                yield _as_one(group, (len(group), *group[0].shape))
            elif ranges.total(group[0].targets) < SMALL_ARRAY_BYTES:
                small += group
            else:
                yield group[0]
    for group in grouped(small, lambda box: (box.array.dtype, box.shape[1:], _stem(box))):
        yield _as_one(group, (sum(box.shape[0] for box in group), *group[0].shape[1:]))


def _squeezed(box: Box) -> Box:
    return box._replace(shape=tuple(side for side in box.shape if side > 1) or (1,))


def _stem(box: Box) -> str:
    return _NUMBER.sub("", box.array.origin.path)


def natural_order(name: str) -> list[str | int]:
    """A key by which frame9 comes before frame10."""
    return [int(word) if at % 2 else word for at, word in enumerate(_NUMBER.split(name))]


def _as_one(group: list[Box], shape: tuple[int, ...]) -> Box:
    ordered = sorted(group, key=lambda box: natural_order(box.array.origin.path))
    return Box(
        group[0].array, shape, ranges.merged(target for box in ordered for target in box.targets)
    )
