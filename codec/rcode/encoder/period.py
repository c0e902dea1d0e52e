"""Finds the row length of an array that came without its shape."""

import numpy as np

from rcode.encoder import integers
from rcode.kernels import jit

LEAST_ROWS = 16
LONGEST_ROW = 2**15
LONGEST_WRAPPED_ROW = 2**13  # a table seldom hides longer rows, so less time goes to looking
SAMPLE_VALUES = 2**19
# A few stretches are compared at every lag; the best lags then get the whole sample.
STRETCH_VALUES = 256
DENSE_STRETCHES, SPARSE_STRETCHES = 5, 16
SURVEYED_LAGS = 16
TRIAL_VALUES = 2**17
LEAST_GAIN = 0.02  # of the distance between values, and of the coded size


@jit.kernel
def _add_distances(levels: np.ndarray, start: int, lags: np.ndarray, sums: np.ndarray) -> None:
    """For each lag, sum how far `levels[start:]` lies from the levels that far back."""
    for index in range(lags.size):
        back = start - lags[index]
        total = np.int32(0)
        for place in range(levels.size - start):
            near, far = levels[np.uint64(start + place)], levels[np.uint64(back + place)]
            total = np.int32(total + np.uint8(max(near, far) - min(near, far)))
        sums[index] += total


def sample_of(values: np.ndarray) -> np.ndarray:
    """The stretch of values that `row_length` looks at."""
    return values.reshape(-1)[max(values.size - SAMPLE_VALUES, 0) // 2 :][:SAMPLE_VALUES]


def row_length(values: np.ndarray) -> int | None:
    """A row length under which these integers code smaller than in their present shape."""
    sample = sample_of(values)
    present = values.size // len(values)
    longest = LONGEST_ROW if present == 1 else LONGEST_WRAPPED_ROW
    length = _likeliest_length(_levels(sample), longest)
    if length is None or length == present:
        return None
    trial = sample[: max(TRIAL_VALUES // length, LEAST_ROWS) * length]
    trial = trial[: trial.size // length * length]
    unchanged = trial[: trial.size // present * present].reshape(-1, present).squeeze()
    size = integers.trial_size(trial.reshape(-1, length))
    return length if size < (1 - LEAST_GAIN) * integers.trial_size(unchanged) else None


def _levels(sample: np.ndarray) -> np.ndarray:
    """Bytes that rise with the values, as their logarithm does, so that no outlier rules."""
    raised = (sample.astype(np.float64) - sample.min() + 1).astype(np.float32)
    logarithms = raised.view(np.int32) - np.float32(1).view(np.int32)
    return (logarithms // (logarithms.max() // 255 + 1)).astype(np.uint8)


def _likeliest_length(levels: np.ndarray, longest: int) -> int | None:
    longest = min(levels.size // LEAST_ROWS, longest)
    if longest < 2:
        return None
    lags = np.arange(longest + 1)
    distances = np.zeros(lags.size, np.int64)
    # Flat stretches say nothing, so survey around the places where the level changes.
    changes = np.flatnonzero(levels[longest:] != levels[longest - 1 : -1]) + longest
    stretch = min(STRETCH_VALUES, levels.size // 32)
    stretches = SPARSE_STRETCHES if 2 * changes.size < levels.size else DENSE_STRETCHES
    for start in changes[:: changes.size // stretches + 1]:
        _add_distances(levels[: start + stretch], start, lags, distances)

    # A row length is a lag at which the distance dips below that of half the lag.
    dips = np.argsort(distances[2:] - distances[lags[2:] // 2], kind="stable")[:SURVEYED_LAGS] + 2
    # Its multiples dip too, and lead to it as their common divisor.
    lags = np.setdiff1d(np.gcd.outer(dips, dips), 1)
    distances = np.zeros(2 * lags.size, np.int64)
    _add_distances(levels, longest, np.concatenate([lags, lags // 2]), distances)
    at_lag, at_half = distances.reshape(2, -1)
    dipping = at_lag < (1 - LEAST_GAIN) * at_half
    if not dipping.any():
        return None
    nearest = dipping & (at_lag <= (1 + LEAST_GAIN) * at_lag[dipping].min())
    return int(lags[nearest.argmax()])
