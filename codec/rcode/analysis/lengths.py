"""Where the bits of a coded block go, whatever its tree of transforms and models."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rcode import exact
from rcode.analysis import walks
from rcode.analysis.figures import Report
from rcode.coders import rans
from rcode.coders.decisions import CERTAIN, PROBABILITY_BITS
from rcode.coders.interleaved import SLOT_BITS
from rcode.encoder import integers
from rcode.encoder.choice import Settings
from rcode.format import catalog, wire
from rcode.format.catalog import Model
from rcode.format.models import regions, subsets
from rcode.format.models.codebook.trace import tally
from rcode.format.models.edges import scan as edge_scan
from rcode.format.models.edges import template as templates
from rcode.format.models.lanes import machine
from rcode.format.models.lanes import recipe as recipes
from rcode.format.models.mixing import block as mixing_block
from rcode.format.models.regions import scan as region_scan
from rcode.format.models.subsets import coding as subset_coding
from rcode.format.transforms.csr.segments import RAW_BITS, SHARES
from rcode.theory.families.minimax import log_symbols_sum
from rcode.theory.histogram import Histogram

_SIDE_BYTES = 32  # a shorter part without a model, such as a palette, counts as parameters
_CHUNK = 2**20  # entries of a trace that are widened at once


class Lengths(NamedTuple):
    """Of one model's own stream, in bits. Raw low bits count in all three lengths."""

    ideal_of: str
    contexts: int
    ideal: float  # under each context's maximum likelihood
    minimax: float  # summed over the contexts, for the tokens that the part has
    model: float
    coded: int


class Parts:
    """Measures the parts that `catalog.watching` shows it."""

    def __init__(self) -> None:
        self._modelled: list[tuple[Model, memoryview, np.ndarray]] = []
        self._unmodelled: list[int] = []  # the bytes of each part

    def __call__(self, model: Model, payload: memoryview, values: np.ndarray) -> None:
        if model in _MEASURES:
            self._modelled.append((model, payload, values.copy()))  # a transform may change them
        elif model.module.startswith("models."):
            self._unmodelled.append(len(payload))

    def report(self, model: Model, payload: memoryview) -> Report:
        """Of the block that the parts belong to. What no part's stream holds is parameters."""
        each = []
        while self._modelled:
            kind, own, values = self._modelled.pop()
            if lengths := _MEASURES[kind](own, values):
                each.append(lengths)
        each.sort(key=lambda lengths: -lengths.coded)
        coded = 8 * len(payload)
        least = min(_SIDE_BYTES, len(payload))
        unmodelled = 8 * sum(size for size in self._unmodelled if size >= least)
        parameters = coded - unmodelled - sum(part.coded for part in each)
        has_ideal = bool(each) or not unmodelled
        return Report(
            model=catalog.describe(model, payload),
            blocks=1,
            ideal_of=tuple(dict.fromkeys(part.ideal_of for part in each)),
            contexts=sum(part.contexts for part in each),
            ideal_bits=sum(part.ideal for part in each) + 0.0 if has_ideal else None,
            model_bits=sum(part.model for part in each) + parameters + 0.0 if has_ideal else None,
            parameter_bits=parameters,
            unmodelled_bits=unmodelled,
            coded_bits=coded,
            minimax_bits=sum(part.minimax for part in each) + 0.0 if has_ideal else None,
        )


def _of_lanes(payload: memoryview, values: np.ndarray, is_last_step: bool = False) -> Lengths:
    recipe = recipes.read(wire.Reader(payload))._replace(is_last_step=is_last_step)
    encoding = machine.encode(recipe, values, traced=True)
    width = int(encoding.trace[:, 1].max()) + 1
    counts, uses = np.zeros(recipe.contexts * width, np.int64), np.zeros(2**16, np.int64)
    for start in range(0, len(encoding.trace), _CHUNK):
        contexts, tokens = encoding.trace[start : start + _CHUNK].T
        cells = (contexts * width + tokens)[contexts < recipe.contexts]
        counts += np.bincount(cells, minlength=counts.size)
    intervals = encoding.intervals.view(np.int16).reshape(-1, 2)
    for start in range(0, len(intervals), _CHUNK):
        befores, lasts = intervals[start : start + _CHUNK].T
        uses += np.bincount(lasts.astype(np.int32) - befores, minlength=uses.size)
    table, sizes = counts.reshape(-1, width), np.flatnonzero(uses)
    model = float(np.sum(uses[sizes] * (SLOT_BITS - np.log2(sizes)))) + encoding.raw_bits
    used, ideal, minimax = _of_counts(table)
    if recipe.tokens:
        octaves = (np.arange(width) - (recipe.tokens.marker is not None)) >> recipe.tokens.fineness
        ideal += int(table.sum(axis=0) @ np.where(octaves >= 4, octaves - 2, 0))
    family = "a categorical distribution of tokens" if recipe.tokens else "a Bernoulli distribution"
    name = f"{family} for each context of {catalog.describe(Model.LANES, payload)}"
    return Lengths(name, used, ideal, minimax, model, 8 * len(encoding.data))


