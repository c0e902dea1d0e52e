"""Finds repeats that span blocks, which a block coded alone would pay for again."""

import numpy as np

from rcode.encoder import plain
from rcode.format.catalog import Coded, Model
from rcode.format.models import stored

_NEEDLE_BYTES = 2**12  # too long to recur by chance, even in sparse data
_PROBE_BYTES = 2**17
_LEAST_SAVING = 0.01  # a chained block is lost with the one before, and slices need both
CHAIN_BYTES = 2**27  # a slice decodes its chain from the start, at some GB/s


def ends_chain(position: int, previous_size: int) -> bool:
    """Whether an array's block must stand alone. Places decide, as blocks are coded in parallel."""
    return position // CHAIN_BYTES > (position - previous_size) // CHAIN_BYTES


def chained(units: np.ndarray, prefix: bytes, alone: Coded) -> Coded | None:
    """`units` coded as the sequel of `prefix`, if that is clearly smaller than `alone`."""
    probe = stored.plain_bytes(units[: 8 * _PROBE_BYTES])[:_PROBE_BYTES]
    if alone.model != Model.ZSTD and not _recurs(probe, prefix):
        return None
    if 2 * len(plain.encode_zstd(probe, prefix=prefix).payload) > len(
        plain.encode_zstd(probe).payload
    ):
        return None
    coded = plain.encode_zstd(units, prefix=prefix)
    return coded if len(coded.payload) < (1 - _LEAST_SAVING) * len(alone.payload) else None


def _recurs(probe: np.ndarray, prefix: bytes) -> bool:
    start = int(np.argmax(probe != probe[0]))  # an opening run would be found anywhere
    return start > 0 and probe[start : start + _NEEDLE_BYTES].tobytes() in prefix
