"""Signals: running estimates, such as a column's mean, computed before each value.

The last values of all signals share one ring, a row of it for each place in the block.
"""

from typing import NamedTuple

import numpy as np

from rcode.jit import helper, inline
from rcode.models.mixing.grid import Grid
from rcode.models.mixing.octets import LANES, load, splat, store, total
from rcode.models.mixing.recipe import BUILT_IN_SIGNALS, Recipe, Signal, Source

X, ERROR = range(len(BUILT_IN_SIGNALS))
_FIRST_COMPUTED = len(BUILT_IN_SIGNALS)
MAX_RING = 1 << 24  # 128 MB
TINY = 1e-9  # added to all that decays, since subnormal numbers are slow
_HUGE = 1e12
_SNAP = 4096.0  # adding and removing it rounds a difference to a multiple of 2^-41
_MAX_SOLVE_GAP = 128
_SWEEPS = 2

SOURCE = np.dtype([("signal", np.int64), ("distance", np.int64), ("back", np.int64)])
_STEP = np.dtype([("kind", np.int64), ("first", np.int64), ("rate", np.float64)])
_FIT = np.dtype([(name, np.int64) for name in ("signal", "first", "count", "size", "start")])


class Signals(NamedTuple):
    ring: np.ndarray
    pitch: int  # signals in one row of the ring
    steps: np.ndarray
    sources: np.ndarray
    fits: np.ndarray
    sets: int
    side: int  # of the square that holds one fit's covariances
    regressors: np.ndarray
    weights: np.ndarray
    covariances: np.ndarray
    schedule: np.ndarray  # for each set: values seen, and the count at the last solving


def pitch_of(recipe: Recipe) -> int:
    return _FIRST_COMPUTED + len(recipe.signals)


def source_table(recipe: Recipe, grid: Grid, sources: list[Source]) -> np.ndarray:
    pitch = pitch_of(recipe)
    places = [(source.signal, grid.distance(source.offset)) for source in sources]
    return np.array([(signal, far, far * pitch - signal) for signal, far in places], SOURCE)


