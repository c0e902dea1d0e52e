"""What a block costs at a level, beside the ideal for the default model's contexts."""

from typing import NamedTuple

import numpy as np

from rcode import exact
from rcode.coders.decisions import CERTAIN, PROBABILITY_BITS
from rcode.coders.interleaved import SLOT_BITS
from rcode.encoder import choice, edges, integers, regions, routes
from rcode.encoder.router import Router
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.lanes import recipe as recipes
from rcode.format.models.lanes.recipe import Tokens
from rcode.format.models.mixing import block
from rcode.format.models.regions import MAX_NEIGHBOURS
from rcode.theory.families.minimax import log_symbols_sum


class Lengths(NamedTuple):
    """In bits. What no mixture codes (raw low bits, stored parts) counts at its face value."""

    model: str
    ideal_bits: float  # under each context's maximum likelihood
    model_bits: float
    coded_bits: float
    minimax_bits: float  # summed over the contexts, for the tokens that the block has


def measure(values: np.ndarray, level: choice.Level) -> Lengths:
    parts: list[tuple[np.ndarray, Coded]] = []
    reshaped = Router(routes.ROUTES, "default", lambda *part: parts.append(part))(values)
    lengths = [
        _of_lanes(part, coded) if coded.model == Model.LANES else _of_image(part)
        for part, coded in parts
        if coded.model in (Model.LANES, Model.EDGES, Model.REGIONS)
        and coded.payload in reshaped.payload  # it is not if the whole was smaller stored
    ]
    ideal, model, coded, minimax = np.sum([(0,) * 4, *lengths], axis=0).tolist()
    # A lone model's header counts as frame. Reshapings need theirs to make any sense.
    is_alone = reshaped.model in (Model.LANES, Model.EDGES)
    besides = 0 if is_alone else 8 * len(reshaped.payload) - coded
    model, coded = model + besides, coded + besides
    ideal += besides if values.min() < values.max() else 0

    chosen = integers.encode(values, choice.Settings(level))
    if chosen.model == Model.ZSTD:
        model = coded = 8 * len(chosen.payload)
    elif chosen != reshaped:
        parts.clear()
        Router(routes.ROUTES, "max", lambda *part: parts.append(part))(values)
        mixed = [
            block.decode(memoryview(coded.payload), np.empty_like(part))
            for part, coded in parts
            if coded.model == Model.MIXING
        ]
        model, coded = np.sum(mixed or [(8 * len(chosen.payload),) * 2], axis=0).tolist()
    description = catalog.describe(chosen.model, memoryview(chosen.payload))
    return Lengths(description, ideal, model, coded, minimax)


def _of_lanes(values: np.ndarray, coded: Coded) -> tuple[float, float, float, float]:
    from rcode.format.models.lanes import machine

    recipe = recipes.read(wire.Reader(coded.payload))
    encoding = machine.encode(recipe, values, traced=True)
    contexts, tokens = encoding.trace[encoding.trace[:, 0] < recipe.contexts].T
    symbols = np.count_nonzero(np.bincount(tokens)) if recipe.tokens else 2
    ideal, minimax = _ideal_and_minimax(contexts, tokens, int(symbols))
    if recipe.tokens:
        ideal += _raw_bits(recipe.tokens, tokens)

    befores, lasts = encoding.intervals.view(np.int16).reshape(-1, 2).T
    uses = np.bincount(lasts.astype(np.int32) - befores)
    sizes = np.flatnonzero(uses)
    model = float(np.sum(uses[sizes] * (SLOT_BITS - np.log2(sizes)))) + encoding.raw_bits
    return ideal, model, 8 * len(encoding.data), minimax


def _raw_bits(rule: Tokens, tokens: np.ndarray) -> int:
    octaves = tokens - (rule.marker is not None) >> rule.fineness
    return int(np.sum(octaves[octaves >= 4] - 2))


def _of_image(values: np.ndarray) -> tuple[float, float, float, float]:
    from rcode.format.models.edges import scan as edge_scan
    from rcode.format.models.regions import scan as region_scan

    # Pages that no decision reaches are never touched.
    trace = np.zeros((MAX_NEIGHBOURS + 2) * values.size, np.int64)
    if values.dtype == bool:
        data = edge_scan.encode(edges.template_for(values), values, trace)
    else:
        data, _ = region_scan.encode(regions.neighbourhood_for(values), values, trace)
    outcomes, chances = np.divmod(trace[1 : trace[0] + 1], CERTAIN)
    ideal, minimax = _ideal_and_minimax(outcomes >> 1, outcomes & 1, 2)
    surprise, place_bits = float(np.sum(PROBABILITY_BITS - np.log2(chances))), int(trace[-1])
    return ideal + place_bits, surprise + place_bits, 8 * len(data or b""), minimax


def _ideal_and_minimax(
    contexts: np.ndarray, tokens: np.ndarray, symbols: int
) -> tuple[float, float]:
    width = int(tokens.max()) + 1
    counts = np.bincount(contexts * width + tokens)
    cells, totals = np.flatnonzero(counts), np.bincount(contexts)
    ideal = np.sum(counts[cells] * np.log2(totals[cells // width] / counts[cells]))
    lengths, times = np.unique(totals[totals > 0], return_counts=True)
    sums = [log_symbols_sum(symbols, float(length)) for length in lengths]
    return float(ideal), float(np.dot(times, sums)) / exact.LN2
