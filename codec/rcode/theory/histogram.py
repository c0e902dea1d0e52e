"""How often each value occurs."""

import dataclasses

import numpy as np

_CHUNK = 1 << 20  # counting widens values to 64 bits, so it takes them a few at a time
_COUNTED_SPAN = 1 << 16  # values within this span are counted directly; wider ones are sorted


@dataclasses.dataclass(frozen=True, eq=False)
class Histogram:
    """The distinct `values`, rising, and their `counts`. Histograms of parts add up."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Histogram":
        flat = values.reshape(-1)
        if flat.dtype == bool:
            ones = np.count_nonzero(flat)
            lowest, counts = np.uint8(0), np.array([flat.size - ones, ones])
        elif flat.dtype.kind in "iu" and flat.size and _span(flat) < _COUNTED_SPAN:
            lowest, counts = flat.min(), np.zeros(_span(flat) + 1, np.int64)
            for start in range(0, flat.size, _CHUNK):
                offsets = np.subtract(flat[start : start + _CHUNK], lowest, dtype=np.int64)
                found = np.bincount(offsets)
                counts[: found.size] += found
        else:
            return cls(*np.unique(flat, return_counts=True))
        present = np.flatnonzero(counts != 0)
        return cls(present.astype(lowest.dtype) + lowest, counts[present])

    def __add__(self, other: "Histogram") -> "Histogram":
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        counts = np.zeros(values.size, np.int64)
        np.add.at(counts, places, np.concatenate([self.counts, other.counts]))
        return Histogram(values, counts)

    def ranks(self, values: np.ndarray) -> np.ndarray:
        """The place of each of `values` among the histogram's."""
        flat = values.reshape(-1)
        if self.values.dtype.kind == "f" or _span(self.values) >= _COUNTED_SPAN:
            return np.searchsorted(self.values, flat)
        table = np.zeros(_span(self.values) + 1, np.int64)
        table[np.subtract(self.values, self.values[0], dtype=np.int64)] = np.arange(
            self.values.size
        )
        return table[np.subtract(flat, self.values[0], dtype=np.int64)]

    def of_symbols(self, symbols: int) -> np.ndarray:
        """The count of each number below `symbols`."""
        return np.bincount(self.values.astype(np.int64), self.counts, symbols)

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def ideal_bits(self) -> float:
        """The length under the best fixed probability for each value."""
        counts, times = np.unique(self.counts, return_counts=True)
        return float(np.sum(times * counts * np.log2(self.size / counts)))


def _span(values: np.ndarray) -> int:
    return int(values.max()) - int(values.min())
