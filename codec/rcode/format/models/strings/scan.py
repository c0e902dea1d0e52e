"""The kernel that writes and reads strings."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from rcode.coders.serial import Coder
from rcode.coders.stream import MAX_VALUE_BYTES, Stream
from rcode.format import wire
from rcode.format.models import nibbles
from rcode.format.models.nibbles import SYMBOLS, NibbleMixer, hashed, is_at_end, learning_rate
from rcode.format.models.strings.plan import StringsPlan
from rcode.kernels import jit
from rcode.kernels.vector import either

_LONGEST_MATCH = 31
_MISSES = 3  # a mask: whether each of the last two predictions failed
_MATCH_CLASSES = _LONGEST_MATCH // 4 + 1
_WEIGHT_SETS = 2 * (_MATCH_CLASSES + 1)


class _Alphabet(NamedTuple):
    """A byte's path is its first symbol times 16, plus its second if the first is not `direct`."""

    paths: np.ndarray
    bytes_by_path: np.ndarray
    ranks_by_path: np.ndarray
    direct: int
    rank_bits: int


def write(plan: StringsPlan, data: np.ndarray) -> bytes | None:
    stream = Stream()
    stream.prepare(data.size // MAX_VALUE_BYTES + 2)
    return stream.finish() if _run(plan, stream, np.require(data, requirements="W")) else None


def read(plan: StringsPlan, coded: wire.Bytes, out: np.ndarray) -> bool:
    return _run(plan, Stream(coded), out)


def _run(plan: StringsPlan, stream: Stream, data: np.ndarray) -> bool:
    mixer, alphabet = nibbles.new_mixer(plan.slot_bits, _WEIGHT_SETS, stream), _paths(plan.alphabet)
    masks = np.array([(1 << bits) - 1 for bits in plan.orders])
    latest = np.zeros(1 << plan.slot_bits, np.int32)
    stream.coder, fits = _code(stream.coder, mixer, alphabet, masks, plan.terminator, latest, data)
    return fits


def _paths(alphabet: bytes) -> _Alphabet:
    """As many bytes take one symbol as leave room for the rest in groups of sixteen."""
    direct = min((SYMBOLS**2 - len(alphabet)) // (SYMBOLS - 1), SYMBOLS)
    by_rank = np.r_[: SYMBOLS * direct : SYMBOLS, SYMBOLS * direct : SYMBOLS**2][: len(alphabet)]
    paths, bytes_by_path, ranks_by_path = np.zeros((3, SYMBOLS**2), np.int64)
    paths[list(alphabet)], bytes_by_path[by_rank] = by_rank, list(alphabet)
    ranks_by_path[by_rank] = np.arange(len(alphabet))
    return _Alphabet(paths, bytes_by_path, ranks_by_path, direct, len(alphabet).bit_length())


@jit.kernel
def _code(
    coder: Coder,
    mixer: NibbleMixer,
    alphabet: _Alphabet,
    masks: np.ndarray,
    terminator: int,
    latest: np.ndarray,
    data: np.ndarray,
) -> tuple[Coder, bool]:
    history = match = length = misses = start = int64(0)
    for index in range(data.size):
        if is_at_end(coder, mixer):
            return coder, False
        low = hashed(1, history & masks[0])
        middle = hashed(2, history & masks[1])
        high = hashed(3, history & masks[2])
        expected = alphabet.paths[data[uint64(match)]] if index else 0
        wanted, match_class = alphabet.paths[data[index]], (length + 3) >> 2
        state = SYMBOLS**2 * (1 + match_class * (_MISSES + 1) + misses)
        rate, node, path = learning_rate(index >> 1), int64(0), int64(0)
        for shift in (4, 0):
            agrees = (node == 0) | (node - 1 == (expected >> 4))
            hint = either(shift > 0, expected >> 4, SYMBOLS + (expected & 15))
            slots = either(agrees, state + hint, node), low + node, middle + node, high + node
            weight_set = 2 * either(agrees, match_class, 0) + (node > 0)
            symbol = (wanted >> shift) & 15
            coder, symbol = nibbles.code(coder, mixer, symbol, slots, weight_set, rate)
            path, node = path | (symbol << shift), symbol + 1
            if symbol < alphabet.direct:
                break
        byte = data[index] = alphabet.bytes_by_path[uint64(path)]

        history = (history << alphabet.rank_bits) | (alphabet.ranks_by_path[uint64(path)] + 1)
        length = either(path == expected, min(length + 1, _LONGEST_MATCH), 0)
        misses = (2 * misses + (path != expected)) & _MISSES
        match += index > 0
        place = hashed(4, history & masks[3]) & (latest.size - 1)
        candidate, latest[place] = latest[place], index + 1
        if length < _LONGEST_MATCH // 2 and candidate != match:
            common, most = 0, min(candidate, _LONGEST_MATCH)
            while common < most and data[candidate - 1 - common] == data[index - common]:
                common += 1
            if common > length + 1:
                match, length = int64(candidate), common
        if byte == terminator:
            if length <= index - start:  # a match that spans the whole string goes on
                match, length = start, int64(0)
            history, start = int64(0), index + 1
    return coder, True
