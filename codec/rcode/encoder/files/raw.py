"""Files with no header, whose layout the user gives."""

import math
from typing import NamedTuple

import numpy as np

from rcode.format import wire


class RawLayout(NamedTuple):
    """What the user says a raw file holds. The first axis of `shape` may be -1."""

    dtype: np.dtype | None = None
    shape: tuple[int, ...] | None = None
    bits: bool = False

    @property
    def value_dtype(self) -> np.dtype:
        return np.dtype(bool if self.bits else "u1" if self.dtype is None else self.dtype)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.shape[1:] if self.shape else ()

    def fits(self, size: int) -> bool:
        """Whether a file of `size` bytes can hold just such values, its lines padded or not."""
        row_bits = [math.prod(self.row_shape) * (1 if self.bits else 8 * self.value_dtype.itemsize)]
        if self.bits and self.row_shape:
            *planes, width = self.row_shape
            row_bits.append(math.prod(planes) * (width + -width % 8))
        given = self.shape[0] if self.shape else -1
        return any(
            0 <= 8 * size - (given if given >= 0 else 8 * size // bits) * bits < 8
            for bits in row_bits
        )

    def padding_bits(self, head: wire.Bytes) -> int:
        """The zeros that follow each line of bits, as in PBM, or 0 if the lines run on."""
        width = self.row_shape[-1] if self.row_shape else 0
        padding, line_bytes = -width % 8, math.ceil(width / 8)
        if not padding:
            return 0
        last_bytes = np.frombuffer(head, np.uint8)[line_bytes - 1 :: line_bytes]
        return 0 if (last_bytes & (1 << padding) - 1).any() else padding
