"""Formulas: signals made of other signals, by a ratio or by a least-squares fit."""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing import signals
from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.octets import LANES, load, whole, zeros
from rcode.format.models.mixing.recipe import BUILT_IN_SIGNALS, Recipe, Signal
from rcode.format.models.mixing.signals import TINY, Signals
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import lane, store, total

_RIDGE = np.float32(4)  # pulls a young fit towards its base
_MAX_WEIGHT = 64  # a larger one means that a fit has diverged
_MAX_SOLVE_GAP = 128
_SWEEPS = 2

_STEP = np.dtype(
    [("kind", "i8"), ("signal", "i8"), ("operands", "i8", 3), ("fit", "i8"), ("number", "f4")],
    align=True,
)
_FIT = np.dtype(
    [(name, np.int64) for name in ("signal", "target", "base", "count", "size", "octet")]
    + [("rate", np.float64)]
)


class Formulas(NamedTuple):
    """In a fit's regressors, weights and covariances, lane 0 belongs to its target."""

    steps: np.ndarray
    fits: np.ndarray
    sources: np.ndarray
    sets: int  # of weights: one, or one for each column
    side: int  # of the square that holds one fit's covariances
    regressors: np.ndarray
    weights: np.ndarray
    covariances: np.ndarray
    schedule: np.ndarray  # for each set: values learnt, and that count at the last solving


def start(recipe: Recipe, grid: Grid) -> Formulas:
    steps, sources = [], [np.zeros(0, np.uint32)]
    fits: list[tuple[float, ...]] = []
    for signal, step in enumerate(recipe.formulas, len(BUILT_IN_SIGNALS) + len(recipe.averages)):
        operands = [source.signal for source in step.sources * 3][:3]
        steps.append((step.kind, signal, operands, len(fits), step.number))
        if step.kind == Signal.FIT:
            count, octet = len(step.sources) - 1, sum(map(len, sources)) // signals.SOURCE_WORDS
            fits.append(
                (signal, *operands[:2], count, whole(count), octet, 1 / max(step.number, 1))
            )
            sources.append(signals.source_octets(grid, step.sources[1:]))
    table = np.array(fits, _FIT)
    sets = grid.width if grid.width <= recipe.settings.sets else 1
    side = int(table["size"].max(initial=0))
    return Formulas(
        np.array(steps, _STEP),
        table,
        np.concatenate(sources),
        sets,
        side,
        np.zeros(len(fits) * side, np.float32),
        np.zeros(len(fits) * sets * side, np.float32),
        np.zeros(len(fits) * sets * side * side, np.float32),
        np.zeros((sets, 2), np.int64),
    )


@inline
def compute(formulas: Formulas, state: Signals, place: int, column: int) -> None:
    for index in range(len(formulas.steps)):
        step = formulas.steps[index]
        value = signals.present(state, place, step.operands[0])
        if step.kind == Signal.RATIO.value:
            above = signals.present(state, place, step.operands[1]) + step.number
            value *= above / (signals.present(state, place, step.operands[2]) + step.number)
        elif step.kind == Signal.NOISE.value:
            value /= np.sqrt(value + step.number)
        else:
            value = _fitted(formulas, state, place, column, step.fit)
        signals.put_bounded(state, place, step.signal, value)


@inline
def _set_of(formulas: Formulas, column: int) -> int:
    return column if formulas.sets > 1 else 0


@inline
def _fitted(formulas: Formulas, state: Signals, place: int, column: int, index: int) -> np.float32:
    """The base, plus a weighted sum of the regressors' differences from it."""
    fit = formulas.fits[index]
    base = signals.present(state, place, fit.base)
    weights = (index * formulas.sets + _set_of(formulas, column)) * formulas.side
    sums = zeros()
    for at in range(0, fit.size, LANES):
        regressors = signals.read_octet(state, place, formulas.sources, fit.octet + at // LANES)
        store(formulas.regressors, index * formulas.side + at, regressors - base)
        sums = sums + (regressors - base) * load(formulas.weights, weights + at)
    value, least = base + total(sums), base * np.float32(1 / 8)
    return value if value > least else least


@inline
def learn(
    formulas: Formulas, state: Signals, place: int, column: int, spread: float, times: int
) -> None:
    """Add the value at `place` to every fit `times` over, weighted with its precision."""
    chosen = _set_of(formulas, column)
    seen = formulas.schedule[chosen, 0] + 1
    gap = seen - formulas.schedule[chosen, 1]
    due = gap >= _MAX_SOLVE_GAP or gap > (seen >> 4)
    formulas.schedule[chosen, 0] = seen
    if due:
        formulas.schedule[chosen, 1] = seen
    precision = times / ((spread + 1 / 256) * (spread + 1))
    limit = 8 * spread + 4  # one wild value must not outweigh all the others
    for index in range(len(formulas.fits)):
        fit = formulas.fits[index]
        own = index * formulas.side
        first = (index * formulas.sets + chosen) * formulas.side
        fitted = np.float64(signals.present(state, place, fit.signal))
        target = max(min(signals.present(state, place, fit.target), fitted + limit), fitted - limit)
        formulas.regressors[own] = target - signals.present(state, place, fit.base)
        # Only the octets up to the diagonal: `_solve` mirrors the rest.
        for at in range(0, fit.size, LANES):
            scaled = load(formulas.regressors, own + at) * precision
            cell = (first + at) * formulas.side + at
            for block in range(at, fit.size, LANES):
                others = load(formulas.regressors, own + block)
                for row in range(LANES):
                    product = scaled * lane(others, row)
                    store(formulas.covariances, cell, load(formulas.covariances, cell) + product)
                    cell += formulas.side
        if due:
            keep = max(1 - gap * fit.rate, 0.0)
            _solve(formulas.covariances, formulas.weights, fit, first, formulas.side, keep)


@helper
def _solve(
    covariances: np.ndarray, weights: np.ndarray, fit: np.record, first: int, side: int, keep: float
) -> None:
    """Improve the weights by Gauss-Seidel sweeps, and then forget a little."""
    square = first * side
    for row in range(fit.size):
        for column in range((row | LANES - 1) + 1, fit.size):
            mirror = covariances[np.uint64(square + column * side + row)]
            covariances[np.uint64(square + row * side + column)] = mirror
    for _ in range(_SWEEPS):
        for row in range(1, fit.count):
            cells, weight, sums = square + row * side, weights[first + row], zeros()
            for at in range(0, fit.size, LANES):
                sums = sums + load(covariances, cells + at) * load(weights, first + at)
            unexplained = covariances[cells] - (total(sums) + _RIDGE * weight)
            weight += unexplained / (covariances[cells + row] + _RIDGE)
            weights[first + row] = weight if TINY < abs(weight) < _MAX_WEIGHT else 0
    for row in range(fit.size):
        for cell in range(square + row * side, square + row * side + fit.size, LANES):
            store(covariances, cell, load(covariances, cell) * keep + TINY)
