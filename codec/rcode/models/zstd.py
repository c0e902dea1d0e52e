"""Zstandard, for data with repeats and no numeric structure."""

import numpy as np
import zstandard

from rcode.errors import FormatError
from rcode.models import stored
from rcode.models.catalog import Coded, Model

LEVEL = 3  # zstd's own default


def encode(values: np.ndarray, level: int = LEVEL) -> Coded:
    compressor = zstandard.ZstdCompressor(level=level, write_content_size=False)
    return Coded(Model.ZSTD, compressor.compress(stored.plain_bytes(values).data))


def decode(payload: memoryview, out: np.ndarray) -> None:
    try:
        plain = zstandard.ZstdDecompressor().stream_reader(payload).read(stored.plain_size(out))
    except zstandard.ZstdError as error:
        raise FormatError(f"the data is damaged: {error}") from None
    stored.decode(memoryview(plain), out)


def describe(payload: memoryview) -> str:
    return "zstd"
