"""The loop that codes a run of values under a recipe. Encoder and decoder run the same one."""

from typing import NamedTuple

import numpy as np

from rcode.coders import binary
from rcode.jit import inline, kernel
from rcode.models.mixing import counters, experts, fields, ladder, links, matches, mixer, signals
from rcode.models.mixing.grid import CODED, MIRRORED, Grid
from rcode.models.mixing.ladder import Ladder
from rcode.models.mixing.logistic import squash
from rcode.models.mixing.octets import LANES, Octet, lane, store
from rcode.models.mixing.recipe import Family, Recipe, Settings

_CALM_STATES = 32
_CALM_MEMORY = 1 << 16
_FAR = 1e15  # stands for no bound


class Model(NamedTuple):
    settings: Settings
    grid: Grid
    signals: signals.Signals
    fields: fields.Fields
    matches: matches.Matches
    experts: experts.Experts
    counters: counters.Counters
    links: links.Links
    mixer: mixer.Mixer
    calm: np.ndarray  # for each state of calm: how often it was broken, and how often seen


def run(
    recipe: Recipe, grid: Grid, coder: binary.Coder, values: np.ndarray, roles: np.ndarray
) -> bool:
    """Write or fill the flat uint32 `values`, and say whether the coder's stream sufficed.

    `roles` is empty if all values are coded. Markers in `values` are overwritten.
    """
    described = fields.start(recipe, grid)
    model = Model(
        recipe.settings,
        grid,
        signals.start(recipe, grid),
        described,
        matches.start(recipe, grid),
        experts.start(recipe, grid),
        counters.start(recipe, grid, described.groups),
        links.start(recipe, grid),
        mixer.start(recipe, grid, described.groups),
        np.zeros((_CALM_STATES, 2)),
    )
    return bool(_run(model, coder, values, roles))


@kernel
def _run(model: Model, coder: binary.Coder, values: np.ndarray, roles: np.ndarray) -> bool:
    return _loop(model, coder, values, roles)


@inline
def _loop(model: Model, coder: binary.Coder, values: np.ndarray, roles: np.ndarray) -> bool:
    settings, width = model.settings, model.grid.width
    before = column = row = calm = 0
    mean = spread = 0.0
    for place in range(len(values)):
        value = np.int64(values[place])
        calm = calm + 1 if fields.shift_taps(model.fields, values, place, before) else 0
        signals.compute(model.signals, place, column)
        if len(model.experts.sources):
            mean, spread = experts.consult(model.experts, model.signals, place)

        role = roles[place] if len(roles) else CODED
        settled = role != CODED
        if not settled and 0 < settings.calm <= calm:
            settled = _stays_calm(model, coder, value, before, calm - settings.calm)
        if role == MIRRORED and row % width > column:
            value = np.int64(values[place - (row % width - column) * (width - 1)])
        elif settled:
            value = before
        else:
            model.fields.values[fields.COLUMN], model.fields.values[fields.ROW] = column, row
            fields.describe(model.fields, model.signals, place, before, mean, spread)
            value = _code_value(model, coder, value, column, mean, spread)
        values[place] = value

        if len(model.signals.steps):
            warped = ladder.warp(np.float64(value), settings.roots) if role <= MIRRORED else mean
            signals.put(model.signals, place, signals.X, warped)
            error = abs(warped - mean) if role <= MIRRORED else spread
            signals.put(model.signals, place, signals.ERROR, error)
            if not settled:
                signals.learn(model.signals, place, column, spread, settings.ridge)
        if len(model.matches.each):
            matches.learn(model.matches, values, place, column, before)
        before = value
        column += 1
        if column == width:
            column, row = 0, row + 1
            links.end_row(model.links, settings.links, settings.a)
        if binary.overran(coder):
            return False
    return True


@inline
def _code(coder: binary.Coder, bit: bool, chance: float) -> bool:
    scaled = np.int64(chance * binary.CERTAIN)
    return binary.code(coder, bit, max(min(scaled, binary.CERTAIN - 1), 1))


