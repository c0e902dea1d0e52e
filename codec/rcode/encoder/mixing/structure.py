"""What the encoder looks for before it predicts: markers, symmetry, lattices and periods."""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.grid import FIRST_MARKER, MIRRORED, NO_ROLES
from rcode.format.transforms import palette, scaled

_MAX_MARKERS = 3
_MIN_ORDINARY = 4  # distinct values that must remain for each marker
_MIN_SYMMETRIC_SIDE = 16
_WINDOW = 1 << 17  # of a series, in which trends and periods are sought
_MIN_TREND = 8  # steps
_ONE_WAY = 8  # steps with a trend for each one against it
_FLOAT_BITS = 20  # of a range, in typical steps, that float32 signals still follow well
_PERIOD_LEVELS = 16
_MIN_PERIODIC = 32  # values
_MIN_CORRELATION = 0.04
_STRONG = 0.7  # of the best correlation: a divisor of its lag with this much is the period


class Census(NamedTuple):
    """What the distinct values of a block show."""

    least: int  # of the ordinary values
    greatest: int
    markers: tuple[int, ...]
    commonest: int
    step: int  # all values, markers included, are whole steps apart
    entries: np.ndarray | None  # all distinct values, if a palette of them may pay


def survey(values: np.ndarray) -> Census:
    distinct, counts = _census(values)
    ordinary = _ordinary_range(distinct)
    least, greatest = distinct[ordinary][[0, -1]].tolist()
    return Census(
        least,
        greatest,
        tuple(np.delete(distinct, ordinary).tolist()),
        int(distinct[np.argmax(counts)]),
        int(np.gcd.reduce(scaled.above(distinct, int(distinct[0])))),
        distinct if _suits_palette(distinct, counts) else None,
    )


def suits_differences(values: np.ndarray) -> bool:
    """Whether values mostly move one way, or wander further than float32 can follow."""
    window = _window(values.reshape(-1)).view(f"i{values.itemsize}")
    steps = np.diff(window, prepend=window[:1])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if _ONE_WAY * min(rises, falls) < max(rises, falls) - _MIN_TREND:
        return True
    typical = abs(int(np.sort(np.abs(steps))[len(steps) // 2]))
    span = int(values.max()) - int(values.min())
    return int(rises + falls) > len(steps) // 2 and span > (typical << _FLOAT_BITS)


def _window(series: np.ndarray) -> np.ndarray:
    first = max(len(series) - _WINDOW, 0) // 2
    return series[first : first + _WINDOW]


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


def _suits_palette(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether values recur, and many of them have no neighbour just above."""
    size, lonely = int(counts.sum()), np.diff(distinct) != 1
    return (
        len(distinct) <= min(size // 2, palette.MAX_ENTRIES)
        and 8 * int(counts[:-1][lonely].sum()) > size
    )


def periods_of(series: np.ndarray, longest: int) -> list[tuple[int, int]]:
    """Likely periods of a series and of its changes, each with its strongest multiple."""
    window = _window(series)
    if len(window) < _MIN_PERIODIC:
        return []
    distinct, counts = _census(window)
    ranks = (2 * np.cumsum(counts) - counts) * _PERIOD_LEVELS // (2 * len(window))
    levels = ranks[np.searchsorted(distinct, window)]
    changes = np.sign(np.diff(window.astype(np.int64)))
    echoes = np.abs(_autocovariance(changes))
    echoes[1] = echoes[0]  # any noise makes successive changes disagree
    found = (_period(_autocovariance(levels), longest), _period(echoes, longest))
    return list(dict(period for period in found if period).items())


def _autocovariance(series: np.ndarray) -> np.ndarray:
    """Of small integers. Rounding makes the transform's result exact, on any machine."""
    size = len(series)
    padded = 1 << (size + size // 3).bit_length()
    spectrum = np.fft.rfft(series, padded)
    products = np.rint(np.fft.irfft(spectrum * spectrum.conj(), padded)[: size // 3])
    mean = int(series.sum()) / size
    return products - mean * mean * (size - np.arange(len(products)))


def _period(covariances: np.ndarray, longest: int) -> tuple[int, int] | None:
    rises = covariances - np.minimum.accumulate(covariances)
    noise = covariances[0] * max(_MIN_CORRELATION, 4 / np.sqrt(len(covariances)))
    inner = covariances[1:-1]
    is_peak = (inner > covariances[:-2]) & (inner >= covariances[2:]) & (rises[1:-1] > noise)
    peaks = np.flatnonzero(is_peak & (inner > noise)) + 1
    if not len(peaks):
        return None
    best = int(peaks[np.argmax(covariances[peaks])])
    strong = peaks[covariances[peaks] >= _STRONG * covariances[best]]
    period = int(strong[best % strong == 0][0])
    if period > longest:
        return None
    multiples = covariances[2 * period :: period]
    return period, period * (2 + int(np.argmax(multiples)) if len(multiples) else 2)
