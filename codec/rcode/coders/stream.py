"""One stream of the serial coder as Python holds it: its buffer, its start and its end."""

import numpy as np

from rcode.coders import serial
from rcode.coders.serial import WINDOW_BITS, WINDOW_BYTES, Coder
from rcode.errors import FormatError

# No value takes more: at worst 56 bits for its cell and 4 for each halving of that cell.
MAX_VALUE_BYTES = 128


class Stream:
    """Reads `payload`, or writes a new one if there is none."""

    def __init__(self, payload: bytes | bytearray | memoryview | None = None) -> None:
        if payload is None:
            self.buffer = np.empty(0, np.uint8)
            self.coder = Coder(False, 0, 1 << WINDOW_BITS, 0)
        else:
            self.buffer = np.frombuffer(payload, np.uint8).copy()
            first = bytes(payload[:WINDOW_BYTES]).ljust(WINDOW_BYTES, b"\0")
            self.coder = Coder(True, int.from_bytes(first), 1 << WINDOW_BITS, WINDOW_BYTES)

    @property
    def decoding(self) -> bool:
        return self.coder.decoding

    @property
    def bits(self) -> int:
        """The length of the stream if it ended here."""
        settled = self.coder.position - (WINDOW_BYTES if self.decoding else 0)
        return 8 * settled + WINDOW_BITS - self._free_bits

    @property
    def _free_bits(self) -> int:
        return self.coder.width.bit_length() - 1

    def prepare(self, count: int = 1) -> None:
        """Make room to write `count` values, or check that something is left to read."""
        needed = self.coder.position + count * MAX_VALUE_BYTES
        if self.decoding and serial.is_spent(self.coder, self.buffer):
            raise FormatError("the data is damaged: a block ends before its last value")
        if not self.decoding and needed > self.buffer.size:
            written = self.buffer[: self.coder.position]
            self.buffer = np.empty(needed + written.size, np.uint8)
            self.buffer[: written.size] = written

    def bit(self, chance: float, bit: bool) -> bool:
        self.prepare()
        self.coder, bit = serial.code_bit(self.coder, self.buffer, chance, bit)
        return bit

    def integer(self, signed: bool, value: int) -> int:
        self.prepare()
        self.coder, value = serial.code_integer(self.coder, self.buffer, signed, value)
        return value

    def finish(self) -> bytes:
        """The shortest number in the interval, which a decoder continues with zeros."""
        self.prepare()
        _, low, _, position = self.coder
        number = -(-low >> self._free_bits) << self._free_bits
        if number >> WINDOW_BITS:
            serial.carry(self.buffer, position)
        end = (number & ((1 << WINDOW_BITS) - 1)).to_bytes(WINDOW_BYTES)
        return (self.buffer[:position].tobytes() + end)[: (self.bits + 7) // 8]
