"""Integers and byte strings as headers store them."""

from rcode.errors import FormatError

Bytes = bytes | bytearray | memoryview

MAX_VARINT_BYTES = 10  # enough for 64 bits


def varint(*numbers: int) -> bytes:
    """Non-negative integers in LEB128: seven bits a byte, low bits first."""
    written = bytearray()
    for number in numbers:
        while number > 0x7F:
            written.append(number & 0x7F | 0x80)
            number >>= 7
        written.append(number)
    return bytes(written)


def signed_varint(*numbers: int) -> bytes:
    """Integers folded as 0, -1, 1, -2, ... and then written by `varint`."""
    return varint(*(2 * number if number >= 0 else -2 * number - 1 for number in numbers))


def sized(data: Bytes) -> bytes:
    """`data` behind its length."""
    return varint(len(data)) + data


class Reader:
    """Reads fields in order, and raises FormatError where one is missing or out of range."""

    def __init__(self, data: Bytes) -> None:
        self._data = memoryview(data)
        self.position = 0

    def take(self, size: int) -> memoryview:
        if size > len(self._data) - self.position:
            raise FormatError("the data is cut short")
        self.position += size
        return self._data[self.position - size : self.position]

    def rest(self) -> memoryview:
        return self.take(len(self._data) - self.position)

    def byte(self) -> int:
        return self.take(1)[0]

    def varint(self, most: int = 2**64 - 1) -> int:
        number = 0
        for shift in range(0, 7 * MAX_VARINT_BYTES, 7):
            byte = self.byte()
            number |= (byte & 0x7F) << shift
            if number > most:
                break
            if byte <= 0x7F:
                return number
        raise FormatError("the data is damaged: a number in a header is out of range")

    def signed_varint(self, most: int = 2**63) -> int:
        folded = self.varint(2 * most)
        return -(folded + 1) // 2 if folded & 1 else folded // 2

    def sized(self) -> memoryview:
        return self.take(self.varint())
