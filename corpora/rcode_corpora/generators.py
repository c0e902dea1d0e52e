"""Seeded imitations of the data that rcode is for.

Each generator is called as `generator(size, seed=0)` and returns about `size` values; the 1-D
ones return exactly `size`. NumPy does not promise the same draws in every release, so a test
that needs fixed bytes must store them.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import default_rng

# Sources of structure


def shape_of(size: int, *proportions: float) -> tuple[int, ...]:
    """A shape of about `size` values whose axes have these proportions."""
    unit = (size / math.prod(proportions)) ** (1 / len(proportions))
    leading = [max(1, round(unit * proportion)) for proportion in proportions[:-1]]
    return (*leading, max(1, round(size / math.prod(leading))))


def _field(rng: np.random.Generator, shape: tuple[int, ...], grain: int) -> np.ndarray:
    """Gaussian noise that is smooth over `grain` steps along every axis."""
    field = rng.standard_normal([length // grain + 2 for length in shape], np.float32)
    for axis, length in enumerate(shape):
        knot, step = np.divmod(np.arange(length), grain)
        weight = (step / grain).astype(np.float32).reshape(-1, *[1] * (len(shape) - axis - 1))
        field = field.take(knot, axis) * (1 - weight) + field.take(knot + 1, axis) * weight
    return field


def _counts(rng: np.random.Generator, rates: np.ndarray, dtype: type[np.integer]) -> np.ndarray:
    """Poisson counts from a counter that saturates."""
    counts = rng.poisson(rates)
    return counts.clip(max=np.iinfo(dtype).max, out=counts).astype(dtype)


def _rank_one(rng: np.random.Generator, rows: int, columns: np.ndarray) -> np.ndarray:
    """Rates that are a weight for each column times a scale for each row."""
    return np.outer(rng.lognormal(0, 0.5, rows).astype(np.float32), columns.astype(np.float32))


# Independent values


def bernoulli(size: int, seed: int = 0, p: float = 0.05) -> np.ndarray:
    return default_rng(seed).random(size) < p


def poisson(size: int, seed: int = 0, mean: float = 3) -> np.ndarray:
    counts = default_rng(seed).poisson(mean, size)
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def geometric(size: int, seed: int = 0, mean: float = 1e6) -> np.ndarray:
    """Gaps between the time tags of a steady source."""
    gaps = default_rng(seed).geometric(1 / (mean + 1), size) - 1
    return gaps.astype(np.min_scalar_type(gaps.max(initial=0)))


def noise(size: int, seed: int = 0) -> np.ndarray:
    """Bytes that nothing can shrink."""
    return default_rng(seed).integers(256, size=size, dtype=np.uint8)


# Bits


def mask(size: int, seed: int = 0) -> np.ndarray:
    """Blobs, as a segmentation gives them."""
    return _field(default_rng(seed), shape_of(size, 1, 1), 24) > 0.5


def volume(size: int, seed: int = 0) -> np.ndarray:
    """A sparse 3-D mask whose slices resemble their neighbours."""
    return _field(default_rng(seed), shape_of(size, 1, 4, 4), 12) > 1


def scan(size: int, seed: int = 0) -> np.ndarray:
    """A page of glyphs from a small font, with ragged edges."""
    rng = default_rng(seed)
    rows, columns = shape_of(size, 4, 3)
    glyphs, height, width = 40, 32, 20
    font = np.zeros((glyphs, height, width), np.float32)
    font[8:, 4:28, 2:18] = [_field(rng, (24, 16), 4) for _ in font[8:]]  # the rest are spaces
    text = rng.integers(glyphs, size=(rows // height + 1, columns // width + 1))
    ink = font[text].swapaxes(1, 2).reshape(len(text) * height, -1)[:rows, :columns]
    return ink + 0.15 * rng.random(ink.shape, np.float32) > 0.4


def spikes(size: int, seed: int = 0) -> np.ndarray:
    """Neurons by time bins. A neuron rests after each spike."""
    rng = default_rng(seed)
    neurons, rest = 8, 5
    raster = np.zeros((neurons, max(1, size // neurons)), bool)
    for train in raster:
        gaps = rest + rng.gamma(3, rng.uniform(5, 40), len(train) // rest + 1)
        times = gaps.cumsum().astype(np.int64)
        train[times[times < len(train)]] = True
    return raster


def fingerprints(size: int, seed: int = 0) -> np.ndarray:
    """Items by features, of which a few are common and most are rare."""
    rng = default_rng(seed)
    rows, columns = shape_of(size, 8, 1)
    rates = _rank_one(rng, rows, rng.beta(0.4, 12, columns))
    return rng.random(rates.shape, np.float32) < rates


def genotypes(size: int, seed: int = 0) -> np.ndarray:
    """Rows that copy one of a few founders, with rare changes."""
    rng = default_rng(seed)
    rows, columns = shape_of(size, 1, 2)
    founders = rng.random((rows // 16 + 1, columns)) < rng.random(columns)
    copies = founders[rng.integers(len(founders), size=rows)]
    return copies ^ (rng.random(copies.shape, np.float32) < 0.01)


# Counts


def photons(size: int, seed: int = 0) -> np.ndarray:
    """A dim image in which most pixels saw nothing."""
    rng = default_rng(seed)
    return _counts(rng, 0.1 * np.exp(2 * _field(rng, shape_of(size, 1, 1), 48)), np.uint16)


def detector_frame(size: int, seed: int = 0) -> np.ndarray:
    """A diffraction frame: a halo and spots, with -1 between modules and -2 at bad pixels."""
    rng = default_rng(seed)
    rows, columns = shape_of(size, 1, 1)
    y, x = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
    rates = 0.5 + 8 * np.exp(-3 * (x * x + y * y))
    rates.flat[rng.integers(rates.size, size=size // 2000)] *= rng.lognormal(3, 1, size // 2000)
    frame = _counts(rng, rates, np.int32)
    frame.flat[rng.integers(frame.size, size=size // 10_000)] = -2
    frame[np.arange(rows) % 200 >= 185] = -1
    frame[:, np.arange(columns) % 500 >= 492] = -1
    return frame


def _peaks(rng: np.random.Generator, channels: int) -> np.ndarray:
    """Narrow lines on a falling background."""
    background = np.exp(-4 * np.arange(channels) / max(1, channels))
    return background * (1 + 60 * np.maximum(_field(rng, (channels,), 6) - 1.5, 0))


def spectrum(size: int, seed: int = 0) -> np.ndarray:
    rng = default_rng(seed)
    return _counts(rng, 500 * _peaks(rng, size), np.uint32)


def spectrum_image(size: int, seed: int = 0) -> np.ndarray:
    """A spectrum at each pixel: y by x by energy."""
    rng = default_rng(seed)
    rows, columns, channels = shape_of(size, 1, 1, 32)
    dose = np.exp(0.5 * _field(rng, (rows, columns), 8))
    return _counts(rng, dose[..., None] * _peaks(rng, channels), np.uint16)


def single_cell(size: int, seed: int = 0) -> np.ndarray:
    """Cells by genes: mostly zeros, and more variable than Poisson counts."""
    rng = default_rng(seed)
    cells, genes = shape_of(size, 1, 16)
    rates = _rank_one(rng, cells, rng.lognormal(-4, 2, genes))
    return _counts(rng, rates * rng.standard_gamma(2, rates.shape, np.float32) / 2, np.uint16)


def bulk_reads(size: int, seed: int = 0) -> np.ndarray:
    """Genes by a few samples: a tall table whose rows differ by orders of magnitude."""
    rng = default_rng(seed)
    samples = 8
    rates = _rank_one(rng, samples, rng.lognormal(3, 2, max(1, size // samples))).T.copy()
    return _counts(rng, rates * rng.standard_gamma(10, rates.shape, np.float32) / 10, np.uint32)


def words(size: int, seed: int = 0) -> np.ndarray:
    """Documents by words, under Zipf's law. A word that occurs tends to occur again."""
    rng = default_rng(seed)
    documents, vocabulary = shape_of(size, 1, 10)
    rates = _rank_one(rng, documents, 20 / (10 + rng.permutation(vocabulary)))
    return _counts(rng, rates * rng.standard_gamma(0.1, rates.shape, np.float32) * 10, np.uint8)


