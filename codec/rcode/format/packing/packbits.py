"""PackBits. Writers differ only around pairs and the ends of rows, and the flags learn how."""

from typing import NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.packing import corrections as coding
from rcode.format.packing.batch import Batch, Rebuilt, int64
from rcode.format.packing.corrections import NUMBER, Corrections, contexts, expected, flag, number
from rcode.kernels.jit import inline, kernel

_LONGEST = 128
_ROW, _IS_RUN, _RUN, _ENDS, _LITERAL, _CONTEXTS = contexts(NUMBER, 8, NUMBER + 1, 16, NUMBER + 1)


class PackBitsPlan(NamedTuple):
    packets: np.ndarray  # the plain bytes of each, negated for a run
    row: int  # no packet crosses a multiple of it, counted from its stream's start; 0 for none


def write(plan: PackBitsPlan, batch: Batch) -> Rebuilt | None:
    return coding.write(_rebuild, _CONTEXTS, batch, plan)


def read(corrections: wire.Bytes, batch: Batch) -> np.ndarray:
    return coding.read(
        _rebuild, _CONTEXTS, corrections, batch, PackBitsPlan(np.zeros(1, np.int16), 0)
    )


@inline
def _run(plain: np.ndarray, position: int, end: int) -> int:
    size = 1
    while position + size < end and plain[position + size] == plain[position]:
        size += 1
    return size


@inline
def _outlook(plain: np.ndarray, position: int, end: int) -> int:
    """At two equal bytes: 0 if a third follows, 1 the row's end, 2 another run, 3 a lone byte."""
    if position + 2 == end:
        return 1
    if plain[position + 2] == plain[position]:
        return 0
    return 2 if position + 3 < end and plain[position + 2] == plain[position + 3] else 3


@inline
def _code_literal(
    corrections: Corrections, plain: np.ndarray, position: int, end: int, size: int
) -> int:
    most = min(_LONGEST, end - position)
    for offset in range(1, most):
        here = position + offset
        if plain[here] == plain[here + 1] and here + 1 < end:
            context = _ENDS + 4 * _outlook(plain, here, end) + max(offset - (_LONGEST - 4), 0)
            if flag(corrections, context, size == offset):
                return offset
    return expected(corrections, _LITERAL, size, most)


@kernel
def _rebuild(
    corrections: Corrections, batch: Batch, packed: np.ndarray, plan: PackBitsPlan
) -> bool:
    plain, row, index, place = batch.plain, number(corrections, _ROW, plan.row), 0, 0
    for stream in range(len(batch.plain_edges) - 1):
        position, stream_end = batch.plain_edges[stream], batch.plain_edges[stream + 1]
        packed_end, end, was_run = batch.packed_edges[stream + 1], position, True
        while position < stream_end:
            if position == end:
                end, was_run = min(end + row, stream_end) if row else stream_end, True
            packet = int64(plan.packets[index])
            index += not corrections.coder.reading
            most = _run(plain, position, min(position + _LONGEST, end))
            context = _IS_RUN + 2 * _outlook(plain, position, end) + was_run
            was_run = most > 1 and flag(corrections, context, packet < 0)
            if was_run:
                size = expected(corrections, _RUN, -packet, most)
                if not 2 <= size <= most:
                    return False
                packed[place], packed[place + 1] = 257 - size, plain[position]
                place += 2
            else:
                size = _code_literal(corrections, plain, position, end, packet)
                if not 1 <= size <= min(_LONGEST, end - position):
                    return False
                packed[place] = size - 1
                source, target = plain[position:], packed[place + 1 :]
                for offset in range(size):
                    target[offset] = source[offset]
                place += size + 1
            position += size
            if place > packed_end:
                return False
        if place != packed_end:
            return False
    return True
