"""Plain bytes, and streams of them as other programs pack them."""

import io
import struct
import subprocess
import zlib

import imagecodecs
import numpy as np
from PIL import Image

from rcode.encoder.packing import DeflatePieces, unpack
from rcode.format.packing import Packing, pack


def table(size, seed=0):
    chance = np.random.default_rng(seed)
    rows = chance.zipf(1.3, (size // 6 + 1, 3)) % 1000
    return "".join(f"{a},{b},{c}\n" for a, b, c in rows).encode()[:size]


def image(size, seed=0):
    chance = np.random.default_rng(seed)
    return chance.poisson(300 + 280 * np.sin(np.arange(size // 2) / 90)).astype("<u2").tobytes()


def labels(size, seed=0):
    chance = np.random.default_rng(seed)
    lengths = chance.geometric(0.02, size // 20)
    return np.repeat(chance.integers(0, 5, len(lengths), "u1"), lengths).tobytes()[:size]


def mixture(size, seed=0):
    noise = np.random.default_rng(seed).bytes(size // 4)
    return table(size // 4, seed) + noise + image(size // 4, seed) + labels(size // 4, seed)


def by_zlib(plain, level=6, window=15, memory=8, strategy=0, flush=zlib.Z_NO_FLUSH, step=2**30):
    packer = zlib.compressobj(level, zlib.DEFLATED, -window, memory, strategy)
    starts = range(0, len(plain), step)
    parts = [packer.compress(plain[at : at + step]) + packer.flush(flush) for at in starts]
    return b"".join(parts) + packer.flush()


def by_gzip(plain, option):
    return subprocess.run(["gzip", f"-{option}"], input=plain, capture_output=True).stdout[10:-8]


def by_zlib_ng(plain, level):
    return bytes(imagecodecs.zlibng_encode(plain, level))[2:-4]


def by_libdeflate(plain, level):
    return bytes(imagecodecs.deflate_encode(plain, level, raw=True))


def by_libtiff(plain, compression, width=500):
    """The strips of a grey image."""
    file = io.BytesIO()
    picture = Image.frombytes("L", (width, len(plain) // width), plain)
    picture.save(file, "TIFF", compression=compression)
    tags, data = Image.open(file).tag_v2, file.getvalue()
    return [data[start : start + size] for start, size in zip(tags[273], tags[279], strict=True)]


def byte_offset(values):
    """From the definition in the imgCIF dictionary."""
    parts = []
    for difference in np.diff(np.array([0, *values], object)):
        for code, escape in (("b", 2**7), ("h", 2**15), ("i", 2**31), ("q", 2**63)):
            parts.append(
                struct.pack(f"<{code}", difference if abs(difference) < escape else -escape)
            )
            if abs(difference) < escape:
                break
    return b"".join(parts)


WRITERS = {
    Packing.DEFLATE: by_zlib,
    Packing.LZW: lambda plain: bytes(imagecodecs.lzw_encode(plain)),
    Packing.PACKBITS: lambda plain: bytes(imagecodecs.packbits_encode(plain)),
    Packing.BYTE_OFFSET: lambda plain: byte_offset(np.frombuffer(plain, "<i4").tolist()),
}


def unpacked(method, streams, most_bytes=2**24):
    sizes = [len(stream) for stream in streams]
    ends = np.cumsum(sizes)
    return unpack(method, b"".join(streams), ends - sizes, ends, most_bytes)


def repacked(method, found, corrections):
    sizes = found.plain_sizes, found.packed_sizes
    return pack(method, found.plain.tobytes(), *sizes, corrections, found.history).tobytes()


def cost(method, streams, plain):
    """The corrections over the packed size, once both directions have been checked."""
    found = unpacked(method, streams)
    assert found.plain.tobytes() == plain
    corrections = found.corrections()
    assert repacked(method, found, corrections) == b"".join(streams)
    return len(corrections) / sum(map(len, streams))


def pieces_of(stream, most_plain, most_packed=2**30):
    pieces, start = DeflatePieces(), 0
    while piece := pieces.take(stream[start : start + most_packed], most_plain):
        start += piece.packed_sizes[0]
        yield piece


def deflate_cost(stream, plain):
    return cost(Packing.DEFLATE, [stream], plain)
