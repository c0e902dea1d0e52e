"""Run mode: where a value is all but known, one counter says whether it is as guessed.

The guess comes from a very long match, or is the value before where nothing has changed lately.
"""

import numpy as np

from rcode.format.models.mixing.logistic import octaves
from rcode.format.models.mixing.matches import Matches
from rcode.format.models.mixing.recipe import Tuning
from rcode.kernels.jit import inline

NO_GUESS = -1
_MIN_MEAN = 2.0**-16
_LEVELS = 33  # half-octaves of the expected value, from _MIN_MEAN to 1
_AGES = 48  # quarter-octaves of the length of the run
_MATCHED = 2 * _LEVELS * _AGES  # the state of a guess from a match
_SURE_LENGTH = 1024  # of a match, in changes
_HALF_OCTAVES_PER_NAT = 2.885
_MEMORY, _MIN_MISSES = 1 << 16, 8  # a counter that has reached both is halved


def start() -> np.ndarray:
    """For each state: how often its guess was wrong, and how often it was made."""
    return np.zeros((_MATCHED + 1, 2))


@inline
def guess(
    settings: Tuning, matches: Matches, age: int, before: int, mean: float, link: float
) -> tuple[int, int]:
    """A value or NO_GUESS, and the state whose counter judges it."""
    in_run = 0 < settings.calm <= age
    for index in range(len(matches.each)):
        match = matches.each[index]
        if match.length >= _SURE_LENGTH:
            return match.guess, _MATCHED
        in_run &= match.guess == before or match.length < match.changes
    if not in_run:
        return NO_GUESS, 0
    shift = link * _HALF_OCTAVES_PER_NAT if abs(link) < _LEVELS else 0.0
    level = max(int(octaves(mean / _MIN_MEAN + 1, 1) + shift), 0)
    state = (min(level, _LEVELS - 1) * _AGES + octaves(min(age, settings.ages), 2)) * 2
    return before if level <= settings.rare else NO_GUESS, state + (before > 0)


@inline
def chance_of_miss(counts: np.ndarray, state: int) -> float:
    """The Jeffreys estimate."""
    return (counts[state, 0] + 0.5) / (counts[state, 1] + 1.0)


@inline
def learn(counts: np.ndarray, state: int, missed: bool) -> None:
    counts[state, 0] += missed
    counts[state, 1] += 1
    if counts[state, 1] >= _MEMORY and counts[state, 0] >= _MIN_MISSES:
        counts[state, 0] /= 2
        counts[state, 1] /= 2
