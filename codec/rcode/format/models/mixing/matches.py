"""Match models: each follows an earlier stretch that the latest values repeat.

They hash the last few changes of value, not the last few values, so that they work alike on
text and on sparse rows. A match outlives its misses, to follow rows that nearly repeat.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.logistic import octaves
from rcode.format.models.mixing.recipe import Recipe
from rcode.kernels.jit import inline

GOLDEN = 0x9E3779B1  # 2^32 over the golden ratio: a multiplier that scatters well
_WORD = 0xFFFFFFFF
_MAX_TABLE_BITS = 22
_RECENT = 0xFF  # the last eight outcomes
_LOOK_BACK_VALUES, _LOOK_BACK_EVENTS = 256, 24  # by which two distances are compared

_MATCH = np.dtype(
    [
        (name, np.int64)
        for name in ("changes", "anchored", "hash", "distance", "length", "hits", "guess")
    ]
)


class Matches(NamedTuple):
    each: np.ndarray
    bits: int
    places: np.ndarray  # for each match and hash, the place that last followed it
    events: np.ndarray  # the last 32 changes; then their count, and the place of the latest


_KEPT = 32
_COUNT, _LATEST = _KEPT, _KEPT + 1


def start(recipe: Recipe, grid: Grid) -> Matches:
    bits = min(grid.size.bit_length() + 1, _MAX_TABLE_BITS)
    each = np.array([(*match, 0, 0, 0, 0, -1) for match in recipe.matches], _MATCH)
    return Matches(each, bits, np.zeros(len(each) << bits, np.int32), np.zeros(_KEPT + 2, np.int64))


@inline
def scatter(key: int) -> int:
    key = (key & _WORD) * GOLDEN & _WORD
    return key ^ (key >> 15)


@inline
def state(match: np.record) -> int:
    """A field: the octave of the length in bits 0-3, and the last outcomes above them."""
    return min(octaves(2 * match.length + 1, 0), 15) | (match.hits << 4)


@inline
def side(match: np.record, low: int, threshold: int, high: int) -> int:
    """A field: 0 if the guess is ruled out, and otherwise 2 plus the decision that it favours."""
    return 2 + (match.guess > threshold) if low <= match.guess <= high else 0


@inline
def is_trusted(match: np.record) -> bool:
    return match.hits != 0


@inline
def learn(matches: Matches, values: np.ndarray, place: int, column: int, before: int) -> None:
    """Take in the value at `place`, which followed `before`, and guess the next."""
    value = np.int64(values[place])
    events = matches.events
    changed = value != before
    if changed:
        events[events[_COUNT] % _KEPT] = scatter(scatter(value) + place - events[_LATEST])
        events[_COUNT] += 1
        events[_LATEST] = place
    for index in range(len(matches.each)):
        match = matches.each[index]
        if match.guess != value:
            match.length = 0
            match.hits = (match.hits << 1) & _RECENT
        elif changed:
            match.length += 1
            match.hits = ((match.hits << 1) | 1) & _RECENT
        if changed:
            key = scatter(match.anchored * column)
            for back in range(1, match.changes + 1):
                key = scatter(key + events[(events[_COUNT] - back) % _KEPT])
            slot = (index << matches.bits) + (key >> (32 - matches.bits))
            earlier = matches.places[slot]
            matches.places[slot] = place
            if earlier and match.length < match.changes and values[earlier] == value:
                _consider(match, values, place, place - earlier)
        match.guess = values[place + 1 - match.distance] if match.distance else -1


@inline
def _consider(match: np.record, values: np.ndarray, place: int, distance: int) -> None:
    """Move to `distance` if the latest values agree with it better than with the present one."""
    if distance == match.distance:
        return
    lead = length = hits = events = 0
    unbroken = True
    for here in range(place, max(place - _LOOK_BACK_VALUES, distance, match.distance), -1):
        value = values[here]
        agrees = values[here - distance] == value
        changed = value != values[here - 1]
        if match.distance:
            lead += int(agrees) - int(values[here - match.distance] == value)
        unbroken &= agrees
        length += unbroken and changed
        if changed or not agrees:
            hits |= int(agrees) << events
            events += 1
            if events == _LOOK_BACK_EVENTS:
                break
    if lead >= 0 or length > match.length + match.changes:
        match.distance, match.length, match.hits = distance, length, hits & _RECENT
