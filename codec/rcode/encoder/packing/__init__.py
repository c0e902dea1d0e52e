"""Undoes other programs' packings, and finds the corrections with which `format` redoes them."""

import numpy as np

from rcode.encoder.packing import byte_offset, deflate, lzw, packbits
from rcode.encoder.packing.deflate import DeflatePieces
from rcode.encoder.packing.unpacked import PackedStreams, Unpacked, read_only
from rcode.format import wire
from rcode.format.packing import Packing, Sizes
from rcode.format.packing.batch import MOST_BYTES

__all__ = ["DeflatePieces", "Unpacked", "unpack"]

_UNPACKERS = {
    Packing.DEFLATE: deflate.unpack,
    Packing.LZW: lzw.unpack,
    Packing.PACKBITS: packbits.unpack,
    Packing.BYTE_OFFSET: byte_offset.unpack,
}


def unpack(
    method: Packing, data: wire.Bytes | np.ndarray, starts: Sizes, ends: Sizes, most_bytes: int
) -> Unpacked:
    """The streams at data[starts[i] : ends[i]]; deflate and LZW may end sooner.

    A stream that is damaged, or would take the plain bytes past `most_bytes`, gets sizes of 0.
    What such a stream unpacked to counts against `most_bytes` too, which bounds the time.
    """
    packed = read_only(data)
    last = np.clip(np.asarray(ends, np.int64), 0, len(packed))
    first = np.clip(np.asarray(starts, np.int64), 0, last)
    return _UNPACKERS[method](PackedStreams(packed, first, last), min(most_bytes, MOST_BYTES // 2))
