"""The same information costs about the same, however it is held."""

import math

import numpy as np
import pytest
from scipy import ndimage

import rcode
from rcode_corpora import generators

HEADERS = 48  # bytes that a transform and a longer shape may add


def size(values):
    values = np.ascontiguousarray(values)
    blob = rcode.compress(values)
    assert rcode.decompress(blob).tobytes() == values.tobytes()
    return len(blob)


def scene(rng, *shape):
    field = ndimage.gaussian_filter(rng.normal(size=shape), 6)
    return field / field.std()


def haplotypes(rng, sites=800, count=400):
    """Mosaics of twelve founders, sites by haplotypes."""
    founders = rng.random((sites, 12)) < rng.beta(0.4, 1.5, (sites, 1))
    stretch = np.cumsum(rng.random((sites, count)) < 0.003, axis=0)
    source = np.take_along_axis(rng.integers(12, size=(sites, count)), stretch, axis=0)
    return np.take_along_axis(founders, source, axis=1).astype(np.int8)


def ticks(rng, count=40_000, amplitude=60):
    return np.rint(amplitude * (scene(rng, count) + rng.normal(0, 0.05, count))).astype(np.int32)


def channels(rng):
    return np.rint(rng.normal(0, 5, (5000, 12))).astype(np.int16)


def cells(rng):
    return rng.poisson(rng.lognormal(0, 0.5, (100, 1)) * rng.lognormal(-1, 1.5, 1500))


def weeks(rng):
    timetable = rng.poisson(rng.gamma(1, 4, 672))
    return (timetable + (rng.random((40, 672)) < 0.08)).astype(np.uint8)


