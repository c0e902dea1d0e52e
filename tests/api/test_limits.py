import io
import sys

import numpy as np
import pytest

import rcode
from blocks import checked
from frames import assert_identical, counts
from processes import python
from rcode.encoder import split
from rcode.encoder.choice import Settings
from rcode.encoder.mixing.search import encode_values as encode_by_mixing
from rcode.encoder.writing import FrameWriter
from rcode.format import wire
from rcode.format.catalog import MAX_BLOCK_VALUES, Coded, Model
from rcode.format.container import block
from rcode.format.container.header import Header, Kind
from rcode.format.models import zstd
from rcode.format.models.lanes import recipe as lanes
from rcode.format.models.mixing import header as mixing
from rcode.format.transforms.parts import with_dtype
from specimens import forged

BYTE = np.dtype(np.uint8)


def frame_of_zeros(header, block_size, is_sound):
    """A frame made without the memory or the time that its content would take."""
    zeros = np.zeros(block_size if is_sound else 0, np.uint8)
    coded = zstd.write(zeros) if is_sound else Coded(Model.ZSTD, b"")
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


def refusal_within_2_gb(blob):
    """The error's message. The cap on processor time is there to fail rather than to hang."""
    if sys.platform != "linux":
        pytest.skip("needs RLIMIT_AS")
    script = """if True:
        import resource, sys, rcode
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
        try:
            rcode.decompress(sys.stdin.buffer.read(), threads=1)
        except rcode.FormatError as error:
            print(error)
    """
    return python("-c", script, given=blob, OPENBLAS_NUM_THREADS="1").decode()


def test_an_array_larger_than_memory_is_refused():
    blob = frame_of_zeros(Header(Kind.VECTOR, BYTE, (2**34,)), MAX_BLOCK_VALUES, is_sound=False)
    assert "more than fits in memory" in refusal_within_2_gb(blob)


def slow_mixing():
    """The most values, contexts and selectors, and 32 decisions a value that cost no bits."""
    lines = b"set histories 1\nset table 23\n" + b"context node\n" * 32 + b"select node\n" * 8
    header = mixing.MixingHeader(mixing.MixingPlan("empty", amendment=lines), top=2**32 - 1)
    return Model.MIXING, mixing.write_header(header) + bytes(40)


def slow_lanes():
    node = lanes.Node(((lanes.Tap(lanes.VALUES, 0, 1), 0.0),) * 31)
    recipe = lanes.LaneRecipe(1, lanes.Walk.BANDS, 0, lanes.Learning(9, 0, 0), (node,) * 15)
    return Model.LANES, lanes.write(recipe) + b"\xff" * 400


def wide_text():
    """A table of two cells a byte, in 64 bits, whose constant part is as large again."""
    part = Coded(Model.PALETTE, b"\0" + Coded(Model.STORED, bytes(8)).nested())
    return Model.TEXT, wire.varint(2 * MAX_BLOCK_VALUES, 1, 0) + with_dtype(part, np.dtype("i8"))


HOSTILE = [
    (slow_mixing, "u4", "too short"),
    (slow_lanes, "?", "out of range"),
    (wide_text, "u1", "fits in memory"),
]


@pytest.mark.parametrize(("make", "dtype", "cause"), HOSTILE)
def test_a_tiny_file_with_a_costly_model_is_refused(make, dtype, cause):
    assert cause in refusal_within_2_gb(forged(MAX_BLOCK_VALUES, *make(), dtype))


def test_decisions_count_towards_the_work_of_a_mixing_block():
    with pytest.raises(rcode.FormatError, match="too short"):
        rcode.decompress(forged(2**20, *slow_mixing(), "u4"))


def test_a_mixing_block_is_padded_to_its_work():
    values = np.arange(2**21) == 5
    coded = checked(encode_by_mixing(values), values)
    assert coded.payload.endswith(bytes(9))
    with pytest.raises(rcode.FormatError, match="too short"):
        checked(coded._replace(payload=coded.payload[:-1]), values)


def test_parts_cannot_multiply_a_block():
    steps = zstd.write(np.zeros(2**16, np.uint8))
    for _ in range(2):
        steps = Coded(Model.TRANSPOSED, steps.nested())
    with pytest.raises(rcode.FormatError, match="parts are larger"):
        rcode.decompress(forged(1, Model.PALETTE, wire.varint(2**16 - 1) + steps.nested()))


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
