"""CBF's byte offset: each difference of 32-bit integers in the least of 1, 2, 4 and 8 bytes."""

import numpy as np

from rcode.format import wire
from rcode.format.packing.batch import PADDING, Batch, Rebuilt, damaged, int64
from rcode.kernels.jit import kernel
from rcode.kernels.vector import load_scalar_as, rarely, store

# How differences are taken: modulo 2³², or exactly, of signed or of unsigned values.
WRAPPED, SIGNED, UNSIGNED = range(3)


def write(arithmetic: int, batch: Batch) -> Rebuilt | None:
    packed = batch.room()
    sound = _rebuild(batch, packed, arithmetic)
    return Rebuilt(wire.varint(arithmetic), packed[:-PADDING]) if sound else None


def read(corrections: wire.Bytes, batch: Batch) -> np.ndarray:
    rebuilt = write(wire.Reader(corrections).varint(UNSIGNED), batch)
    if rebuilt is None:
        raise damaged()
    return rebuilt.packed


@kernel
def _rebuild(batch: Batch, packed: np.ndarray, arithmetic: int) -> bool:
    place = 0
    for stream in range(len(batch.plain_edges) - 1):
        start, end = batch.plain_edges[stream], batch.plain_edges[stream + 1]
        packed_end, before = batch.packed_edges[stream + 1], 0
        for position in range(start, end, 4):
            value = int64(load_scalar_as(batch.plain, position, np.int32))
            if arithmetic == UNSIGNED:
                value &= 0xFFFFFFFF
            difference, before, size = value - before, value, 1
            if arithmetic == WRAPPED:
                difference = int64(np.int32(difference))
            while rarely(size < 8 and abs(difference) >= (1 << (8 * size - 1))):
                store(packed, place, int64(1 << (8 * size - 1)))
                place, size = place + size, 2 * size
            store(packed, place, difference)
            place += size
            if place > packed_end:
                return False
        if place != packed_end or (end - start) % 4:
            return False
    return True
