"""What the walks in a block of sparse rows coded, and under which laws."""

import numpy as np

from rcode.format import catalog
from rcode.format.catalog import Model
from rcode.format.transforms.csr import walk
from rcode.format.transforms.csr.segments import SAME, TOKENS, SegmentTrace, share_out
from rcode.kernels.jit import kernel


def traces_of(payload: memoryview, values: np.ndarray) -> list[SegmentTrace]:
    traces: list[SegmentTrace] = []
    token = walk.TRACES.set(traces)
    try:
        catalog.decode(Model.CSR, payload, np.empty_like(values))
    finally:
        walk.TRACES.reset(token)
    return traces


def tally(trace: SegmentTrace) -> tuple[np.ndarray, np.ndarray]:
    """The counts and the shares of the tokens, with a row for each segment that has any."""
    sizes = trace.sizes[trace.sizes > 0]
    segments = np.split(trace.tokens, np.cumsum(sizes)[:-1])
    counts = np.array([np.bincount(tokens, minlength=TOKENS) for tokens in segments])
    _find_ends(trace.laws, ends := np.zeros((sizes.size, TOKENS + 1), np.int64))
    return counts, np.diff(ends)


def law_bits(trace: SegmentTrace) -> int:
    return int(np.sum(2 * np.frexp(trace.laws + 1)[1] - 1))


@kernel
def _find_ends(laws: np.ndarray, ends: np.ndarray) -> None:
    latest, at = np.int64(0), np.int64(0)
    for segment in range(len(ends)):
        if laws[at] == SAME:
            share_out(laws, latest, ends[segment])
            at += 1
        else:
            latest, at = at, share_out(laws, at, ends[segment])
