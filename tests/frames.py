"""What the tests of frames share."""

import contextlib
import io
from unittest import mock

import numpy as np

import rcode
from rcode.encoder import split
from rcode.format.container import reading
from rcode.format.container.source import Source


@contextlib.contextmanager
def small_blocks(values):
    with (
        mock.patch.multiple(split, BLOCK_VALUES=values, BLOCK_BYTES=8 * values),
        mock.patch("rcode.kernels.batches.BATCH_BYTES", 3 * values),
    ):
        yield


def in_blocks(data, values=8):
    with small_blocks(values):
        return rcode.compress(data)


def counts(*shape, seed=0):
    return np.random.default_rng(seed).poisson(3, shape).astype(np.uint16)


def noise(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8)


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def blocks_of(blob):
    source = Source(blob)
    return [
        block
        for header in reading.headers(source)
        for block in reading.frame_blocks(source, header)
    ]


def flipped(blob, byte, bit=0):
    damaged = bytearray(blob)
    damaged[byte] ^= 1 << bit
    return bytes(damaged)


def assert_identical(restored, original):
    assert type(restored) is np.ndarray
    assert (restored.dtype, restored.shape) == (original.dtype, original.shape)
    assert restored.tobytes() == original.tobytes()


class Pipe(io.RawIOBase):
    """Cannot seek, and gives a few bytes at a time."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._data.readinto(memoryview(buffer)[:1000])
