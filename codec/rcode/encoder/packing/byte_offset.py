"""Undoes CBF's byte offset, into 32-bit integers."""

from functools import partial

import numpy as np

from rcode.encoder.packing.unpacked import Output, PackedStreams, Unpacked
from rcode.format.packing import byte_offset
from rcode.format.packing.batch import PADDING, int64
from rcode.kernels.jit import kernel
from rcode.kernels.vector import rarely, store


def unpack(streams: PackedStreams, most_bytes: int) -> Unpacked:
    output = Output.empty(streams, min(most_bytes, 4 * streams.total()))
    return Unpacked(streams, output, partial(byte_offset.write, _decode(streams, output)))


@kernel
def _decode(streams: PackedStreams, output: Output) -> int:
    """Returns how the writer took differences, which only those of 64 bits give away."""
    data, plain = streams.data, output.plain
    position, limit, arithmetic = 0, len(plain) - PADDING, byte_offset.WRAPPED
    for stream in range(len(streams.starts)):
        place, end, start, value = streams.starts[stream], streams.ends[stream], position, 0
        while place < end and position + 4 <= limit:
            difference, size = int64(np.int8(data[place])), 1
            place += 1
            while rarely(difference == -(1 << (8 * size - 1))) and size < 8:
                size *= 2
                place += size
                if place > end:
                    break
                difference = int64(np.int8(data[place - 1]))
                for index in range(2, size + 1):
                    difference = (difference << 8) | data[place - index]
            value += difference
            if rarely(size == 8) and abs(difference) != (1 << 31):
                unsigned = max(value, value - difference) >= (1 << 31)
                arithmetic = byte_offset.UNSIGNED if unsigned else byte_offset.SIGNED
            store(plain, position, np.int32(value))
            position += 4
        if place == end:
            output.plain_sizes[stream] = position - start
            output.packed_sizes[stream] = end - streams.starts[stream]
        else:
            limit, position = limit - (position - start), start
    return arithmetic
