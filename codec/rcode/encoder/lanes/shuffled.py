"""A shortcut for a short series of counts in no order, whose search would outlast its coding."""

import numpy as np

from rcode.coders.interleaved import GROUP
from rcode.encoder.lanes import scoring
from rcode.format.models.lanes.recipe import LaneRecipe, Learning, Tokens, Walk
from rcode.format.models.lanes.tokens import rule_of

_LONGEST = 4096
_WINDOWS = (1, 4, 32)  # values before, whose sum might tell of the next
_SIGMAS = 3
_PLAIN = Tokens(alphabet=1)
_LEARNING = Learning(memory=16, borrowing=0, thinning=0)


def recipe_for(values: np.ndarray, outline: Tokens) -> LaneRecipe | None:
    """One lane and one context, or None if contexts may pay."""
    if values.ndim > 1 or values.size > _LONGEST or outline != _PLAIN or values.min() < 0:
        return None
    if not _is_shuffled(values):
        return None
    greatest = np.full(GROUP, values.max(), np.float32)
    symbols = scoring.symbols_of(rule_of(_PLAIN, values.dtype), greatest, greatest)
    return LaneRecipe(1, Walk.BANDS, 0, _LEARNING, tokens=Tokens(symbols.alphabet))


def _is_shuffled(values: np.ndarray) -> bool:
    """Whether being above the median is as unrelated to the values before as chance has it."""
    above = np.where(values > np.partition(values, values.size // 2)[values.size // 2], 1, 0)
    centred = above * values.size - int(above.sum())  # integers, so that every CPU agrees
    squares, sums = int(np.sum(centred * centred)), np.cumsum(centred)
    for window in _WINDOWS:
        products = int(np.sum(centred[window + 1 :] * (sums[window:-1] - sums[: -window - 1])))
        if products**2 * values.size > _SIGMAS**2 * window * squares**2:
            return False
    return squares > 0
