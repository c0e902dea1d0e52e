"""The default level: what it chooses, and how small that is."""

import lzma
import math

import numpy as np
import pytest
import zstandard

import rcode
from rcode_corpora import generators

LEFT_TO_MAX = {"genotypes", "periodic", "repeats"}


def restored(values):
    """The compressed size and the model's description, once the round trip is checked."""
    blob = rcode.compress(values)
    back = rcode.decompress(blob)
    assert back.dtype == values.dtype
    assert np.array_equal(back, values)
    return len(blob), rcode.info(blob).blocks[0].description


def poisson_bits(values, rates):
    log_factorials = np.array([math.lgamma(count + 1) for count in range(int(values.max()) + 1)])
    return np.sum(rates - values * np.log(rates) + log_factorials[values]) / math.log(2)


@pytest.mark.parametrize("seed", range(4))
def test_independent_values_are_within_three_thousandths_of_the_ideal(seed):
    bits, counts = generators.bernoulli(10**6, seed), generators.poisson(10**6, seed)
    share = bits.mean()
    ideal = -bits.size * (share * math.log2(share) + (1 - share) * math.log2(1 - share))
    assert 8 * restored(bits)[0] <= 1.003 * ideal
    assert 8 * restored(counts)[0] <= 1.003 * poisson_bits(counts, counts.mean())


@pytest.mark.parametrize("shape", [(400, 900), (1000, 2500)])
def test_row_and_column_rates_are_learned(shape):
    rng = np.random.default_rng(0)
    rates = np.outer(rng.lognormal(0, 0.5, shape[0]), rng.lognormal(-3.5, 1.5, shape[1]))
    counts = rng.poisson(rates).astype(np.uint16)
    assert 8 * restored(counts)[0] <= 1.08 * poisson_bits(counts, rates)


@pytest.mark.parametrize("name", sorted(set(generators.GENERATORS) - LEFT_TO_MAX))
def test_simulated_data_is_about_as_small_as_with_xz_or_smaller(name):
    values = generators.GENERATORS[name](200_000, seed=3)
    plain = np.packbits(values) if values.dtype == bool else values
    assert restored(values)[0] <= 1.02 * len(lzma.compress(plain.tobytes()))


def counts(*shape):
    return np.random.default_rng(5).poisson(3, shape)


def marked(marker, dtype):
    values = counts(300, 300).astype(dtype)
    values[100:120], values[:, 150:160] = marker, marker
    return values


@pytest.mark.parametrize(
    ("values", "model"),
    [
        (counts(300, 300) * 1000 + 7, "step 1000"),
        (np.round(counts(300, 300) * 7.3).astype(np.int16), "palette"),
        (counts(300, 300) + 2**40, "lattice"),
        (np.cumsum(counts(90_000) + 10**6) + 2**60, "differences"),
        (counts(30_000, 3), "codebook"),
        (marked(-1, np.int32), "marker"),
        (marked(65535, np.uint16), "marker"),
        (marked(-9999, np.int16), "marker"),
        (marked(2**64 - 1, np.uint64), "marker"),
        (
            np.where(counts(300, 300) > 12, np.uint64(2**63), counts(300, 300).astype("u8")),
            "halves",
        ),
    ],
)
def test_disguised_counts_cost_about_what_plain_ones_do(values, model):
    size, description = restored(values)
    assert model in description
    assert size <= 1.02 * restored(counts(90_000))[0]


def test_multiples_of_a_step_cost_what_the_multipliers_do():
    multipliers = np.random.default_rng(0).geometric(1e-4, 20_000)
    size, description = restored(multipliers * 1000 - 5)
    assert description.startswith("step 1000")
    assert size <= restored(multipliers)[0] + 32


@pytest.mark.parametrize("side", [16, 17, 31, 200, 201])
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i8"])
def test_a_symmetric_matrix_is_coded_once(side, dtype):
    square = (counts(side, side) - 3).clip(0).astype(dtype)
    mirrored = np.triu(square) | np.triu(square).T
    size, description = restored(mirrored)
    if side >= 200:
        assert description.startswith("symmetric")
        assert size < 0.53 * restored(square)[0]
    mirrored[side - 2, 1] = not mirrored[side - 2, 1]
    assert restored(mirrored)[0] <= size + 72  # mostly the plan of the corrections


@pytest.mark.parametrize("width", [32, 33, 63, 511, 512, 513, 1030])
@pytest.mark.parametrize("inverted", [False, True])
def test_images_of_any_width(width, inverted):
    rows, columns = np.ogrid[:300, :width]
    image = (np.sin(rows / 9 + columns / 31) * np.cos(columns / 7 - rows / 50) > 0.3) ^ inverted
    image ^= np.random.default_rng(width).random(image.shape) < 0.001
    size, description = restored(image)
    assert description.startswith("edges")
    assert size < len(lzma.compress(np.packbits(image).tobytes()))


