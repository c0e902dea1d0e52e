"""How a block's values belong to channels: its rows, its columns or the places on any one axis."""

import math
from typing import NamedTuple

import numpy as np

from rcode.format import catalog, wire
from rcode.format.transforms import parts


class Channels(NamedTuple):
    """`total` channels take turns, each for `run` values."""

    total: int = 1
    run: int = 1

    @classmethod
    def along(cls, shape: tuple[int, ...], axis: int) -> "Channels":
        return cls(shape[axis], math.prod(shape[axis + 1 :]))

    @classmethod
    def read(cls, reader: wire.Reader, size: int) -> "Channels":
        total, run = reader.varint(size), reader.varint(size)
        if not total * run or size % (total * run):
            raise parts.damaged("a block's channels do not fill it")
        return cls(total, run)

    def split(self, values: np.ndarray) -> np.ndarray:
        """A view with three axes, against which a column of one number a channel broadcasts."""
        return values.reshape(-1, *self)

    def table(self, values: np.ndarray) -> np.ndarray:
        """A row for each channel."""
        return self.split(values).swapaxes(0, 1).reshape(self.total, -1)

    def read_column(self, reader: wire.Reader, dtype: np.dtype | type) -> np.ndarray:
        column = np.empty(self.total, dtype)
        catalog.decode_nested(reader, column)
        return column[:, None]
