"""Which run of a rule takes which of a block's values."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rcode.theory.contexts import ContextMemory
from rcode.theory.histogram import Histogram
from rcode.theory.pair import Pair
from rcode.theory.predictors.base import SymbolRule
from rcode.theory.predictors.numbers import NumberRun
from rcode.theory.predictors.symbols import SymbolRun
from rcode.theory.predictors.tries import TrieRun

CHUNK = 1 << 16  # values for one call of a kernel: memory stays flat, and Ctrl-C is heard

Run = NumberRun | SymbolRun | TrieRun


class RunPiece(NamedTuple):
    run: Run
    where: slice | np.ndarray


def plain_run(rule: Any, whole: bool, discount: float = 1.0) -> NumberRun | SymbolRun:
    """A run with one context."""
    if isinstance(rule, SymbolRule):
        return SymbolRun(rule, discount)
    return NumberRun(rule, whole, discount=discount)


def conditioned_run(
    pair: Pair, length: int, whole: bool, contexts: ContextMemory
) -> NumberRun | TrieRun:
    rule = pair.predictor.rule(pair.family.core(whole), length)
    discount = float(pair.predictor.discount or 1)
    if isinstance(rule, SymbolRule):
        return TrieRun(rule, contexts, discount)
    return NumberRun(rule, whole, contexts=contexts, discount=discount)


def in_order(run: Run, size: int) -> Iterator[RunPiece]:
    return (RunPiece(run, slice(start, start + CHUNK)) for start in range(0, size, CHUNK))


def conditioned(
    pair: Pair, size: int, whole: bool, labels: np.ndarray | None
) -> Iterator[RunPiece]:
    """A rule may be tuned to its label's length, so labels of one length come together."""
    if labels is None:
        contexts = ContextMemory(int(pair.predictor.order or 0))
        yield from in_order(conditioned_run(pair, size, whole, contexts), size)
        return
    histogram = Histogram.of(labels)
    lengths, classes, members = np.unique(histogram.counts, return_inverse=True, return_counts=True)
    # A block has under 2¹⁶ different lengths, and such numbers sort in linear time.
    places = np.argsort(classes.astype(np.uint16)[histogram.ranks(labels)], kind="stable")
    for length, part in zip(lengths, np.split(places, np.cumsum(lengths * members)), strict=False):
        contexts = ContextMemory(labels=labels[part].astype(np.int64))
        run = conditioned_run(pair, int(length), whole, contexts)
        yield from (RunPiece(run, part[where]) for _, where in in_order(run, part.size))