def with_gaps(rng, floats):
    return np.where(np.arange(floats.size) // 500 % 9 == 4, np.nan, floats).astype(floats.dtype)


# The friendly form, and the same as people hold it.
CASES = {
    "ploidy last": (haplotypes, lambda _, x: x.reshape(len(x), -1, 2)),
    "ploidy in the middle": (haplotypes, lambda _, x: x.reshape(len(x), -1, 2).swapaxes(1, 2)),
    "ploidy first": (haplotypes, lambda _, x: np.moveaxis(x.reshape(len(x), -1, 2), 2, 0)),
    "ploidy of samples in rows": (haplotypes, lambda _, x: x.reshape(len(x), -1, 2).swapaxes(0, 1)),
    "labels with an axis of one": (
        lambda rng: ndimage.label(scene(rng, 24, 64, 64) > 0.4)[0].astype("u8") * 1_000_003,
        lambda _, x: x[:, None, ..., None],
    ),
    "an offset for each channel": (channels, lambda rng, x: x * 12 + rng.integers(-90, 90, 12)),
    "a baseline for each channel": (channels, lambda rng, x: x + rng.integers(-9000, 9000, 12)),
    "a gain for each channel": (channels, lambda rng, x: x * rng.integers(2, 40, 12)),
    "a gain for each row": (lambda rng: channels(rng).T, lambda _, x: x * np.c_[2:14]),
    "a rounded gain for each channel": (
        channels,
        lambda rng, x: np.rint(x * rng.uniform(2, 40, 12)).astype("i2"),
    ),
    "a unit for each channel": (
        channels,
        lambda rng, x: (x * rng.uniform(0.1, 1, 12) + rng.normal(size=12)).astype("f4"),
    ),
    "a unit in float32": (ticks, lambda _, x: x.astype("f4") * np.float32(0.195)),
    "a unit in float64": (ticks, lambda rng, x: x * rng.random()),
    "a unit in float64, cut to float32": (ticks, lambda rng, x: (x * rng.random()).astype("f4")),
    "a unit in float16": (ticks, lambda _, x: (x * 0.3).astype("f2")),
    "a unit and an offset": (
        ticks,
        lambda _, x: x.astype("f4") * np.float32(0.01) - np.float32(2.7315),
    ),
    "a unit in two steps": (ticks, lambda _, x: (x + 13) * 1402.882 / 8192),
    "standardised": (ticks, lambda _, x: (x - x.mean()) / x.std()),
    "decimals": (lambda rng: ticks(rng, amplitude=10**5), lambda _, x: x / 1000),
    "a unit of 24-bit readings": (
        lambda rng: ticks(rng, amplitude=10**6),
        lambda _, x: x * 2.98e-7,
    ),
    "a unit and gaps": (ticks, lambda rng, x: with_gaps(rng, x * 0.195)),
    "fractions of each row's total": (cells, lambda _, x: x / x.sum(1, keepdims=True)),
    "a weekly period": (weeks, lambda _, x: x.ravel()),
    "a period that is cut short": (weeks, lambda _, x: x.ravel()[:-300]),
    "a period in two columns": (
        lambda rng: weeks(rng).repeat(2, 0).reshape(40, -1),
        lambda _, x: x.reshape(-1, 2),
    ),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("make", "disguise"), CASES.values(), ids=CASES)
def test_a_disguise_costs_little(make, disguise, seed):
    rng = np.random.default_rng(seed)
    friendly = make(rng)
    assert size(disguise(rng, friendly)) <= 1.06 * size(friendly) + HEADERS


def test_rows_with_few_distinct_values_cost_their_ranks():
    counts = cells(np.random.default_rng(0))
    normalised = np.log1p(counts / counts.sum(1, keepdims=True) * 1e4).astype(np.float32)
    distinct = sum(np.unique(row).size for row in counts)
    assert size(normalised) <= 1.06 * (size(counts) + 4 * distinct)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u8"])
@pytest.mark.parametrize("originals", [5, 150])
def test_near_copies_of_distant_rows_cost_their_changes(dtype, originals):
    rng = np.random.default_rng(0)
    first = rng.integers(2 if dtype == "?" else 100, size=(originals, 400)).astype(dtype)
    choices, changes = rng.integers(originals, size=300), rng.random((300, 400)) < 0.02
    table = np.concatenate([first, first[choices] ^ changes])
    assert size(table) <= 1.12 * (size(first) + size(choices) + size(changes)) + HEADERS


def test_runs_cost_their_lengths_and_their_values():
    rng = np.random.default_rng(0)
    levels, lengths = rng.integers(200, size=5000).astype("u1"), rng.geometric(0.1, 5000)
    assert size(levels.repeat(lengths)) <= 1.06 * (size(levels) + size(lengths))


def test_one_wide_stray_does_not_hide_copied_columns():
    pairs = haplotypes(np.random.default_rng(0)).astype(np.int32)
    dosages = pairs[:, ::2] + pairs[:, 1::2]
    most = 1.06 * size(dosages)
    dosages[300, 7] = -9999
    assert size(dosages) <= most


def test_a_sparse_square_is_not_symmetric_for_its_zeros():
    square = generators.bernoulli(256**2, p=0.02).reshape(256, 256)
    square[0, -1] = True
    assert "symmetric" not in rcode.info(rcode.compress(square)).blocks[0].description


def test_floats_of_every_kind_survive_on_a_lattice():
    rng = np.random.default_rng(0)
    for dtype in ("f2", "f4", "f8"):
        limits, values = np.finfo(dtype), (ticks(rng) * 0.3).astype(dtype)
        values[::5000] = (
            np.nan,
            -np.nan,
            np.inf,
            -np.inf,
            -0.0,
            limits.max,
            limits.smallest_subnormal,
            0.1,
        )
        assert size(values) < 1.2 * size(ticks(rng)) + 200


def changed(rng, values):
    values = values.copy()
    values.flat[rng.integers(values.size)] = rng.integers(2 if values.dtype == bool else 100)
    return values


def short_axis(rng, values):
    """The last axis as two, of which the second is short."""
    return values.reshape(*values.shape[:-1], -1, 2) if values.shape[-1] % 2 == 0 else values


# Each keeps the information, or all but a few bytes of it.
CHANGES = {
    "add an axis": lambda rng, x: np.expand_dims(x, rng.integers(x.ndim + 1)),
    "split an axis": short_axis,
    "transpose": lambda _, x: x.T if x.ndim == 2 else x,
    "shift": lambda rng, x: x.astype(np.int64) + rng.integers(-(10**6), 10**6),
    "scale": lambda rng, x: x.astype(np.int64) * rng.integers(2, 1000),
    "negate": lambda _, x: -x.astype(np.int64),
    "widen": lambda _, x: x.astype(np.int64),
    "make floats": lambda _, x: x.astype(np.float64),
    "give a unit": lambda rng, x: x * rng.random(),
    "change one value": changed,
    "scale, then change one value": lambda rng, x: changed(rng, x.astype(np.int64) * 16),
}


# Repeats at any distance are left to zstd, whose size depends on how they are held.
@pytest.mark.parametrize("name", sorted(set(generators.GENERATORS) - {"repeats"}))
def test_size_barely_moves(name):
    seed = sum(name.encode())
    rng, values = np.random.default_rng(seed), generators.GENERATORS[name](100_000, seed=seed)
    most = 1.12 * size(values) + HEADERS
    sizes = {change: size(apply(rng, values)) for change, apply in CHANGES.items()}
    assert not {
        change: round(found / most * 1.12, 2) for change, found in sizes.items() if found > most
    }


def disguised_at_random(rng):
    """Several structures at once, in any shape and dtype, wrapping round where they do not fit."""
    shape = rng.choice([1, 2, 3, 9, 17, 40, 64, 130, 1100], rng.integers(1, 5)).tolist()
    while math.prod(shape) > 60_000:
        shape.pop()
    values = rng.poisson(rng.choice([0.001, 0.05, 1, 30]), shape)
    steps = [
        lambda x: np.resize(x.flat[: rng.integers(1, 700)], x.shape),
        lambda x: x[rng.integers(min(len(x), 4), size=len(x))],
        lambda x: x.cumsum(rng.integers(x.ndim)),
        lambda x: x * rng.integers(-50, 50, x.shape[-1]),
        lambda x: x * (rng.integers(-(2**62), 2**62) >> rng.integers(63)),
        lambda x: x + (rng.integers(-(2**63), 2**63) >> rng.integers(63)),
        lambda x: x + x.T if x.shape == x.T.shape else x > 0,
        lambda x: np.where(rng.random(x.shape) < 2 / x.size, rng.integers(-(2**63), 2**63), x),
    ]
    for step in rng.integers(len(steps), size=rng.integers(5)):
        values = steps[step](values).astype(np.int64)
    dtype = np.dtype(
        rng.choice(["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
    )
    with np.errstate(all="ignore"):
        units = 10.0 ** rng.integers(-320, 300) if rng.random() < 0.2 else rng.random(shape[-1])
        return (values * units if dtype.kind == "f" else values).astype(dtype)


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_any_mixture_of_disguises_is_restored(first):
    for seed in range(first, first + 100):
        values = disguised_at_random(np.random.default_rng(seed))
        assert size(values) <= values.nbytes + 64, seed
