"""Rebuilds the rows in order, since each may copy one that was itself a copy."""

import numpy as np

from rcode.kernels.jit import kernel


@kernel
def add_copies(
    codes: np.ndarray,
    prototypes: int,
    is_bits: bool,
    given: np.ndarray,
    changes: np.ndarray,
    out: np.ndarray,
) -> None:
    new, copied, mask = prototypes, 0, np.uint64(1) if is_bits else ~np.uint64(0)
    for row in range(len(out)):
        code = np.int64(codes[row])
        if code:
            source = given[code - 1] if code <= prototypes else out[row + prototypes - code]
            for column in range(out.shape[1]):
                out[row, column] = (source[column] + changes[copied, column]) & mask
            copied += 1
        else:
            for column in range(out.shape[1]):
                out[row, column] = given[new, column]
            new += 1