def coverage(size: int, seed: int = 0) -> np.ndarray:
    """How many reads cover each base."""
    rng = default_rng(seed)
    read_length = 50
    started = rng.poisson(0.005 * np.exp(3 * _field(rng, (size + read_length,), 2000))).cumsum()
    return (started[read_length:] - started[:size]).astype(np.uint16)


def contacts(size: int, seed: int = 0) -> np.ndarray:
    """A symmetric contact map that fades away from the diagonal."""
    rng = default_rng(seed)
    bins = np.arange(max(1, math.isqrt(size)), dtype=np.float32)
    upper = np.triu(_counts(rng, 100 / (1 + abs(bins - bins[:, None])), np.uint16))
    return upper + np.triu(upper, 1).T


def periodic(size: int, seed: int = 0) -> np.ndarray:
    """Half-hourly counts with a daily and a weekly pattern."""
    rng = default_rng(seed)
    week = np.outer(rng.uniform(0.6, 1.2, 7), rng.lognormal(5, 0.7, 48))
    return _counts(rng, np.resize(week, size) * np.exp(0.1 * _field(rng, (size,), 500)), np.uint16)


def repeats(size: int, seed: int = 0) -> np.ndarray:
    """Stretches of counts, each a copy of one of a few."""
    rng = default_rng(seed)
    stretches = rng.poisson(20, (16, math.isqrt(size) + 1)).astype(np.uint8)
    return stretches[rng.integers(16, size=stretches.shape[1])].reshape(-1)[:size]


