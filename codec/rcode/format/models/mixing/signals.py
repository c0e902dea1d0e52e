"""Signals: running estimates, such as a column's mean, computed before each value.

Their recent values share one ring, which has a row for each place in the block.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.octets import (
    LANES,
    Octet,
    at_least,
    at_most,
    filled,
    load,
    to_floats,
)
from rcode.format.models.mixing.recipe import BUILT_IN_SIGNALS, Operand, Recipe, Signal
from rcode.kernels.jit import inline
from rcode.kernels.vector import store, take, where

X, ERROR = range(len(BUILT_IN_SIGNALS))
_FIRST_AVERAGE = len(BUILT_IN_SIGNALS)
MAX_DISTANCE = (1 << 19) - 1  # keeps the ring within 128 MB
TINY = 1e-9  # the floor under all that decays, since subnormal numbers are slow
_HUGE = 1e12
SOURCE_WORDS = 2 * LANES  # an octet of sources: their signals, then their distances


class Signals(NamedTuple):
    ring: np.ndarray
    pitch: int  # the length of a row
    last_row: int
    sources: np.ndarray  # for each octet of averages: what they take in, and their own past
    kinds: np.ndarray
    rates: np.ndarray


def distance(grid: Grid, source: Operand) -> int:
    """How far back a source is read. The latest value stands in for one out of reach."""
    far = grid.distance(source.offset)
    return far if far <= MAX_DISTANCE else 1


def source_octets(grid: Grid, sources: Sequence[Operand]) -> np.ndarray:
    """Sources as `read_octet` takes them. Copies of the first fill the last octet."""
    pairs = np.array(
        [(source.signal, distance(grid, source)) for source in filled(list(sources))], np.uint32
    )
    return pairs.reshape(-1, LANES, 2).swapaxes(1, 2).flatten()


def start(recipe: Recipe, grid: Grid) -> Signals:
    steps = (*recipe.averages, *recipe.formulas, *recipe.fields, *recipe.experts)
    distances = (distance(grid, source) for step in steps for source in step.sources)
    rows = 1 << max((far for far in distances if far < grid.size), default=1).bit_length()
    averages = filled(recipe.averages)
    pitch = _FIRST_AVERAGE + max(len(recipe.averages) + len(recipe.formulas), len(averages))
    sources = [
        step.sources[operand]
        for first in range(0, len(averages), LANES)
        for operand in range(2)
        for step in averages[first : first + LANES]
    ]
    return Signals(
        np.zeros(rows * pitch, np.float32),
        pitch,
        rows - 1,
        source_octets(grid, sources),
        np.array([step.kind for step in averages], np.uint32),
        np.array([1 / max(step.number, 1) for step in averages], np.float32),
    )


@inline
def _cell(signals: Signals, place: int, signal: int) -> np.uint64:
    return np.uint64((place & signals.last_row) * signals.pitch + signal)


@inline
def put(signals: Signals, place: int, signal: int, value: float) -> None:
    signals.ring[_cell(signals, place, signal)] = value


@inline
def put_bounded(signals: Signals, place: int, signal: int, value: np.float32) -> None:
    value = value if value > np.float32(TINY) else np.float32(TINY)
    put(signals, place, signal, value if value < np.float32(_HUGE) else np.float32(_HUGE))


@inline
def present(signals: Signals, place: int, signal: int) -> np.float32:
    return signals.ring[_cell(signals, place, signal)]


@inline
def read_octet(signals: Signals, place: int, sources: np.ndarray, octet: int) -> Octet:
    """Eight sources. The latest value stands in for one from before the start."""
    far = load(sources, octet * SOURCE_WORDS + LANES)
    rows = place - where(far > place, 1, far) & signals.last_row
    return take(signals.ring, rows * signals.pitch + load(sources, octet * SOURCE_WORDS))


@inline
def average(signals: Signals, place: int, column: int) -> None:
    """Advance every mean and total to `place`."""
    for octet in range(len(signals.rates) // LANES):
        incoming = read_octet(signals, place, signals.sources, 2 * octet)
        past = read_octet(signals, place, signals.sources, 2 * octet + 1)
        lag = load(signals.sources, (2 * octet + 1) * SOURCE_WORDS + LANES)
        kinds, rates = load(signals.kinds, octet * LANES), load(signals.rates, octet * LANES)
        # A young mean weighs all that it has seen alike.
        young = at_most(to_floats(lag) / (place + 1), 1.0)
        mean = past + (incoming - past) * at_least(young, rates)
        fresh = where(kinds == Signal.ROWTOTAL.value, lag > column, lag > place)
        total = where(fresh, 0.0, past + (incoming - past * rates))
        bounded = at_most(at_least(where(kinds == Signal.MEAN.value, mean, total), TINY), _HUGE)
        store(signals.ring, _cell(signals, place, _FIRST_AVERAGE + octet * LANES), bounded)
