"""A Dirichlet mixture over tokens in each context, refreshed on a geometric schedule.

Where Jeffreys' prior gives every token half a count, this one spends its few counts where the
neighbouring contexts and tokens have had theirs, so a young context learns from few values.
"""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import GROUP, SLOTS
from rcode.jit import helper, inline
from rcode.models.lanes.recipe import Recipe
from rcode.vector import convert, count_ones, full, load, load_scalar_as, store, to_bits, total

SEARCH = 16  # table entries compared at a time

_MARGIN = 16  # entries before each row: the slot before the first token, and empty neighbours
_GROWTH = 4  # a table is rebuilt when its count has grown by one part in this many
_FLAT_PRIOR = 1.0  # counts spread evenly over all tokens
_SMOOTHING = 4.0  # counts spread to the tokens on either side of those seen
_PRECISION_BITS = 14  # extra bits of a slot, kept while frequencies add up
_NEVER = 2**31 - 1


class TokenMixtures(NamedTuple):
    """Row c + 1 serves context c; the void context's row is last."""

    last_slots: np.ndarray  # int16: the last slot of each token
    counts: np.ndarray  # int32
    due: np.ndarray  # int32: values until each row's next refresh
    shares: np.ndarray  # int32: scratch for one row
    pitch: int
    escape: int  # the symbol for a token that has no slot
    limit: int
    borrowing: float


def start(recipe: Recipe) -> TokenMixtures:
    escape, contexts = (recipe.tokens.alphabet, recipe.contexts) if recipe.tokens else (1, 0)
    pitch = _MARGIN + (escape // SEARCH + 1) * SEARCH
    last_slots = np.full((contexts + 3, pitch), SLOTS - 1, np.int16)
    last_slots[:, _MARGIN - 1] = -1
    uniform = np.arange(SLOTS, SLOTS * (escape + 1), SLOTS) // (escape + 1) - 1
    last_slots[: contexts + 1, _MARGIN : _MARGIN + escape] = uniform
    due = np.ones(contexts + 2, np.int32)
    due[-1] = _NEVER
    memory, borrowing, _ = recipe.learning
    return TokenMixtures(
        last_slots.ravel(),
        np.zeros(last_slots.size, np.int32),
        due,
        np.zeros(pitch, np.int32),
        pitch,
        escape,
        max(1 << memory, 256),  # so that no recipe makes refreshes the main cost
        float(borrowing),
    )


@inline
def row_of(mixtures: TokenMixtures, context: int) -> int:
    return (context + 1) * mixtures.pitch + _MARGIN


@inline
def interval(mixtures: TokenMixtures, row: int, symbol: int) -> int:
    return load_scalar_as(mixtures.last_slots, row + symbol - 1, np.int32)


@inline
def find(mixtures: TokenMixtures, row: int, slot: int) -> int:
    """The symbol that owns a slot. The escape's last slot ends every search."""
    symbol = 0
    while True:
        passed = count_ones(to_bits(load(mixtures.last_slots, row + symbol, SEARCH) < slot))
        symbol += passed
        if passed < SEARCH:
            return symbol


@inline
def learn(mixtures: TokenMixtures, context: int, token: int) -> None:
    mixtures.counts[np.uint64(row_of(mixtures, context) + min(token, mixtures.escape))] += 1
    mixtures.due[context + 1] -= 1
    if mixtures.due[context + 1] == 0:
        _refresh(mixtures, context)


@inline
def _counts_at(mixtures: TokenMixtures, at: int) -> np.ndarray:
    return convert(load(mixtures.counts, at, GROUP), np.float32)


@helper
def _refresh(mixtures: TokenMixtures, context: int) -> None:
    row, pitch, escape = row_of(mixtures, context), mixtures.pitch, mixtures.escape
    # The void context counts too, and lends nothing.
    above = row + pitch if context + 2 < mixtures.due.size - 1 else _MARGIN
    below = row - pitch
    own_sum = lent_sum = full(GROUP, np.float32(0))
    for token in range(0, escape + 1, GROUP):
        own_sum += _counts_at(mixtures, row + token)
        lent_sum += _counts_at(mixtures, above + token) + _counts_at(mixtures, below + token)
    seen, lent = np.float64(total(own_sum)), np.float64(total(lent_sum))

    borrowed, smoothed = mixtures.borrowing / (lent + 4), _SMOOTHING / (seen + 4) / 2
    mass = seen + borrowed * lent + smoothed * 2 * seen + _FLAT_PRIOR
    unit = (SLOTS - 1 << _PRECISION_BITS) / mass
    for token in range(0, escape, GROUP):
        weight = _counts_at(mixtures, row + token) + _FLAT_PRIOR / (escape + 1)
        across = _counts_at(mixtures, above + token) + _counts_at(mixtures, below + token)
        along = _counts_at(mixtures, row + token - 1) + _counts_at(mixtures, row + token + 1)
        weight += across * borrowed + along * smoothed
        store(mixtures.shares, token, convert(weight * unit, np.int32))
    # What would spread below token 0 stays with it.
    reached = np.int64(mixtures.counts[row] * smoothed * unit) - (1 << _PRECISION_BITS - 1)
    for token in range(escape):
        reached += mixtures.shares[token]
        mixtures.last_slots[np.uint64(row + token)] = min(reached >> _PRECISION_BITS, SLOTS - 2)

    if seen >= mixtures.limit:
        for token in range(0, escape + 1, GROUP):
            store(mixtures.counts, row + token, load(mixtures.counts, row + token, GROUP) + 1 >> 1)
    mixtures.due[context + 1] = np.int64(seen) // _GROWTH + 1
