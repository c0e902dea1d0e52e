"""The regret of a rule over all sequences of one length, as a function of their sum."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from rcode import exact
from rcode.kernels import jit
from rcode.kernels.records import Record
from rcode.theory.predictors import catalog  # noqa: F401  (the kernels depend on every rule)
from rcode.theory.predictors.last_step import PlugIn
from rcode.theory.predictors.mixture import Mixture


@dataclasses.dataclass(frozen=True)
class BitGame(Record):
    """The adversary plays bits against a rule for two symbols."""

    rule: Any

    def losses(self, counts: np.ndarray) -> tuple[float, float]:
        zero, one = self.rule.weight(counts, 0), self.rule.weight(counts, 1)
        return exact.log_growth(zero, one), exact.log_growth(one, zero)

    def best_loss(self, lows: float, highs: float) -> float:
        loss = lows * exact.log_growth(lows, highs) if lows > 0 else 0.0
        return loss + highs * exact.log_growth(highs, lows) if highs > 0 else loss


@dataclasses.dataclass(frozen=True)
class EndGame(Record):
    """The adversary plays the values `low` and `high` against a rule that stays in the family."""

    rule: PlugIn
    low: float
    high: float

    def losses(self, counts: np.ndarray) -> tuple[float, float]:
        total = counts[0] * self.low + counts[1] * self.high
        mean = self.rule.next_mean(counts[0] + counts[1], total)
        return self.rule.family.divergence(self.low, mean), self.rule.family.divergence(
            self.high, mean
        )

    def best_loss(self, lows: float, highs: float) -> float:
        family, mean = self.rule.family, (lows * self.low + highs * self.high) / (lows + highs)
        loss = lows * family.divergence(self.low, mean) if lows > 0 else 0.0
        return loss + highs * family.divergence(self.high, mean) if highs > 0 else loss


class ByCount(NamedTuple):
    """Regrets in nats of the sequences with 0, 1, …, n high values."""

    worst: np.ndarray
    average: np.ndarray


@jit.kernel
def search(game: Any, length: int) -> ByCount:
    """Every order of two values, by dynamic programming over their counts, in time n²."""
    worst, average, counts = np.zeros(length + 1), np.zeros(length + 1), np.empty(2)
    for seen in range(length):
        for highs in range(seen, -1, -1):
            counts[0], counts[1] = seen - highs, highs
            low_loss, high_loss = game.losses(counts)
            ends_high = (highs + 1) / (seen + 1)  # the share of the orders that end so
            worst[highs + 1] = max(worst[highs + 1], worst[highs] + high_loss)
            average[highs + 1] += ends_high * (average[highs] + high_loss)
            worst[highs] += low_loss
            average[highs] = (1 - highs / (seen + 1)) * (average[highs] + low_loss)
    for highs in range(length + 1):
        best = game.best_loss(float(length - highs), float(highs))
        worst[highs] -= best
        average[highs] -= best
    return ByCount(worst, average)


@jit.kernel
def in_any_order(game: Any, length: int) -> np.ndarray:
    """`search` for a mixture, which gives every order the same probability, in time n."""
    regrets, counts = np.empty(length + 1), np.zeros(2)
    loss = 0.0
    for seen in range(length):
        counts[0] = seen
        loss += game.losses(counts)[0]
    regrets[0] = loss
    for highs in range(length):
        counts[0], counts[1] = length - 1 - highs, highs
        low_loss, high_loss = game.losses(counts)
        loss += high_loss - low_loss
        regrets[highs + 1] = loss - game.best_loss(counts[0], counts[1] + 1)
    return regrets


@jit.kernel
def evenly_spread(game: Any, length: int, share: float) -> float:
    """The regret of the one sequence that keeps its share of high values closest to `share`."""
    counts = np.zeros(2)
    regret = best = 0.0
    for seen in range(length):
        low_loss, high_loss = game.losses(counts)
        is_high = counts[1] + 0.5 < share * (seen + 1)
        counts[int(is_high)] += 1
        earlier, best = best, game.best_loss(counts[0], counts[1])
        # Each step's regret is small, so little is lost in adding them.
        regret += (high_loss if is_high else low_loss) - (best - earlier)
    return regret


@jit.kernel
def of_mixture(rule: Mixture, length: float, totals: np.ndarray) -> np.ndarray:
    """The regret of any sequence with each of these sums."""
    regrets = np.empty(len(totals))
    prior_mass = rule.log_mixed(0.0, 0.0)
    for index in range(len(totals)):
        regrets[index] = prior_mass - rule.log_mixed(length, totals[index])
    return regrets