def start(recipe: Recipe, grid: Grid) -> Signals:
    steps, fits, sources = [], [], []
    sets = grid.width if grid.width <= recipe.settings.sets else 1
    side = LANES
    for signal, step in enumerate(recipe.signals, _FIRST_COMPUTED):
        rate = step.number if step.kind == Signal.RATIO else 1 / max(step.number, 1)
        steps.append((step.kind, len(sources), rate))
        if step.kind == Signal.FIT:
            count = len(step.sources) - 1
            size = -(-count // LANES) * LANES
            fits.append((signal, len(sources), count, size, len(fits) * sets))
            side = max(side, size)
        sources += step.sources
    every = recipe.signals + recipe.fields + recipe.experts
    distances = (grid.distance(source.offset) for step in every for source in step.sources)
    reach = max((far for far in distances if far < grid.size), default=0)
    ring = min(1 << ((reach + 2) * pitch_of(recipe)).bit_length(), MAX_RING)
    return Signals(
        np.zeros(ring),
        pitch_of(recipe),
        np.array(steps, _STEP),
        source_table(recipe, grid, sources),
        np.array(fits, _FIT),
        sets,
        side,
        np.zeros(len(fits) * side, np.float32),
        np.zeros(len(fits) * sets * side, np.float32),
        np.zeros(len(fits) * sets * side * side, np.float32),
        np.zeros((sets, 2), np.int64),
    )


@inline
def _slot(signals: Signals, index: int) -> np.uint64:
    return np.uint64(index & (len(signals.ring) - 1))


@inline
def put(signals: Signals, place: int, signal: int, value: float) -> None:
    signals.ring[_slot(signals, place * signals.pitch + signal)] = value


@inline
def read(signals: Signals, place: int, source: np.record) -> float:
    """A source's value. The latest stands in for one from before the start."""
    back = source.back if source.distance <= place else signals.pitch - source.signal
    return signals.ring[_slot(signals, place * signals.pitch - back)]


@inline
def _operand(signals: Signals, place: int, index: int) -> float:
    return read(signals, place, signals.sources[np.uint64(index)])


@inline
def compute(signals: Signals, place: int, column: int) -> None:
    """Work out every signal for the value at `place`."""
    share = 1.0 / (place + 1)
    fits = 0
    for index in range(len(signals.steps)):
        step = signals.steps[index]
        value = _operand(signals, place, step.first)
        if step.kind <= Signal.TOTAL.value:
            before = signals.sources[np.uint64(step.first + 1)]
            past = read(signals, place, before)
            if step.kind == Signal.MEAN.value:
                rate = max(step.rate, min(before.distance * share, 1.0))
                value = past + rate * (value - past)
            else:
                value = value + past * (1 - step.rate) if before.distance <= place else 0.0
        elif step.kind == Signal.ROWTOTAL.value:
            own = (place - 1) * signals.pitch + _FIRST_COMPUTED + index
            value = value + signals.ring[_slot(signals, own)] * (1 - step.rate) if column else 0.0
        elif step.kind == Signal.RATIO.value:
            above = _operand(signals, place, step.first + 1) + step.rate
            value *= above / (_operand(signals, place, step.first + 2) + step.rate)
        elif step.kind == Signal.NOISE.value:
            value /= np.sqrt(value + 0.25)
        else:
            value = _fitted(signals, place, column, fits)
            fits += 1
        value = value if value > TINY else TINY
        put(signals, place, _FIRST_COMPUTED + index, value if value < _HUGE else _HUGE)


@inline
def _set_of(signals: Signals, column: int) -> int:
    return column if signals.sets > 1 else 0


@inline
def _fitted(signals: Signals, place: int, column: int, index: int) -> float:
    """The base, plus a weighted sum of the regressors' differences from it.

    The sources are the target, the base and the regressors. Lane 0 is kept for the target.
    """
    fit = signals.fits[index]
    base = _operand(signals, place, fit.first + 1)
    own = index * signals.side
    for lane in range(1, fit.count):
        difference = _operand(signals, place, fit.first + 1 + lane) - base
        signals.regressors[np.uint64(own + lane)] = (difference + _SNAP) - _SNAP
    weights = (fit.start + _set_of(signals, column)) * signals.side
    value = base + _dot(signals.regressors, own, signals.weights, weights, fit.size)
    return value if value > base / 8 else base / 8


@inline
def _dot(left: np.ndarray, first: int, right: np.ndarray, second: int, size: int) -> float:
    sums = splat(0.0)
    for lane in range(0, size, LANES):
        sums = sums + load(left, first + lane) * load(right, second + lane)
    return total(sums)


@inline
def learn(signals: Signals, place: int, column: int, spread: float, ridge: float) -> None:
    """Add the value at `place` to every fit, by least squares weighted with its precision."""
    chosen = _set_of(signals, column)
    seen = signals.schedule[chosen, 0] + 1
    gap = seen - signals.schedule[chosen, 1]
    due = gap >= _MAX_SOLVE_GAP or gap > seen >> 4
    signals.schedule[chosen, 0] = seen
    if due:
        signals.schedule[chosen, 1] = seen
    for index in range(len(signals.fits)):
        fit = signals.fits[index]
        own = index * signals.side
        weights = (fit.start + chosen) * signals.side
        square = weights * signals.side
        fitted = signals.ring[_slot(signals, place * signals.pitch + fit.signal)]
        miss = _operand(signals, place, fit.first) - fitted
        # One wild value must not outweigh all the others.
        limit = 8 * spread + 4
        miss = max(min(miss, limit), -limit) + fitted - _operand(signals, place, fit.first + 1)
        signals.regressors[own] = (miss + _SNAP) - _SNAP
        precision = np.float32(1 / ((spread + 1 / 256) * (spread + 1)))
        for lane in range(0, fit.size, LANES):
            scaled = load(signals.regressors, own + lane) * precision
            for row in range(1, fit.count):
                cell = square + row * signals.side + lane
                product = scaled * signals.regressors[np.uint64(own + row)]
                store(signals.covariances, cell, load(signals.covariances, cell) + product)
        if due:
            keep = max(1 - gap * signals.steps[fit.signal - _FIRST_COMPUTED].rate, 0.0)
            _solve(signals.covariances, signals.weights, fit, weights, signals.side, ridge, keep)


@helper
def _solve(
    covariances: np.ndarray,
    weights: np.ndarray,
    fit: np.record,
    first: int,
    side: int,
    ridge: float,
    keep: float,
) -> None:
    """Improve the weights by Gauss-Seidel sweeps, and then forget a little."""
    for _ in range(_SWEEPS):
        for row in range(1, fit.count):
            cells = (first + row) * side
            weight = np.float64(weights[first + row])
            explained = _dot(covariances, cells, weights, first, fit.size) + ridge * weight
            weight += (covariances[cells] - explained) / (covariances[cells + row] + ridge)
            weights[first + row] = (weight + _SNAP) - _SNAP if abs(weight) < 64 else 0.0
    for row in range(1, fit.count):
        for cell in range((first + row) * side, (first + row) * side + fit.size, LANES):
            store(covariances, cell, load(covariances, cell) * keep + TINY)
