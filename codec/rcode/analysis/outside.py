"""The report and the worst-case regret of a predictor that the user wrote."""

import copy
import dataclasses
import math
import pickle
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from rcode.analysis import pairs
from rcode.analysis.figures import Report
from rcode.api import stepwise
from rcode.encoder.named import fitting, naming
from rcode.exact import LN2
from rcode.theory.families.base import Scalar
from rcode.theory.sample import Sample

MAX_VALUES = 256  # that the adversary chooses among
MAX_LENGTH = 100_000
SEARCH_STEPS = 2**17  # updates of the predictor, for each length; all 2¹⁶ runs of 16 bits fit

Counts = tuple[int, ...]


def is_own(predictor: Any) -> bool:
    return hasattr(predictor, "predict") and hasattr(predictor, "update")


def name_of(predictor: Any) -> str:
    return getattr(predictor, "__name__", type(predictor).__name__)


def _fresh(predictor: Any) -> Any:
    """The user's own object stays as it is."""
    return predictor() if isinstance(predictor, type) else copy.deepcopy(predictor)


def report(
    family: Any, predictor: Any, values: np.ndarray, order: int | None, labels: np.ndarray | None
) -> Report:
    """Each label gets a copy of the predictor. An order shapes only the ideal."""
    given = naming.pair_of(family, "jeffreys", order=order, has_labels=labels is not None)
    sample = Sample(values, True, given.predictor.keys(values, labels))
    pair = fitting.fit(given, values, sample)
    copies: dict[int, Any] = {}
    encoder, nats = stepwise.Encoder(), 0.0
    for index, value in enumerate(map(int, values.flat)):
        label = 0 if labels is None else labels[index]
        if label not in copies:
            copies[label] = _fresh(predictor)
        prediction = stepwise.NextLaw(copies[label])
        nats += prediction.nats(value)
        encoder.encode_under(prediction, value)
    size = len(encoder.finish())
    return dataclasses.replace(
        pairs.of_family(pair, values, sample),
        model=f"{pair.family.name}, {name_of(predictor)}",
        model_bits=nats / LN2,
        coded_bits=8 * size,
        file_bytes=size,
    )


class Searched(NamedTuple):
    worst_nats: float
    worst_mean: float
    is_exhaustive: bool
    # The number of sequences with these counts of each value, and the mean of their −ln q.
    by_counts: dict[Counts, tuple[int, float]]


class _Branch(NamedTuple):
    """The sequences that have the same counts and leave the predictor in the same state."""

    predictor: Any
    counts: Counts
    most_nats: float
    sequences: int
    mean_nats: float


def search(predictor: Any, family: Any, values: range, length: int) -> Searched:
    """Every sequence of `values` if they are few enough, and else those that lead at each step."""
    if len(values) > MAX_VALUES or length > MAX_LENGTH:
        raise ValueError(
            f"your own predictor is searched on up to {MAX_VALUES} different values and lengths"
            f" up to {MAX_LENGTH:,}, not {len(values):,} and {length:,}"
        )
    ideal = _ideal(family, values)

    def regret(branch: _Branch) -> float:
        return branch.most_nats - ideal(branch.counts)

    start = _Branch(_fresh(predictor), (0,) * len(values), 0.0, 1, 0.0)
    branches, steps, is_exhaustive = [start], SEARCH_STEPS, True
    for left in range(length, 0, -1):
        # A tree may grow while what is left could still finish a narrow search.
        fair = max(1, steps // (left * len(values)))
        if len(branches) > fair and (not is_exhaustive or 2 * fair < len(branches)):
            branches, is_exhaustive = sorted(branches, key=regret)[-fair:], False
            steps = min(steps, SEARCH_STEPS // 8 * left // length)
        steps -= len(branches) * len(values)
        branches = _grown(branches, values)
    if not is_exhaustive:  # the sequences that are worst for most rules
        cycles = dict.fromkeys([values[:1], values[-1:], values, values[:: len(values) - 1 or 1]])
        branches += [_repeating(predictor, values, cycle, length) for cycle in cycles]
    worst = max(branches, key=regret)
    totals: Counter[Counts] = Counter()
    sums: dict[Counts, float] = {}
    for _, counts, _, sequences, nats in branches if is_exhaustive else ():
        totals[counts] += sequences
        sums[counts] = _merged_mean(sums.get(counts, 0.0), nats, sequences / totals[counts])
    by_counts = {counts: (totals[counts], nats) for counts, nats in sums.items()}
    mean = float(np.dot(worst.counts, values)) / length
    return Searched(regret(worst), mean, is_exhaustive, by_counts)


def _merged_mean(mean: float, other: float, share: float) -> float:
    return other if share == 1 else (1 - share) * mean + share * other


def _grown(branches: list[_Branch], values: range) -> list[_Branch]:
    grown: dict[Hashable, _Branch] = {}
    for predictor, counts, most_nats, sequences, mean_nats in branches:
        prediction = stepwise.NextLaw(predictor)
        for at, value in enumerate(values):
            nats = prediction.nats(value)
            child = predictor if value == values[-1] else copy.deepcopy(predictor)
            child.update(value)
            more = (*counts[:at], counts[at] + 1, *counts[at + 1 :])
            new = _Branch(child, more, most_nats + nats, sequences, mean_nats + nats)
            if old := grown.get(key := (more, _state(child))):
                both = old.sequences + sequences
                mean = _merged_mean(old.mean_nats, new.mean_nats, sequences / both)
                new = _Branch(child, more, max(old.most_nats, new.most_nats), both, mean)
            grown[key] = new
    return list(grown.values())


def _state(predictor: Any) -> Hashable:
    """Equal for predictors that will behave alike. One that cannot be pickled equals no other."""
    try:
        return pickle.dumps(predictor.__reduce_ex__(2)[2:])
    except (pickle.PicklingError, AttributeError, TypeError):
        return object()


def _repeating(predictor: Any, values: range, cycle: range, length: int) -> _Branch:
    own, nats = _fresh(predictor), 0.0
    sequence = [cycle[step % len(cycle)] for step in range(length)]
    for value in sequence:
        nats += stepwise.NextLaw(own).nats(value)
        own.update(value)
    return _Branch(own, tuple(map(sequence.count, values)), nats, 1, nats)


def _ideal(family: Any, values: range) -> Callable[[Counts], float]:
    """−ln p(xⁿ | θ̂) from the counts of the values."""

    def nats(counts: Counts) -> float:
        length, seen = sum(counts), [(x, k) for x, k in zip(values, counts, strict=True) if k]
        if family.alphabet() or not isinstance(family, Scalar):
            return sum(k * math.log(length / k) for _, k in seen)
        mean = sum(x * k for x, k in seen) / length
        return -sum(k * family.log_member(mean, float(x)) for x, k in seen)

    return nats


def expected_nats(searched: Searched, log_chances: list[float]) -> float:
    """E ln p(xⁿ)/q(xⁿ) when the values come independently with these chances."""
    total = 0.0
    for counts, (sequences, nats) in searched.by_counts.items():
        log_p = sum(k * log for k, log in zip(counts, log_chances, strict=True) if k)
        if log_p > -math.inf:
            total += math.exp(math.log(sequences) + log_p) * (log_p + nats)
    return total
