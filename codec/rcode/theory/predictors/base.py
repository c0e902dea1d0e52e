"""What every predictor has in common.

A `Strategy` is what a user names and a file stores. For one family and one length it builds a
rule, which is the record that kernels run.
"""

import dataclasses
import math
from typing import Any, ClassVar

import numpy as np

from rcode.kernels.records import Record, inlined
from rcode.theory import contexts, parameters
from rcode.theory.families import minimax
from rcode.theory.families.base import Family, Scalar
from rcode.theory.laws import Law

MAX_ORDER = 32
MIN_DISCOUNT = 1e-6
FORGOTTEN = 1e-100  # a discounted count below this is zero, and so never a denormal
QUICK_MEAN = 128  # up to this mean, counting up from zero is the quickest way to a value


@dataclasses.dataclass(frozen=True)
class Strategy:
    """A way to predict. Its fields are its parameters; those left at None are fitted or unused.

    With `order`, each run of that many earlier values has a predictor of its own. With
    `discount`, each value first scales the counts so far.
    """

    name: ClassVar[str]
    is_conjugate: ClassVar[bool] = False  # whether it is a posterior, which takes any real counts

    order: int | None = dataclasses.field(default=None, kw_only=True)
    discount: float | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        parameters.check_whole("order", self.order, 0, MAX_ORDER)
        parameters.check("discount", self.discount, MIN_DISCOUNT, 1)
        if self.discount not in (None, 1) and not self.is_conjugate:
            raise ValueError(
                f"{self.name} takes no discount: use jeffreys, tilted, endpoint or forward"
            )

    @property
    def is_conditioned(self) -> bool:
        return bool(self.order) or self.discount not in (None, 1)

    def keys(self, values: np.ndarray, labels: np.ndarray | None) -> np.ndarray | None:
        """What tells the values' contexts apart, if there are several."""
        return contexts.markov_keys(values.reshape(-1), int(self.order)) if self.order else labels

    @classmethod
    def applies_to(cls, family: type[Family]) -> bool:
        return True

    def value_range(self, family: Any) -> tuple[float, float]:
        """The values that it can code."""
        return family.lowest, family.highest()

    def mean_range(self, family: Any) -> tuple[float, float]:
        """G: the means for which it is designed."""
        return family.lowest, family.highest()

    def spells_first(self, family: Any) -> bool:
        """Whether the first value has no law, and is sent as an Elias word."""
        return False

    def rule(self, family: Any, length: int | None) -> Any:
        """Its rule for `length` values, which may not be known."""
        raise NotImplementedError

    def known_length(self, length: int | None) -> int:
        if length is None:
            raise ValueError(f"{self} needs to know how many values will come: give length=")
        return length


@dataclasses.dataclass(frozen=True)
class Ranged(Strategy):
    """A strategy with a range from `low` to `high`."""

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("low", "high"):
            if getattr(self, name) not in (-math.inf, math.inf):
                parameters.check(name, getattr(self, name))
        if self.low is not None and self.high is not None and not self.low < self.high:
            raise ValueError(f"low must be less than high, but they are {self.low} and {self.high}")

    def mean_range(self, family: Any) -> tuple[float, float]:
        whole_space = family.lowest, family.highest()
        low = whole_space[0] if self.low is None else self.low
        high = whole_space[1] if self.high is None else self.high
        if not isinstance(family, Scalar) and (low, high) != whole_space:
            raise ValueError(f"{family.name} symbols have no order, so leave out low and high")
        if not whole_space[0] <= low < high <= whole_space[1]:
            raise ValueError(
                f"the range [{low:g}, {high:g}] of {self.name} must lie within the family's"
                f" [{whole_space[0]:g}, {whole_space[1]:g}]"
            )
        return float(low), float(high)

    def has_finite_integral(self, family: Any) -> bool:
        return math.isfinite(minimax.log_jeffreys_integral(family, *self.mean_range(family)))

    def require_finite_integral(self, family: Any) -> None:
        if not self.has_finite_integral(family):
            low, high = self.mean_range(family)
            raise ValueError(
                f"{self.name} cannot spread over the {family.name} means [{low:g}, {high:g}]:"
                " give it a narrower range with low= and high="
            )


@dataclasses.dataclass(frozen=True)
class NumberRule(Record):
    """Gives the law of the next number from the count and the sum of those before."""

    family: Any
    opens_spelled: bool  # see `Strategy.spells_first`

    def law(self, seen: float, total: float, scratch: np.ndarray) -> Law:
        raise NotImplementedError

    def log_density(self, law: Law, x: float) -> float:
        raise NotImplementedError

    @inlined
    def zero_mass(self, seen: float, total: float) -> tuple[float, float]:
        """q(0) and the `parameter` of `mass_ratio`; or zeros, if that way is not open."""
        return 0.0, 0.0

    def mass_ratio(self, seen: float, parameter: float, x: float) -> float:
        """q(x + 1)/q(x)."""
        return 0.0

    def is_costly(self) -> bool:
        """Whether a value can take long to decode and yet cost next to no bits."""
        return not self.family.discrete


@dataclasses.dataclass(frozen=True)
class SymbolRule(Record):
    """Gives each symbol a weight from the counts so far. Probabilities are in proportion."""

    coupled: ClassVar[bool] = False  # whether one symbol's weight depends on another's count

    symbols: int

    def weight_of(self, count: float) -> float:
        raise NotImplementedError

    def weight(self, counts: np.ndarray, symbol: int) -> float:
        return self.weight_of(counts[symbol])


@dataclasses.dataclass(frozen=True)
class Additive(SymbolRule):
    """The mixture under a Dirichlet prior: each count plus a constant."""

    constant: float

    def weight_of(self, count: float) -> float:
        return count + self.constant
