"""Blocks from chosen places in a large file, in which arrays are found as in the whole."""

import bisect
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from rcode.encoder.files import locating
from rcode.encoder.files.excerpts import Excerpter, cut_before
from rcode.encoder.files.finds import Deflated, Find
from rcode.encoder.files.segments import Segment
from rcode.encoder.files.stores import Region, Store

_MOST_STREAM_SEGMENTS = 4  # in one window


class Window(NamedTuple):
    start: int
    segments: list[Segment]
    is_in_stream: bool = False

    @property
    def size(self) -> int:
        return sum(segment.data.size for segment in self.segments)


def windows(store: Store, places: list[int], size: int) -> Iterator[Window]:
    """For each place in turn, what unpacks to about `size` bytes, or a chunk that cannot be cut.

    A deflate stream can be read only from its start, so the places in one get its first bytes.
    """
    streams: dict[int, Iterator[Segment]] = {}
    for place, finds in zip(places, _finds_at(store, places, size), strict=True):
        first = finds[0] if finds and finds[0].start <= place else None
        if isinstance(first, Deflated) and min(first.stop, store.size()) - first.start >= size:
            if first.start not in streams:
                streams[first.start] = _segments(store, [first], first.start, first.stop, size)
            window = Window(first.start, [], is_in_stream=True)
            # An empty start takes next to no packed bytes, and tells nothing of the rest.
            for segment in itertools.islice(streams[first.start], _MOST_STREAM_SEGMENTS):
                window.segments.append(segment)
                if window.size >= size // 8:
                    break
            if window.segments:
                yield window
            continue
        if first:
            place = first.start if isinstance(first, Deflated) else cut_before(first, place, size)
        yield Window(place, [next(_segments(store, finds, place, store.size(), size))])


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
    excerpter = Excerpter(store, finds, block_bytes=size)
    while start < min(stop, store.size()):
        data, units = excerpter.excerpt(start, excerpter.border(start))
        start += data.size
        yield Segment(data, units=units)
