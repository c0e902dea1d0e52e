"""Other programs' packings, redone to the bit from the plain bytes and a string of corrections."""

import enum
import importlib
from collections.abc import Sequence

import numpy as np

from rcode.format import wire
from rcode.format.packing.batch import Batch

Sizes = Sequence[int] | np.ndarray


class Packing(enum.IntEnum):
    """Each is a module here, with `write(plan, batch)` and `read(corrections, batch)`."""

    DEFLATE = 0
    LZW = 1
    PACKBITS = 2
    BYTE_OFFSET = 3


def pack(
    method: Packing,
    plain: wire.Bytes | np.ndarray,
    plain_sizes: Sizes,
    packed_sizes: Sizes,
    corrections: wire.Bytes,
    history: int = 0,
) -> np.ndarray:
    """The packed streams, end to end. `plain` has `history` bytes, then each stream's bytes."""
    batch = Batch.checked(np.frombuffer(plain, np.uint8), plain_sizes, packed_sizes, history)
    return importlib.import_module(f"{__name__}.{method.name.lower()}").read(corrections, batch)
