"""What the max level would write."""

from typing import Any, NamedTuple

import numpy as np

from rcode.analysis import arrays
from rcode.api import saving
from rcode.levels import Level

SAMPLE_VALUES = 2**19


class MaxLevel(NamedTuple):
    file_bytes: int
    sample: Any
    share: float

    @property
    def is_exact(self) -> bool:
        return self.share == 1

    def measure(self) -> int:
        return round(len(saving.compress(self.sample, level="max")) / self.share)


def of(data: Any, file_bytes: int, level: Level | None) -> MaxLevel:
    array = arrays.as_array(data)
    if array.size > SAMPLE_VALUES:
        sample = array[: max(1, SAMPLE_VALUES * len(array) // array.size)]
        return MaxLevel(file_bytes, np.array(sample), sample.size / array.size)
    return MaxLevel(file_bytes, bytes(data) if arrays.is_bytes(data) else np.array(data), 1)
