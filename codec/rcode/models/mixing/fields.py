"""Fields: 32-bit summaries of the past, and the contexts that are hashed from them."""

from typing import NamedTuple

import numpy as np

from rcode.jit import inline
from rcode.models.mixing import matches, signals
from rcode.models.mixing.grid import Grid
from rcode.models.mixing.matches import GOLDEN
from rcode.models.mixing.octets import LANES, Octet, load, store
from rcode.models.mixing.recipe import BUILT_IN_FIELDS, Field, Recipe, Source

NODE, SPAN, SIDE, _, MATCH, _, COLUMN, ROW = range(len(BUILT_IN_FIELDS))
_FIRST_COMPUTED = len(BUILT_IN_FIELDS)
_LEVEL_FLOOR = 1 / 4096
_LEVEL_ZERO = (127 - 12) << 3  # the level of that floor, before it is removed
_GAP_LIMIT = 32

_STEP = np.dtype([("kind", np.int64), ("number", np.int64)])


class Fields(NamedTuple):
    values: np.ndarray
    steps: np.ndarray
    sources: np.ndarray
    groups: int  # octets of contexts; the selectors make one more
    masks: np.ndarray  # by group, field and lane
    hashes: np.ndarray  # of the fields that hold for a whole value


def start(recipe: Recipe, grid: Grid) -> Fields:
    groups = -(-len(recipe.contexts) // LANES)
    count = _FIRST_COMPUTED + len(recipe.fields)
    masks = np.zeros((groups + 1, count, LANES), np.uint32)
    for index, context in (
        *enumerate(recipe.contexts),
        *enumerate(recipe.selectors, groups * LANES),
    ):
        for field, mask in context.items():
            masks[index // LANES, field, index % LANES] = mask
    sources = [(*step.sources, Source(0, (0, 0, 1)))[0] for step in recipe.fields]
    return Fields(
        np.zeros(count, np.uint32),
        np.array([(step.kind, min(int(step.number), 32)) for step in recipe.fields], _STEP),
        signals.source_table(recipe, grid, sources),
        groups,
        masks.reshape(-1),
        np.zeros((groups + 1) * LANES, np.uint32),
    )


@inline
def shift_taps(fields: Fields, values: np.ndarray, place: int, before: int) -> bool:
    """Shift one value into each tap, and say whether all of them equal `before`."""
    unchanged = True
    for index in range(len(fields.steps)):
        step = fields.steps[index]
        if step.kind == Field.TAP.value:
            far = fields.sources[index].distance
            value = np.int64(values[np.uint64(place - far)]) if 0 < far <= place else 0
            unchanged &= value == before
            own = _FIRST_COMPUTED + index
            shifted = np.int64(fields.values[own]) << step.number
            fields.values[own] = shifted | min(value, (1 << step.number) - 1)
    return unchanged


@inline
def describe(
    fields: Fields, state: signals.Signals, place: int, before: int, mean: float, spread: float
) -> None:
    """Work out the fields other than taps."""
    for index in range(len(fields.steps)):
        step = fields.steps[index]
        own = _FIRST_COMPUTED + index
        if step.kind == Field.LEVEL.value:
            level = np.float32(signals.read(state, place, fields.sources[index]) + _LEVEL_FLOOR)
            fields.values[own] = ((level.view(np.int32) >> 20) - _LEVEL_ZERO) * step.number >> 3
        elif step.kind == Field.GAP.value:
            gap = (signals.read(state, place, fields.sources[index]) - mean) / (spread + 0.25)
            gap = gap * step.number + _GAP_LIMIT + 0.5
            fields.values[own] = np.int64(min(max(gap, 0.0), 2.0 * _GAP_LIMIT - 1))
        elif step.kind == Field.WORD.value:
            fields.values[own] = _words(np.int64(fields.values[own]), before)


@inline
def _words(words: int, byte: int) -> int:
    """A hash of the present word in the low half, and of the word before in the high half."""
    if ord("a") <= byte | 0x20 <= ord("z") or byte >= 0x80:
        return words & 0xFFFF0000 | matches.scatter((words & 0xFFFF) << 8 | byte | 0x20) >> 16
    return words << 16 if words & 0xFFFF else words


@inline
def _absorb(fields: Fields, group: int, hashes: Octet, first: int, stop: int) -> Octet:
    for field in range(first, stop):
        mask = load(fields.masks, (group * len(fields.values) + field) * LANES)
        hashes = hashes + (mask & fields.values[np.uint64(field)]) * GOLDEN
        hashes = hashes ^ hashes >> 15
    return hashes


_SEEDS = np.arange(1, 5 * LANES + 1, dtype=np.uint32) * np.uint32(0x85EBCA6B)


@inline
def hash_value(fields: Fields) -> None:
    for group in range(fields.groups + 1):
        hashes = _absorb(fields, group, load(_SEEDS, group * LANES), MATCH, len(fields.values))
        store(fields.hashes, group * LANES, hashes)


@inline
def hash_decision(fields: Fields, group: int) -> Octet:
    return _absorb(fields, group, load(fields.hashes, group * LANES), NODE, MATCH) * GOLDEN
