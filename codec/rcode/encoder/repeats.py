"""A quick look for what zstd finds and contexts do not: strings that come again."""

import numpy as np

from rcode.kernels.jit import kernel
from rcode.kernels.vector import load, lowest_one, to_bits

_WINDOW = 2**21  # as far back as zstd looks at its default level
_PROBES = 12
_HITS = 2
_TELLING_BYTES = 32  # coded; a stretch that holds this much does not come again by chance
_CHANGES = 24  # and that has this many changes
_LONGEST = 2**14
_WIDTH = 32


def are_common(plain: np.ndarray, itemsize: int, coded_size: int) -> bool:
    """Whether several of a few stretches of these bytes have been seen shortly before."""
    longest = min(_LONGEST, plain.size // _PROBES // 2)
    telling = _TELLING_BYTES * plain.size // coded_size
    plain = plain.view()
    plain.flags.writeable = False  # so that the kernel has one type
    hits = 0
    for probe in range(_PROBES):
        start = (plain.size - longest - _WIDTH) * (probe + 1) // _PROBES
        stretch = plain[start : start + longest]
        # Whole values apart, so that a run of one wide value counts as no change.
        changes = np.flatnonzero(stretch[itemsize:] != stretch[:-itemsize])
        if changes.size >= _CHANGES:
            length = min(max(telling, int(changes[_CHANGES - 1]) + itemsize + 1), longest)
            # Places at a change, and of the larger byte there, which is the rarer.
            marks = changes[: _CHANGES : _CHANGES // 4]
            marks = marks + itemsize * (stretch[marks + itemsize] > stretch[marks])
            hits += _seen_before(plain, start, length, marks)
    return hits >= _HITS


@kernel
def _seen_before(plain: np.ndarray, start: int, length: int, marks: np.ndarray) -> bool:
    first, second, third, fourth = marks[0], marks[1], marks[2], marks[3]
    compared = 0
    for at in range(start - _WIDTH, max(start - _WINDOW, -1), -_WIDTH):
        alike = to_bits(
            (load(plain, at + first, _WIDTH) == plain[start + first])
            & (load(plain, at + second, _WIDTH) == plain[start + second])
            & (load(plain, at + third, _WIDTH) == plain[start + third])
            & (load(plain, at + fourth, _WIDTH) == plain[start + fourth])
        )
        while alike:
            earlier, offset = at + lowest_one(alike), 0
            alike &= alike - 1
            while not to_bits(
                load(plain, earlier + offset, _WIDTH) != load(plain, start + offset, _WIDTH)
            ):
                offset += _WIDTH
                if offset >= length:
                    return True
            compared += offset
        if compared > _WINDOW:  # so many near misses are repeats enough
            return True
    return False
