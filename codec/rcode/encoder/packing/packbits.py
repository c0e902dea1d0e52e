"""Undoes PackBits, and finds the rows at whose ends its writer ended a packet."""

import math
from functools import partial

import numpy as np

from rcode.encoder.packing.unpacked import Output, PackedStreams, Unpacked
from rcode.format.packing import packbits
from rcode.format.packing.batch import PADDING, Batch, Rebuilt, int64
from rcode.kernels.jit import kernel

_MOST_EXPANSION = 64
_NO_OPERATION = 128
_LEAST_ROW = 8


def unpack(streams: PackedStreams, most_bytes: int) -> Unpacked:
    output = Output.empty(streams, min(most_bytes, _MOST_EXPANSION * streams.total()))
    packets = np.empty(min(streams.total() // 2, most_bytes), np.int16)
    return Unpacked(
        streams, output, partial(_rebuild, packets[: _decode(streams, output, packets)])
    )


def _rebuild(packets: np.ndarray, batch: Batch) -> Rebuilt | None:
    return packbits.write(packbits.PackBitsPlan(packets, _row_bytes(packets, batch)), batch)


def _row_bytes(packets: np.ndarray, batch: Batch) -> int:
    """The least divisor of the streams' sizes at whose multiples packets end, or 0."""
    common, total = int(np.gcd.reduce(batch.plain_edges)), int(batch.plain_edges[-1])
    is_edge = np.zeros(total + 1, bool)
    is_edge[np.abs(packets).cumsum(dtype=np.int32)] = True
    small = np.arange(1, math.isqrt(common) + 1)
    small = small[common % small == 0]
    for row in np.union1d(small, common // small).tolist():
        if row >= _LEAST_ROW and is_edge[row::row].all():
            return row
    return 0


@kernel
def _decode(streams: PackedStreams, output: Output, packets: np.ndarray) -> int:
    """Fills `packets` as `packbits.PackBitsPlan` has them, and returns how far."""
    data, plain = streams.data, output.plain
    position, limit, count = 0, len(plain) - PADDING, 0
    for stream in range(len(streams.starts)):
        place, end = streams.starts[stream], streams.ends[stream]
        start, first_packet = position, count
        while place + 1 < end and data[place] != _NO_OPERATION:
            head = int64(data[place])
            is_run = head > _NO_OPERATION
            size = 257 - head if is_run else head + 1
            after = place + 1 + (1 if is_run else size)
            if after > end or position + size > limit:
                break
            source, target = data[place + 1 : after], plain[position : position + size]
            if is_run:
                target[:] = source[0]
            else:
                for index in range(size):
                    target[index] = source[index]
            packets[count] = -size if is_run else size
            place, position, count = after, position + size, count + 1
        if place + 1 >= end:  # a last byte pads the stream to an even length
            output.plain_sizes[stream] = position - start
            output.packed_sizes[stream] = place - streams.starts[stream]
        else:
            limit, position, count = limit - (position - start), start, first_packet
    return count