def lattice(size: int, seed: int = 0, step: float = 7.3) -> np.ndarray:
    """Counts times a gain, rounded."""
    return np.rint(step * default_rng(seed).poisson(12, size)).astype(np.uint16)


# Waits and readings


def intervals(size: int, seed: int = 0) -> np.ndarray:
    """Times between beats whose pace drifts."""
    rng = default_rng(seed)
    return np.rint(rng.wald(300 * np.exp(0.1 * _field(rng, (size,), 40)), 3e5)).astype(np.uint16)


def waveform(size: int, seed: int = 0) -> np.ndarray:
    """A converter's readings of a slow and a fast signal, with noise."""
    rng = default_rng(seed)
    signal = 400 * _field(rng, (size,), 300) + 40 * _field(rng, (size,), 12)
    return np.rint(signal + 2 * rng.standard_normal(size, np.float32)).astype(np.int16)


def camera(size: int, seed: int = 0) -> np.ndarray:
    """A raw camera frame: a scene, an offset for each column and read noise."""
    rng = default_rng(seed)
    shape = shape_of(size, 3, 4)
    level = 1000 + rng.normal(0, 3, shape[1]) + 50 * np.exp(_field(rng, shape, 32))
    return np.rint(rng.normal(level, 6)).astype(np.uint16)


CLASSES: dict[str, tuple[Callable[..., np.ndarray], ...]] = {
    "bits": (bernoulli, mask, volume, scan, spikes, fingerprints, genotypes),
    "counts": (
        poisson,
        photons,
        detector_frame,
        spectrum,
        spectrum_image,
        single_cell,
        bulk_reads,
        words,
        coverage,
        contacts,
        periodic,
        repeats,
        lattice,
    ),
    "waits": (geometric, intervals),
    "readings": (waveform, camera),
    "bytes": (noise,),
}
GENERATORS = {generator.__name__: generator for group in CLASSES.values() for generator in group}
