"""Symbols of an alphabet: the multi-dimensional case."""

import dataclasses

from rcode.theory import parameters
from rcode.theory.families.base import Family

MAX_SYMBOLS = 1 << 20


@dataclasses.dataclass(frozen=True)
class Categorical(Family):
    """The numbers from 0 to `symbols` − 1, each with a probability of its own."""

    name = "categorical"

    symbols: int = parameters.FITTED

    def __post_init__(self) -> None:
        parameters.check_whole("symbols", self.symbols, 2, MAX_SYMBOLS)

    def highest(self) -> float:
        return self.symbols - 1

    def alphabet(self) -> int:
        return int(self.symbols)
