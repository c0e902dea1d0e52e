"""Spots integers that take only some of the values in their range."""

import numpy as np

from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.models import stored
from rcode.format.transforms import palette, scaled

_VALUES_AN_ENTRY = 8  # for a palette to pay, and for a hole beside a value to be no accident
_FAR = 32  # between two values; and as many repeated values so far apart are no accident either
_DENSE = 0.9  # of a range, which a palette would hardly shorten
_RARE = 0.1  # the share of False from which booleans are left as they are
_LEAST_FLIPPED = 2**14  # booleans; fewer gain nothing from a background of False


def encode_constant(profile: Profile, _: Router) -> Coded | None:
    if profile.summary.distinct > 1 or profile.least < profile.greatest:
        return None
    return palette.write(profile.values.reshape(-1)[:1], profile.values, stored.write)


def encode_mask(profile: Profile, below: Router) -> Coded | None:
    """Two values as booleans, with the commoner as False; None unless there are just two."""
    values, summary = profile.values, profile.summary
    if summary.distinct > 2:
        return None
    if values.dtype == bool and (
        values.size < _LEAST_FLIPPED or summary.nonzeros < (1 - _RARE) * summary.points
    ):
        return None
    ends = np.array([profile.least, profile.greatest], values.dtype)
    counts = [np.count_nonzero(values == end) for end in ends]
    if sum(counts) < values.size:
        return None
    return palette.write(ends if counts[0] >= counts[1] else ends[::-1].copy(), values, below)


def encode(profile: Profile, below: Router) -> Coded | None:
    """Multiples of a step, or a few values with holes between them; None for any others."""
    if profile.summary.step <= 1 and not profile.summary.has_holes:
        return None
    values, few = profile.values, profile.sorted_sample
    words = few.view(f"u{few.itemsize}")
    places = np.flatnonzero(words[1:] != words[:-1])
    rises = words[places + 1] - words[places]
    repeats = places + 1 - few.searchsorted(few[places])
    if np.gcd.reduce(rises) <= 1 and not _has_holes(rises, repeats):
        return None

    least, greatest = profile.least, profile.greatest
    if rises.size > few.size // _VALUES_AN_ENTRY:
        step = int(np.gcd.reduce(scaled.above(values, least), None))
        if step > 1 and (greatest - least) // step < 2**32:
            return scaled.write(least, step, values, below)
    entries = _entries_of(values, least, greatest)
    most = min(values.size // _VALUES_AN_ENTRY, palette.MAX_ENTRIES, _DENSE * (greatest - least))
    return palette.write(entries, values, below) if len(entries) <= most else None


def _entries_of(values: np.ndarray, least: int, greatest: int) -> np.ndarray:
    if not palette.is_dense(greatest - least, values):
        return np.unique(values)
    occurs = np.zeros(greatest - least + 1, bool)
    occurs[scaled.above(values, least)] = True
    return np.flatnonzero(occurs).astype(values.dtype) + values.dtype.type(least)


def encode_wide(profile: Profile, below: Router) -> Coded | None:
    """The final models hold 32 bits, so every part must pass this route."""
    if profile.values.itemsize < 8:
        return None
    signed = profile.values.view(np.int64)
    least, greatest = int(signed.min()), int(signed.max())
    if least >= -(2**31) and greatest < 2**31:
        return None
    if greatest - least < 2**32:
        return scaled.write(least, 1, signed, below)
    return scaled.write_halves(signed, below)


def _has_holes(rises: np.ndarray, repeats: np.ndarray) -> bool:
    """From each distinct value's rise to the next, and the times that it was seen."""
    sure = rises[repeats >= _VALUES_AN_ENTRY]
    if sure.size > 1 and np.count_nonzero(sure > 1) * 4 > sure.size:
        return True
    # Identifiers come again though they lie far apart; by chance, one in `rise` would.
    is_far = rises > _FAR
    by_chance = int((_FAR**2 // rises[is_far].astype(np.uint64)).sum()) // _FAR**2
    return bool(np.count_nonzero(repeats[is_far] > 1) > _FAR + 4 * by_chance)
