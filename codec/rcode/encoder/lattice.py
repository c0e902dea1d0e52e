"""Spots integers that take only some of the values in their range."""

import numpy as np

from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import palette, scaled

_VALUES_AN_ENTRY = 8  # for a palette to pay, and for a hole beside a value to be no accident
_FAR = 32  # between two values; and as many repeated values so far apart are no accident either
_DENSE = 0.9  # of a range, which a palette would hardly shorten
_RARE = 0.1  # the share of False from which booleans are left as they are
_LEAST_FLIPPED = 2**14  # booleans; fewer gain nothing from a background of False


def encode_mask(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    """Two values as booleans, with the commoner as False; None unless there are just two."""
    if values.dtype == bool:
        if values.size < _LEAST_FLIPPED or not glance[int(glance.size * _RARE)]:
            return None
    elif np.count_nonzero(glance[1:] != glance[:-1]) > 1:
        return None
    ends = np.array([values.min(), values.max()])
    if glance[0] not in ends or glance[-1] not in ends:
        return None
    if sum(np.count_nonzero(values == end) for end in ends) < values.size:
        return None
    is_rising = ends[0] == glance[glance.size // 2]
    return palette.write(ends if is_rising else ends[::-1].copy(), values, encode_part)


def encode(values: np.ndarray, glance: np.ndarray, encode_part: Encode) -> Coded | None:
    """Multiples of a step, or a few values with holes between them; None for any others."""
    if values.dtype == bool:
        return None
    words = glance.view(f"u{glance.itemsize}")
    places = np.flatnonzero(words[1:] != words[:-1])
    rises = words[places + 1] - words[places]
    repeats = places + 1 - glance.searchsorted(glance[places])
    if np.gcd.reduce(rises) <= 1 and not _has_holes(rises, repeats):
        return None

    least, greatest = int(values.min()), int(values.max())
    if rises.size > glance.size // _VALUES_AN_ENTRY:
        step = int(np.gcd.reduce(scaled.above(values, least), None))
        if step > 1 and (greatest - least) // step < 2**32:
            return scaled.write(least, step, values, encode_part)
    entries = palette.entries_of(values, least, greatest)
    most = min(values.size // _VALUES_AN_ENTRY, palette.MAX_ENTRIES, _DENSE * (greatest - least))
    return palette.write(entries, values, encode_part) if len(entries) <= most else None


def _has_holes(rises: np.ndarray, repeats: np.ndarray) -> bool:
    """From each distinct value's rise to the next, and the times that it was seen."""
    sure = rises[repeats >= _VALUES_AN_ENTRY]
    if sure.size > 1 and np.count_nonzero(sure > 1) * 4 > sure.size:
        return True
    # Identifiers come again though they lie far apart; by chance, one in `rise` would.
    is_far = rises > _FAR
    by_chance = int((_FAR**2 // rises[is_far].astype(np.uint64)).sum()) // _FAR**2
    return bool(np.count_nonzero(repeats[is_far] > 1) > _FAR + 4 * by_chance)
