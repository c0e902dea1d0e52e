"""The inputs that `rcode compile` writes and reads. A new kernel needs a row that reaches it."""

import gzip
import io
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np

import rcode
from rcode.levels import Level
from rcode_corpora import generators as make

Sample = Callable[[], Any]

_SIZE = 1 << 17
_SIZE_AT_MAX = 1 << 11
_UNSIGNED = ("u1", "u2", "u4", "u8")
_DTYPES = (*_UNSIGNED, "i1", "i2", "i4", "i8", "f4", "f8")


def _text(table: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.savetxt(file, table, "%d", ",")
    return file.getvalue()


def _text_with_words() -> bytes:
    rows = make.poisson(4000).reshape(-1, 2)
    return "".join(f"{'xyz'[a % 3]}-{'w' * b},{a},{b}\n" for a, b in rows.tolist()).encode()


def _labels() -> np.ndarray:
    return make.poisson(400, mean=30).reshape(20, 20).repeat(16, axis=0).repeat(16, axis=1)


def _copied_rows() -> np.ndarray:
    return np.tile(make.poisson(1000, mean=30).reshape(4, -1), (16, 1))


def _mostly_zeros() -> np.ndarray:
    counts = make.poisson(4 * _SIZE, mean=30) * make.bernoulli(4 * _SIZE, p=0.002)
    return counts.reshape(256, -1)


def _as(dtype: str, sample: Sample) -> np.ndarray:
    return sample().astype(dtype)


def _sparse(sample: Sample, change: Callable[[Any], Any] = lambda matrix: matrix) -> Any:
    import scipy.sparse

    return change(scipy.sparse.csr_array(sample()))


def _normalised(matrix: Any) -> Any:
    matrix.data = np.log1p(matrix.data * 1e4 / np.repeat(matrix.sum(1), np.diff(matrix.indptr)))
    return matrix


def _columns_reordered(matrix: Any) -> Any:
    return matrix[:, np.random.default_rng(0).permutation(matrix.shape[1])]


def _rows_shuffled(matrix: Any) -> Any:
    order = np.lexsort((np.random.default_rng(0).random(matrix.nnz), matrix.tocoo().row))
    return type(matrix)((matrix.data[order], matrix.indices[order], matrix.indptr), matrix.shape)


_cells, _contacts = partial(make.single_cell, _SIZE), partial(make.contacts, _SIZE)

# The kernels for these are compiled once for each width of value.
_OF_EACH_WIDTH: list[Sample] = [_labels, _copied_rows, _mostly_zeros, _contacts]

SAMPLES: list[Sample] = [
    *(partial(generator, _SIZE) for generator in make.GENERATORS.values()),
    *(partial(_as, dtype, partial(make.camera, _SIZE)) for dtype in _DTYPES),
    *(partial(_as, dtype, sample) for dtype, sample in product(_UNSIGNED, _OF_EACH_WIDTH)),
    lambda: make.camera(_SIZE) * 0.195,
    lambda: make.bernoulli(1000),
    lambda: make.mask(2 * _SIZE),
    lambda: make.spectrum(_SIZE).tobytes(),
    lambda: _text(make.photons(5000)),
    lambda: gzip.compress(_text(make.photons(5000))),
    _text_with_words,
]
SPARSE_SAMPLES: list[Sample] = [
    partial(_sparse, _contacts),
    *(
        partial(_sparse, _cells, change)
        for change in (_normalised, _columns_reordered, _rows_shuffled)
    ),
]
SAMPLES_AT_MAX: list[Sample] = [
    *(partial(generator, _SIZE_AT_MAX) for generator in make.GENERATORS.values()),
    lambda: _text(make.photons(_SIZE_AT_MAX)),
]


def jobs(level: Level) -> list[Callable[[], None]]:
    """What builds the kernels of the default level, and of `level`."""
    samples = SAMPLES + (SPARSE_SAMPLES if find_spec("scipy") else [])
    at_max = SAMPLES_AT_MAX if level == "max" else []
    return [
        *(partial(round_trip, sample) for sample in samples),
        _undo_each_packing,
        *(partial(round_trip, sample, level="max") for sample in at_max),
    ]


def _undo_each_packing() -> None:
    """Whole files would reach these kernels only where the library for their format is there."""
    from rcode.encoder.packing import unpack
    from rcode.format.packing import Packing
    from rcode.format.transforms.layout.filters import PackedSamples, PngFilters, Shuffle

    for method in Packing:
        unpack(method, b"", [], [], 0).corrections()
    for step in (
        Shuffle(2, 4),
        PngFilters(1, 2, 1),
        *(PackedSamples(bits, 2) for bits in (4, 12, 20, 24)),
    ):
        plain, corrections = step.unpack(np.zeros(step.units[1], np.uint8))
        step.pack(plain.reshape(-1).view(np.uint8), corrections)


def fits_every_family() -> np.ndarray:
    return np.ones(100, np.uint8)


def round_trip(sample: Sample, **options: Any) -> None:
    """Numba compiles a kernel anew for memory that is read-only, so this passes both kinds."""
    data = sample()
    rcode.decompress(bytearray(rcode.compress(data, **options)))
    if isinstance(data, np.ndarray):
        data.flags.writeable = False
    elif isinstance(data, bytes):
        data = bytearray(data)
    rcode.decompress(rcode.compress(data, **options))
