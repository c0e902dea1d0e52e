"""A first look at a block: its marker, its range, and whether its values look like counts."""

import math
from typing import NamedTuple

import numpy as np

from rcode.encoder.summary import bytes_of, kind_of
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import convert, full, load, store, total, view, where
from rcode.kernels.vector.bounds import at_least, at_most, magnitude
from rcode.kernels.vector.integers import load_widened

RUN = 32  # values that are sampled together
PLACES = np.arange(RUN, dtype=np.int32)
_WILDEST = 16
_MOST_POINTS = 8192
_GOLDEN = 40503  # 2¹⁶ over the golden ratio: its multiples fall evenly
_LOG_ONE, _LOG_UNIT = 0x3F800000, 2.0**-23  # a float32's bits are nearly its logarithm


class BlockSurvey(NamedTuple):
    """Of sampled values as int32, the marker left out."""

    is_marked: bool
    marker: int
    least: int
    greatest: int
    is_saturated: bool  # many values are the greatest, which fills its bits
    mean: float
    bits: float  # a value, roughly
    centre: float  # of those bits, as a share of the block
    is_counts: bool
    is_flipped: bool  # the counts are the values negated
    floor: int  # where the counts start
    mean_count: float
    roughness: float  # the mean change from one pixel to the next, over the mean count
    dispersion: float  # of changes, over what Poisson's noise would give


def runs_for(size: int) -> int:
    return min(256 + 4 * math.isqrt(size), _MOST_POINTS, size) // RUN + 1


def survey_of(values: np.ndarray, channels: int) -> BlockSurvey:
    return BlockSurvey._make(
        _survey(bytes_of(values), kind_of(values), channels, runs_for(values.size))
    )


@inline
def start_of(run: int, runs: int, room: int) -> int:
    """Where a run begins, below `room`: within its share, but at no fixed stride."""
    return (room * ((run << 16) + ((run * _GOLDEN) & 0xFFFF)) // runs) >> 16


@helper
def widen(run: np.ndarray, start: int, data: np.ndarray, at: int, count: int, kind: int) -> None:
    """Copy values from the bytes of a block, as int32."""
    if count < RUN:
        for done in range(count):
            store(run, start + done, load_widened(data, at + done, kind, 1))
    for chunk in range(0, count * (count >= RUN), RUN):
        done = min(chunk, count - RUN)
        store(run, start + done, load_widened(data, at + done, kind, RUN))


@helper
def _others(sample: np.ndarray, marker: int) -> tuple[int, int, int, float]:
    """Of the values that are not `marker`: how many, the least, the greatest and the mean."""
    count, least, greatest, total = 0, 2**31, -(2**31), 0
    for index in range(len(sample)):
        value = sample[np.uint64(index)]
        is_other = value != marker
        least = min(least, value if is_other else 2**31)
        greatest = max(greatest, value if is_other else -(2**31))
        count, total = count + is_other, total + value * is_other
    return count, least, greatest, total / max(count, 1)


@helper
def _count_up_to(sample: np.ndarray, bound: int) -> int:
    count = 0
    for index in range(len(sample)):
        count += sample[np.uint64(index)] <= bound
    return count


@helper
def _is_marker(sample: np.ndarray, value: int) -> bool:
    """Whether a value recurs, and lies far from the rest or is the −1 among counts."""
    below = _count_up_to(sample, value - 1)
    times = _count_up_to(sample, value) - below
    if times < max(3, len(sample) >> 9) or times == len(sample):
        return False
    _, least, greatest, mean = _others(sample, value)
    if value == -1 and 8 * below < times:
        return True
    return max(least - value, value - greatest) > 4 + 2 * min(mean - least, greatest - mean)


@helper
def _compare(
    sample: np.ndarray, length: int, channels: int, marker: int, floor: int
) -> tuple[float, float, float, float]:
    """Of neighbours: the mean change, the mean of its bits, its dispersion, and where it is."""
    pairs = changes = logs = placed = busy = excess = full(RUN, np.float32(0))
    is_sampled = load(PLACES, 0, RUN) < length - channels
    for first in range(0, len(sample) - 2 * RUN, length):
        one, other = load(sample, first, RUN), load(sample, first + channels, RUN)
        weight = convert(where(is_sampled, 1, 0), np.float32)
        if marker < 2**31:
            weight = where((one == marker) | (other == marker), 0, weight)
        before, after = convert(one - floor, np.float32), convert(other - floor, np.float32)
        change, both = magnitude(after - before) * weight, at_least(before + after, 0) * weight
        pairs, changes, busy = pairs + weight, changes + change, busy + at_most(both, 1)
        log = convert(view(change * 3 + 1, np.int32) - _LOG_ONE, np.float32)
        logs, placed = logs + log, placed + log * (first + length)
        excess += at_most(change * change / at_least(both, 1), _WILDEST)
    bits = total(logs) * _LOG_UNIT * length / ((len(sample) - 2 * RUN) * max(length - channels, 1))
    return (
        total(changes) / max(total(pairs), 1),
        bits,
        total(excess) / max(total(busy), 1),
        total(placed) / max(total(logs), 1) / len(sample),
    )


@kernel
def _survey(data: np.ndarray, kind: int, channels: int, runs: int) -> tuple:
    size = len(data) // abs(kind)
    length = min(RUN + channels, size)
    padded = np.zeros(runs * length + 2 * RUN, np.int32)
    sample = padded[: runs * length]
    for run in range(runs):
        widen(sample, run * length, data, start_of(run, runs, size - length + 1), length, kind)
    marker = none = 2**31
    count, least, greatest, mean = _others(sample, marker)
    for value in (greatest, least, -1):
        if marker == none and _is_marker(sample, value):
            marker = value
    if marker != none:
        count, least, greatest, mean = _others(sample, marker)
    marked = len(sample) - count
    highest = len(sample) - _count_up_to(sample, greatest - 1) - marked * (greatest < marker < none)
    is_saturated = 256 * highest > count and greatest >= 255 and (greatest & (greatest + 1)) == 0
    found = marker != none, marker, least, greatest, is_saturated, mean

    # The rest is about counts, which may run downward.
    lowest = _count_up_to(sample, least) - marked * (marker < least)
    is_flipped = highest > 4 * lowest and 32 * highest > count and least > -(2**31)
    if is_flipped:
        for index in range(len(sample)):
            sample[index] = -sample[index]
        least, mean, marker = -greatest, -mean, marker if marker == none else -marker
    elif lowest == 1 and marker == none:  # one stray value sets no floor
        _, others_least, _, others_mean = _others(sample, least)
        if others_least - least > 4 + 2 * (others_mean - others_least):
            marker, marked, least, mean = least, 1, others_least, others_mean
    negatives = _count_up_to(sample, -1) - marked * (marker < 0)
    is_from_zero = 64 * negatives < count and 3 * least <= mean + 4
    floor = 0 if is_from_zero else least
    change, bits, dispersion, centre = _compare(padded, length, channels, marker, floor)
    lowest = _count_up_to(sample, floor + (2 if is_from_zero else 0)) - marked * (marker < floor)
    roughness = change / max(mean - floor, 1e-9)
    is_counts = 32 * lowest > count or roughness > (0.3 if is_from_zero else 0.5)
    return (*found, bits, centre, is_counts, is_flipped, floor, mean - floor, roughness, dispersion)
