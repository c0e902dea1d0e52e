"""Counters: what each context has seen, in one hash table, eight contexts at a time.

A context offers the mixer three kinds of input:
- the Jeffreys (Krichevsky-Trofimov) estimate, which forgets once it has seen `memory` outcomes;
- a correction, learnt from the mixer's own errors in that context;
- a prediction from its last seven outcomes, which starts as the last-step minimax rule.
"""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.logistic import squash, stretch
from rcode.format.models.mixing.octets import (
    LANES,
    Octet,
    at_least,
    at_most,
    bits_of,
    from_bits,
    load,
    to_floats,
    zeros,
)
from rcode.format.models.mixing.recipe import Recipe, Tuning
from rcode.kernels.jit import inline
from rcode.kernels.vector import load_records, store, store_records, where

_RECORD = 4  # float32 fields: a word, a chance, a correction and its curvature
_HISTORIES = 256  # up to seven outcomes, behind a leading 1
# A record's first word holds, from the top: 12 bits of check, 12 of count and 8 of history.
_CHECK_SHIFT, _COUNT_SHIFT = 20, 8
_HISTORY_MEMORY = 1023.0
_HISTORY_PRIOR = 3.0  # outcomes that the last-step rule is worth
_FLOOR = 1e-7  # keeps a chance from 0 and 1
_MAX_CORRECTION = 16.0
# A group's records lie open from `predict` until `learn`: an octet of words, and then of these.
_CHANCE, _CORRECTION, _CURVATURE, _HISTORY_CHANCE, _HISTORY_COUNT, _OPEN = range(
    LANES, 7 * LANES, LANES
)


def _last_step(history: int) -> float:
    """Each outcome is as likely as the best Bernoulli model would make the history and it."""
    ones = history.bit_count() - 1
    zeros = history.bit_length() - 1 - ones
    if_one = (ones + 1) ** (ones + 1) * zeros**zeros
    if_zero = ones**ones * (zeros + 1) ** (zeros + 1)
    return if_one / (if_one + if_zero)


_FIRST_HISTORIES = np.array(
    [(_last_step(max(history, 1)), _HISTORY_PRIOR, 0, 0) for history in range(_HISTORIES)],
    np.float32,
)


class Counters(NamedTuple):
    bits: int
    table: np.ndarray
    histories: np.ndarray  # for each context and history: a chance and a count
    open: np.ndarray
    rows: np.ndarray  # where the open records belong


def start(recipe: Recipe, grid: Grid, groups: int) -> Counters:
    touched = grid.size * min(grid.top.bit_length(), 8) * groups * LANES
    bits = max(min(touched.bit_length(), recipe.settings.table), 1)
    return Counters(
        bits,
        np.zeros(_RECORD << bits, np.float32),
        np.tile(_FIRST_HISTORIES.reshape(-1), groups * LANES * bool(recipe.settings.histories)),
        np.zeros(groups * _OPEN, np.float32),
        np.zeros(groups * 2 * LANES, np.uint32),
    )


_LANE_STARTS = np.arange(LANES, dtype=np.uint32) * np.uint32(_HISTORIES)


@inline
def predict(counters: Counters, group: int, hashes: Octet, base: float) -> tuple[Octet, Octet]:
    """Open a group's records. Return its estimates, as log-odds over `base`, and corrections."""
    rows = (hashes >> (32 - counters.bits)) * _RECORD
    check = (hashes | 1) << _CHECK_SHIFT
    head, chance, correction, curvature = load_records(counters.table, rows)
    known = ((bits_of(head) ^ check) >> _CHECK_SHIFT) == 0
    word = where(known, bits_of(head), check | 1)
    chance, correction = where(known, chance, 0.5), where(known, correction, 0.0)
    own = group * _OPEN
    store(counters.rows, 2 * group * LANES, rows)
    store(counters.open, own, from_bits(word))
    store(counters.open, own + _CHANCE, chance)
    store(counters.open, own + _CORRECTION, correction)
    store(counters.open, own + _CURVATURE, where(known, curvature, 0.0))
    count = to_floats((word >> _COUNT_SHIFT) & 0xFFF)
    # Against an expert's confident word, a context needs rare outcomes, seen or due, to count.
    expected = squash(base)
    rarity = at_least(chance * (1.0 - chance), expected * (1 - expected))
    evidence, half_trusted = (count * rarity, 2.0) if base else (count, 0.5)
    return (stretch(chance) - base) * (evidence / (evidence + half_trusted)), correction


@inline
def predict_from_history(counters: Counters, group: int, base: float) -> tuple[Octet, Octet]:
    own = group * _OPEN
    history = bits_of(load(counters.open, own)) & _HISTORIES - 1
    rows = (history + load(_LANE_STARTS, 0) + group * LANES * _HISTORIES) * _RECORD
    chance, count, _, _ = load_records(counters.histories, rows)
    store(counters.rows, (2 * group + 1) * LANES, rows)
    store(counters.open, own + _HISTORY_CHANCE, chance)
    store(counters.open, own + _HISTORY_COUNT, count)
    empty = history == 1
    return where(empty, 0.0, stretch(chance) - base), where(empty, 0.0, chance * 4.0 - 2.0)


@inline
def learn(counters: Counters, group: int, bit: bool, mixed: float, settings: Tuning) -> None:
    own = group * _OPEN
    outcome = 1.0 - _FLOOR if bit else _FLOOR
    word, chance = bits_of(load(counters.open, own)), load(counters.open, own + _CHANCE)
    count = (word >> _COUNT_SHIFT) & 0xFFF
    chance = chance + (outcome - chance) / (to_floats(count) + 2.0)
    history = ((word & _HISTORIES - 1) << 1) | np.int64(bit)
    history = where(history < _HISTORIES, history, history & _HISTORIES - 1 | _HISTORIES // 2)
    word = where(count < settings.memory, word + (1 << _COUNT_SHIFT), word)
    word = ((word >> _COUNT_SHIFT) << _COUNT_SHIFT) | history
    # One step of Newton's method on the log-loss.
    curvature = load(counters.open, own + _CURVATURE) + mixed * (1 - mixed)
    curvature = at_most(curvature, settings.memory / 4)
    step = (bit - mixed) / (curvature + settings.doubt)
    correction = load(counters.open, own + _CORRECTION) + step
    correction = at_most(at_least(correction, -_MAX_CORRECTION), _MAX_CORRECTION)
    rows = load(counters.rows, 2 * group * LANES)
    store_records(counters.table, rows, (from_bits(word), chance, correction, curvature))

    if settings.histories:
        chance = load(counters.open, own + _HISTORY_CHANCE)
        seen = at_most(load(counters.open, own + _HISTORY_COUNT) + 1.0, _HISTORY_MEMORY)
        rows = load(counters.rows, (2 * group + 1) * LANES)
        unused = zeros()
        record = (chance + (outcome - chance) / seen, seen, unused, unused)
        store_records(counters.histories, rows, record)
