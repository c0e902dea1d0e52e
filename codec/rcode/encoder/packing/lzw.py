"""Undoes TIFF's LZW, and notes where its writer cleared the table."""

from functools import partial

import numpy as np

from rcode.encoder.packing.unpacked import Output, PackedStreams, Unpacked
from rcode.format.packing import lzw
from rcode.format.packing.batch import PADDING, int64
from rcode.format.packing.lzw import CLEAR, CODES, END, FIRST_FREE, code_width
from rcode.kernels.jit import inline, kernel
from rcode.kernels.vector import load, store

_MOST_EXPANSION = CODES * 8 // 12


def unpack(streams: PackedStreams, most_bytes: int) -> Unpacked:
    output = Output.empty(streams, min(most_bytes, _MOST_EXPANSION * streams.total()))
    counts = np.empty(min(streams.total(), most_bytes // 16) + 4 * len(streams.starts), np.int64)
    return Unpacked(streams, output, partial(lzw.write, counts[: _decode(streams, output, counts)]))


@inline
def _code_at(data: np.ndarray, cursor: int, width: int) -> int:
    place, last = cursor >> 3, len(data) - 1
    bits = (data[place] << 16) | (data[place + 1] << 8) | data[min(place + 2, last)]
    return (int64(bits) >> (24 - width - (cursor & 7))) & ((1 << width) - 1)


@kernel
def _decode(streams: PackedStreams, output: Output, counts: np.ndarray) -> int:
    """Fills `counts` as `lzw.write` takes it, and returns how far."""
    data, plain = streams.data, output.plain
    # Entry FIRST_FREE + i is what code i of the segment gave, and the byte after it.
    starts = np.empty(CODES, np.int64)
    position, limit, segments = 0, len(plain) - PADDING, 0
    for stream in range(len(streams.starts)):
        cursor, end = 8 * streams.starts[stream] + 9, 8 * streams.ends[stream]
        if cursor > end or _code_at(data, cursor - 9, 9) != CLEAR:
            continue
        start, first_segment, count, sound = position, segments, 0, False
        while segments < len(counts):
            width = code_width(count)
            if cursor + width > end:  # some writers leave the last code out
                sound = True
                break
            code = _code_at(data, cursor, width)
            if code == END:
                padding = -(cursor + width) & 7
                if data[(cursor + width - 1) >> 3] & ((1 << padding) - 1) == 0:
                    cursor += width + padding
                sound = True
                break
            cursor += width
            if code == CLEAR:
                counts[segments], segments, count = count, segments + 1, 0
                continue
            starts[min(count, CODES - 1)] = position
            if code < CLEAR:
                if position >= limit:
                    break
                plain[position] = code
                position += 1
            else:
                if code - FIRST_FREE >= count:
                    break
                source = starts[code - FIRST_FREE]
                size = starts[code - FIRST_FREE + 1] - source
                if position + size >= limit:
                    break
                for offset in range(0, size, 16):
                    store(plain, position + offset, load(plain, source + offset, 16))
                plain[position + size] = plain[source + size]
                position += size + 1
            count += 1
        if sound:
            counts[segments], segments = lzw.LAST, segments + 1
            output.plain_sizes[stream] = position - start
            output.packed_sizes[stream] = (cursor >> 3) - streams.starts[stream]
        else:
            limit, position, segments = limit - (position - start), start, first_segment
    return segments
