"""Hands the parts of a sparse matrix to the other models."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rcode.encoder.narrowing import narrowed
from rcode.format.catalog import Encode
from rcode.format.transforms.csr.run import Rows
from rcode.format.transforms.parts import with_dtype

EncodeRows = Callable[[Rows], bytes]


class PartCoder(NamedTuple):
    """Codes what `csr.run` reads. `encode` takes an array of any dtype that the values have."""

    encode: Encode

    def integers(self, numbers: np.ndarray) -> bytes:
        numbers = narrowed(numbers)
        return with_dtype(self.encode(numbers), numbers.dtype)

    def differences(self, numbers: np.ndarray) -> bytes:
        return self.integers(np.diff(numbers.astype(np.int64, copy=False), prepend=0))

    def values(self, values: np.ndarray) -> bytes:
        return self.integers(values) if values.dtype.kind in "iu" else self.encode(values).nested()
