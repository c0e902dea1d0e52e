"""What is known about a block. Each fact is found when a route first asks, at either level."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from rcode.encoder import lags, sampling
from rcode.encoder.codebook.geometry import geometry_of
from rcode.encoder.codebook.survey import BlockSurvey, survey_of
from rcode.encoder.summary import summarise

Fact = TypeVar("Fact")


class Lazy(Generic[Fact]):
    """Like `functools.cached_property`, whose one lock in Python 3.11 makes threads take turns."""

    def __init__(self, find: Callable[[Any], Fact]) -> None:
        self._find = find

    def __get__(self, owner: object, _: object = None) -> Fact:
        fact = owner.__dict__[self._find.__name__] = self._find(owner)
        return fact


class Profile:
    """Of a C-contiguous, native-endian, non-empty array of booleans or integers.

    `values` has lost its axes of length 1, so that no route can depend on them.
    """

    def __init__(self, values: np.ndarray) -> None:
        self.values = np.atleast_1d(values.squeeze()) if 1 in values.shape else values
        self.summary = summarise(self.values)

    @Lazy
    def sorted_sample(self) -> np.ndarray:
        return sampling.sorted_points(self.values)

    @Lazy
    def survey(self) -> BlockSurvey:
        return survey_of(self.values, geometry_of(self.values.shape).channels)

    @Lazy
    def least(self) -> int:
        return int(self.values.min())

    @Lazy
    def greatest(self) -> int:
        return int(self.values.max())

    @Lazy
    def period(self) -> lags.Period | None:
        return lags.period_of(self.values)