@inline
def _stays_calm(model: Model, coder: binary.Coder, value: int, before: int, calm: int) -> bool:
    """The cheap path: one Jeffreys counter codes whether the value is the one before."""
    for index in range(len(model.matches.each)):
        match = model.matches.each[index]
        if match.guess != before and match.length >= match.changes:
            return False
    state = 2 * ((calm > 0) + (calm > 3) + (calm > 15) + (calm > 63) + (calm > 255)) + (before > 0)
    breaks, seen = model.calm[state, 0], model.calm[state, 1]
    broken = _code(coder, value != before, (breaks + 0.5) / (seen + 1.0))
    keep = 0.5 if seen >= _CALM_MEMORY else 1.0
    model.calm[state, 0] = np.ceil(breaks * keep) + broken
    model.calm[state, 1] = seen * keep + 1.0
    return not broken


@inline
def _code_value(
    model: Model, coder: binary.Coder, value: int, column: int, mean: float, spread: float
) -> int:
    settings, described = model.settings, model.fields
    for index in range(len(model.matches.each)):
        described.values[fields.MATCH + index] = matches.state(model.matches.each[index])
    fields.hash_value(described)
    step = ladder.begin(settings, model.grid.top, mean, spread)
    linked = model.links.pitch > 0
    while step.low < step.high:
        modelled = settings.family == Family.SYMBOLS.value or step.halvings < settings.depth
        for index in range(len(model.matches.each)):
            match = model.matches.each[index]
            side = matches.side(match, step.low, step.threshold, step.high)
            described.values[fields.SIDE + index] = side
            modelled |= side != 0 and matches.is_trusted(match)
        if modelled:
            model.mixer.inputs[mixer.LINK] = model.links.sums[column] if linked else 0.0
            chance = _predict(model, step, mean)
        else:
            chance = (step.high - step.threshold) / (step.high - step.low + 1)
        above = _code(coder, value > step.threshold, chance)
        if modelled:
            mixer.learn(model.mixer, above - chance, settings)
            for group in range(described.groups):
                counters.learn(model.counters, group, above, chance, settings)
            if linked:
                surprise = above - chance
                if settings.b == 1:
                    surprise = above - squash(model.mixer.inputs[mixer.BASE])
                if settings.b == 2:
                    surprise = above * 1.0
                links.note(model.links, column, above - chance, surprise)
        linked = False
        step = ladder.climb(step, above, settings.roots)
    return step.low


@inline
def _predict(model: Model, step: Ladder, mean: float) -> float:
    """The chance that the value is above the step's threshold."""
    described, inputs = model.fields, model.mixer.inputs
    described.values[fields.NODE] = step.node
    described.values[fields.SPAN] = matches.scatter(step.threshold) + step.move
    base = np.float32(0.0)
    if len(model.experts.sources):
        opinions = _opinions(model, step, mean)
        base = lane(opinions, 0)
        store(inputs, mixer.EXPERTS, opinions - base)
    inputs[mixer.BASE], inputs[mixer.BIAS] = base, 1.0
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
    mixer.select(model.mixer, fields.hash_decision(described, described.groups))
    return squash(mixer.mix(model.mixer))


@inline
def _opinions(model: Model, step: Ladder, mean: float) -> Octet:
    settings = model.settings
    if settings.family == Family.SYMBOLS.value:
        return experts.bernoulli(model.experts)
    if settings.family == Family.COUNTS.value and ladder.is_unit(step):
        return experts.negative_binomial(model.experts, step.low, step.threshold, step.high)
    roots = settings.roots
    low = ladder.warp(step.low - 0.5, roots) - mean if step.low else -_FAR
    high = ladder.warp(step.high + 0.5, roots) - mean if step.high < model.grid.top else _FAR
    edge = ladder.warp(step.threshold + 0.5, roots) - mean
    return experts.continuous(model.experts, low, edge, high, 0.03)
