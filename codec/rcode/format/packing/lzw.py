"""TIFF's LZW, from a writer that takes the longest match and clears its table where it likes."""

import numpy as np

from rcode.format import wire
from rcode.format.packing import corrections as coding
from rcode.format.packing.batch import Batch, Rebuilt, int64
from rcode.format.packing.corrections import NUMBER, Corrections, contexts, expected, flag
from rcode.kernels.jit import inline, kernel

CLEAR, END, FIRST_FREE, CODES = 256, 257, 258, 4096
LAST = -1  # in place of the count of a stream's last segment
_SLOT_BITS = 14
_IS_LAST, _COUNT, _CONTEXTS = contexts(2, NUMBER + 1)


def write(counts: np.ndarray, batch: Batch) -> Rebuilt | None:
    """`counts` has the codes in each segment, which runs from a CLEAR to the next or the END."""
    return coding.write(_rebuild, _CONTEXTS, batch, counts)


def read(corrections: wire.Bytes, batch: Batch) -> np.ndarray:
    return coding.read(_rebuild, _CONTEXTS, corrections, batch, np.zeros(1, np.int64))


@inline
def code_width(count: int) -> int:
    """Of the code that follows `count` others in its segment."""
    following = FIRST_FREE + count
    return 9 + (following >= 512) + (following >= 1024) + (following >= 2048)


@inline
def _put(packed: np.ndarray, cursor: int, code: int, width: int) -> int:
    """Highest bit first. The bits after the code become zeros."""
    place, used = cursor >> 3, cursor & 7
    bits = ((packed[place] & (0xFF00 >> used)) << 16) | (code << (24 - width - used))
    packed[place], packed[place + 1], packed[place + 2] = bits >> 16, bits >> 8, bits
    return cursor + width


@inline
def _longest_match(
    slots: np.ndarray, plain: np.ndarray, position: int, end: int, free: int
) -> tuple[int, int]:
    """Its code and its end. With the byte after it, it enters the table as the code `free`."""
    code = int64(plain[position])
    for after in range(position + 1, end):
        key = (code << 8) | plain[after]
        slot = ((key * 0x9E3779B1) & 0xFFFFFFFF) >> (32 - _SLOT_BITS)
        while slots[slot] and (slots[slot] >> 12) != key:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == 0:
            if free < CODES:
                slots[slot] = (key << 12) | free
            return code, after
        code = int64(slots[slot] & (CODES - 1))
    return code, end


@kernel
def _rebuild(
    corrections: Corrections, batch: Batch, packed: np.ndarray, counts: np.ndarray
) -> bool:
    slots = np.empty(1 << _SLOT_BITS, np.uint32)  # a code and a byte, then the code of the two
    segment = usual = int64(0)
    for stream in range(len(batch.plain_edges) - 1):
        position, end = batch.plain_edges[stream], batch.plain_edges[stream + 1]
        cursor, packed_end = 8 * batch.packed_edges[stream], batch.packed_edges[stream + 1]
        count, last, first = int64(0), False, True
        while not last:
            cursor = _put(packed, cursor, int64(CLEAR), code_width(count))
            last = flag(corrections, _IS_LAST + first, counts[segment] == LAST)
            if not last:
                usual = expected(corrections, _COUNT, counts[segment], usual)
            segment, count, first = segment + (not corrections.coder.reading), 0, False
            slots[:] = 0
            while position < end and (last or count < usual) and (cursor >> 3) <= packed_end:
                code, position = _longest_match(
                    slots, batch.plain, position, end, FIRST_FREE + count
                )
                cursor = _put(packed, cursor, code, code_width(count))
                count += 1
            if (cursor >> 3) > packed_end or not (last or count == usual):
                return False
        if _put(packed, cursor, int64(END), code_width(count)) + 7 < 8 * packed_end:
            return False
    return True
