"""What repacking is the same for in both formats."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from rcode.levels import Level

GZIP_LEVEL = 4  # h5py's default

Region = tuple[slice, ...]
Advance = Callable[[int], None]


class Target(NamedTuple):
    codec: Literal["rcode", "gzip"]
    level: Level


# Takes the name of a stage and its amount of work, and gives what to call as that is done.
Stage = Callable[[str, int], AbstractContextManager[Advance]]


class CannotKeep(ValueError):
    def __init__(self, name: str, what: object) -> None:
        super().__init__(f"cannot keep {name}: {what}")


def grid(shape: Sequence[int], step: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """The first corner of each cell of size `step`."""
    return itertools.product(*map(range, [0] * len(shape), shape, step))


def regions(
    corners: Iterable[Sequence[int]], step: Sequence[int], shape: Sequence[int]
) -> Iterator[Region]:
    """The cell at each corner, as far as it lies within `shape`."""
    for corner in corners:
        ends = map(min, (start + length for start, length in zip(corner, step, strict=True)), shape)
        region = tuple(map(slice, corner, ends))
        if all(side.start < side.stop for side in region):
            yield region
