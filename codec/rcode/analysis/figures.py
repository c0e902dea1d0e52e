"""The figures of a report. This module is free of Numba, so that reports travel cheaply."""

import dataclasses
import functools
from typing import Any

from rcode.analysis import wording
from rcode.theory.histogram import Histogram

MOST_DISTINCT = 2**20  # values in a report's histogram, for a sum of reports to keep one
MOST_SAMPLES = 16  # that it keeps for `max_level_bytes`

_SUMMED = (
    "values",
    "input_bytes",
    "blocks",
    "contexts",
    "parameter_bits",
    "unmodelled_bits",
    "coded_bits",
    "file_bytes",
    "bound_bits",
)
_MODELLED = ("ideal_bits", "model_bits", "minimax_bits")
_DERIVED = ("regret_bits", "frame_bytes", "iid_ideal_bits", "breakdown")


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """How far a code is from the ideal. Reports of parts add up, and `str` explains one.

    A figure that does not apply is None: real values have no coded length, and data that no
    model of numbers takes has no ideal.
    """

    model: str
    family: str | None = None  # if one was named
    values: int = 0
    input_bytes: int = 0
    blocks: int = 0  # each is coded afresh, and has an ideal of its own
    rules: tuple[str, ...] = ()  # that coded each block
    ideal_of: tuple[str, ...] = ()  # the families and the contexts that the ideal belongs to
    contexts: int = 0
    ideal_bits: float | None = 0.0  # −log₂ p(xⁿ | θ̂)
    model_bits: float | None = 0.0  # −log₂ q(xⁿ), with `parameter_bits`
    parameter_bits: int = 0  # to store what was fitted or chosen
    unmodelled_bits: int = 0  # of parts that are stored or left to zstd, which have no ideal
    coded_bits: int | None = 0  # all but the frame
    file_bytes: int | None = 0
    minimax_bits: float | None = 0.0  # the least worst-case regret of any code
    mean_range: tuple[float, float] | None = None  # G, the means that the minimax is taken over
    bound: str | None = None  # the result of the papers that applies
    bound_bits: float | None = None  # what it says of the regret, with `parameter_bits`
    bound_is_proven: bool = False  # or else `bound_bits` is only its leading terms
    histogram: Histogram | None = dataclasses.field(default=None, compare=False)
    # Each is a `max_level.MaxLevel`, which holds a sample of one part of the data.
    max_level: tuple[Any, ...] = dataclasses.field(default=(), compare=False)

    @property
    def regret_bits(self) -> float | None:
        if self.model_bits is None or self.ideal_bits is None:
            return None
        return self.model_bits - self.ideal_bits

    @property
    def frame_bytes(self) -> int | None:
        if self.file_bytes is None or self.coded_bits is None:
            return None
        return self.file_bytes - -(-self.coded_bits // 8)

    @property
    def iid_ideal_bits(self) -> float | None:
        """The length under the best fixed probability for each value, over all of the data."""
        return self.histogram.ideal_bits if self.histogram else None

    @property
    def breakdown(self) -> dict[str, float] | None:
        """Where the file's bits go. They add up to 8 × `file_bytes`."""
        if self.file_bytes is None or self.coded_bits is None:
            return None
        ideal = self.ideal_bits or 0.0
        model = self.parameter_bits if self.model_bits is None else self.model_bits
        return {
            "ideal": ideal,
            "regret": model - ideal - self.parameter_bits,
            "parameters": self.parameter_bits,
            "coder": self.coded_bits - model - self.unmodelled_bits,
            "unmodelled": self.unmodelled_bits,
            "frame": 8 * self.file_bytes - self.coded_bits,
        }

    @functools.cached_property
    def max_level_bytes(self) -> int | None:
        """What level="max" would write, measured on first use; from a sample of large data."""
        if not self.max_level:
            return None
        covered = sum(part.file_bytes for part in self.max_level)
        scale = self.file_bytes / covered if self.file_bytes and covered else 1
        return round(scale * sum(part.measure() for part in self.max_level))

    def __add__(self, other: "Report") -> "Report":
        if not isinstance(other, Report):
            return NotImplemented
        max_level = self.max_level + other.max_level
        max_level = max_level[::2] if len(max_level) > MOST_SAMPLES else max_level
        if not self.blocks or not other.blocks:
            whole, empty = (self, other) if self.blocks else (other, self)
            size = _sum(whole.file_bytes, empty.file_bytes)
            return dataclasses.replace(whole, file_bytes=size, max_level=max_level)
        merged = {name: _sum(getattr(self, name), getattr(other, name)) for name in _SUMMED}
        if self.ideal_bits is not None or other.ideal_bits is not None:
            for name in _MODELLED:
                merged[name] = _sum(self._of_modelled(name), other._of_modelled(name))
        means = self.mean_range and other.mean_range and (*self.mean_range, *other.mean_range)
        both = self.histogram, other.histogram
        are_small = all(each and each.values.size <= MOST_DISTINCT for each in both)
        return dataclasses.replace(
            self,
            **merged,
            model=_common(self.model, other.model),
            rules=self.rules + other.rules,
            ideal_of=tuple(dict.fromkeys(self.ideal_of + other.ideal_of)),
            mean_range=means and (min(means), max(means)),
            bound=self.bound and other.bound and _common(self.bound, other.bound),
            bound_is_proven=self.bound_is_proven and other.bound_is_proven,
            histogram=_sum(*both) if are_small else None,
            max_level=max_level,
        )

    def _of_modelled(self, name: str) -> float | None:
        """A part without an ideal adds nothing to a sum that has one, but for its parameters."""
        if self.ideal_bits is not None:
            return getattr(self, name)
        return self.parameter_bits if name == "model_bits" else 0.0

    def as_dict(self) -> dict[str, Any]:
        """All figures but `max_level_bytes`, which takes time."""
        names = [field.name for field in dataclasses.fields(self) if field.compare]
        return {name: getattr(self, name) for name in (*names, *_DERIVED)}

    def __repr__(self) -> str:
        return f"Report({', '.join(f'{k}={v!r}' for k, v in self.as_dict().items())})"

    def __str__(self) -> str:
        return wording.explained(self)


def _sum(first: Any, second: Any) -> Any:
    return None if first is None or second is None else first + second


def _common(first: str, second: str) -> str:
    ending = " and others"
    return first if first == second else first.removesuffix(ending) + ending
