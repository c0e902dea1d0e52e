"""Xie and Barron's mixture: Jeffreys, and a little mass near each face of the simplex."""

import dataclasses
import math
from typing import Any

import numpy as np

from rcode import exact
from rcode.theory.families.base import Family
from rcode.theory.families.bernoulli import Bernoulli
from rcode.theory.families.categorical import Categorical
from rcode.theory.predictors.base import Strategy, SymbolRule

MAX_SYMBOLS = 4  # for more, the tilted prior has the smaller regret

_REFUTED = 32  # a face whose symbol has come this often has no weight left that a double shows


@dataclasses.dataclass(frozen=True)
class Faces(SymbolRule):
    """Face i holds symbol i at probability `eta`, and mixes over the other symbols."""

    coupled = True

    eta: float
    prior_odds: float  # of each face against the interior

    def face_odds(self, count: float, seen: float) -> float:
        """The posterior odds against the interior, for a face whose symbol came `count` times."""
        whole, face = self.symbols / 2, (self.symbols - 1) / 2
        held = count * exact.log(self.eta) + (seen - count) * exact.log_growth(1.0, -self.eta)
        log_gamma = exact.log_gamma
        mixed = log_gamma(seen + whole) - log_gamma(seen - count + face) - log_gamma(count + 0.5)
        scale = log_gamma(face) + log_gamma(0.5) - log_gamma(whole)
        return self.prior_odds * exact.exp(held + mixed + scale)

    def weight(self, counts: np.ndarray, symbol: int) -> float:
        seen = 0.0
        for count in counts:
            seen += count
        own = counts[symbol] + 0.5
        mixed = own / (seen + self.symbols / 2)
        for face in range(len(counts)):
            if counts[face] < _REFUTED:
                others = seen - counts[face] + (self.symbols - 1) / 2
                chance = self.eta if face == symbol else (1 - self.eta) * own / others
                mixed += self.face_odds(counts[face], seen) * chance
        return mixed


@dataclasses.dataclass(frozen=True)
class XieBarron(Strategy):
    """The Jeffreys mixture with extra mass near the boundary, for up to four symbols."""

    name = "xie-barron"

    @classmethod
    def applies_to(cls, family: type[Family]) -> bool:
        return family in (Bernoulli, Categorical)

    def rule(self, family: Any, length: int | None) -> Faces:
        symbols, length = family.alphabet(), self.known_length(length)
        if symbols > MAX_SYMBOLS:
            raise ValueError(
                f"xie-barron takes at most {MAX_SYMBOLS} symbols, not {symbols}: use tilted"
            )
        epsilon = 1 / (2 + 12 * math.sqrt(length) / (symbols * symbols * symbols))
        return Faces(symbols, 1 / (4 * length), epsilon / symbols / (1 - epsilon))