def _of_codebook(payload: memoryview, values: np.ndarray) -> Lengths:
    counts, slots, raw_bits, escape_bits, parameter_bytes = tally(payload, values)
    model = float(np.sum(counts * (rans.SLOT_BITS - np.log2(slots)))) + raw_bits + escape_bits
    used, ideal, minimax = _of_counts(counts)
    description = catalog.describe(Model.CODEBOOK, payload)
    name = f"a categorical distribution of tokens for each context of {description}"
    return Lengths(
        name, used, ideal + raw_bits, minimax, model, 8 * (len(payload) - parameter_bytes)
    )


def _of_subsets(payload: memoryview, values: np.ndarray) -> Lengths:
    plan = subsets.read_plan(reader := wire.Reader(payload))
    counts, model = subset_coding.tally(*plan, values)
    name = f"a Bernoulli distribution for each line of {catalog.describe(Model.SUBSETS, payload)}"
    return Lengths(name, *_of_counts(counts), model, 8 * len(reader.rest()))


def _of_edges(payload: memoryview, values: np.ndarray) -> Lengths:
    trace = _empty_trace(values)
    data = edge_scan.encode(templates.read(wire.Reader(payload)), values, trace)
    return _of_decisions(catalog.describe(Model.EDGES, payload), trace, data)


def _of_regions(payload: memoryview, values: np.ndarray) -> Lengths:
    trace = _empty_trace(values)
    around = regions.read_neighbourhood(wire.Reader(payload), values.size)
    data, _ = region_scan.encode(around, values, trace)
    return _of_decisions(catalog.describe(Model.REGIONS, payload), trace, data)


def _empty_trace(values: np.ndarray) -> np.ndarray:
    """Pages that no decision reaches are never touched."""
    return np.zeros((regions.MAX_NEIGHBOURS + 2) * values.size, np.int64)


def _of_decisions(description: str, trace: np.ndarray, data: bytes | None) -> Lengths:
    decisions, place_bits = trace[1 : trace[0] + 1], int(trace[-1])
    counts = np.zeros((int(decisions.max(initial=0)) // CERTAIN) // 2 * 2 + 2, np.int64)
    model = float(place_bits)
    for start in range(0, decisions.size, _CHUNK):
        outcomes, chances = np.divmod(decisions[start : start + _CHUNK], CERTAIN)
        counts += np.bincount(outcomes, minlength=counts.size)
        model += float(np.sum(PROBABILITY_BITS - np.log2(chances)))
    used, ideal, minimax = _of_counts(counts.reshape(-1, 2))
    name = f"a Bernoulli distribution for each context of {description}"
    return Lengths(name, used, ideal + place_bits, minimax, model, 8 * len(data or b""))


def _of_walk(payload: memoryview, values: np.ndarray) -> Lengths | None:
    """None for sparse rows in another layout, whose parts are measured by themselves."""
    if not (traces := walks.traces_of(payload, values)):
        return None
    counts, shares = walks.tally(trace := traces[-1])
    raw_bits, is_seen = int(counts.sum(axis=0) @ RAW_BITS), counts > 0
    model = float(counts[is_seen] @ np.log2(SHARES / shares[is_seen])) + raw_bits
    used, ideal, minimax = _of_counts(counts)
    name = "a categorical distribution of gaps, and one of values, for each rate of a sparse table"
    coded = 8 * trace.coded_bytes - walks.law_bits(trace)
    return Lengths(name, used, ideal + raw_bits, minimax, model, coded)


def _of_mixing(payload: memoryview, values: np.ndarray) -> Lengths:
    """A mixer belongs to no family, so it is held against the default level's ideal."""
    lengths, parts = mixing_block.decode(payload, np.empty_like(values)), Parts()
    model, other = integers.encode(values, Settings())
    with catalog.watching(parts):
        catalog.decode(model, memoryview(other), np.empty_like(values))
    default = parts.report(model, memoryview(other))
    if default.ideal_of and not default.unmodelled_bits:
        name = "; ".join(default.ideal_of) + ", as at the default level"
        ideal, minimax = default.ideal_bits or 0.0, default.minimax_bits or 0.0
        return Lengths(name, default.contexts, ideal, minimax, *lengths)
    name = "one categorical distribution for all the values that were mixed"
    return Lengths(name, *_of_counts(Histogram.of(values).counts[None]), *lengths)


def _of_counts(table: np.ndarray) -> tuple[int, float, float]:
    """The contexts in use, the ideal and the minimax regret, from counts by context and token."""
    totals = table.sum(axis=1)
    contexts, tokens = table.nonzero()
    counts = table[contexts, tokens]
    ideal = np.sum(counts * np.log2(totals[contexts] / counts))
    symbols = max(2, int(np.count_nonzero(table.any(axis=0))))
    lengths, times = np.unique(totals[totals > 0], return_counts=True)
    sums = [log_symbols_sum(symbols, float(length)) for length in lengths]
    return int(times.sum()), float(ideal), float(np.dot(times, sums)) / exact.LN2


_MEASURES: dict[Model, Callable[[memoryview, np.ndarray], Lengths | None]] = {
    Model.CODEBOOK: _of_codebook,
    Model.LANES: _of_lanes,
    Model.LAST_STEP: partial(_of_lanes, is_last_step=True),
    Model.SUBSETS: _of_subsets,
    Model.EDGES: _of_edges,
    Model.REGIONS: _of_regions,
    Model.MIXING: _of_mixing,
    Model.CSR: _of_walk,
}
