"""The inputs that `rcode compile` writes and reads. A new kernel needs a row that reaches it."""

import gzip
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import rcode
from rcode.levels import Level
from rcode_corpora import generators as make

Sample = Callable[[], Any]

_SIZE = 1 << 17
_SIZE_AT_MAX = 1 << 11


def _text(table: np.ndarray, form: str = "%d") -> bytes:
    file = io.BytesIO()
    np.savetxt(file, table, form, ",")
    return file.getvalue()


def _labels(dtype: str) -> np.ndarray:
    return (
        make.poisson(400, mean=30)
        .astype(dtype)
        .reshape(20, 20)
        .repeat(16, axis=0)
        .repeat(16, axis=1)
    )


def _typed(dtype: str) -> np.ndarray:
    return make.camera(_SIZE).astype(dtype)


def _copied(dtype: str) -> np.ndarray:
    return np.tile(make.poisson(1000, mean=30).astype(dtype).reshape(4, -1), (16, 1))


SAMPLES: list[Sample] = [
    *(partial(generator, _SIZE) for generator in make.GENERATORS.values()),
    *(partial(_typed, dtype) for dtype in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4")),
    *(partial(_labels, dtype) for dtype in ("u1", "u2", "u4", "u8")),
    *(partial(_copied, dtype) for dtype in ("u1", "u2", "u4", "u8")),
    lambda: _typed("i2") * 0.195,
    lambda: gzip.compress(_text(make.photons(5000))),
    lambda: _text(make.photons(5000)),
    lambda: make.spectrum(_SIZE).tobytes(),
]
SAMPLES_AT_MAX: list[Sample] = [
    *(partial(generator, _SIZE_AT_MAX) for generator in make.GENERATORS.values()),
    lambda: _text(make.photons(_SIZE_AT_MAX)),
]


def samples(level: Level) -> list[Sample]:
    return SAMPLES if level == "default" else SAMPLES_AT_MAX


def repack_every_way() -> None:
    """Whole files would reach these kernels only where the library for their format is there."""
    from rcode.encoder.packing import unpack
    from rcode.format.packing import Packing

    for method in Packing:
        unpack(method, b"", [], [], 0).corrections()


def fits_every_family() -> np.ndarray:
    return np.ones(100, np.uint8)


def round_trip(make: Sample, **options: Any) -> None:
    """Numba compiles a kernel anew for memory that is read-only, so this passes both kinds."""
    data = make()
    rcode.decompress(bytearray(rcode.compress(data, **options)))
    if isinstance(data, np.ndarray):
        data.flags.writeable = False
    rcode.decompress(
        rcode.compress(bytearray(data) if isinstance(data, bytes) else data, **options)
    )
