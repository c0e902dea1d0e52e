"""The loop that codes a run of values under a recipe. Encoder and decoder run the same one."""

from typing import NamedTuple

import numpy as np

from rcode.coders import binary
from rcode.format.models.mixing import (
    binarization,
    counters,
    experts,
    fields,
    formulas,
    links,
    matches,
    mixer,
    run_mode,
    signals,
)
from rcode.format.models.mixing.binarization import Decision
from rcode.format.models.mixing.grid import CODED, FIRST_MARKER, MIRRORED, Grid
from rcode.format.models.mixing.logistic import octaves, squash
from rcode.format.models.mixing.octets import LANES, Octet, load
from rcode.format.models.mixing.recipe import Recipe, Tuning, ValueKind
from rcode.kernels.jit import inline, kernel
from rcode.kernels.vector import lane, store

_THINNING = 7  # a prime, so that it falls in step with few row lengths
_IDLE_MEAN = 0.25
_FAR = 1e15  # stands for no bound
_DECISION_WORK = 4  # of a decision, in values that run mode takes


class Engine(NamedTuple):
    settings: Tuning
    grid: Grid
    signals: signals.Signals
    formulas: formulas.Formulas
    fields: fields.Fields
    matches: matches.Matches
    experts: experts.Experts
    counters: counters.Counters
    links: links.Links
    mixer: mixer.Mixer
    misses: np.ndarray


def run(
    recipe: Recipe, grid: Grid, coder: binary.BinaryCoder, values: np.ndarray, roles: np.ndarray
) -> bool:
    """Write or fill the flat uint32 `values`, and say whether the coder's stream sufficed.

    `roles` is empty if all values are coded. Markers in `values` are overwritten.
    """
    described = fields.start(recipe, grid)
    model = Engine(
        recipe.settings,
        grid,
        signals.start(recipe, grid),
        formulas.start(recipe, grid),
        described,
        matches.start(recipe, grid),
        experts.start(recipe, grid),
        counters.start(recipe, grid, described.groups),
        links.start(recipe, grid),
        mixer.start(recipe, grid, described.groups),
        run_mode.start(),
    )
    return bool(_run(model, coder, values, roles))


@kernel
def _run(model: Engine, coder: binary.BinaryCoder, values: np.ndarray, roles: np.ndarray) -> bool:
    # An inlined function keeps no reference counts, which would be updated at every value.
    return _loop(model, coder, values, roles)


class _Place(NamedTuple):
    """Where a value is, and what is expected of it."""

    position: int
    row: int
    column: int
    before: int  # the value before it
    age: int  # steps for which the value has not changed and every tap has read it
    mean: float
    spread: float


@inline
def _loop(model: Engine, coder: binary.BinaryCoder, values: np.ndarray, roles: np.ndarray) -> bool:
    width = model.grid.width
    before = column = row = age = idle = 0
    warped = error = 0.0
    marking = False
    binary.charge(coder, len(values))
    for index in range(len(values)):
        age = age + 1 if fields.shift_taps(model.fields, values, index, before) else 0
        mean, spread = _expect(model, index, column)
        place = _Place(index, row, column, before, age, mean, spread)

        role = roles[index] if len(roles) else CODED
        value = before
        if role == CODED:
            value = _code_value(model, coder, place, np.int64(values[index]))
        elif role == MIRRORED and row % width > column:
            value = values[index - (row % width - column) * (width - 1)]
        values[index] = value

        # A run of markers looks to the signals like what they expected of its first.
        if not marking:
            warped, error = mean, spread
        marking = role >= FIRST_MARKER
        if len(model.experts.sources):
            if not marking:
                warped = binarization.warp(np.float64(value), model.settings.roots)
                error = abs(warped - mean)
            signals.put(model.signals, index, signals.X, warped)
            signals.put(model.signals, index, signals.ERROR, error)
        if len(model.formulas.fits) and role == CODED:
            # Expected zeros teach a fit little, so one of them speaks for several.
            times = _THINNING if value == 0 and mean < _IDLE_MEAN else 1
            idle += times > 1
            if times == 1 or idle % _THINNING == 0:
                formulas.learn(model.formulas, model.signals, index, column, spread, times)
        if len(model.matches.each):
            matches.learn(model.matches, values, index, column, before)
        before, age = value, age if value == before else 0
        column += 1
        if column == width:
            column, row = 0, row + 1
            links.end_row(model.links, model.settings.links)
        if binary.overran(coder):
            return False
    return True


@inline
def _expect(model: Engine, index: int, column: int) -> tuple[float, float]:
    """Compute every signal, and return the first expert's mean and spread."""
    if not len(model.experts.sources):
        return 0.0, 0.0
    signals.average(model.signals, index, column)
    formulas.compute(model.formulas, model.signals, index, column)
    mean = signals.present(model.signals, index, model.experts.mean)
    return np.float64(mean), np.float64(signals.present(model.signals, index, model.experts.spread))


