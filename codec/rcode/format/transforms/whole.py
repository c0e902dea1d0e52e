"""Whole numbers stored as floats, coded as integers.

A marker takes the place of each exception (NaN, infinity, −0.0, a fraction), and the
exceptions' bits follow as a second part.
"""

import numpy as np

from rcode.encoder.choice import Settings
from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.transforms import parts

LARGEST = 2.0**62  # leaves room in int64 for a marker below the least value
MOST_NOT_WHOLE = 1 / 4  # past this share, the integers no longer describe the data
# A prime step, so that the sample cannot fall into step with a table's columns.
_SCATTER = np.arange(1024, dtype=np.int64) * 2654435761


def share_not_whole(values: np.ndarray) -> float:
    """Of a sample's finite floats, those that are fractions or too large to be anything else."""
    sample = values.reshape(-1)[_SCATTER[: values.size] % values.size]
    sample = sample[np.isfinite(sample)]
    whole = (np.rint(sample) == sample) & (np.abs(sample) <= 2 << np.finfo(sample.dtype).nmant)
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
    integers = castable.astype(parts.narrowest_dtype(least, greatest))
    exceptional = _bits(integers.astype(values.dtype)) != _bits(values)
    if not exceptional.any():
        return Coded(Model.WHOLE, parts.encode_integers(integers, settings) + wire.varint(0))

    # A family has no room for a new value, so the least one doubles as its marker.
    marker = least if settings.named else least - 1
    integers = integers.astype(parts.narrowest_dtype(marker, greatest))
    integers[exceptional] = marker
    exceptions = parts.narrowed(_bits(values)[integers == marker])
    return Coded(
        Model.WHOLE,
        parts.encode_integers(integers, settings)
        + wire.varint(exceptions.size)
        + wire.signed_varint(marker)
        + parts.encode_integers(exceptions, Settings(settings.level)),
    )


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype.kind != "f" or out.dtype not in parts.DTYPES:
        raise parts.damaged("a block of floats has another dtype")
    reader = wire.Reader(payload)
    integers = parts.decode_integers(reader, out.shape)
    with np.errstate(over="ignore"):
        out[...] = integers
    if count := reader.varint(out.size):
        marked = integers == np.int64(reader.signed_varint(2**63 - 1))
        if np.count_nonzero(marked) != count:
            raise parts.damaged("floats and their exceptions disagree")
        _bits(out)[marked] = parts.decode_integers(reader, (count,))


def describe(payload: memoryview) -> str:
    return f"whole floats: {parts.describe_integers(wire.Reader(payload))}"


def _bits(values: np.ndarray) -> np.ndarray:
    return values.view(f"u{values.dtype.itemsize}")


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
