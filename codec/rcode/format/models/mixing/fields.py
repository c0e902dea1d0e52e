"""Fields: 32-bit summaries of the past, and the contexts that are hashed from them."""

from typing import NamedTuple

import numpy as np

from rcode.format.models.mixing import matches, signals
from rcode.format.models.mixing.grid import Grid
from rcode.format.models.mixing.matches import GOLDEN
from rcode.format.models.mixing.octets import (
    LANES,
    Octet,
    at_least,
    at_most,
    bits_of,
    filled,
    load,
    to_words,
    whole,
)
from rcode.format.models.mixing.recipe import BUILT_IN_FIELDS, FieldKind, Recipe
from rcode.kernels.jit import inline
from rcode.kernels.vector import store, take, to_bits, where

NODE, SPAN, SIDE, _, MATCH, _, COLUMN, ROW, WORDS, AGE = range(len(BUILT_IN_FIELDS))
_FIRST_TAP = len(BUILT_IN_FIELDS)
_LEVEL_FLOOR = 1 / 4096
_LEVEL_ZERO = int(np.float32(_LEVEL_FLOOR).view(np.uint32))
_NO_GAP = 32  # the middle of a gap's range
_SEEDS = np.arange(1, 5 * LANES + 1, dtype=np.uint32) * np.uint32(0x85EBCA6B)


class Fields(NamedTuple):
    """`values` holds the built-in fields, then octets of taps, then octets of levels and gaps."""

    values: np.ndarray
    distances: np.ndarray  # of the taps
    widths: np.ndarray  # the bits that a tap keeps of each value
    sources: np.ndarray  # of the levels and gaps
    kinds: np.ndarray
    finenesses: np.ndarray
    groups: int  # octets of contexts; the selectors make one more
    terms: np.ndarray  # the fields that each group uses, in order
    masks: np.ndarray  # an octet for each term
    bounds: np.ndarray  # each group's first term, and its first that changes with the decision
    hashes: np.ndarray  # of the terms that hold for a whole value
    reads_words: bool


def start(recipe: Recipe, grid: Grid) -> Fields:
    taps = [step for step in recipe.fields if step.kind == FieldKind.TAP]
    measures = recipe.fields[len(taps) :]
    spare_taps = whole(len(taps)) - len(taps)
    octets = [recipe.contexts[at : at + LANES] for at in range(0, len(recipe.contexts), LANES)]
    terms: list[int] = []
    masks, bounds = [], []
    for contexts in (*octets, recipe.selectors):
        used = sorted({field for context in contexts for field in context})
        for part in ([f for f in used if f >= MATCH], [f for f in used if f < MATCH]):
            bounds.append(len(terms))
            for field in part:
                terms.append(field + spare_taps * (field >= _FIRST_TAP + len(taps)))
                masks += [context.get(field, 0) for context in contexts]
                masks += [0] * (LANES - len(contexts))
    taps, measures = filled(taps), filled(measures)
    distances = (min(grid.distance(tap.sources[0].offset), grid.size) for tap in taps)
    return Fields(
        np.zeros(_FIRST_TAP + len(taps) + len(measures), np.uint32),
        np.fromiter(distances, np.uint32),
        np.array([tap.number for tap in taps], np.uint32),
        signals.source_octets(grid, [step.sources[0] for step in measures]),
        np.array([step.kind for step in measures], np.uint32),
        np.array([step.number for step in measures], np.float32),
        len(octets),
        np.array(terms, np.uint32),
        np.array(masks, np.uint32),
        np.array([*bounds, len(terms)], np.uint32),
        np.zeros((len(octets) + 1) * LANES, np.uint32),
        WORDS in terms,
    )


@inline
def shift_taps(fields: Fields, values: np.ndarray, place: int, before: int) -> bool:
    """Shift one value into each tap, and say whether all of them equal `before`."""
    unchanged = True
    for at in range(0, len(fields.distances), LANES):
        far, widths = load(fields.distances, at), load(fields.widths, at)
        incoming = where(far > place, 0, take(values, where(far > place, 0, place - far)))
        unchanged &= to_bits(incoming != before) == 0
        shifted = load(fields.values, _FIRST_TAP + at) << widths
        store(fields.values, _FIRST_TAP + at, shifted | at_most(incoming, (1 << widths) - 1))
    if fields.reads_words:
        fields.values[WORDS] = _words(np.int64(fields.values[WORDS]), before)
    return unchanged


@inline
def _words(words: int, byte: int) -> int:
    """A hash of the present word in the low half, and of the word before in the high half."""
    if ord("a") <= byte | 0x20 <= ord("z") or byte >= 0x80:
        return words & 0xFFFF0000 | (matches.scatter(((words & 0xFFFF) << 8) | byte | 0x20) >> 16)
    return words << 16 if words & 0xFFFF else words


@inline
def measure(fields: Fields, state: signals.Signals, place: int, mean: float, spread: float) -> None:
    """Work out the levels, which are logarithms, and the gaps from the expected value."""
    for at in range(0, len(fields.kinds), LANES):
        read = signals.read_octet(state, place, fields.sources, at // LANES)
        fineness = load(fields.finenesses, at)
        level = (((bits_of(read + _LEVEL_FLOOR) - _LEVEL_ZERO) >> 16) * to_words(fineness)) >> 7
        gap = (read - mean) * fineness / (spread + 0.25) + (_NO_GAP + 0.5)
        gap = to_words(at_most(at_least(gap, 0.0), 2.0 * _NO_GAP - 1))
        measures = where(load(fields.kinds, at) == FieldKind.LEVEL.value, level, gap)
        store(fields.values, _FIRST_TAP + len(fields.distances) + at, measures)


@inline
def _absorb(fields: Fields, hashes: Octet, part: int) -> Octet:
    for term in range(np.int64(fields.bounds[part]), np.int64(fields.bounds[part + 1])):
        value = fields.values[fields.terms[np.uint64(term)]]
        hashes = hashes + (load(fields.masks, term * LANES) & value) * GOLDEN
        hashes = hashes ^ (hashes >> 15)
    return hashes


@inline
def hash_value(fields: Fields) -> None:
    for group in range(fields.groups + 1):
        store(fields.hashes, group * LANES, _absorb(fields, load(_SEEDS, group * LANES), 2 * group))


@inline
def hash_decision(fields: Fields, group: int) -> Octet:
    return _absorb(fields, load(fields.hashes, group * LANES), 2 * group + 1) * GOLDEN
