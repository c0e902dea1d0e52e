"""A Dirichlet mixture over tokens in each context, refreshed on a geometric schedule.

Where Jeffreys' prior gives every token half a count, this one spends its few counts where the
neighbouring contexts and tokens have had theirs, so a young context learns from few values.
"""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import GROUP, SLOTS
from rcode.format.models.lanes.recipe import LaneRecipe
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import (
    Vector,
    convert,
    count_ones,
    full,
    gather_pairs,
    load,
    load_scalar_as,
    store,
    to_bits,
    total,
)

_SEARCH = 16  # table entries compared at a time
_GUESS_SHIFT = 6  # slots that share a guess
_FILL = 32  # guesses written at a time
_GUESS_PITCH = (SLOTS >> _GUESS_SHIFT) + _FILL
_LEAST_LIMIT = 256  # so that no recipe makes refreshes the main cost
_MARGIN = 16  # entries before each row: the slot before the first token, and empty neighbours
_GROWTH = 3  # a table is rebuilt when its count has grown by one part in this many
_FLAT_PRIOR = 1.0  # counts spread evenly over all tokens
_SMOOTHING = 4.0  # counts spread to the tokens on either side of those seen
_PRECISION_BITS = 14  # extra bits of a slot, kept while frequencies add up
_NEVER = 2**31 - 1


class TokenMixtures(NamedTuple):
    """Row c + 1 serves context c; the void context's row is last."""

    last_slots: np.ndarray  # int16: the last slot of each token
    counts: np.ndarray  # int32
    due: np.ndarray  # int32: values until each row's next refresh
    guesses: np.ndarray  # uint8: the decoder's shortcut from a slot to its symbol
    shares: np.ndarray  # int32: scratch for one row
    pitch: int
    escape: int  # the symbol for a token that has no slot
    limit: int
    borrowing: float
    thinning: int


def start(recipe: LaneRecipe, escape: int, decoding: bool) -> TokenMixtures:
    rows, pitch = recipe.contexts + 3, _MARGIN + (escape // _SEARCH + 2) * _SEARCH
    last_slots = np.full((rows, pitch), SLOTS - 1, np.int16)
    last_slots[:, _MARGIN - 1] = -1
    uniform = np.arange(SLOTS, SLOTS * (escape + 1), SLOTS) // (escape + 1) - 1
    last_slots[:-2, _MARGIN : _MARGIN + escape] = uniform
    due = np.ones(rows - 1, np.int32)
    due[-1] = _NEVER
    memory, borrowing, thinning = recipe.learning
    return TokenMixtures(
        last_slots.ravel(),
        np.zeros(last_slots.size, np.int32),
        due,
        # Any guess that is not too high is mended, so 0 will do until the first refresh.
        np.zeros((rows - 2) * _GUESS_PITCH if decoding else 0, np.uint8),
        np.zeros(pitch, np.int32),
        pitch,
        escape,
        max(1 << memory, _LEAST_LIMIT),
        float(borrowing),
        thinning,
    )


@inline
def row_of(mixtures: TokenMixtures, context: Vector) -> Vector:
    """Where the entry of a context's token 0 is."""
    return context * mixtures.pitch + (mixtures.pitch + _MARGIN)


@inline
def interval(mixtures: TokenMixtures, entry: int) -> int:
    return load_scalar_as(mixtures.last_slots, entry - 1, np.int32)


@inline
def intervals(mixtures: TokenMixtures, entries: np.ndarray, lane: int) -> Vector:
    return gather_pairs(mixtures.last_slots, entries, lane, GROUP)


@inline
def guess_of(context: Vector, slot: Vector) -> Vector:
    """Where `guesses` has a symbol that is at most the slot's, and nearly always is it."""
    return context * _GUESS_PITCH + (slot >> _GUESS_SHIFT)


@inline
def passed(mixtures: TokenMixtures, entry: int, state: int) -> int:
    """How many symbols, from an entry on, end before a state's slot. The escape never does."""
    slot, count = np.int16(state & SLOTS - 1), 0
    while True:
        more = count_ones(to_bits(load(mixtures.last_slots, entry + count, _SEARCH) < slot))
        count += more
        if more < _SEARCH:
            return count


@inline
def learn(mixtures: TokenMixtures, context: int, token: int) -> None:
    mixtures.counts[np.uint64(row_of(mixtures, context) + min(token, mixtures.escape))] += 1
    mixtures.due[context + 1] -= 1
    if mixtures.due[context + 1] == 0:
        _refresh(mixtures, context)


@inline
def _counts_at(mixtures: TokenMixtures, at: int) -> Vector:
    return convert(load(mixtures.counts, at, GROUP), np.float32)


@inline
def _fill_guesses(mixtures: TokenMixtures, context: int) -> None:
    """Each token writes past its own guesses, and the next one writes over the excess."""
    row = row_of(mixtures, context)
    at = first = context * _GUESS_PITCH
    for token in range(mixtures.escape + 1):
        end = first + (mixtures.last_slots[np.uint64(row + token)] >> _GUESS_SHIFT) + 1
        while True:
            store(mixtures.guesses, at, full(_FILL, np.uint8(token)))
            at += _FILL
            if at >= end:
                break
        at = end


@helper
def _refresh(mixtures: TokenMixtures, context: int) -> None:
    row, pitch, escape = row_of(mixtures, context), mixtures.pitch, mixtures.escape
    # The void context counts too, and lends nothing.
    above = row + pitch if context + 2 < mixtures.due.size - 1 else _MARGIN
    below = row - pitch
    counts, own_sum = mixtures.counts, full(GROUP, np.int32(0))
    lent_sum = own_sum
    for token in range(0, escape + 1, GROUP):
        own_sum += load(counts, row + token, GROUP)
        lent_sum += load(counts, above + token, GROUP) + load(counts, below + token, GROUP)
    seen, lent = total(own_sum), total(lent_sum)

    borrowed, smoothed = mixtures.borrowing / (lent + 4), _SMOOTHING / (seen + 4) / 2
    mass = seen + borrowed * lent + smoothed * 2 * seen + _FLAT_PRIOR
    unit = ((SLOTS - 1) << _PRECISION_BITS) / mass
    for token in range(0, escape, GROUP):
        weight = _counts_at(mixtures, row + token) + _FLAT_PRIOR / (escape + 1)
        across = _counts_at(mixtures, above + token) + _counts_at(mixtures, below + token)
        along = _counts_at(mixtures, row + token - 1) + _counts_at(mixtures, row + token + 1)
        weight += across * borrowed + along * smoothed
        store(mixtures.shares, token, convert(weight * unit, np.int32))
    # What would spread below token 0 stays with it.
    reached = np.int64(mixtures.counts[row] * smoothed * unit) - (1 << (_PRECISION_BITS - 1))
    for token in range(escape):
        reached += mixtures.shares[token]
        mixtures.last_slots[np.uint64(row + token)] = min(reached >> _PRECISION_BITS, SLOTS - 2)
    if mixtures.guesses.size:
        _fill_guesses(mixtures, context)

    if seen >= mixtures.limit:
        for token in range(0, escape + 1, GROUP):
            store(counts, row + token, (load(counts, row + token, GROUP) + 1) >> 1)
    mixtures.due[context + 1] = seen // _GROWTH + 2
