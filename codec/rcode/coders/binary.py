"""The coder of `decisions` as an object that kernels share, with the model's length on record."""

from typing import NamedTuple

import numpy as np

from rcode import exact
from rcode.coders import decisions
from rcode.coders.decisions import CERTAIN, Interval
from rcode.kernels.jit import inline

_RESCALE_BITS = 512  # keeps the running likelihood far from underflow
_RESCALE = float(1 << _RESCALE_BITS)
# A decision can cost next to no bits, so a stream must be long enough for the work charged to it.
# Otherwise a few bytes could keep a reader busy for hours.
WORK_A_BYTE = 1 << 16
_REGISTERS = np.dtype(
    [(name, np.int64) for name in (*Interval._fields, "rescales", "work")]
    + [("likelihood", np.float64)]
)


class BinaryCoder(NamedTuple):
    """Writers and readers have one type, so that a kernel compiles once for both."""

    registers: np.ndarray
    stream: np.ndarray
    reading: bool


def _coder(interval: Interval, stream: np.ndarray, reading: bool) -> BinaryCoder:
    return BinaryCoder(np.array([(*interval, 0, 0, 1.0)], _REGISTERS), stream, reading)


def writer(capacity: int) -> BinaryCoder:
    """A coder that writes. Past `capacity` bytes it only counts them."""
    return _coder(*decisions.for_writing(capacity), reading=False)


def reader(payload: bytes | bytearray | memoryview) -> BinaryCoder:
    interval, stream = decisions.for_reading(payload)
    return _coder(interval, stream.copy(), reading=True)


def finish(coder: BinaryCoder) -> bytes:
    interval = Interval(*coder.registers[list(Interval._fields)].item())
    least = -(-int(coder.registers[0]["work"]) // WORK_A_BYTE) - decisions.WINDOW_BYTES
    return decisions.finish(interval, coder.stream).ljust(least, b"\0")


def most_work(coder: BinaryCoder) -> int:
    return len(coder.stream) * WORK_A_BYTE


def model_bits(coder: BinaryCoder) -> float:
    """The sum of -log2 q over the decisions so far."""
    state = coder.registers[0]
    return float(state["rescales"] * _RESCALE_BITS - exact.log2(float(state["likelihood"])))


@inline
def charge(coder: BinaryCoder, work: int) -> None:
    coder.registers[0].work += work


@inline
def overran(coder: BinaryCoder) -> bool:
    """Whether a reader has passed the end of its payload, or a writer its capacity."""
    state = coder.registers[0]
    return state.position > len(coder.stream) or state.work > len(coder.stream) * WORK_A_BYTE


@inline
def code(coder: BinaryCoder, bit: bool, chance: int) -> bool:
    """Write `bit`, or read one in its place. `chance` / CERTAIN is that of a 1, in (0, 1)."""
    state = coder.registers[0]
    interval = Interval(state.low, state.high, state.point, state.position)
    interval, bit = decisions.code(interval, coder.stream, coder.reading, bit, chance)
    state.low, state.high, state.point, state.position = interval

    state.likelihood *= (chance if bit else CERTAIN - chance) / CERTAIN
    if state.likelihood < 1 / _RESCALE:
        state.likelihood *= _RESCALE
        state.rescales += 1
    return bit
