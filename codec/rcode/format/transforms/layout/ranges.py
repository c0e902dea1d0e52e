"""Lists of byte ranges, each of which stands for its bytes end to end."""

from collections.abc import Iterable

import numpy as np

from rcode.format.transforms.parts import damaged

Range = tuple[int, int]  # start and stop
Ranges = list[Range]


def total(ranges: Iterable[Range]) -> int:
    return sum(stop - start for start, stop in ranges)


def merged(ranges: Iterable[Range]) -> Ranges:
    """The same bytes in as few ranges as can be."""
    result: Ranges = []
    for start, stop in ranges:
        if result and result[-1][1] == start:
            result[-1] = result[-1][0], stop
        elif start < stop:
            result.append((start, stop))
    return result


def complement(ranges: Iterable[Range], size: int) -> Ranges:
    """The others of the first `size` bytes, in order."""
    gaps, reached = [], 0
    for start, stop in [*sorted(ranges), (size, size)]:
        if start < reached or stop < start:
            raise damaged("a layout's ranges overlap or lie outside it")
        if reached < start:
            gaps.append((reached, start))
        reached = stop
    return gaps


def scatter(data: np.ndarray, ranges: Ranges, block: np.ndarray, spare: np.ndarray) -> None:
    """Put bytes into the workspace, which is `block` and then `spare`."""
    source, front, back, border = data.data, block.data, spare.data, block.size
    for start, stop in ranges:
        if start < border:
            size = min(stop, border) - start
            front[start : start + size], source = source[:size], source[size:]
            start += size
        if start < stop:
            back[start - border : stop - border], source = (
                source[: stop - start],
                source[stop - start :],
            )
