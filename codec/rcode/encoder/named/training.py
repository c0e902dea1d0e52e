"""`rcode.train`: a prior from samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rcode.encoder.named import checks, fitting, naming
from rcode.errors import OutsideModel
from rcode.format import prior
from rcode.format.prior import Prior
from rcode.theory.sample import Sample


def train(
    samples: Iterable[Any],
    family: Any = "categorical",
    predictor: Any = None,
    *,
    order: int | None = None,
    discount: float | None = None,
) -> Prior:
    """A prior for messages that are like the samples, each an array, a list or bytes.

    With `order`, it learns what follows each run of that many values.
    """
    given = naming.pair_of(family, predictor or "jeffreys", order=order, discount=discount)
    messages = [_values_of(sample) for sample in _listed(samples)]
    messages = [checks.whole_numbers(each, given.family) for each in messages if each.size]
    if not messages:
        raise ValueError("the samples hold no values")
    values = checks.whole_numbers(np.concatenate(messages), given.family)
    keys = None
    if given.predictor.order:
        keys = np.concatenate([given.predictor.keys(each, None) for each in messages])
    sample = Sample(values, True, keys)
    try:
        pair = fitting.fit(given, values, sample)
    except OutsideModel as error:
        error.reason = f"of the samples, end to end, {error.reason}"
        raise
    groups = sample.groups
    if prior.has_symbols(pair, values.size):
        columns = [groups.keys[groups.members], groups.values, groups.counts]
    else:
        columns = [groups.keys, groups.sums(groups.values), groups.sizes]
    return Prior(pair, np.asarray(np.rec.fromarrays(columns, dtype=prior.ENTRY)).view(prior.ENTRY))


def _listed(samples: Any) -> list[Any]:
    """One sample on its own counts as a list of one."""
    if isinstance(samples, bytes | bytearray | memoryview | str):
        return [samples]
    if isinstance(samples, np.ndarray) and samples.dtype.kind != "O":
        return list(samples) if samples.ndim > 1 else [samples]
    listed = list(samples)
    return [listed] if all(isinstance(each, int | float | np.number) for each in listed) else listed


def _values_of(sample: Any) -> np.ndarray:
    if isinstance(sample, str):
        raise TypeError("a sample is an array, a list or bytes, not str: encode it first")
    if isinstance(sample, bytes | bytearray | memoryview):
        return np.frombuffer(bytes(sample), np.uint8)
    return np.asarray(sample).reshape(-1)
