"""The names of a pair, with the order and the discount of its predictor."""

import struct
from typing import Any, NamedTuple

from rcode.format import names, wire

_DOUBLE = struct.Struct("<d")


class Setup(NamedTuple):
    family: str
    predictor: str
    order: int | None = None
    discount: float | None = None
    has_labels: bool = False

    @classmethod
    def of(cls, pair: Any, has_labels: bool = False) -> "Setup":
        family, predictor = pair
        return cls(family.name, predictor.name, predictor.order, predictor.discount, has_labels)

    @classmethod
    def read(cls, reader: wire.Reader) -> "Setup":
        family, predictor = names.read(reader)
        order, flags = divmod(reader.byte(), 4)
        discount = _DOUBLE.unpack(reader.take(_DOUBLE.size))[0] if flags & 2 else None
        return cls(family, predictor, order or None, discount, bool(flags & 1))

    def pack(self) -> bytes:
        flags = 4 * int(self.order or 0) + 2 * bool(self.discount) + self.has_labels
        discount = _DOUBLE.pack(self.discount) if self.discount else b""
        return names.pack(self.family, self.predictor) + bytes([flags]) + discount
