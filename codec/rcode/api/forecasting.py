"""The papers' predictors one value at a time: for forecasting, gambling and the open API."""

import collections
import math
from typing import Any

import numpy as np

from rcode.api.stepwise import Bins
from rcode.encoder.named import checks, naming
from rcode.errors import OutsideModel
from rcode.exact import LN2
from rcode.theory import parameters
from rcode.theory.histogram import Histogram
from rcode.theory.pair import run_of
from rcode.theory.sample import Sample

_USUAL_SIZE = 1 << 62


class Forecaster:
    """A family and a predictor, and what they have learned. It is a `Predictor`.

    With no data to fit to, it needs every parameter given. Predictors that are tuned to the
    number of values need `length`. With `real`, a continuous family gives densities, not bins.
    """

    def __init__(
        self, family: Any, predictor: Any = None, *, length: int | None = None, real: bool = False
    ) -> None:
        parameters.check_whole("length", length, 1, 1 << 53)
        self._pair = naming.pair_of(family, predictor, length_is_known=length is not None)
        if missing := self._pair.left_out():
            name = self._pair.family.name
            raise ValueError(f"a forecast needs all parameters, as in '{name}:{missing[0]}=2'")
        self._whole = self._pair.family.discrete or not real
        self._family = self._pair.family.core(self._whole)
        self._run = run_of(self._pair.predictor.rule(self._family, length), self._whole)
        self._counts: collections.Counter[float] = collections.Counter()
        low, high = self._pair.predictor.value_range(self._family)
        # Integers in this range need no further check, which would cost more than their forecast.
        least = self._family.lowest + (not self._family.discrete)
        self._usual = max(low, least, -_USUAL_SIZE), min(high, _USUAL_SIZE)
        self.seen = 0
        self.model_bits = 0.0

    def __repr__(self) -> str:
        return f"<Forecaster {self._pair} after {self.seen:,} values>"

    def predict(self) -> Bins:
        """The law of the next value. Bins are single integers unless the law is wide."""
        if not self._whole:
            raise ValueError("real values have a density and no bins: call probability(x)")
        return Bins(*self._run.forecast())

    def probability(self, value: float) -> float:
        """q(`value` | the past); for real values a density, and 1 for a first that has no law."""
        try:
            return self._run.chance(self._checked(value))
        except OutsideModel:
            return 0.0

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
