"""Blocks from chosen places in a large file, in which arrays are found as in the whole."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from rcode.encoder.files import locating, pairing
from rcode.encoder.files.excerpts import Excerpter, cut_before
from rcode.encoder.files.finds import Deflated, Find
from rcode.encoder.files.segments import Segment
from rcode.encoder.files.stores import Region, Spans, Store
from rcode.format.transforms.layout.ranges import Ranges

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
    pairs = _pairs_at(store, places, size)
    for place, finds in zip(places, _finds_at(store, places, size), strict=True):
        if place in pairs:
            yield pairs[place]()
            continue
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


def _pairs_at(store: Store, places: list[int], size: int) -> dict[int, Callable[[], Window]]:
    """For the places in a large sparse matrix, whose values are coded with their indices."""
    known = locating.format_of(bytes(store.read(0, locating.HEAD_BYTES)))
    if not known or known.name != "HDF5":
        return {}
    chunks = pairing.chunks_of(store)

    def window(section: Ranges) -> Window:
        spans, finds = Spans(store, section), pairing.finds_in(section, chunks)
        return Window(section[0][0], list(_segments(spans, finds, 0, spans.size(), 2 * size)))

    return {
        place: partial(window, section)
        for section in pairing.sections(chunks, store.size(), size)
        for place in places
        if len(section) > 1 and any(low <= place < high for low, high in section)
    }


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
    store: Store, finds: Iterable[Find], start: int, stop: int, size: int
) -> Iterator[Segment]:
    excerpter = Excerpter(store, finds, block_bytes=size)
    while start < min(stop, store.size()):
        data, units = excerpter.excerpt(start, excerpter.border(start))
        start += data.size
        yield Segment(data, units=units)
