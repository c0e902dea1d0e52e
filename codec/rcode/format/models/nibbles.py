"""Codes one of sixteen symbols under a weighted product of four contexts' counts.

The sixteen probabilities are one vector. A context's weight is learned for each number of
different symbols that it has seen, so a context that has never varied can be trusted at once.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint64

from rcode.coders import serial
from rcode.coders.serial import Coder
from rcode.coders.stream import MAX_VALUE_BYTES, Stream
from rcode.kernels import vector as v
from rcode.kernels.jit import inline
from rcode.kernels.vector import Vector, view
from rcode.kernels.vector.prefix import running_total

SYMBOLS = 16
INPUTS = 4
_VARIETIES = 8  # classes of a slot, by how many different symbols it has seen
SET_WEIGHTS = INPUTS * _VARIETIES

_TOTAL_BITS = 20
_FLOOR = 2  # of every frequency; rounding in the sums can take one away
_SHARED = np.float32((1 << _TOTAL_BITS) - _FLOOR * (SYMBOLS + 1))
_COUNT_WORTH = np.float32(8)  # a count, over the prior's
_FIRST_WEIGHT = 0.3
_LEAST_WEIGHT, _MOST_WEIGHT = np.float32(-0.25), np.float32(2.5)  # these keep the powers finite
_ONE = np.int32(127 << 23)  # a float's bits, less these, are about its log2 in units of 2^-23
_RATE_UNIT = np.float32(2.0**-23)
_MULTIPLIER = 0x2545F4914F6CDD1D

_LANES = np.arange(SYMBOLS, dtype=np.int32)
_VARIETY = np.array([0, 1, 2, 3, 4, 4, 5, 5, 5, 6, 6, 6, 6, 7, 7, 7, 7], np.uint8)


class NibbleMixer(NamedTuple):
    """`counts` has a power of two of slots, with a byte for each symbol."""

    counts: np.ndarray
    weights: np.ndarray
    buffer: np.ndarray  # the range coder's


def new_mixer(slot_bits: int, sets: int, stream: Stream) -> NibbleMixer:
    weights = np.full(sets * SET_WEIGHTS, _FIRST_WEIGHT, np.float32)
    return NibbleMixer(np.zeros(SYMBOLS << slot_bits, np.uint8), weights, stream.buffer)


@inline
def is_at_end(coder: Coder, mixer: NibbleMixer) -> bool:
    """Whether a reader has passed its bytes, or a writer has no room for one more value."""
    margin = serial.WINDOW_BYTES if coder.decoding else -MAX_VALUE_BYTES
    return coder.position > mixer.buffer.size + margin


@inline
def wrapped(factor: int, other: int, term: int) -> int:
    """`factor * other + term` modulo 2^64. Compiled code may not overflow a signed integer."""
    return int64(uint64(factor) * uint64(other) + uint64(term))


@inline
def hashed(seed: int, value: int) -> int:
    """32 bits that depend on all the bits of both."""
    return (wrapped(wrapped(seed, _MULTIPLIER, value), _MULTIPLIER, 0) >> 32) & 0xFFFFFFFF


@inline
def learning_rate(coded: int) -> float:
    """It falls as the weights settle. From then on they learn in one stretch of every four."""
    if coded >= 1024 and coded & 0xC0:
        return float32(0)
    return (float32(0.002) + float32(2) / float32(coded + 64)) * _RATE_UNIT


@inline
def _look_up(mixer: NibbleMixer, slot: int, weights: int) -> tuple[int, Vector, Vector, int]:
    """A slot's place, its counts, their logarithms, and its weight's place."""
    place = (slot * SYMBOLS) & (mixer.counts.size - 1)
    counts = v.load(mixer.counts, place, SYMBOLS)
    worth = v.convert(v.convert(counts, np.int32), np.float32) * _COUNT_WORTH + float32(1)
    logs = v.convert(view(worth, np.int32) - _ONE, np.float32)
    variety = _VARIETY[uint64(v.count_ones(v.to_bits(counts != 0)))]
    return place, counts, logs, uint64(weights + variety)


@inline
def _count(mixer: NibbleMixer, found: tuple[int, Vector, Vector, int], chosen: Vector) -> None:
    counts = found[1]
    if v.rarely(v.to_bits(counts == 255) != 0):
        counts = counts - (counts >> 2)
    v.store(mixer.counts, found[0], counts + chosen)


@inline
def _learn(mixer: NibbleMixer, found: tuple[int, Vector, Vector, int], errors: Vector) -> None:
    weight = mixer.weights[found[3]] + v.total(found[2] * errors)
    mixer.weights[found[3]] = min(max(weight, _LEAST_WEIGHT), _MOST_WEIGHT)


@inline
def code(
    coder: Coder,
    mixer: NibbleMixer,
    symbol: int,
    slots: tuple[int, int, int, int],
    weight_set: int,
    rate: float,
) -> tuple[Coder, int]:
    """Write `symbol`, or read one in its place, and learn from it."""
    start, weights, lanes = weight_set * SET_WEIGHTS, mixer.weights, v.load(_LANES, 0, SYMBOLS)
    a = _look_up(mixer, slots[0], start)
    b = _look_up(mixer, slots[1], start + _VARIETIES)
    c = _look_up(mixer, slots[2], start + 2 * _VARIETIES)
    d = _look_up(mixer, slots[3], start + 3 * _VARIETIES)
    logs = (a[2] * weights[a[3]] + b[2] * weights[b[3]]) + (
        c[2] * weights[c[3]] + d[2] * weights[d[3]]
    )
    powers = view(v.convert(logs, np.int32) + _ONE, np.float32)
    sums = running_total(powers)
    inverse = float32(1) / v.lane(sums, SYMBOLS - 1)
    stops = v.convert(sums * (inverse * _SHARED), np.int32) + (lanes + 1) * _FLOOR

    step = coder.width >> _TOTAL_BITS
    if coder.decoding:
        point = np.int32(uint64(coder.low) // uint64(step))
        symbol = min(v.count_ones(v.to_bits(point >= stops)), SYMBOLS - 1)
    low = v.either(symbol > 0, step * v.lane(stops, (symbol - 1) & (SYMBOLS - 1)), 0)
    high = v.either(symbol < SYMBOLS - 1, step * v.lane(stops, symbol), coder.width)
    coder = serial.narrow(coder, mixer.buffer, low, high)

    is_chosen = lanes == np.int32(symbol)
    chosen = v.convert(v.where(is_chosen, 1, 0), np.uint8)
    _count(mixer, a, chosen)
    _count(mixer, b, chosen)
    _count(mixer, c, chosen)
    _count(mixer, d, chosen)
    if rate:
        errors = (v.convert(v.where(is_chosen, 1, 0), np.float32) - powers * inverse) * rate
        _learn(mixer, a, errors)
        _learn(mixer, b, errors)
        _learn(mixer, c, errors)
        _learn(mixer, d, errors)
    return coder, symbol
