import io
import subprocess
import sys

import numpy as np
import pytest

import rcode
from frames import assert_identical, counts
from rcode import wire
from rcode.container import block, split
from rcode.container.header import Header, Kind
from rcode.container.writing import FrameWriter
from rcode.models import zstd
from rcode.models.catalog import MAX_BLOCK_VALUES, Coded, Model
from rcode.models.choice import Settings

BYTE = np.dtype(np.uint8)


def frame_of_zeros(header, block_size, is_sound):
    """A frame made without the memory or the time that its content would take."""
    zeros = np.zeros(block_size if is_sound else 0, np.uint8)
    coded = zstd.encode(zeros) if is_sound else Coded(Model.ZSTD, b"")
    parts = [header.pack()]
    for position in range(0, header.nbytes, block_size):
        digest = block.digest(zeros, header.seed(), position)
        encoded = block.Encoded(position, block_size, block.Form.VALUES, coded, digest)
        is_last = position + block_size == header.nbytes
        parts += [block.pack_fields(header, encoded, not position, is_last), coded.payload]
    return b"".join(parts)


@pytest.mark.parametrize("data", [counts(50, 20), counts(1000).tobytes()])
def test_max_bytes_is_exact(data):
    blob = rcode.compress(data)
    assert bytes(rcode.decompress(blob, max_bytes=2000)) == bytes(data)
    with pytest.raises(rcode.FormatError, match="limit is 1,999"):
        rcode.decompress(blob, max_bytes=1999)


def test_max_bytes_covers_all_frames_of_a_stream():
    with rcode.open(io.BytesIO(rcode.compress(bytes(600)) * 2), max_bytes=1000) as file:
        assert file.read(500) == bytes(500)
        for _ in range(2):
            with pytest.raises(rcode.FormatError, match="limit"):
                file.read()


@pytest.mark.parametrize(
    "shape", [(MAX_BLOCK_VALUES + 1,), (2**40, 2**20), (2**62, 2**62, 0), (1,) * 65]
)
def test_a_tiny_file_that_declares_a_huge_array_is_refused(shape):
    blob = Header(Kind.ARRAY, BYTE, shape).pack() + b"\x80" + wire.varint(0) + bytes(4)
    with pytest.raises(rcode.FormatError, match=r"limit|larger than|out of range"):
        rcode.decompress(blob)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_an_array_larger_than_memory_is_refused():
    script = """if True:
        import resource, sys, rcode
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        try:
            rcode.decompress(sys.stdin.buffer.read())
        except rcode.FormatError as error:
            print(error)
    """
    blob = frame_of_zeros(Header(Kind.VECTOR, BYTE, (2**34,)), MAX_BLOCK_VALUES, is_sound=False)
    result = subprocess.run(
        [sys.executable, "-c", script], input=blob, capture_output=True, check=True
    )
    assert b"more than fits in memory" in result.stdout


def test_positions_past_32_bits():
    shape = (2**16 + 2**8, 2**16)
    assert sum(count for _, count in split.cuts(shape, 2**24)) == 2**32 + 2**24
    blob = frame_of_zeros(Header(Kind.ARRAY, BYTE, shape), 2**24, is_sound=True)
    assert rcode.info(blob).original_bytes == 2**32 + 2**24
    assert_identical(rcode.ArrayReader(io.BytesIO(blob))[-1], np.zeros(2**16, np.uint8))


def test_64_dimensions():
    array = counts(2, *[1] * 62, 3)
    assert_identical(rcode.decompress(rcode.compress(array)), array)


def test_an_array_must_begin_with_its_first_row():
    parts = []
    with FrameWriter(Header(Kind.ROWS, BYTE, (1, 4)), parts.append, Settings(), 1) as frame:
        frame.add_values(np.zeros(4, np.uint8))
    with pytest.raises(rcode.FormatError, match="first rows"):
        rcode.decompress(b"".join(parts))