@inline
def _code(coder: binary.BinaryCoder, bit: bool, chance: float) -> bool:
    scaled = np.int64(chance * binary.CERTAIN)
    return binary.code(coder, bit, max(min(scaled, binary.CERTAIN - 1), 1))


@inline
def _code_value(model: Engine, coder: binary.BinaryCoder, place: _Place, value: int) -> int:
    link = model.links.sums[place.column] if model.links.pitch else np.float32(0)
    settings = model.settings
    guess, state = run_mode.guess(
        settings, model.matches, place.age, place.before, place.mean, link
    )
    if guess != run_mode.NO_GUESS:
        chance = run_mode.chance_of_miss(model.misses, state)
        missed = _code(coder, value != guess, chance)
        run_mode.learn(model.misses, state, missed)
        if model.links.pitch and guess == 0:
            links.note(model.links, place.column, missed - chance, missed - place.mean)
        if not missed:
            return guess
    return _code_decisions(model, coder, place, value, guess, link)


@inline
def _code_decisions(
    model: Engine,
    coder: binary.BinaryCoder,
    place: _Place,
    value: int,
    excluded: int,
    link: np.float32,
) -> int:
    """Code a value by its binary decisions."""
    settings, described = model.settings, model.fields
    described.values[fields.COLUMN], described.values[fields.ROW] = place.column, place.row
    described.values[fields.AGE] = octaves(place.age + 1, 3)
    fields.measure(described, model.signals, place.position, place.mean, place.spread)
    for index in range(len(model.matches.each)):
        described.values[fields.MATCH + index] = matches.state(model.matches.each[index])
    fields.hash_value(described)

    step = binarization.begin(settings, model.grid.top, excluded, place.mean, place.spread)
    linked = model.links.pitch > 0 and excluded < 0
    while step.low < step.high:
        binary.charge(coder, _DECISION_WORK)
        modelled = settings.family == ValueKind.SYMBOLS.value or step.halvings < settings.depth
        for index in range(len(model.matches.each)):
            match = model.matches.each[index]
            side = matches.side(match, step.low, step.threshold, step.high)
            described.values[fields.SIDE + index] = side
            modelled |= side != 0 and matches.is_trusted(match)
        if modelled:
            chance = _predict(model, place, step, link if linked else np.float32(0))
        else:
            chance = (step.high - step.threshold) / (step.high - step.low + 1)
        above = _code(coder, value > step.threshold, chance)
        if modelled:
            mixer.learn(model.mixer, above - chance, settings.rate)
            for group in range(described.groups):
                counters.learn(model.counters, group, above, chance, settings)
            if linked:
                surprise = above - squash(model.mixer.inputs[mixer.BASE])
                links.note(model.links, place.column, above - chance, surprise)
        linked = False
        step = binarization.advance(step, above, settings.roots)
    return step.low


@inline
def _predict(model: Engine, place: _Place, step: Decision, link: np.float32) -> float:
    """The chance that the value is above the step's threshold."""
    described, inputs = model.fields, model.mixer.inputs
    described.values[fields.NODE] = step.node
    described.values[fields.SPAN] = matches.scatter(step.threshold) + step.move
    mixer.select(model.mixer, fields.hash_decision(described, described.groups))
    base = np.float32(0.0)
    if len(model.experts.sources):
        opinions = _opinions(model, step, place.position, place.mean)
        base = lane(opinions, 0)
        store(inputs, mixer.EXPERTS, opinions - base)
    store(inputs, mixer.EXTRAS, mixer.extras(base, link))
    at = mixer.CONTEXTS
    for group in range(described.groups):
        hashes = fields.hash_decision(described, group)
        estimates, corrections = counters.predict(model.counters, group, hashes, base)
        store(inputs, at, estimates)
        store(inputs, at + LANES, corrections)
        at += 2 * LANES
        if model.settings.histories:
            stretched, plain = counters.predict_from_history(model.counters, group, base)
            store(inputs, at, stretched)
            store(inputs, at + LANES, plain)
            at += 2 * LANES
    return squash(mixer.mix(model.mixer))


@inline
def _opinions(model: Engine, step: Decision, place: int, mean: float) -> Octet:
    settings = model.settings
    means = signals.read_octet(model.signals, place, model.experts.sources, 0)
    if settings.family == ValueKind.SYMBOLS.value:
        return experts.bernoulli(means)
    if settings.family == ValueKind.COUNTS.value and binarization.is_unit(step):
        shapes = load(model.experts.shapes, 0)
        return experts.negative_binomial(means, shapes, step.low, step.threshold, step.high)
    roots = settings.roots
    low = binarization.warp(step.low - 0.5, roots) - mean if step.low else -_FAR
    high = binarization.warp(step.high + 0.5, roots) - mean if step.high < model.grid.top else _FAR
    edge = binarization.warp(step.threshold + 0.5, roots) - mean
    spreads = signals.read_octet(model.signals, place, model.experts.sources, 1)
    return experts.continuous(means, spreads, low, edge, high)
