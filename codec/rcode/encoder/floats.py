"""Finds the integers in floats."""

import numpy as np

from rcode.encoder import integers, narrowing, sampling
from rcode.encoder.choice import Settings
from rcode.format.catalog import Coded
from rcode.format.transforms import whole

LARGEST = 2.0**62  # leaves room in int64 for a marker below the least value
MOST_NOT_WHOLE = 1 / 4  # past this share, the integers no longer describe the data
_POINTS = 1024


def share_not_whole(values: np.ndarray, points: int = _POINTS) -> float:
    """Of a sample's finite floats, those that are fractions or too large to be anything else."""
    sample = sampling.points(values, points)
    sample = sample[np.isfinite(sample)]
    whole = (np.rint(sample) == sample) & (np.abs(sample) <= (2 << np.finfo(sample.dtype).nmant))
    return float(np.count_nonzero(~whole) / max(sample.size, 1))


def as_integers(values: np.ndarray) -> np.ndarray:
    """The values cut to int64, with zero for those that do not fit: good enough for guessing."""
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(values) < np.float64(LARGEST), values, 0).astype(np.int64)


def encode(values: np.ndarray, settings: Settings) -> Coded:
    if settings.named and (fractions := _fractions(values)).size:
        raise ValueError(
            f"a named family codes whole numbers, but the data holds {fractions[0]}: "
            "round the values, or leave the family out"
        )
    with np.errstate(invalid="ignore"):  # signalling NaN
        castable, least, greatest = _castable(values)
    numbers = castable.astype(narrowing.narrowest_dtype(least, greatest))
    exceptional = whole.bits_of(numbers.astype(values.dtype)) != whole.bits_of(values)
    if not exceptional.any():
        return whole.write(integers.encode_with_dtype(numbers, settings))

    # A family has no room for a new value, so the least one doubles as its marker.
    marker = least if settings.named else least - 1
    numbers = numbers.astype(narrowing.narrowest_dtype(marker, greatest))
    numbers[exceptional] = marker
    exceptions = narrowing.narrowed(whole.bits_of(values)[numbers == marker])
    return whole.write(
        integers.encode_with_dtype(numbers, settings),
        exceptions.size,
        marker,
        integers.encode_with_dtype(exceptions, Settings(settings.level)),
    )


def encode_fractions(values: np.ndarray, settings: Settings) -> Coded | None:
    """None unless the floats were made from integers."""
    from rcode.encoder import units

    return units.encode(values, lambda part: integers.encode(part, settings))


def _castable(values: np.ndarray) -> tuple[np.ndarray, int, int]:
    """The values and their range, without those whose cast to integers would depend on the CPU."""
    least, greatest = float(values.min()), float(values.max())
    if -LARGEST < least <= greatest < LARGEST:
        return values, int(least), int(greatest)
    in_range = np.abs(values) < np.float64(LARGEST)
    return _castable(
        np.where(in_range, values, values.flat[in_range.argmax()] if in_range.any() else 0)
    )


def _fractions(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return values[np.isfinite(values) & (np.rint(values) != values)]
