"""Brings a large sparse matrix's values and indices together, which HDF5 keeps far apart.

The file is then coded in sections. Each has a slice of the values and the slice of the indices
for the same entries, or else is a stretch of the file as it lies.
"""

import bisect
import itertools
import posixpath
from collections.abc import Iterator

from rcode.encoder.files import excerpts, locating
from rcode.encoder.files.finds import Chunk, ChunkList, StoredArray
from rcode.encoder.files.stores import Region, Store
from rcode.format.transforms.layout.ranges import Ranges

MOST_SLICES = 2**15  # in a file, which is 512 GiB of sparse matrices


def chunks_of(store: Store) -> ChunkList:
    chunks = ChunkList()
    chunks.extend(find for find in locating.locate(Region(store)) if isinstance(find, Chunk))
    return chunks


def sections(chunks: ChunkList, size: int, slice_bytes: int = 0) -> list[Ranges]:
    """Ranges that cover the file once. There are none if it is best coded as it lies."""
    by_path = {
        array.origin.path: array for array in chunks.arrays() if array.reach > excerpts.BLOCK_BYTES
    }
    matrices: list[list[list[int]]] = []
    room = MOST_SLICES
    for path, indices in by_path.items():
        folder, leaf = posixpath.split(path)
        data = by_path.get(posixpath.join(folder, "data"))
        if leaf == "indices" and data and len(data.shape) == 1 and data.shape == indices.shape:
            slices = -(-(indices.nbytes + data.nbytes) // (slice_bytes or excerpts.BLOCK_BYTES))
            if (room := room - slices) >= 0:
                matrices += filter(None, [_cuts(chunks, slices, indices, data)])
    found: list[Ranges] = []
    reached = 0
    for first, second in sorted(map(sorted, matrices)):
        if reached <= first[0] and first[-1] <= second[0] and second[-1] <= size:
            found.append([(reached, first[0])])
            found += map(
                list, zip(itertools.pairwise(first), itertools.pairwise(second), strict=True)
            )
            found.append([(first[-1], second[0])])
            reached = second[-1]
    found += [[(reached, size)]] * bool(found)
    return [
        kept for section in found if (kept := [(low, high) for low, high in section if low < high])
    ]


def _cuts(chunks: ChunkList, slices: int, *arrays: StoredArray) -> list[list[int]] | None:
    """For each array, the places in the file where its slices begin, and where the last ends."""
    count = arrays[0].shape[0]
    lists = [list(chunks.of(array)) for array in arrays]
    if any(array.obstacle for array in arrays) or not all(map(_is_in_order, lists)):
        return None
    cuts: list[list[int]] = [[] for _ in arrays]
    for number in range(slices):
        entry = count * number // slices
        for array, own, places in zip(arrays, lists, cuts, strict=True):
            position = entry * array.dtype.itemsize
            chunk = own[
                max(bisect.bisect_right(own, position, key=lambda one: one.position) - 1, 0)
            ]
            into = min(max(position - chunk.position, 0), chunk.stop - chunk.start - 1)
            is_plain = chunk.packing is None and not chunk.filters
            into = into // chunk.grain * chunk.grain if is_plain else 0
            places.append(chunk.start + into)
            entry = (chunk.position + into) // array.dtype.itemsize  # the next is cut to match
    return [[*places, own[-1].stop] for places, own in zip(cuts, lists, strict=True)]


def _is_in_order(chunks: list[Chunk]) -> bool:
    pairs = itertools.pairwise(chunks)
    return (
        bool(chunks)
        and chunks[-1].start < chunks[-1].stop
        and all(
            one.position < other.position and one.start < one.stop <= other.start
            for one, other in pairs
        )
    )


def finds_in(section: Ranges, chunks: ChunkList) -> Iterator[Chunk]:
    """The chunks, by position in the section's bytes."""
    offset = 0
    for low, high in section:
        for chunk in chunks.between(low, high):
            if chunk.start < low or chunk.stop > high:
                chunk = chunk.clipped(low, high)
            yield chunk._replace(start=chunk.start - low + offset, stop=chunk.stop - low + offset)
        offset += high - low
