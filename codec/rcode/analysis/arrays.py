"""What a report takes as data."""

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
