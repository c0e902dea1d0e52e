"""Repeats that span blocks, which a block coded alone would pay for again."""

import numpy as np

from rcode.models import zstd
from rcode.models.catalog import Coded, Model

PREFIX_BYTES = 2**21  # as far as zstd looks back at its default level

_NEEDLE_BYTES = 2**12  # too long to recur by chance, even in sparse data
_PROBE_BYTES = 2**17
_LEAST_SAVING = 0.01  # a chained block is lost with the one before, and slices need both


def chained(content: np.ndarray, previous: np.ndarray, alone: Coded) -> Coded | None:
    """`content` coded as the sequel of `previous`, if that is clearly smaller than `alone`."""
    prefix = previous[-PREFIX_BYTES:].tobytes()
    probe = content[:_PROBE_BYTES]
    if alone.model != Model.ZSTD and not _recurs(probe, prefix):
        return None
    if 2 * len(zstd.encode(probe, prefix=prefix).payload) > len(zstd.encode(probe).payload):
        return None
    coded = zstd.encode(content, prefix=prefix)
    return coded if len(coded.payload) < (1 - _LEAST_SAVING) * len(alone.payload) else None


def _recurs(probe: np.ndarray, prefix: bytes) -> bool:
    start = int(np.argmax(probe != probe[0]))  # an opening run would be found anywhere
    return start > 0 and probe[start : start + _NEEDLE_BYTES].tobytes() in prefix
