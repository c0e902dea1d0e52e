"""The papers' predictors one value at a time: for forecasting, gambling and the open API."""

import collections
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rcode.api.stepwise import Bins
from rcode.encoder.named import checks, naming
from rcode.errors import OutsideModel
from rcode.exact import LN2, exp
from rcode.theory import parameters, runs
from rcode.theory.histogram import Histogram
from rcode.theory.predictors.numbers import NumberRun
from rcode.theory.sample import Sample

_USUAL_SIZE = 1 << 62
_ROUNDING = 1e-14  # a cdf that is this near to a chance has reached it
_FINEST = parameters.SMALLEST  # ends the search for a real quantile at zero


class Forecaster:
    """A family and a predictor, and what they have learned. It is a `Predictor`.

    With no data to fit to, it needs every parameter given. Predictors that are tuned to the
    number of values need `length`. With `real`, a continuous family gives densities, not bins.
    With `discount`, each update first scales the counts so far, so that the forecast follows drift.
    """

    def __init__(
        self,
        family: Any,
        predictor: Any = None,
        *,
        length: int | None = None,
        real: bool = False,
        discount: float | None = None,
    ) -> None:
        parameters.check_whole("length", length, 1, 1 << 53)
        self._pair = naming.pair_of(family, predictor, length is not None, discount=discount)
        if self._pair.predictor.order:
            raise ValueError("a forecaster has no order: keep one for each context")
        if missing := self._pair.left_out():
            name = self._pair.family.name
            raise ValueError(f"a forecast needs all parameters, as in '{name}:{missing[0]}=2'")
        self._whole = self._pair.family.discrete or not real
        self._family = self._pair.family.core(self._whole)
        rule = self._pair.predictor.rule(self._family, length)
        self._run = runs.plain_run(rule, self._whole, float(self._pair.predictor.discount or 1))
        self._counts: collections.Counter[float] = collections.Counter()
        low, high = self._pair.predictor.value_range(self._family)
        # Integers in this range need no further check, which would cost more than their forecast.
        self._usual = max(low, self._ends[0], -_USUAL_SIZE), min(high, _USUAL_SIZE)
        self.seen = 0
        self.model_bits = 0.0

    def __repr__(self) -> str:
        return f"<Forecaster {self._pair} after {self.seen:,} values>"

    def predict(self) -> Bins:
        """The law of the next value. Bins are single integers unless the law is wide."""
        if not self._whole:
            raise ValueError("real values have a density and no bins: call probability(x)")
        return Bins(*self._run.forecast())

    def probability(self, value: Any) -> Any:
        """q(`value` | the past); for real values a density, and 1 for a first that has no law."""
        return _each(lambda x: exp(self._log_probability(x)), value)

    def log_probability(self, value: Any) -> Any:
        """The natural logarithm of `probability`, which stays finite where that is too small."""
        return _each(self._log_probability, value)

    def cdf(self, value: Any) -> Any:
        """The chance that the next value is at most `value`."""
        return _each(self._cdf, value)

    def quantile(self, chance: Any) -> Any:
        """The least value whose `cdf` reaches `chance`."""
        return _each(self._quantile, chance)

    def update(self, value: Any) -> None:
        """Learn one value, or several in order."""
        if self._is_usual(value):
            self.model_bits += self._run.nats(np.array([value])).item() / LN2
            self.seen += 1
            self._counts[value] += 1
            return
        values = self._checked(value)
        self.model_bits += math.fsum(self._run.nats(values).tolist()) / LN2
        self.seen += values.size
        self._counts.update(values.tolist())

    @property
    def ideal_bits(self) -> float:
        """The length of the values so far under the member that fits them best."""
        if not self.seen:
            return 0.0
        values, counts = map(np.array, zip(*sorted(self._counts.items()), strict=True))
        return Sample(Histogram(values, counts), self._whole).ideal_nats(self._family) / LN2

    @property
    def regret_bits(self) -> float:
        return self.model_bits - self.ideal_bits

    def _log_probability(self, value: float) -> float:
        try:
            return self._run.log_chance(self._checked(value))
        except OutsideModel:
            return -math.inf

    @property
    def _ends(self) -> tuple[float, float]:
        """The least and the greatest value that the law has."""
        family = self._family
        return family.lowest + (self._whole and not family.discrete), family.highest()

    def _cdf(self, x: float) -> float:
        if math.isnan(x):
            raise ValueError("the cdf needs a number, not NaN")
        if not self._whole and isinstance(self._run, NumberRun) and self._run.spells_next:
            raise ValueError("the first real value has no law: update first, or give a range")
        low, high = self._ends
        if x >= min(high, parameters.LARGEST):
            return 1.0
        if x < max(low, -parameters.LARGEST) or (x == low and not self._whole):
            return 0.0
        return min(max(self._run.cdf(float(math.floor(x) if self._whole else x)), 0.0), 1.0)

    def _quantile(self, chance: float) -> float:
        if not 0 <= chance <= 1:
            raise ValueError(f"a quantile's chance must be from 0 to 1, not {chance}")
        if chance in (0, 1):
            end = self._ends[int(chance)]
            return int(end) if self._whole and math.isfinite(end) else end
        wanted = chance * (1 - _ROUNDING)
        below: float = -1
        above: float = 1
        while self._cdf(above) < wanted:
            below, above = above, 16 * above
        while self._cdf(below) >= wanted:
            below, above = 16 * below, below
        if max(-below, above) >= parameters.LARGEST:  # as in the far tails of a first value
            return math.copysign(math.inf, above)
        while True:
            middle = (below + above) // 2 if self._whole else (below + above) / 2
            if middle in (below, above) or (not self._whole and above - below < _FINEST):
                return above
            below, above = (middle, above) if self._cdf(middle) < wanted else (below, middle)

    def _is_usual(self, value: Any) -> bool:
        return type(value) is int and self._whole and self._usual[0] <= value <= self._usual[1]

    def _checked(self, value: Any) -> np.ndarray:
        values = np.asarray(value).reshape(-1)
        if self._is_usual(value):
            return values
        try:
            values = (
                checks.whole_numbers(values, self._pair.family) if self._whole else values * 1.0
            )
            if values.size:
                checks.check(self._pair, values, (values.min(), values.max()), self._whole)
        except OutsideModel as error:
            error.position += self.seen
            raise
        return values


def _each(function: Callable[[Any], Any], values: Any) -> Any:
    """The function of one number, or of each in an array."""
    if isinstance(values, int | float):
        return function(values)
    array = np.asarray(values)
    results = [function(value) for value in array.reshape(-1).tolist()]
    return np.reshape(results, array.shape) if array.ndim else results[0]
