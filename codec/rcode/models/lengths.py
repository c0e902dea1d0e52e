"""What a block costs at a level, beside the ideal for the default model's contexts."""

from typing import NamedTuple

import numpy as np

from rcode import exact
from rcode.coders.interleaved import SLOT_BITS
from rcode.families.minimax import log_symbols_sum
from rcode.models import catalog, choice, default, lanes, mixing
from rcode.models.catalog import Coded, Model
from rcode.models.lanes import machine
from rcode.models.lanes.recipe import Tokens


class Lengths(NamedTuple):
    """In bits. What no mixture codes (raw low bits, stored parts) counts at its face value."""

    model: str
    ideal_bits: float  # under each context's maximum likelihood
    model_bits: float
    coded_bits: float
    minimax_bits: float  # summed over the contexts, for the tokens that the block has


def measure(values: np.ndarray, level: choice.Level) -> Lengths:
    parts: list[tuple[float, ...]] = []

    def encode_and_measure(part: np.ndarray) -> Coded:
        coded = lanes.encode(part)
        parts.append((8 * len(coded.payload), *_lanes_lengths(part)))
        return coded

    reshaped = default.encode(values, encode_and_measure)
    in_lanes, ideal, model, coded, minimax = np.sum([(0,) * 5, *parts], axis=0).tolist()
    besides = 8 * len(reshaped.payload) - in_lanes
    model, coded = model + besides, coded + besides

    chosen = choice.best_of(reshaped, values, level)
    if chosen.model == Model.MIXING:
        model, coded = mixing.measure(values)
    elif chosen is not reshaped:
        model = coded = 8 * len(chosen.payload)
    description = catalog.describe(chosen.model, memoryview(chosen.payload))
    return Lengths(description, ideal + besides, model, coded, minimax)


def _lanes_lengths(values: np.ndarray) -> tuple[float, float, float, float]:
    recipe = lanes.recipe_for(values)
    encoding = machine.encode(recipe, values, traced=True)
    cells, counts = np.unique(encoding.trace.view(np.int64), return_counts=True)
    contexts, tokens = cells.view(np.int32).reshape(-1, 2).T
    is_value = contexts < recipe.contexts
    _, context_of = np.unique(contexts[is_value], return_inverse=True)
    counts = counts[is_value]
    totals = np.bincount(context_of, counts)
    ideal = np.sum(counts * np.log2(totals[context_of] / counts))
    if recipe.tokens:
        ideal += np.dot(counts, _raw_bits(recipe.tokens, tokens[is_value]))

    befores, lasts = encoding.intervals.view(np.int16).reshape(-1, 2).T
    uses = np.bincount(lasts.astype(np.int32) - befores)
    sizes = np.flatnonzero(uses)
    model = np.sum(uses[sizes] * (SLOT_BITS - np.log2(sizes))) + encoding.raw_bits

    symbols = 2 if recipe.tokens is None else np.unique(tokens[is_value]).size
    lengths, times = np.unique(totals, return_counts=True)
    minimax = np.dot(times, [log_symbols_sum(symbols, length) for length in lengths.tolist()])
    return ideal, model, 8 * len(encoding.data), minimax / exact.LN2


def _raw_bits(rule: Tokens, tokens: np.ndarray) -> np.ndarray:
    octaves = tokens - (rule.marker is not None) >> rule.fineness
    return np.where(octaves >= 4, octaves - 2, 0)
