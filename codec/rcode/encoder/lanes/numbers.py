"""Finds a recipe for integers: a prediction by regression, then the contexts that pay."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rcode.encoder.lanes import features, levels, scoring, shuffled
from rcode.encoder.lanes.features import Domain
from rcode.encoder.lanes.geometry import lanes_for
from rcode.encoder.lanes.levels import Prediction
from rcode.encoder.lanes.outline import outline_of
from rcode.encoder.lanes.scoring import Contexts
from rcode.encoder.lanes.survey import LaneSurvey
from rcode.format.models.lanes.recipe import VALUES, FlagField, LaneRecipe, Learning, Tap, Tokens
from rcode.format.models.lanes.tokens import rule_of

_MAX_CONTEXTS = 1024
_MAX_ALPHABET = 250
_LARGE = 16  # counts from here on have raw bits, so more than their rate may matter
_LARGE_ONE_IN, _NEGATIVE_ONE_IN = 8, 64  # non-zeros, from which either kind matters
_SUBTRACT_FROM = 24.0  # a Poisson peak is narrower than a token from about here
_VALUES_A_BIN = 1024  # four times the values afford twice the bins
_FINEST_RATE, _FINEST_SPREAD = 3, 2  # a spread is known less exactly
_SCALE_BITS = 24  # what a scale adds to a recipe
_TERM_BITS = 64  # and a term, with the nodes behind it
_SPARE_TOKENS = 8  # beyond those that the points had
_WORTH_THE_TIME = 0.997  # the size at which a more elaborate recipe starts to win
_FINE_TOKENS_FROM = 2**15  # values, enough to learn twice as many counts
_HURRIED_FROM = 2**15  # values, from which lanes may cost 1% of the size
_MEMORY, _BORROWING, _MAX_THINNING = 16, 32, 4
_BITS_A_THINNED_COUNT = 400  # learning from 1 step in k costs about 1.5 k bits for each count


class _Candidate(NamedTuple):
    bits: float
    level: Prediction
    tokens: Tokens
    contexts: Contexts


def fit(values: np.ndarray, effort: int = 1) -> tuple[LaneRecipe, float]:
    """A recipe, and the bits that its sample promises: infinity if that was the whole block."""
    outline = outline_of(values)
    if recipe := shuffled.recipe_for(values, outline):
        return recipe, math.inf
    survey = LaneSurvey(values, outline, effort)
    with np.errstate(all="ignore"):  # a feature that overflows is never taken
        best, *others = _candidates(survey)
    for other in others:
        if other.bits < best.bits * _WORTH_THE_TIME:
            best = other
    geometry = survey.block_geometry
    graph = best.level.graph(geometry)
    if any(scale.plane >= graph.next_plane for scale in best.contexts.scales):
        features.spread_features(graph)
    # Markers come in patches, so a context says whether the neighbours are markers.
    neighbours = [(1,), (0, 1)][: len(geometry.axes)] if best.tokens.marker is not None else []
    fields = tuple(FlagField(*geometry.place(*steps), 1) for steps in neighbours)
    lanes = min(geometry.lanes, lanes_for(values.size, best.bits / 8, values.size >= _HURRIED_FROM))
    layout = (lanes, geometry.walk, geometry.width)
    affordable = int(best.bits / best.contexts.fitted / _BITS_A_THINNED_COUNT)
    learning = Learning(_MEMORY, _BORROWING, min((affordable >> 1).bit_length(), _MAX_THINNING))
    recipe = LaneRecipe(
        *layout, learning, tuple(graph.nodes), fields, best.contexts.scales, best.tokens
    )
    return features.pruned(recipe), best.bits if survey.sample.size < values.size else math.inf


def _candidates(survey: LaneSurvey) -> Iterator[_Candidate]:
    """The kinds of recipe that could suit these values, simplest first."""
    table, outline = survey.features(survey.domain), survey.outline
    left, values = table[0], table[-1]
    occupied = np.count_nonzero(values)
    is_count = survey.domain == Domain.COUNTS
    if is_count:
        rate = levels.fit_rate(table, survey.size)
        yield _candidate(survey, rate, values, outline)
        if np.count_nonzero(values >= _LARGE) * _LARGE_ONE_IN > occupied and any(rate.weights[:-1]):
            yield _candidate(survey, rate, values, outline._replace(threshold=_SUBTRACT_FROM))
            logarithm = levels.fit_logarithm(survey.features(Domain.LOGARITHMS), survey.size)
            yield _candidate(survey, logarithm, values, outline)

    # Most non-zeros lie within a quarter of the value before, so a residual is worth a try.
    is_steady = np.count_nonzero(np.abs(values - left) * 4 > values) * 2 < occupied
    if not is_count or is_steady or np.count_nonzero(values < 0) * _NEGATIVE_ONE_IN > occupied:
        signal = levels.fit_signal(table, survey.size, survey.domain)
        graph = signal.graph(survey.geometry)
        planes = features.spread_features(graph)
        spreads = survey.table(tuple(graph.nodes), tuple(map(Tap, planes)))
        tokens = outline._replace(fineness=2 + (survey.size >= _FINE_TOKENS_FROM))
        yield _candidate(survey, signal, values, tokens, dict(zip(planes, spreads, strict=False)))


def _candidate(
    survey: LaneSurvey,
    level: Prediction,
    values: np.ndarray,
    tokens: Tokens,
    spreads: dict[int, np.ndarray] | None = None,
) -> _Candidate:
    """The best scales for a level. It is subtracted if there are spreads or a threshold."""
    plane = len(features.level_features(survey.geometry, level.domain).nodes) + 1
    is_subtracted = spreads is not None or tokens.threshold is not None
    tokens = tokens._replace(level=plane if is_subtracted else VALUES)
    symbols = scoring.symbols_of(rule_of(tokens, survey.sample.dtype), values, level.estimates)
    level_bits = _TERM_BITS * sum(map(bool, level.weights))
    best = scoring.one_context(symbols, survey.size)
    bits = best.bits + level_bits * is_subtracted

    unused = {plane: level.estimates, **(spreads or {})}
    # A first scale is as fine as the block can afford, and a second has whole octaves.
    affordable = max((survey.size // _VALUES_A_BIN).bit_length() // 2, 1)
    for fineness in (min(affordable, _FINEST_SPREAD if spreads else _FINEST_RATE), 0):
        scales = [scoring.scale_of(plane, row, fineness) for plane, row in unused.items()]
        options = [
            scoring.refined(best, scale, unused[scale.plane], symbols, survey.size)
            for scale in scales
            if best.size * scale.bins <= _MAX_CONTEXTS
        ]
        option = min(options, key=lambda contexts: contexts.bits, default=best)
        cost = option.bits + level_bits + _SCALE_BITS * len(option.scales)
        if cost >= bits * _WORTH_THE_TIME:
            break
        best, bits = option, cost
        del unused[option.scales[0].plane]

    spare = _SPARE_TOKENS * (values.size < survey.size // 2) + (tokens.marker is not None)
    tokens = tokens._replace(alphabet=min(symbols.alphabet + spare, _MAX_ALPHABET))
    return _Candidate(bits, level, tokens, best)
