"""Finds a recipe for integers: a prediction by regression, then the contexts that pay."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rcode.models.lanes.recipe import VALUES, Field, Learning, Recipe, Scale, Tap, Tokens
from rcode.models.lanes.search import features, levels, scoring
from rcode.models.lanes.search.features import Domain
from rcode.models.lanes.search.geometry import lanes_for
from rcode.models.lanes.search.levels import Level
from rcode.models.lanes.search.outline import outline_of
from rcode.models.lanes.search.survey import Survey
from rcode.models.lanes.tokens import rule_of

_MAX_CONTEXTS = 1024
_MAX_ALPHABET = 250
_LARGE = 16  # counts from here on have raw bits, so more than their rate may matter
_SUBTRACT_FROM = 24.0  # a Poisson peak is narrower than a token from about here
_SCALE_BITS = 24  # what a scale adds to a recipe
_NODE_BITS = 64
_SPARE_TOKENS = 8  # beyond those that the points had
_WORTH_THE_TIME = 0.998
_FINE_TOKENS_FROM = 2**15  # values, enough to learn twice as many counts


class Fit(NamedTuple):
    bits: float  # an estimate
    recipe: Recipe


class _Candidate(NamedTuple):
    bits: float
    level: Level
    tokens: Tokens
    scales: tuple[Scale, ...]


def fit(values: np.ndarray) -> Fit:
    survey = Survey(values, outline_of(values))
    bits, level, tokens, scales = min(_candidates(survey), key=lambda candidate: candidate.bits)
    geometry = survey.block_geometry
    graph = level.graph(geometry)
    features.spread_features(graph)
    neighbours = [(1,), (0, 1)][: len(geometry.axes)] if tokens.marker is not None else []
    recipe = Recipe(
        min(geometry.lanes, lanes_for(values.size, bits / 8)),
        geometry.walk,
        geometry.width,
        Learning(memory=16, borrowing=32, thinning=3),
        tuple(graph.nodes),
        tuple(Field(*geometry.place(*steps), 1) for steps in neighbours),
        scales,
        tokens,
    )
    return Fit(bits, features.pruned(recipe))


def _candidates(survey: Survey) -> Iterator[_Candidate]:
    table = survey.table(*features.level_features(survey.geometry, survey.domain))
    values, outline = table[-1], survey.outline
    occupied = np.count_nonzero(values)
    is_large = np.count_nonzero(values >= _LARGE) * 64 > occupied
    if outline.origin == 0:
        rate = levels.fit_rate(table, survey.size)
        yield _candidate(survey, rate, values, outline)
        if is_large:
            yield _candidate(survey, rate, values, outline._replace(threshold=_SUBTRACT_FROM))
            logs = survey.table(*features.level_features(survey.geometry, Domain.LOGARITHMS))
            yield _candidate(survey, levels.fit_logarithm(logs, survey.size), values, outline)

    typical_change = np.count_nonzero(np.abs(values - table[0]) * 4 > values)
    if outline.origin != 0 or typical_change * 2 < occupied or values.min() < -_LARGE:
        signal = levels.fit_signal(table, survey.size, survey.domain)
        graph = signal.graph(survey.geometry)
        planes = features.spread_features(graph)
        spreads = survey.table(tuple(graph.nodes), tuple(map(Tap, planes)))
        tokens = outline._replace(fineness=2 + (survey.size >= _FINE_TOKENS_FROM))
        yield _candidate(survey, signal, values, tokens, dict(zip(planes, spreads, strict=False)))


def _candidate(
    survey: Survey,
    level: Level,
    values: np.ndarray,
    tokens: Tokens,
    spreads: dict[int, np.ndarray] | None = None,
) -> _Candidate:
    """The best scales for a level. It is subtracted if there are spreads or a threshold."""
    plane = level.graph(survey.geometry).next_plane - 1
    subtracted = spreads is not None or tokens.threshold is not None
    tokens = tokens._replace(level=plane if subtracted else VALUES)
    symbols = scoring.symbols_of(rule_of(tokens, survey.sample.dtype), values, level.estimates)
    estimates = {plane: level.estimates, **(spreads or {})}
    level_bits = _NODE_BITS * np.count_nonzero(level.weights)

    contexts, count, scales = np.zeros(values.size, np.int32), 1, ()
    bits = scoring.coded_bits(symbols, contexts, count, survey.size) + level_bits * subtracted
    for finenesses in [(1, 2, 3), (0,)] if spreads is None else [(2,), (0,)]:
        options = []
        for plane, row in estimates.items():
            for fineness in finenesses:
                scale, bins = scoring.binned(plane, row, fineness)
                if count * scale.bins <= _MAX_CONTEXTS:
                    joint = bins * count + contexts
                    cost = scoring.coded_bits(symbols, joint, count * scale.bins, survey.size)
                    options.append((cost + level_bits + _SCALE_BITS, scale, joint))
        cost, scale, joint = min(options, key=lambda option: option[0], default=(bits, None, None))
        if cost >= bits * _WORTH_THE_TIME:
            break
        bits, contexts, count, scales = cost, joint, count * scale.bins, (scale, *scales)
        del estimates[scale.plane]
    alphabet = min(
        symbols.alphabet + _SPARE_TOKENS * (values.size < survey.size // 2), _MAX_ALPHABET
    )
    return _Candidate(
        bits, level, tokens._replace(alphabet=alphabet + (tokens.marker is not None)), scales
    )