@pytest.mark.parametrize("dtype", ["?", "u1", "i8"])
@pytest.mark.parametrize("transpose", [False, True])
def test_columns_that_copy_one_another_piece_by_piece(dtype, transpose):
    rng = np.random.default_rng(0)
    founders = rng.integers(2 if dtype == "?" else 3, size=(2000, 8))
    pieces = np.cumsum(rng.random((2000, 300)) < 0.003, axis=0)
    copied = np.take_along_axis(rng.integers(8, size=(pieces.max() + 1, 300)), pieces, 0)
    table = np.take_along_axis(founders, copied, 1).astype(dtype)
    table = np.ascontiguousarray(table.T if transpose else table)
    size, description = restored(table)
    assert "sorted" in description
    assert size < 0.4 * np.packbits(table != 0).size


def test_a_mask_costs_the_same_in_any_dtype():
    mask = generators.mask(300_000)
    for values in (mask.astype(np.uint8) * 255, mask.astype(np.int64), np.where(mask, -3, 9)):
        assert restored(values)[0] <= restored(mask)[0] + 32


def test_noise_hidden_from_the_sample_of_a_mask_survives():
    mask = generators.mask(300_000).astype(np.uint8)
    mask[1, 1] = 7
    restored(mask)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8"])
@pytest.mark.parametrize("shape", [(70_001,), (3, 30_001), (301, 299), (30, 40, 63)])
def test_very_sparse_values_at_the_very_ends(dtype, shape):
    rng = np.random.default_rng(1)
    values = (rng.integers(-100, 100, shape) * (rng.random(shape) < 0.001)).astype(dtype)
    values.flat[[0, -1]] = 1
    assert restored(values)[1].startswith(("sparse rows", "subsets"))


@pytest.mark.parametrize("period", [7, 1000, 150_000])
@pytest.mark.parametrize("source", [generators.poisson, generators.bernoulli, generators.noise])
def test_long_repeats_are_as_small_as_with_zstd(source, period):
    values = np.resize(source(period), 3_000_000)
    plain = np.packbits(values) if values.dtype == bool else values
    assert restored(values)[0] <= 1.02 * len(zstandard.compress(plain.tobytes(), 3)) + 32


def label_image(shape, labels=60):
    """The nearest of some seeds, and background far from all."""
    rng = np.random.default_rng(0)
    cells = np.indices(shape).reshape(len(shape), -1, 1)
    distances = (
        (cells - rng.uniform(0, np.c_[list(shape)], (len(shape), labels))[:, None]) ** 2
    ).sum(0)
    nearest = np.where(
        distances.min(1) < np.median(distances.min(1)) * 2, distances.argmin(1) + 1, 0
    )
    return nearest.reshape(shape)


@pytest.mark.parametrize("shape", [(300, 301), (20, 50, 64)])
@pytest.mark.parametrize("dtype", ["i1", "u2", "u8"])
def test_label_images(shape, dtype):
    names = np.random.default_rng(1).integers(2**63, size=61).astype(dtype)
    labels = names[label_image(shape)]
    size, description = restored(labels)
    assert description.startswith("regions")
    assert size < 0.6 * len(lzma.compress(labels.tobytes()))
    report = rcode.report(labels)
    assert report.model_bits <= report.coded_bits <= 8 * size


def test_identifiers_cost_their_choice_and_one_copy_each():
    rng = np.random.default_rng(0)
    identifiers = rng.choice(rng.integers(2**63, size=4096), 200_000)
    assert restored(identifiers)[0] < 1.01 * (200_000 * 12 / 8 + 4096 * 8)


@pytest.mark.parametrize("shape", [(36, 3, 5, 13), (14, 11, 6, 3), (177, 5, 27), (2, 3, 9000)])
def test_heavy_tails_in_small_planes(shape):
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.lognormal(3, 2, shape[1:]), shape).astype(np.uint32)
    assert restored(values)[0] < values.nbytes / 3


def test_runs_of_one_length_cost_their_places():
    starts = np.cumsum(np.random.default_rng(0).geometric(1 / 1500, 2000) + 40)
    coverage = np.zeros(starts[-1] + 40, np.uint8)
    coverage[starts[:, None] + np.arange(36)] = 1 + np.arange(36) // 18
    assert (
        restored(coverage)[0]
        < 1.5 * 2000 * np.log2(1500 * np.e) / 8 + restored(coverage[coverage > 0])[0]
    )
