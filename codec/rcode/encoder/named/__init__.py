"""Coding under a family and a predictor that the user names."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rcode.encoder.named import fitting, naming
from rcode.format.catalog import Coded
from rcode.format.models import named
from rcode.theory.pair import Pair
from rcode.theory.sample import Sample


def encoder(family: Any, predictor: Any) -> Callable[[np.ndarray], Coded]:
    """What codes a block under this pair. Each is an object or a name, or None for the default."""
    return functools.partial(_encode, naming.pair_of(family, predictor))


def _encode(given: Pair, values: np.ndarray) -> Coded:
    return named.write(fitting.fit(given, values, Sample(values, whole=True)), values)
