"""A serial arithmetic coder of binary decisions. One function both writes and reads.

The interval [low, high] never carries: a byte leaves it once both ends agree on that byte.
"""

from typing import NamedTuple

import numpy as np

from rcode import exact
from rcode.jit import inline

PROBABILITY_BITS = 24  # a certain decision then costs about 1e-7 bit
CERTAIN = 1 << PROBABILITY_BITS
_WINDOW_BYTES = 7  # the most that leaves int64 arithmetic without a sign to mind
_WINDOW = (1 << 8 * _WINDOW_BYTES) - 1
_TOP_BYTE = 8 * (_WINDOW_BYTES - 1)
_RESCALE_BITS = 512  # keeps the running likelihood far from underflow
_RESCALE = float(1 << _RESCALE_BITS)
# A decision can cost next to no bits, so a stream must be long enough for the work charged to it.
# Otherwise a few bytes could keep a reader busy for hours.
WORK_A_BYTE = 1 << 16

_REGISTERS = np.dtype(
    [(name, np.int64) for name in ("low", "high", "point", "position", "rescales", "work")]
    + [("likelihood", np.float64)]
)


class Coder(NamedTuple):
    registers: np.ndarray
    stream: np.ndarray
    reading: bool


def _coder(stream: np.ndarray, reading: bool) -> Coder:
    registers = np.zeros(1, _REGISTERS)
    registers["high"], registers["likelihood"] = _WINDOW, 1.0
    return Coder(registers, stream, reading)


def writer(capacity: int) -> Coder:
    """A coder that writes. Past `capacity` bytes it only counts them."""
    return _coder(np.empty(capacity, np.uint8), reading=False)


def reader(payload: bytes | memoryview) -> Coder:
    padded = bytearray(payload) + bytes(_WINDOW_BYTES)
    coder = _coder(np.frombuffer(padded, np.uint8), reading=True)
    coder.registers["point"] = int.from_bytes(padded[:_WINDOW_BYTES], "big")
    coder.registers["position"] = _WINDOW_BYTES
    return coder


def finish(coder: Coder) -> bytes:
    """All that was written. The last byte, followed by zeros, lies inside the interval."""
    state = coder.registers[0]
    last = (int(state["low"]) >> _TOP_BYTE) + 1
    written = coder.stream[: state["position"]].tobytes() + bytes([last])
    return written.ljust(-(-int(state["work"]) // WORK_A_BYTE) - _WINDOW_BYTES, b"\0")


def model_bits(coder: Coder) -> float:
    """The sum of -log2 q over the decisions so far."""
    state = coder.registers[0]
    return float(state["rescales"] * _RESCALE_BITS - exact.log2(float(state["likelihood"])))


@inline
def charge(coder: Coder, work: int) -> None:
    coder.registers[0].work += work


@inline
def overran(coder: Coder) -> bool:
    """Whether a reader has passed the end of its payload, or a writer its capacity."""
    state = coder.registers[0]
    return state.position > len(coder.stream) or state.work > len(coder.stream) * WORK_A_BYTE


@inline
def code(coder: Coder, bit: bool, chance: int) -> bool:
    """Write `bit`, or read one in its place. `chance` / CERTAIN is that of a 1, in (0, 1)."""
    state = coder.registers[0]
    low, high = state.low, state.high
    split = low + ((high - low) >> PROBABILITY_BITS) * chance
    if coder.reading:
        bit = state.point <= split
    low, high = (low, split) if bit else (split + 1, high)
    while (low ^ high) >> _TOP_BYTE == 0:
        inside = state.position < len(coder.stream)
        if coder.reading:
            byte = coder.stream[state.position] if inside else 0
            state.point = (state.point << 8 | byte) & _WINDOW
        elif inside:
            coder.stream[state.position] = low >> _TOP_BYTE
        state.position += 1
        low, high = low << 8 & _WINDOW, (high << 8 | 0xFF) & _WINDOW
    state.low, state.high = low, high

    state.likelihood *= (chance if bit else CERTAIN - chance) / CERTAIN
    if state.likelihood < 1 / _RESCALE:
        state.likelihood *= _RESCALE
        state.rescales += 1
    return bit
