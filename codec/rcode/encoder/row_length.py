"""Finds the row length of an array that came without its shape."""

import numpy as np

from rcode.encoder import integers, sampling
from rcode.encoder.narrowing import narrowed

LEAST_ROWS = 16
LONGEST_ROW = 2**15
SAMPLE_VALUES = 2**19
TRIAL_VALUES = 2**17
LEAST_GAIN = 0.02  # of the coded size
_EFFORT = 2


def find(values: np.ndarray, present: int = 1) -> int | None:
    """A row length under which these integers code smaller than in rows of `present`."""
    from rcode.encoder import lags

    start = max(values.size - SAMPLE_VALUES, 0) // 2
    sample = narrowed(values[start : start + SAMPLE_VALUES])
    longest = min(sample.size // LEAST_ROWS, LONGEST_ROW)
    # An image's rows show in its values, and a noisy one's in their changes.
    period = lags.period_of(sample, _EFFORT, True, longest) or lags.period_of(
        sample, _EFFORT, False, longest
    )
    if period is None or period.length == present:
        return None
    size = min(max(TRIAL_VALUES, LEAST_ROWS * period.length), sample.size)
    trial = sampling.stretches(sample, 1, size)[0]

    def cost(width: int) -> float:
        whole_rows = trial[: size // width * width]
        return integers.trial_size(whole_rows.reshape(-1, width).squeeze()) / whole_rows.size

    return period.length if cost(period.length) < (1 - LEAST_GAIN) * cost(present) else None
