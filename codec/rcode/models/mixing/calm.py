"""The cheap path: where nothing has changed for a while, one counter predicts no change."""

import numpy as np

from rcode.jit import inline
from rcode.models.mixing import matches
from rcode.models.mixing.recipe import Settings

BUSY = -1  # the state of a value that needs the mixer
_MIN_MEAN = 2.0**-16
_LEVELS = 33  # half-octaves of the expected value, from _MIN_MEAN to 1
_AGES = 48  # quarter-octaves of the length of the calm
_MAX_AGE = 4095
_HALF_OCTAVES_PER_NAT = 2.885
_MEMORY = 1 << 16


def start() -> np.ndarray:
    """For each state: how often the calm was broken, and how often it was seen."""
    return np.zeros((_LEVELS * _AGES * 2, 2))


@inline
def octaves(number: float, fraction_bits: int) -> int:
    """Roughly log2 of a number of at least 1, in fixed point."""
    bits = np.float32(number).view(np.int32) - np.float32(1).view(np.int32)
    return bits >> 23 - fraction_bits


@inline
def state_of(
    settings: Settings, followed: matches.Matches, age: int, before: int, mean: float, link: float
) -> int:
    if not 0 < settings.calm <= age:
        return BUSY
    for index in range(len(followed.each)):
        match = followed.each[index]
        if match.guess != before and match.length >= match.changes:
            return BUSY
    shift = link * _HALF_OCTAVES_PER_NAT if abs(link) < _LEVELS else 0.0
    level = max(np.int64(octaves(mean / _MIN_MEAN + 1, 1) + shift), 0)
    if level > settings.rare:
        return BUSY
    age = octaves(min(age, _MAX_AGE, settings.ages), 2)
    return (min(level, _LEVELS - 1) * _AGES + age) * 2 + (before > 0)


@inline
def chance_of_change(counts: np.ndarray, state: int) -> float:
    """The Jeffreys estimate."""
    return (counts[state, 0] + 0.5) / (counts[state, 1] + 1.0)


@inline
def learn(counts: np.ndarray, state: int, changed: bool) -> None:
    counts[state, 0] += changed
    counts[state, 1] += 1
    if counts[state, 1] >= _MEMORY:
        counts[state, 0] = np.ceil(counts[state, 0] / 2)
        counts[state, 1] /= 2
