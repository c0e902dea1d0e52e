import io
import math

import numpy as np
import pytest
import xxhash
import zstandard

import rcode
from frames import assert_identical, counts, noise, npy_bytes, small_blocks
from rcode.encoder import split
from rcode.format.container import layout, npy


def test_a_frame_built_from_the_specification_decodes():
    header = bytes.fromhex("c19d 01 23 02 02 02")  # ARRAY of uint16, shape (2, 2)
    seed = xxhash.xxh3_64_intdigest(header)

    def block(content, position, last):
        check = (xxhash.xxh3_64_intdigest(content, (seed + position) % 2**64) + last) % 2**32
        return (
            bytes([last << 7, len(content), len(content)]) + check.to_bytes(4, "little") + content
        )

    blob = header + block(b"\1\0\2\0", 0, 0) + b"\xc1\xb6\4" + block(b"\3\0\0\1", 4, 1)
    assert_identical(rcode.decompress(blob), np.array([[1, 2], [3, 256]], np.uint16))


def test_a_short_vector_has_13_bytes_of_frame():
    blob = rcode.compress(counts(1000))
    [block] = rcode.info(blob).blocks
    assert len(blob) - block.payload_bytes == 13


@pytest.mark.parametrize("size", [0, 1, 1000, 300_000])
def test_nothing_grows_by_more_than_the_bound(size):
    values = noise(2 * size)
    for data in (values.tobytes(), npy_bytes(values), values.view(">u2").reshape(1, -1, 1)):
        assert len(rcode.compress(data)) <= 1.0001 * memoryview(data).nbytes + 64


@pytest.mark.parametrize("period", [1, 1000, 1_900_000])
def test_repeats_across_blocks_cost_no_more_than_with_zstd(period):
    array = np.resize(noise(period), 9_000_000)
    with small_blocks(3_000_000):
        blob = rcode.compress(array)
    assert len(blob) <= 1.02 * len(zstandard.compress(array.data, 3)) + 32
    assert_identical(rcode.decompress(blob), array)
    assert_identical(rcode.ArrayReader(io.BytesIO(blob))[-5:], array[-5:])


def test_repeats_of_bits_across_blocks_of_odd_sizes():
    array = np.resize(noise(400_000) < 50, 9_000_003)
    with small_blocks(3_000_001):
        blob = rcode.compress(array)
    assert len(blob) <= 1.02 * len(zstandard.compress(np.packbits(array).data, 3)) + 32
    assert_identical(rcode.decompress(blob), array)


@pytest.mark.parametrize("shape", [(101,), (7, 9), (3, 50), (2, 5, 7), (2, 3, 41, 1), (40, 1, 1)])
def test_blocks_are_even_sub_arrays_that_cover_the_array(shape):
    array = np.arange(math.prod(shape)).reshape(shape)
    parts = [array[index] for index, _ in split.cuts(shape, 20)]
    assert np.array_equal(np.concatenate(parts, axis=None), array.ravel())
    assert max(part.size for part in parts) <= 20
    assert max(map(len, parts)) - min(map(len, parts)) <= 1
    assert [layout.block_shape(shape, part.size) for part in parts] == [p.shape for p in parts]


@pytest.mark.parametrize(
    "array",
    [
        np.array(1.5),
        counts(12),
        np.asfortranarray(counts(3, 1234)),
        *(np.zeros((2,), [("x" * length, ">i2")]) for length in range(1, 66, 4)),
    ],
)
def test_the_usual_npy_header_is_numpys(array):
    header = npy.usual_header(array.dtype, array.shape, array.flags.fnc)
    assert header + array.tobytes("A") == npy_bytes(array)


def test_a_npy_file_costs_one_byte_more_than_its_array():
    array = counts(30, 40)
    assert len(rcode.compress(npy_bytes(array))) == len(rcode.compress(array)) + 1


def test_an_unusual_npy_header_is_kept():
    file = io.BytesIO()
    np.lib.format.write_array(file, counts(5, 6), version=(2, 0))
    blob = rcode.compress(file.getvalue())
    assert rcode.decompress(blob) == file.getvalue()
    assert_identical(rcode.load(io.BytesIO(blob)), counts(5, 6))


def test_a_pickled_npy_file_is_kept_as_bytes_and_never_loaded():
    data = npy_bytes(np.array([{}], object))
    assert rcode.decompress(rcode.compress(data)) == data
    with pytest.raises(ValueError, match="Object arrays"):
        rcode.load(io.BytesIO(rcode.compress(data)))


def test_joined_frames_of_bytes_give_joined_bytes():
    parts = [b"one", b"", npy_bytes(counts(9)), b"two"]
    assert rcode.decompress(b"".join(map(rcode.compress, parts))) == b"".join(parts)


def test_joined_arrays_are_not_taken_for_one():
    with pytest.raises(rcode.FormatError, match=r"rcode\.load"):
        rcode.decompress(rcode.compress(counts(3)) * 2)


def test_info_tells_frames_and_blocks():
    with small_blocks(100):
        blob = rcode.compress(counts(30, 10)) + rcode.compress(b"abc")
    found = rcode.info(blob)
    assert [(frame.kind, frame.shape) for frame in found.frames] == [
        ("array", (30, 10)),
        ("bytes", (3,)),
    ]
    assert [block.original_bytes for block in found.blocks] == [200, 200, 200, 3]
    assert (found.original_bytes, found.compressed_bytes) == (603, len(blob))
