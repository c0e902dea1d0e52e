"""A quick look for what zstd finds and contexts do not: strings that come again."""

import numpy as np

from rcode.encoder import plain, sampling
from rcode.encoder.choice import LEAST_BYTES
from rcode.encoder.profile import Profile
from rcode.encoder.summary import bytes_of
from rcode.format.models import stored
from rcode.kernels.jit import helper, kernel
from rcode.kernels.vector import load, lowest_one, to_bits

_TINY_BYTES, _SMALL_BYTES = 2**11, 2**18
_HIGH_RATIO, _POOR_RATIO = 1 / 512, 0.85  # beyond either zstd is quick, and may well be ahead
_EXACT_TOKENS = 16  # a wider range has raw bits, which a Huffman code of bytes can beat
_PIECES, _PIECE_BYTES, _BYTES_A_PIECE = 8, 2**13, 2**19
_WINDOW_GAIN = 0.95  # zstd's size on a whole text, over what its pieces lead one to expect
_WINDOW = 2**21  # as far back as zstd looks at its default level
_PROBES = 5
# A stretch that holds so many coded bytes, and so many changes, does not come again by chance;
# or not so many stretches do.
_IN_SMALL, _IN_LARGE = (4, 4, 2), (32, 24, 1)
_LONGEST = 2**14
_WIDTH = 64


def zstd_may_win(profile: Profile, coded_size: int) -> bool:
    """Running zstd would take as long as coding the block did, so look first."""
    values, summary = profile.values, profile.summary
    size = stored.plain_size(values)
    if coded_size < LEAST_BYTES:
        return False
    if size < _TINY_BYTES or not _HIGH_RATIO < coded_size / size < _POOR_RATIO:
        return True
    data = stored.plain_bytes(values)
    if size <= _SMALL_BYTES:
        # The share of equal pairs bounds the entropy of single values from below.
        is_wide = values.itemsize == 1 and summary.greatest - summary.least >= _EXACT_TOKENS
        if is_wide and (summary.pairs << (8 * coded_size // size + 2)) > summary.points**2:
            return True
    elif values.dtype != bool:
        # Wide values seldom have short repeats.
        pieces = min(size // (_BYTES_A_PIECE * values.itemsize) + 1, _PIECES)
        sample = sampling.stretches(data, pieces, _PIECE_BYTES).flatten()
        if plain.zstd_size(sample) / sample.size * size * _WINDOW_GAIN < coded_size:
            return True
    coded_bytes, changes, hits = _IN_SMALL if size <= _SMALL_BYTES else _IN_LARGE
    length = coded_bytes * size // coded_size
    return _count_repeats(bytes_of(data), values.itemsize, length, changes) >= hits


def are_far(values: np.ndarray) -> bool:
    """Whether long stretches near the start of noisy values come again."""
    head = bytes_of(values)[: 3 * _WINDOW // 2]
    return _count_repeats(head, values.itemsize, _LONGEST, _IN_LARGE[1]) > 0


@kernel
def _count_repeats(data: np.ndarray, itemsize: int, length: int, changes: int) -> int:
    """How many of a few stretches of these bytes have been seen shortly before."""
    longest = min(_LONGEST, data.size // _PROBES // 2)
    marks, hits = np.empty(4, np.int64), 0
    for probe in range(_PROBES):
        start = (data.size - longest - _WIDTH) * (probe + 1) // _PROBES
        seen = 0
        for at in range(longest - itemsize):
            # Whole values apart, so that a run of one wide value counts as no change.
            here, ahead = data[start + at], data[start + at + itemsize]
            if here != ahead:
                marks[seen * 4 // changes] = at + itemsize * (ahead > here)  # the rarer byte
                seen += 1
                if seen == changes:
                    reach = min(max(length, at + itemsize + 1), longest)
                    hits += _seen_before(data, start, reach, marks)
                    break
    return hits


@helper
def _seen_before(data: np.ndarray, start: int, length: int, marks: np.ndarray) -> bool:
    first, second, third, fourth = marks[0], marks[1], marks[2], marks[3]
    compared = 0
    for at in range(start - _WIDTH, max(start - _WINDOW, -1), -_WIDTH):
        alike = to_bits(
            (load(data, at + first, _WIDTH) == data[start + first])
            & (load(data, at + second, _WIDTH) == data[start + second])
            & (load(data, at + third, _WIDTH) == data[start + third])
            & (load(data, at + fourth, _WIDTH) == data[start + fourth])
        )
        while alike:
            earlier, offset = at + lowest_one(alike), 0
            alike &= alike - 1
            while offset < length:
                unlike = load(data, earlier + offset, _WIDTH) != load(data, start + offset, _WIDTH)
                offset += min(lowest_one(to_bits(unlike)), _WIDTH)
                if to_bits(unlike):
                    break
            if offset >= length:
                return True
            compared += offset + _WIDTH
        if compared > _WINDOW:  # so many near misses are repeats enough
            return True
    return False
