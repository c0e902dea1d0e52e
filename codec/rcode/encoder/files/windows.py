"""Small blocks from chosen places in a large file, in which arrays are found as in the whole."""

import bisect
from collections.abc import Iterator

from rcode.encoder.files import locating
from rcode.encoder.files.excerpts import Scan, cut_before
from rcode.encoder.files.finds import Deflated, Find
from rcode.encoder.files.segments import Segment
from rcode.encoder.files.stores import Region, Store


def windows(store: Store, places: list[int], size: int) -> Iterator[list[Segment]]:
    """For each place in turn, about `size` bytes there, or the chunk that cannot be cut.

    A deflate stream can be read only from its start, so the places in one get its first bytes.
    """
    streams: dict[int, Iterator[Segment]] = {}
    for place, finds in zip(places, _finds_at(store, places, size), strict=True):
        first = finds[0] if finds and finds[0].start <= place else None
        if not isinstance(first, Deflated) or first.stop - first.start < size:
            if first:
                place = (
                    first.start if isinstance(first, Deflated) else cut_before(first, place, size)
                )
            yield [next(_segments(store, finds, place, store.size(), size))]
            continue
        if first.start not in streams:
            streams[first.start] = _segments(store, [first], first.start, first.stop, 4 * size)
        taken, left = [], size
        while left > size // 4 and (segment := next(streams[first.start], None)):
            taken.append(segment)
            left -= segment.data.size
        if taken:
            yield taken


def _finds_at(store: Store, places: list[int], size: int) -> list[list[Find]]:
    starts = sorted(set(places))
    found: dict[int, list[Find]] = {start: [] for start in starts}

    def reached(start: int, stop: int) -> list[int]:
        return starts[bisect.bisect_right(starts, start - size) : bisect.bisect_left(starts, stop)]

    for find in locating.locate(Region(store), is_wanted=lambda *span: bool(reached(*span))):
        if find.start >= starts[-1] + size:
            break
        for start in reached(find.start, find.stop):
            found[start].append(find)
    return [found[place] for place in places]


def _segments(
    store: Store, finds: list[Find], start: int, stop: int, size: int
) -> Iterator[Segment]:
    scan = Scan(store, finds, block_bytes=size)
    while start < min(stop, store.size()):
        data, units = scan.excerpt(start, scan.border(start))
        start += data.size
        yield Segment(data, units=units)
