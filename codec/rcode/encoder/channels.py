"""Spots rows, columns or channels that each have a lattice or a few values of their own."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from rcode.encoder import copies, sampling
from rcode.encoder.narrowing import narrowed
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router, Write
from rcode.encoder.summary import Summary, summarise
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import lattice, ranks
from rcode.format.transforms.channels import Channels
from rcode.format.transforms.lattice import Lattice, words_of
from rcode.format.transforms.ranks import ChannelPalettes

LEAST_VALUES = 32  # of a channel

_PROBES, _PROBE_POINTS, _VALUES_A_PROBE = 4, 256, 2**15
_LATTICE_POINTS, _TRIAL_POINTS = 2**8, 2**12  # of a channel
_LEAST_DISTINCT = 4  # fewer are multiples of a step by chance
_OWN = 1.5  # how much likelier two values are to be equal within a channel than across all
_SKEWED = 2  # the range above a channel's median over that below, from which it holds counts
_TRIAL_VALUES = 2**16
_VALUES_AN_ENTRY = 4


def axes_of(shape: tuple[int, ...]) -> Iterator[int]:
    """Those that may be channels, shortest first."""
    size = math.prod(shape)
    for axis in sorted(range(len(shape)), key=shape.__getitem__):
        if shape[axis] > 1 and size >= LEAST_VALUES * shape[axis]:
            yield axis


def probes(values: np.ndarray, axis: int, count: int, points: int) -> Iterator[np.ndarray]:
    """Some points of each of a few neighbouring channels."""
    split = _thinned(Channels.along(values.shape, axis).split(values), points)
    first = max(split.shape[1] - count, 0) // 2
    return (channel.ravel() for channel in split[:, first : first + count].swapaxes(0, 1))


def _thinned(split: np.ndarray, points: int) -> np.ndarray:
    rows, _, run = split.shape
    along = sampling.stride_for(run, points)
    return split[:: sampling.stride_for(rows, max(points * along // run, 1)), :, ::along]


def encode(profile: Profile, below: Router) -> Coded | None:
    values, whole = profile.values, profile.summary
    if whole.distinct < _LEAST_DISTINCT:
        return None
    count = min(2 + values.size // _VALUES_A_PROBE, _PROBES)
    write: Write
    for axis in axes_of(values.shape):
        summaries = map(summarise, probes(values, axis, count, _PROBE_POINTS))
        first, is_few = next(summaries), values.shape[axis] ** 2 < values.size
        if not (is_few or first.step > 1 or first.has_holes or first.distinct < _LEAST_DISTINCT):
            continue
        found = [first, *summaries]
        if 2 * sum(one.step > 1 and one.distinct >= _LEAST_DISTINCT for one in found) > len(found):
            write = partial(_write_lattices, axis)
        elif 2 * sum(_has_own_values(one, whole) for one in found) > len(found):
            if copies.are_common(profile):  # which also leaves few values in each column
                continue
            write = partial(write_ranks, axis)
        elif is_few and _stand_apart(found):
            write = partial(_write_lattices, axis)
        else:
            continue
        if coded := below.if_smaller(values, write, trial_sample(values, axis)):
            return coded
    return None


def trial_sample(values: np.ndarray, axis: int) -> np.ndarray:
    """A few channels, each long enough for its own parameters to weigh as they will."""
    sides = [min(side, _TRIAL_POINTS) for side in values.shape]
    sides[axis] = min(sides[axis], max(_TRIAL_VALUES * sides[axis] // math.prod(sides), 8))
    return sampling.patches(values, _TRIAL_VALUES, tuple(sides))


def _has_own_values(channel: Summary, whole: Summary) -> bool:
    return (
        channel.has_holes
        and channel.pairs * whole.points**2 > _OWN * whole.pairs * channel.points**2
    )


def _stand_apart(channels: list[Summary]) -> bool:
    """Whether each has a baseline of its own, from which its neighbours' values are no guide."""
    modes = [channel.commonest for channel in channels]
    spread = max(channel.greatest - channel.least for channel in channels)
    return max(modes) - min(modes) > spread >= _LEAST_DISTINCT


def _write_lattices(axis: int, values: np.ndarray, encode_part: Encode) -> Coded:
    channels = Channels.along(values.shape, axis)
    few = np.sort(points_of(channels, values, _LATTICE_POINTS), axis=1).astype(np.int64)
    # Of either half, in case one holds a stray.
    rises = np.diff(few)
    lower, upper = (np.gcd.reduce(half, 1, keepdims=True) for half in np.array_split(rises, 2, 1))
    is_varied = np.count_nonzero(rises, axis=1, keepdims=True) >= 4 * _LEAST_DISTINCT
    steps = np.maximum(np.where(is_varied, np.maximum(lower, upper), np.gcd(lower, upper)), 1)
    offsets = _zeros(few)
    wide = np.int32 if values.itemsize < 4 else np.int64
    multipliers = np.subtract(channels.split(values), offsets, dtype=wide, casting="unsafe")
    multipliers = narrowed(np.floor_divide(multipliers, steps.astype(wide), out=multipliers))
    words = words_of(values).dtype
    plan = Lattice(channels, offsets.astype(words), steps.astype(words))
    return lattice.write(plan, multipliers.reshape(values.shape), values, encode_part)


def points_of(channels: Channels, values: np.ndarray, points: int) -> np.ndarray:
    """A row of about so many values for each channel, or all of them."""
    return _thinned(channels.split(values), points).swapaxes(0, 1).reshape(channels.total, -1)


def _zeros(ordered: np.ndarray) -> np.ndarray:
    """A column of each sorted row's least value if the rows are counts, and else of its median."""
    middle, stray = ordered.shape[1] // 2, ordered.shape[1] // 256
    low, median, high = ordered[:, [stray, middle, -1 - stray]].astype(np.float64).T
    are_counts = 2 * np.count_nonzero(high - median >= _SKEWED * (median - low)) > len(ordered)
    return ordered[:, [0 if are_counts else middle]]


def write_ranks(axis: int, values: np.ndarray, encode_part: Encode) -> Coded | None:
    """For integers or floats; None if too few values come again within their channel."""
    channels = Channels.along(values.shape, axis)
    table = channels.table(_in_order(words_of(values)) if values.dtype.kind == "f" else values)
    ordered = np.sort(table, axis=1)
    is_first = np.ones(table.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_first[:, 1:])
    entries, counts = ordered[is_first], np.count_nonzero(is_first, axis=1)
    if entries.size * _VALUES_AN_ENTRY > values.size:
        return None
    starts = counts.cumsum() - counts
    found: np.ndarray = np.empty(table.shape, np.int32)
    for row, line, start, count in zip(found, table, starts.tolist(), counts.tolist(), strict=True):
        row[:] = entries[start : start + count].searchsorted(line)
    few = np.sort(points_of(Channels(*found.shape), found, _LATTICE_POINTS), axis=1)
    zeros = _zeros(few)
    found = narrowed(found - zeros).reshape(channels.total, -1, channels.run).swapaxes(0, 1)
    words = _in_order(entries) if values.dtype.kind == "f" else words_of(entries)
    palettes = ChannelPalettes(channels, words, starts + zeros.ravel())
    return ranks.write(palettes, np.ascontiguousarray(found).reshape(values.shape), encode_part)


def _in_order(words: np.ndarray) -> np.ndarray:
    """Floats' bits as integers that sort as the floats do; and back."""
    return words ^ ((words >> (8 * words.itemsize - 1)) & np.iinfo(words.dtype).max)
