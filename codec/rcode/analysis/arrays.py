"""What a report takes as data."""

import mmap
from typing import Any

import numpy as np

from rcode.api import files, gate


def is_bytes(data: Any) -> bool:
    return isinstance(data, bytes | bytearray | memoryview)


def as_array(data: Any) -> np.ndarray:
    if is_bytes(data):
        return np.frombuffer(files.flat_bytes(data), np.uint8)
    if isinstance(data, str) or hasattr(data, "toarray"):
        hint = ": give its .toarray(), or its .data" if hasattr(data, "toarray") else ""
        raise TypeError(f"a report needs an array or bytes, not {type(data).__name__}{hint}")
    return gate.exact_array(data)


def release(array: Any) -> None:
    """Give back the pages of a read-only memory map that have been read, which would pile up."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and array.mode == "r" and isinstance(array.base, mmap.mmap):
            if hasattr(mmap, "MADV_DONTNEED"):
                array.base.madvise(mmap.MADV_DONTNEED)
            return
        array = array.base
