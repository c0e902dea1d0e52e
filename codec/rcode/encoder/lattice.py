"""Spots integers that take only some of the values in their range."""

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.narrowing import narrowed
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import lattice, palette, scaled
from rcode.format.transforms.channels import Channels
from rcode.format.transforms.lattice import Lattice, words_of

_VALUES_AN_ENTRY = 8  # for a palette to pay, and for a hole beside a value to be no accident
_FAR = 32  # between two values; and as many repeated values so far apart are no accident either
_DENSE = 0.9  # of a range, which a palette would hardly shorten
_RARE = 0.1  # the share of False from which booleans are left as they are
_CLOSER_LOOK = 2**13  # points
_STRAYS, _LEAST_FOR_STRAYS = 1024, 64  # of a mask's rarer value for each stray, and in all
_OFF_LATTICE, _LEAST_ON_LATTICE = 32, 16  # values on a lattice for each one off it, and in all
_FEW_SYMBOLS = 4
_MARKERS = 3  # negative values that a detector puts among its counts
_SKEWED, _SMALL_COUNTS = 4, 32  # a range, over the mode's distance from its end
_LEAST_FLIPPED = 2**14  # booleans; fewer gain nothing from a background of False


def encode_mask(profile: Profile, below: Router) -> Coded | None:
    """Two values as booleans, with the commoner as False. A very few others are corrections."""
    values, summary = profile.values, profile.summary
    if summary.distinct > 3:
        return None
    if values.dtype == bool:
        if values.size < _LEAST_FLIPPED or summary.nonzeros < (1 - _RARE) * summary.points:
            return None
        return palette.write(np.array([True, False]), values, below)
    words, background = words_of(values), _word(summary.commonest, values)
    few = sampling.points(words, _CLOSER_LOOK)
    others = few[few != background] if summary.distinct > 1 else words[words != background]
    other = np.partition(others, others.size // 2)[others.size // 2] if others.size else background
    if np.count_nonzero(others != other) > 1 + others.size // _STRAYS:
        return None
    is_other = words == other
    count = np.count_nonzero(is_other)
    strays = np.count_nonzero(words != background) - count
    if not strays:
        return palette.write(np.array([background, other]), words, below)
    if strays > 1 + count // _STRAYS or count < _LEAST_FOR_STRAYS or other == background:
        return None
    return write_on(summary.commonest, int(other) - int(background), is_other, values, below)


def _word(number: int, values: np.ndarray) -> np.integer:
    return np.uint64(number % 2**64).astype(f"i{values.itemsize}")


def write_on(
    offset: int,
    step: int,
    multipliers: np.ndarray,
    values: np.ndarray,
    encode_part: Encode,
    encode_multipliers: Encode | None = None,
) -> Coded:
    """One lattice for the whole block; what is off it costs a correction."""
    offsets, steps = (_word(number, values).reshape(1, 1) for number in (offset, step))
    plan = Lattice(Channels(), offsets, steps)
    return lattice.write(plan, multipliers, values, encode_part, encode_multipliers)


def encode_shifted(profile: Profile, below: Router) -> Coded | None:
    """Counts, symbols or a sparse block, whose zero has been moved or whose sign has."""
    values, summary = profile.values, profile.summary
    least, greatest, commonest = summary.least, summary.greatest, summary.commonest
    if (commonest == 0 and greatest > 0) or -_MARKERS <= least <= 0 or summary.step > 1:
        return None
    if commonest and summary.commonest_count > (1 - _RARE) * summary.points:
        offset, step = commonest, -1 if commonest == greatest > least else 1
    elif summary.has_holes or summary.commonest_count * _SMALL_COUNTS < 2 * summary.points:
        return None
    elif greatest - least < _FEW_SYMBOLS:
        offset, step = least, 1
    elif min(commonest - least, greatest - commonest) * _SKEWED <= min(
        greatest - least, _SMALL_COUNTS
    ):
        offset, step = (least, 1) if commonest - least < greatest - commonest else (greatest, -1)
        # An end that stands alone is a marker.
        if not (sampling.points(words_of(values)) == _word(offset + step, values)).any():
            return None
    else:
        return None
    shifted = words_of(values) - _word(offset, values)
    return write_on(offset, step, narrowed(shifted if step > 0 else -shifted), values, below)


def encode_strays(profile: Profile, below: Router) -> Coded | None:
    """A table of a few small symbols as bytes, if a stray value is all that keeps it wide."""
    values = profile.values
    if values.itemsize == 1 or profile.summary.distinct > _FEW_SYMBOLS + 1:
        return None
    few = profile.sorted_sample
    if few[1] < -1 or few[-2] >= _FEW_SYMBOLS or few[few.size * 7 // 8] == 0:
        return None
    if -128 <= profile.least <= profile.greatest < 128:
        return None
    return write_on(
        0, 1, values.clip(max(profile.least, -1), _FEW_SYMBOLS - 1).astype(np.int8), values, below
    )


def encode_multiples(profile: Profile, below: Router) -> Coded | None:
    values, summary = profile.values, profile.summary
    step = summary.step
    if step <= 1 or summary.distinct < 3:
        return None
    signed = values.view(np.int64) if values.itemsize == 8 else values  # as the summary takes them
    # Nearly all values of a sparse block are on any lattice, so only the others count.
    few = sampling.points(signed, _CLOSER_LOOK).astype(np.int64)
    few = few[few != summary.commonest] - summary.commonest
    off = np.count_nonzero(few // step * step != few)
    if few.size < _LEAST_ON_LATTICE or off > 1 + few.size // _OFF_LATTICE:
        return None
    least, greatest = int(signed.min()), int(signed.max())
    raised = scaled.above(signed, least)
    if (greatest - least) // step < 2**32 and np.array_equal(raised // step * step, raised):
        return scaled.write(least, step, signed, below)
    # A stray must not move the origin, so count from the sample's second least point.
    origin = summary.commonest + min(int(np.partition(few, 1)[1]), 0) // step * step
    multipliers = (signed.astype(np.int64) - np.uint64(origin % 2**64).astype(np.int64)) // step
    return write_on(origin, step, narrowed(multipliers), values, below)


def encode_palette(profile: Profile, below: Router) -> Coded | None:
    """A few values with holes between them."""
    if not profile.summary.has_holes:
        return None
    values, few = profile.values, profile.sorted_sample
    words = few.view(f"u{few.itemsize}")
    places = np.flatnonzero(words[1:] != words[:-1])
    if not _has_holes(
        words[places + 1] - words[places], places + 1 - few.searchsorted(few[places])
    ):
        return None
    least, greatest = profile.least, profile.greatest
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
