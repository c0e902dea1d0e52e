"""What the user chose, and the rule by which the encoder chooses the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rcode.format.catalog import Coded
from rcode.levels import Level

LEAST_BYTES = 24  # fewer do not pay for a model's header


class Settings(NamedTuple):
    """What the user asked for. `named` codes a block under a named family and predictor."""

    level: Level = "default"
    named: Callable[[np.ndarray], Coded] | None = None


def smallest(*candidates: Coded) -> Coded:
    return min(candidates, key=lambda coded: len(coded.payload))
