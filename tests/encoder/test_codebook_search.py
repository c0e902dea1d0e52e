"""The search for a codebook plan, the size of dense blocks, and the short way for one block."""

import math
from unittest import mock

import numpy as np
import pytest
from numpy.random import default_rng

import rcode
from blocks import checked
from codebook_specimens import by_search, random_array
from frames import assert_identical, blocks_of, flipped
from rcode.encoder import density, writing
from rcode.format.container import lone
from rcode_corpora import generators

# The sizes at which the search or the geometry changes its ways.
SIZES = (32, 64, 2**8, 2**10, 2**11, 2**13, 2**14, 2**15, 2**16, 2**18, 2**20)


def size_of(values):
    return len(checked(by_search(values), values).payload)


@pytest.mark.parametrize("first", range(0, 1200, 200))
def test_awkward_arrays_come_back(first):
    for seed in range(first, first + 200):
        assert size_of(random_array(default_rng(seed))), seed


@pytest.mark.parametrize("size", SIZES)
def test_sizes_around_each_threshold_come_back(size):
    rng = default_rng(size)
    tails = [
        (),
        (2,),
        (16,),
        (17,),
        (47,),
        (48,),
        (192,),
        (5, 3),
        (64, 64),
        (3, 4, 5),
        (size // 4,),
    ]
    for tail in tails[:: 1 if size < 2**16 else 3]:
        for more in (-1, 0, 1):
            shape = max(size // math.prod(tail) + more, 1), *tail
            assert_identical(rcode.decompress(rcode.compress(a := random_array(rng, shape))), a)
            assert size_of(a), shape


def noise_bytes(size, deviation):
    return size * math.log2(deviation * math.sqrt(2 * math.pi * math.e)) / 8


def noisy(values, deviation=3):
    return np.rint(default_rng(1).normal(values, deviation)).astype(np.uint16)


def scene(*shape):
    """Each pixel has a level of its own, which no neighbour in the frame tells."""
    return default_rng(0).uniform(1000, 1500, shape)


def least_bytes(copies, pixels):
    """The first copy of the scene, and then each other as its difference from the one before."""
    return pixels * math.log2(500) / 8 + noise_bytes((copies - 1) * pixels, 3 * math.sqrt(2))


@pytest.mark.parametrize("channels", [2, 3, 4, 16])
def test_a_colour_is_predicted_from_the_others(channels):
    image = noisy(scene(150, 200, 1).repeat(channels, axis=2))
    assert size_of(image) < 1.04 * least_bytes(channels, 150 * 200)


@pytest.mark.parametrize("rows", [2, 3, 8])
def test_a_long_row_is_predicted_from_the_one_above(rows):
    assert size_of(noisy(scene(1, 50_001).repeat(rows, axis=0))) < 1.04 * least_bytes(rows, 50_001)


def test_a_large_frame_is_predicted_from_the_one_before():
    frames = noisy(scene(1, 1100, 1000).repeat(4, axis=0))
    assert len(rcode.compress(frames)) < 1.04 * least_bytes(4, 1100 * 1000)


@pytest.mark.parametrize("frames", [16, 32, 64])
def test_a_still_scene_is_learnt_from_many_frames(frames):
    movie = noisy(scene(1, 128, 160).repeat(frames, axis=0))
    assert size_of(movie) < 0.97 * least_bytes(frames, 128 * 160)


def test_a_marker_costs_little_more_than_its_outline():
    image = generators.camera(90_000).astype(np.int32)
    hidden = np.arange(image.shape[1]) % 100 < 50
    assert size_of(np.where(hidden, -(2**31), image)) < 1.05 * hidden.mean() * size_of(image) + 200


def block_values(array, **options):
    return [block.size // array.itemsize for block in blocks_of(rcode.compress(array, **options))]


def test_dense_values_get_an_even_number_of_equal_small_blocks():
    assert block_values(generators.poisson(4_500_000)) == [1_125_000] * 4
    assert block_values(generators.poisson(4_500_000).reshape(-1, 1500)) == [2_250_000] * 2


@pytest.mark.parametrize(
    "make",
    [
        lambda counts: counts[: 3 * 2**20 - 1],
        lambda counts: counts * (counts > 6),
        lambda counts: counts.astype(np.float32),
        lambda counts: np.resize(counts[:100_000], counts.size),
        lambda counts: counts.reshape(2048, -1) + counts.reshape(2048, -1).T,
    ],
    ids=["few", "sparse", "floats", "repeated", "symmetric"],
)
def test_other_arrays_keep_the_usual_blocks(make):
    assert density.most_values(make(generators.poisson(2**22)), 2**23) == 2**23


def test_frames_stay_together_only_if_they_are_alike():
    unrelated = generators.poisson(2**23).reshape(32, 512, 512)
    alike = unrelated + 8 * unrelated[0]
    assert density.most_values(unrelated, 2**23) == 4 * 512 * 512
    assert density.most_values(alike, 2**23) == density.FRAMES * 512 * 512


LONE = {
    "bits": generators.mask(900),
    "one value": np.array([7], "i8"),
    "series": generators.waveform(300),
    "image": generators.photons(4096),
    "axes of 1": generators.poisson(60).reshape(1, 6, 1, 10),
    "floats": generators.poisson(200).astype("f4"),
    "largest": generators.poisson(density.SMALL_BLOCK),
}


@pytest.mark.parametrize("name", LONE)
def test_one_block_is_written_and_read_as_the_general_way_does(name):
    blob = rcode.compress(array := LONE[name])
    with mock.patch.object(writing, "_is_lone_block", return_value=False) as asked:
        assert rcode.compress(array) == blob
    assert asked.called
    assert_identical(lone.decode(blob, None), array)


def outcome(blob, max_bytes):
    try:
        data = rcode.decompress(blob, max_bytes=max_bytes)
    except rcode.FormatError as error:
        return type(error), str(error)
    return data if isinstance(data, bytes) else (data.dtype, data.shape, data.tobytes())


@pytest.mark.parametrize("name", ["one value", "axes of 1", "bits", "floats"])
def test_one_damaged_block_gives_the_general_ways_error(name):
    blob, size = rcode.compress(LONE[name]), LONE[name].nbytes
    blobs = [flipped(blob, *divmod(bit, 8)) for bit in range(8 * len(blob))]
    blobs += [blob[:length] for length in range(len(blob))] + [blob + b"\0", blob * 2]
    for case in [(blob, size), (blob, size - 1), (blob, None), *((each, 2**20) for each in blobs)]:
        with mock.patch.object(lone, "decode", return_value=None):
            expected = outcome(*case)
        assert outcome(*case) == expected


def test_headers_that_start_alike_are_told_apart():
    arrays = [generators.poisson(12 * n).reshape(3, 4, n) for n in range(1, 300)]
    for array in arrays + arrays[::-1]:
        assert_identical(rcode.decompress(rcode.compress(array)), array)
