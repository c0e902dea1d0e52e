"""The figures of a report. This module is free of Numba, so that reports travel cheaply."""

import dataclasses
from typing import Any

from rcode.analysis import wording
from rcode.theory.histogram import Histogram

_SUMMED = (
    "values",
    "input_bytes",
    "blocks",
    "ideal_bits",
    "model_bits",
    "parameter_bits",
    "coded_bits",
    "file_bytes",
    "minimax_bits",
    "bound_bits",
)
_DERIVED = ("regret_bits", "frame_bytes", "iid_ideal_bits")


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
    ideal_bits: float | None = 0.0  # −log₂ p(xⁿ | θ̂)
    model_bits: float | None = 0.0  # −log₂ q(xⁿ), with `parameter_bits`
    parameter_bits: int = 0  # to store the parameters that were fitted
    coded_bits: int | None = 0  # what the coder wrote, without the frame
    file_bytes: int | None = 0
    minimax_bits: float | None = 0.0  # the least worst-case regret of any code
    mean_range: tuple[float, float] | None = None  # G, the means that the minimax is taken over
    bound: str | None = None  # the result of the papers that applies
    bound_bits: float | None = None  # what it says of the regret, with `parameter_bits`
    bound_is_proven: bool = False  # for this length, and not only in the limit
    histogram: Histogram | None = dataclasses.field(default=None, compare=False)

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

    def __add__(self, other: "Report") -> "Report":
        if not isinstance(other, Report):
            return NotImplemented
        if not self.blocks or not other.blocks:
            whole, empty = (self, other) if self.blocks else (other, self)
            return dataclasses.replace(whole, file_bytes=_sum(whole.file_bytes, empty.file_bytes))
        merged = {name: _sum(getattr(self, name), getattr(other, name)) for name in _SUMMED}
        means = self.mean_range and other.mean_range and (*self.mean_range, *other.mean_range)
        return dataclasses.replace(
            self,
            **merged,
            model=_common(self.model, other.model),
            mean_range=means and (min(means), max(means)),
            bound=self.bound and other.bound and _common(self.bound, other.bound),
            bound_is_proven=self.bound_is_proven and other.bound_is_proven,
            histogram=_sum(self.histogram, other.histogram),
        )

    def as_dict(self) -> dict[str, Any]:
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
