"""What a report takes as data."""

from typing import Any

import numpy as np


def as_array(data: Any) -> np.ndarray:
    if isinstance(data, np.ndarray | np.generic | list | tuple) and not isinstance(data, bytes):
        return np.asarray(data)
    if isinstance(data, bytes | bytearray | memoryview):
        return np.frombuffer(bytes(data), np.uint8)
    hint = ": give its .toarray(), or its .data" if hasattr(data, "toarray") else ""
    raise TypeError(f"a report needs a NumPy array or bytes, not {type(data).__name__}{hint}")
