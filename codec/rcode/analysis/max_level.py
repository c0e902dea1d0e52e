"""What the max level would write: measured whole if that is quick, and else from a sample."""

from typing import Any, NamedTuple

import numpy as np

from rcode.analysis import arrays
from rcode.analysis.readers import mapped
from rcode.api import saving
from rcode.encoder import floats, sampling
from rcode.levels import Level

# Work is in microseconds on a fast core, roughly. It is worked out and never timed, so that the
# answer is the same on every machine.
WHOLE_WORK = 1_000_000
SAMPLE_WORK = 600_000
_BIT_WORK, _VALUE_WORK = 0.06, 0.15
_CHANGE_WORK = 0.9  # for a value that differs from the one before
_BYTE_WORK = 1.5  # for data that is not known to hold integers
_STRETCHES, _STRETCH_VALUES = 64, 2**10


class MaxLevel(NamedTuple):
    """Made with a report, from a copy of the data or of a sample, and measured on demand."""

    file_bytes: int  # of that report
    sample: Any = None  # or None if the file is `max`'s own
    # With a true sample: the default level's size for all the data, or the data to find it from.
    default: Any = None

    @property
    def is_exact(self) -> bool:
        return self.default is None

    def measure(self) -> int:
        if self.sample is None:
            return self.file_bytes
        size = size_at(self.sample, "max")
        if self.is_exact:
            return size
        # The ratio of the levels varies far less from place to place than either size does.
        default = (
            self.default if isinstance(self.default, int) else size_at(self.default, "default")
        )
        return round(default * size / size_at(self.sample, "default"))


def of(data: Any, file_bytes: int, level: Level | None) -> MaxLevel:
    """`level` is the one that the file was written at, if any."""
    if level == "max":
        return MaxLevel(file_bytes)
    array, is_bytes = arrays.as_array(data), arrays.is_bytes(data)
    ordered = array.T if array.flags.fnc else array  # as `compress` takes it
    has_integers = not is_bytes and _has_integers(ordered)
    work = _work(ordered) if has_integers else _BYTE_WORK * array.nbytes
    if work <= WHOLE_WORK:
        return MaxLevel(file_bytes, bytes(data) if is_bytes else array.copy("A"))
    size = max(1, int(array.size * SAMPLE_WORK / work))
    if is_bytes:
        sample: Any = array[:size].tobytes()  # a file's structure is announced at its start
    elif array.dtype.kind in "biuf":
        sample = sampling.patches(ordered.squeeze(), size).copy()
    else:
        sample = ordered.flat[:size]
    mapped.release(array)
    return MaxLevel(file_bytes, sample, file_bytes if level else data)


def _has_integers(array: np.ndarray) -> bool:
    if array.dtype.kind != "f":
        return array.dtype.kind in "biu"
    return bool(array.size) and floats.share_not_whole(array) == 0


def _work(array: np.ndarray) -> float:
    if array.size < _STRETCHES * _STRETCH_VALUES:
        return array.size
    runs = sampling.stretches(array, _STRETCHES, _STRETCH_VALUES)
    changes = np.mean(runs[:, 1:] != runs[:, :-1])
    return array.size * (
        (_BIT_WORK if array.dtype == bool else _VALUE_WORK) + _CHANGE_WORK * changes
    )


def size_at(data: Any, level: Level) -> int:
    size = 0

    def count(part: bytes) -> None:
        nonlocal size
        size += len(part)
        mapped.release(data)

    saving.write_data(data, count, saving.settings_for(level), None)
    return size
