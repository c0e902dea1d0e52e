"""A quick estimate of what integers cost with no contexts. It needs neither Numba nor libm."""

import numpy as np

_FLOAT_BIAS = 127
_TOKEN_SHIFT = 21  # keeps a float32's sign, exponent and two bits more: four tokens an octave


def entropy_bits(numbers: np.ndarray) -> int:
    """Bits for the numbers as tokens and raw low bits, each token's first use included."""
    counts = np.bincount(numbers.astype(np.float32).view(np.uint32) >> _TOKEN_SHIFT)
    tokens = np.flatnonzero(counts)
    counts = counts[tokens]
    raw_bits = np.maximum(((tokens >> 2) & 0xFF) - _FLOAT_BIAS - 2, 0)
    # A float's bits are its logarithm, within a tenth of a bit.
    surprises = (numbers.size / counts).astype(np.float32).view(np.int32) - (_FLOAT_BIAS << 23)
    return int(counts @ raw_bits + ((counts @ surprises) >> 23) + 8 * tokens.size)
