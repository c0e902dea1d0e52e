"""What the encoder looks for before it predicts: markers, symmetry and trends."""

from typing import NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.format.models.mixing.grid import FIRST_MARKER, MIRRORED, NO_ROLES

_MAX_MARKERS = 3
_MIN_ORDINARY = 4  # distinct values that must remain for each marker
_MIN_SYMMETRIC_SIDE = 16
_WINDOW = 1 << 17  # of a series, in which trends are sought
_MIN_TREND = 8  # steps
_ONE_WAY = 8  # steps with a trend for each one against it
_FLOAT_BITS = 20  # of a range, in typical steps, that float32 signals still follow well


class Census(NamedTuple):
    """What the distinct values of a block show."""

    least: int  # of the ordinary values
    greatest: int
    markers: tuple[int, ...]
    commonest: int


def census_of(values: np.ndarray) -> Census:
    distinct, counts = _census(values)
    ordinary = _ordinary_range(distinct)
    least, greatest = distinct[ordinary][[0, -1]].tolist()
    return Census(
        least,
        greatest,
        tuple(np.delete(distinct, ordinary).tolist()),
        int(distinct[np.argmax(counts)]),
    )


def suits_differences(values: np.ndarray) -> bool:
    """Whether values mostly move one way, or wander further than float32 can follow."""
    window = sampling.stretches(values, 1, _WINDOW)[0].view(f"i{values.itemsize}")
    steps = np.diff(window, prepend=window[:1])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if _ONE_WAY * min(rises, falls) < max(rises, falls) - _MIN_TREND:
        return True
    typical = abs(int(np.sort(np.abs(steps))[len(steps) // 2]))
    span = int(values.max()) - int(values.min())
    return int(rises + falls) > len(steps) // 2 and span > (typical << _FLOAT_BITS)


def _census(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in ascending order, and how often each occurs."""
    # A stable sort of narrow integers is a radix sort.
    ordered = np.sort(values, axis=None, kind="stable" if values.itemsize <= 2 else None)
    starts = np.concatenate(([0], np.flatnonzero(ordered[1:] != ordered[:-1]) + 1))
    return ordered[starts], np.diff(starts, append=len(ordered))


def _ordinary_range(distinct: np.ndarray) -> slice:
    """Where the ordinary values are among the distinct ones. Those outside are markers.

    Markers are a few negative values among counts, or values far beyond all the others.
    """
    most = min(_MAX_MARKERS, len(distinct) // (_MIN_ORDINARY + 1))
    negatives = int(np.count_nonzero(distinct < 0))
    first, stop = negatives if negatives <= most else 0, len(distinct)
    span = int(distinct[-1 - most]) - int(distinct[most])
    for count in range(1, most + 1):
        if int(distinct[count]) - int(distinct[count - 1]) > span:
            first = max(first, count)
        # Counts have long tails, so a high marker must stand further out.
        if int(distinct[-count]) - int(distinct[-count - 1]) > 4 * span:
            stop = len(distinct) - count
    return slice(first, stop)


def roles_of(values: np.ndarray, markers: tuple[int, ...], commonest: int) -> np.ndarray:
    """Which values are markers or mirror images; empty if none is."""
    side = values.shape[-1]
    symmetric = False
    if values.shape[-2:] == (side, side) and side >= _MIN_SYMMETRIC_SIDE:
        equal = values == values.swapaxes(-1, -2)
        symmetric = bool(4 * np.count_nonzero(~equal) < np.count_nonzero(values != commonest))
    if not symmetric and not markers:
        return NO_ROLES
    roles = np.zeros(values.shape, np.uint8)
    if symmetric:
        roles[equal & np.tri(side, k=-1, dtype=bool)] = MIRRORED
    for role, marker in enumerate(markers, FIRST_MARKER):
        roles[values == marker] = role
    return roles
