"""What zstd sees of a chained block, and of the block before it."""

import numpy as np

from rcode.format.container.header import Header

_PREFIX_BYTES = 2**21  # as far as zstd looks back at its default level


def units_of(content: np.ndarray, header: Header) -> np.ndarray:
    """What zstd gets: bytes, or booleans, in which it finds repeats only once they are packed."""
    return content.view(bool) if header.dtype.kind == "b" else content


def prefix_of(previous: np.ndarray, header: Header) -> bytes:
    if header.dtype.kind != "b":
        return previous[-_PREFIX_BYTES:].tobytes()
    count = 8 * min(_PREFIX_BYTES, previous.size // 8)  # whole bytes, up to the very end
    return np.packbits(previous[previous.size - count :]).tobytes()
