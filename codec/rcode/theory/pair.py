"""A family with a predictor: which pairs there are, and how one is written."""

import dataclasses
from typing import NamedTuple

from rcode.theory.families.base import Family
from rcode.theory.families.catalog import FAMILIES
from rcode.theory.predictors.base import Strategy
from rcode.theory.predictors.catalog import PREDICTORS


def names() -> list[tuple[str, str]]:
    """Every family with every predictor that applies to it."""
    return [
        (family, predictor)
        for family, family_class in FAMILIES.items()
        for predictor, strategy in PREDICTORS.items()
        if strategy.applies_to(family_class)
    ]


def spelled(choice: Family | Strategy) -> str:
    """The text that users type for `choice`, such as "gaussian:sigma=2"."""
    settings = ",".join(
        f"{name}={'true' if value is True else repr(float(value)).removesuffix('.0')}"
        for name, value in dataclasses.asdict(choice).items()
        if value is not None and value is not False
    )
    return f"{choice.name}:{settings}" if settings else choice.name


class Pair(NamedTuple):
    family: Family
    predictor: Strategy

    def __str__(self) -> str:
        return f"{spelled(self.family)}, {spelled(self.predictor)}"

    def left_out(self) -> list[str]:
        """The family's parameters that only data can supply."""
        return [name for name, value in dataclasses.asdict(self.family).items() if value is None]
