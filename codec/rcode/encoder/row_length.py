"""Finds the row length of an array that came without its shape."""

import numpy as np

from rcode.encoder import integers, sampling
from rcode.encoder.narrowing import narrowed

LEAST_ROWS = 16
LONGEST_ROW = 2**15
SAMPLE_VALUES = 2**19
TRIAL_VALUES = 2**17
LEAST_GAIN, TIE = 0.02, 0.001  # of the coded size
_EFFORT = 2


def likeliest(values: np.ndarray) -> int | None:
    """The lag at which these integers are most like themselves, if there is a clear one."""
    from rcode.encoder import lags

    sample = narrowed(sampling.stretches(values, 1, SAMPLE_VALUES)[0])
    longest = min(sample.size // LEAST_ROWS, LONGEST_ROW)
    # A smooth image's rows show in its changes, and a noisy one's in its values.
    for of_changes in (True, False):
        if period := lags.period_of(sample, _EFFORT, of_changes, longest):
            return period.length
    return None


def find(values: np.ndarray, present: int = 1) -> int | None:
    """A row length under which these integers code better than in rows of `present`."""
    length = likeliest(values)
    if length is None or length == present:
        return None
    trial = sampling.stretches(values, 1, max(TRIAL_VALUES, LEAST_ROWS * length))[0]

    def cost(width: int) -> float:
        whole_rows = trial[: trial.size // width * width]
        return integers.trial_size(whole_rows.reshape(-1, width).squeeze()) / whole_rows.size

    # The routes may cut a series into the same rows by themselves, and then it is a tie.
    most = 1 + TIE if present == 1 else 1 - LEAST_GAIN
    return length if cost(length) < most * cost(present) else None
