"""Finds rows that nearly copy earlier ones, by hashing a few bands of columns in each."""

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.summary import Summary, bytes_of
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import copies
from rcode.format.transforms.copies import NEW, Copies
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import count_ones, highest_one, load, load_scalar_as, to_bits

_LEAST_ROWS, _LEAST_ROW_BYTES = 8, 16
_BAND_CHANGES = 12  # between neighbours, so that unrelated rows seldom share a band
_FEW_BANDS, _BANDS = 6, 32
_QUERIES, _LEAST_HITS = 24, 3  # rows that the first look seeks a source for
_LOOKED_AT, _LINE = 16, 32  # it reads one byte in so many, and a short band costs a line of cache
_NEAR = 0.5  # a copy's changes, over those that it has as a new row
_CLEAR, _FAINT = 0.15, 0.75  # the same for all the rows together
_LEAST_FAMILY, _LEAST_FAMILY_VALUES = 4, 2**9  # rows that may share a prototype
_TRIAL_SHARE, _LEAST_TRIAL_WIDTH = 16, 128
_VOTERS = 31
_WORD, _WIDTH, _MAX_SLOT_BITS = 8, 16, 22
_SCATTER = 0x2545F4914F6CDD1D


def _band(values: np.ndarray, summary: Summary) -> int:
    band = _BAND_CHANGES * values.itemsize * summary.points // (summary.across + 1)
    return max(min(band, values.nbytes // len(values) // 3), _WORD)


def are_common(profile: Profile) -> bool:
    values = profile.values
    rows, band = len(values), _band(values, profile.summary)
    if rows < _LEAST_ROWS or values.nbytes < _LEAST_ROW_BYTES * rows:
        return False
    indexed = max(values.nbytes // (_LOOKED_AT * _FEW_BANDS * max(band, _LINE)), _QUERIES)
    hits = _count_copies(bytes_of(values), values.itemsize, rows, band, min(indexed, rows))
    return bool(hits >= _LEAST_HITS)


def encode(profile: Profile, below: Router) -> Coded | None:
    if not are_common(profile):
        return None
    values, rows = profile.values, len(profile.values)
    sources = np.empty(rows, np.int64)
    left = _find_sources(bytes_of(values), values.itemsize, _band(values, profile.summary), sources)
    if left > _FAINT:
        return None
    table = values.reshape(rows, *sampling.essential(values.shape[1:]))

    def write(part: np.ndarray, encode_part: Encode) -> Coded:
        return copies.write(_with_prototypes(sources, part), part, encode_part)

    if left < _CLEAR:
        return write(table, below)
    # A sample has every row, so that each has its source.
    *outer, width = table.shape
    sample = sampling.middle(table, (*outer, max(width // _TRIAL_SHARE, _LEAST_TRIAL_WIDTH)))
    return below.if_smaller(table, write, sample)


def _with_prototypes(sources: np.ndarray, table: np.ndarray) -> Copies:
    """Copies of copies carry the changes of both, so a family may do better with its median."""
    roots = np.where(sources == NEW, np.arange(len(table)), sources)
    while (roots != (further := roots[roots])).any():
        roots = further
    order, sizes = np.argsort(roots, kind="stable"), np.bincount(roots)
    least = max(_LEAST_FAMILY, _LEAST_FAMILY_VALUES // table[0].size)
    prototypes: list[np.ndarray] = []
    owners = np.full(len(table), NEW)
    for end, size in zip(sizes.cumsum()[sizes >= least], sizes[sizes >= least], strict=True):
        members = order[end - size : end]
        family = table[members]
        voters = family[:: -(-size // _VOTERS)]
        median = np.sort(voters, axis=0)[(len(voters) - 1) // 2]
        chained = np.count_nonzero(family[1:] != table[sources[members[1:]]])
        if np.count_nonzero(family != median) < chained:
            owners[members] = len(prototypes)
            prototypes.append(median)
    shifted = np.where(sources == NEW, NEW, sources + len(prototypes))
    stacked = np.array(prototypes, table.dtype).reshape(-1, *table.shape[1:])
    return Copies(stacked, np.where(owners == NEW, shifted, owners))


@helper
def _differing(data: np.ndarray, one: int, other: int, size: int, most: int) -> int:
    """How many of `size` bytes differ, or a count past `most`."""
    count = 0
    for at in range(0, size - _WIDTH + 1, _WIDTH):
        count += count_ones(to_bits(load(data, one + at, _WIDTH) != load(data, other + at, _WIDTH)))
        if count > most:
            return count
    for at in range(size - size % _WIDTH, size):
        count += data[one + at] != data[other + at]
    return count


@helper
def _own_changes(data: np.ndarray, itemsize: int, start: int, size: int) -> int:
    """What a row costs with no source: its non-zeros, or its changes if those are fewer."""
    nonzeros = 0
    for at in range(size):
        nonzeros += data[np.uint64(start + at)] != 0
    return min(nonzeros, _differing(data, start, start + itemsize, size - itemsize, size))


@inline
def _slot(data: np.ndarray, start: int, size: int, band: int, number: int, bands: int) -> int:
    first, key = start + (size - band) * number // (bands - 1), number
    for at in range(0, band, _WORD):
        key = (key ^ load_scalar_as(data, first + min(at, band - _WORD), np.int64)) * _SCATTER
        key ^= key >> 32
    return key


@helper
def _nearest(
    data: np.ndarray, row: int, size: int, band: int, bands: int, latest: np.ndarray, most: int
) -> tuple[int, int]:
    """Of the rows that last had one of this row's bands: the nearest within `most`, or NEW."""
    best = tried = NEW
    for number in range(bands):
        slot = _slot(data, row * size, size, band, number, bands) & (len(latest) - 1)
        other = int(latest[slot] - 1)
        if 0 <= other < row and other != best and other != tried:
            tried, distance = other, _differing(data, row * size, other * size, size, most)
            if distance < most:
                best, most = other, distance
    return best, most


@helper
def _enter(
    data: np.ndarray, row: int, size: int, band: int, bands: int, latest: np.ndarray
) -> None:
    for number in range(bands):
        latest[_slot(data, row * size, size, band, number, bands) & (len(latest) - 1)] = row + 1


@kernel
def _count_copies(data: np.ndarray, itemsize: int, rows: int, band: int, indexed: int) -> int:
    """How many of a few rows copy one of the first `indexed`."""
    size, hits, entered = len(data) // rows, 0, 0
    latest = np.zeros(4 << min(highest_one(indexed * _FEW_BANDS), _MAX_SLOT_BITS), np.int32)
    queries = min(_QUERIES, rows // 2)
    for query in range(1, queries + 1):
        row = (rows - 1) * query // queries
        while entered < min(row, indexed):
            _enter(data, entered, size, band, _FEW_BANDS, latest)
            entered += 1
        source, distance = _nearest(data, row, size, band, _FEW_BANDS, latest, size // 2)
        hits += source != NEW and distance < _NEAR * _own_changes(data, itemsize, row * size, size)
    return hits


@kernel
def _find_sources(data: np.ndarray, itemsize: int, band: int, sources: np.ndarray) -> float:
    """Return the share of the rows' changes that is left."""
    size, before, after = len(data) // len(sources), 1, 1
    bands = min(2 * size // band, _BANDS)
    latest = np.zeros(4 << min(highest_one(len(sources) * bands), _MAX_SLOT_BITS), np.int32)
    for row in range(len(sources)):
        own = _own_changes(data, itemsize, row * size, size)
        sources[row], distance = _nearest(data, row, size, band, bands, latest, int(_NEAR * own))
        before, after = before + own, after + (own if sources[row] == NEW else distance)
        _enter(data, row, size, band, bands, latest)
    return after / before
