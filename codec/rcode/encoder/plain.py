"""Codes bytes in which no numbers are sought."""

import numpy as np

from rcode.encoder.choice import Level, smallest
from rcode.format.catalog import Coded
from rcode.format.models import stored, zstd

LEAST_BYTES = 256  # fewer do not pay for being taken apart

# zstd spends up to a dozen bytes on every 128 KiB of a long repeat, and those bytes repeat too.
_TWICE_ABOVE_RATIO = 256
_TWICE_ABOVE_BYTES = 64


def encode(data: np.ndarray, level: Level) -> Coded:
    coded = encode_zstd(data)
    if len(coded.payload) >= data.size:
        coded = stored.write(data)
    if level == "max":
        from rcode.encoder.mixing import search

        coded = smallest(coded, search.encode_bytes(data))
    return coded


def encode_zstd(values: np.ndarray, prefix: bytes = b"") -> Coded:
    once = zstd.write(values, prefix)
    if _TWICE_ABOVE_BYTES < len(once.payload) - 1 < stored.plain_size(values) // _TWICE_ABOVE_RATIO:
        return smallest(once, zstd.write_again(once))
    return once


def zstd_size(values: np.ndarray) -> int:
    return len(encode_zstd(values).payload)
