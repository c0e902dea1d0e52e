"""A flat stretch of an image: one decision if it keeps its colour, and else where it breaks."""

import numpy as np

from rcode.coders import decisions
from rcode.coders.decisions import CERTAIN, Interval
from rcode.format.models.edges import mixtures
from rcode.format.models.edges.mixtures import Mixtures, Trace
from rcode.kernels.jit import inline
from rcode.kernels.vector import either, highest_one, is_read_only

CONTEXTS = 64  # by colour, whether the last two runs broke, and the length's octave


@inline
def _context(first_context: int, breaks: int, length: int) -> int:
    return first_context + ((highest_one((length >> 3) | 1) << 3) | (breaks << 1))


@inline
def note(
    listed: np.ndarray,
    count: int,
    first_context: int,
    even_context: int,
    breaks: int,
    kept: int,
    length: int,
) -> tuple[int, int]:
    """List the decisions that `code` would write; return the new count, and the new `breaks`."""
    is_broken = kept < length
    listed[np.uint64(count)] = 2 * _context(first_context, breaks, length) + is_broken
    count += 1
    while is_broken and length > 1:
        half = length >> 1
        is_early = kept < half
        listed[np.uint64(count)] = 2 * even_context + is_early
        kept, length = either(is_early, kept, kept - half), either(is_early, half, length - half)
        count += 1
    return count, ((breaks << 1) | is_broken) & 3


@inline
def code(
    states: Mixtures,
    interval: Interval,
    first_context: int,
    breaks: int,
    kept: int,
    length: int,
    trace: Trace,
) -> tuple[Interval, int, int]:
    """Code how many of `length` pixels keep the colour; return that, and the new `breaks`.

    `first_context` includes the colour, and `breaks` has a bit for each of the last two runs.
    """
    context = _context(first_context, breaks, length)
    interval, is_broken = mixtures.code(states, interval, context, kept < length, trace)
    breaks = ((breaks << 1) | is_broken) & 3
    if not is_broken:
        return interval, length, breaks
    first, stream = 0, states.stream
    while length > 1:
        half = length >> 1
        is_early = kept < first + half
        interval, is_early = decisions.code(
            interval, stream, is_read_only(stream), is_early, CERTAIN >> 1
        )
        first, length = (first, half) if is_early else (first + half, length - half)
        if trace is not None:
            trace[-1] += 1
    return interval, first, breaks
