"""The codecs that rcode is compared with, each on one thread and with its best input.

A peer takes the data and returns a `Job`, or None if it cannot code such data. Preparing its
input is off the clock. It raises ImportError if its library is not installed.
"""

import bz2
import lzma
from collections.abc import Callable
from functools import partial

import numpy as np
import zstandard

from rcode_corpora import jbig
from rcode_corpora.timing import Job

Data = np.ndarray | bytes

# From this width on, starting each row of bits on a byte gains more than the padding costs.
ALIGNED_ROW_BITS = 64


Peer = Callable[[Data], Job | None]


def is_bits(data: Data) -> bool:
    return isinstance(data, np.ndarray) and data.dtype == bool


def narrowest(data: Data) -> np.ndarray:
    """Bits packed into bytes, and integers in the narrowest dtype that holds them."""
    if isinstance(data, bytes):
        return np.frombuffer(data, np.uint8)
    if data.dtype == bool:
        wide = data.ndim > 1 and data.shape[-1] >= ALIGNED_ROW_BITS
        return np.ascontiguousarray(np.packbits(data, axis=-1 if wide else None))
    if data.dtype.kind not in "iu":
        return np.ascontiguousarray(data, data.dtype.newbyteorder("="))
    low, high = int(data.min(initial=0)), int(data.max(initial=0))
    return np.ascontiguousarray(data, np.min_scalar_type(min(low, -high - 1) if low else high))


def _of_bytes(encode: Callable[[bytes], bytes], decode: Callable[[bytes], bytes]) -> Peer:
    return lambda data: Job(narrowest(data).tobytes(), encode, decode)


def _zstd(level: int) -> Peer:
    return _of_bytes(partial(zstandard.compress, level=level), zstandard.decompress)


def _zpaq(data: Data) -> Job:
    import zpaq

    encode = partial(zpaq.compress, level=5, threads=1)
    return Job(narrowest(data).tobytes(), encode, partial(zpaq.decompress, threads=1))


def _pcodec(data: Data) -> Job | None:
    from pcodec import ChunkConfig, standalone

    values = narrowest(data).reshape(-1)
    if values.dtype.kind not in "iuf" or values.itemsize > 8:
        return None
    encode = partial(standalone.simple_compress, config=ChunkConfig(enable_8_bit=True))
    return Job(values, encode, standalone.simple_decompress)


def _blosc2(data: Data) -> Job:
    import blosc2

    values = narrowest(data)
    encode = partial(
        blosc2.compress2,
        codec=blosc2.Codec.ZSTD,
        clevel=5,
        filters=[blosc2.Filter.BITSHUFFLE],
        typesize=values.itemsize,
        nthreads=1,
    )
    return Job(values.tobytes(), encode, partial(blosc2.decompress2, nthreads=1))


def _as_image(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[-1])


def _jbig(data: Data) -> Job | None:
    jbig.library()
    if not is_bits(data) or np.ndim(data) < 2:
        return None
    image = _as_image(np.asarray(data))
    rows = np.ascontiguousarray(np.packbits(image, axis=1))
    return Job(rows, partial(jbig.encode, width=image.shape[1]), jbig.decode, rows.tobytes())


def _jpeg_xl(data: Data, effort: int) -> Job | None:
    from imagecodecs import jpegxl_decode, jpegxl_encode

    values = narrowest(data)
    if values.ndim < 2 or values.dtype not in (np.uint8, np.uint16) or is_bits(data):
        return None
    encode = partial(jpegxl_encode, lossless=True, effort=effort, numthreads=1)
    return Job(_as_image(values), encode, partial(jpegxl_decode, numthreads=1))


def constriction_job(bits: np.ndarray) -> Job:
    """Jeffreys' rule for bits. It encodes in one batch, but must decode value by value."""
    from constriction import stream

    def encode(bits: np.ndarray) -> np.ndarray:
        symbols = bits.astype(np.int32)
        chances = (symbols.cumsum() - symbols + 0.5) / np.arange(1, len(symbols) + 1)
        encoder = stream.queue.RangeEncoder()
        encoder.encode(symbols, stream.model.Bernoulli(perfect=False), chances)
        return encoder.get_compressed()

    def decode(words: np.ndarray) -> np.ndarray:
        read, model = stream.queue.RangeDecoder(words).decode, stream.model.Bernoulli
        ones, decoded = 0, []
        for trial in range(1, len(bits) + 1):
            decoded.append(bit := read(model((ones + 0.5) / trial, perfect=False)))
            ones += bit
        return np.array(decoded, bool)

    return Job(bits, encode, decode)


PEERS: dict[str, Peer] = {
    "zstd-3": _zstd(3),
    "zstd-19": _zstd(19),
    "xz": _of_bytes(lzma.compress, lzma.decompress),
    "bzip2": _of_bytes(bz2.compress, bz2.decompress),
    "zpaq-5": _zpaq,
    "pcodec": _pcodec,
    "blosc2": _blosc2,
    "jbig": _jbig,
    "jxl-3": partial(_jpeg_xl, effort=3),
    "jxl-7": partial(_jpeg_xl, effort=7),
}


def is_installed(name: str) -> bool:
    try:
        PEERS[name](b"")
    except ImportError:
        return False
    return True
