"""Coding under a family and a predictor that the user names, or from a prior."""

import dataclasses
import functools
from typing import Any

import numpy as np

from rcode.encoder.named import checks, fitting, naming
from rcode.format.catalog import Coded, Encode
from rcode.format.models import conditioned, named, primed
from rcode.format.prior import Prior
from rcode.format.supplied import Labels
from rcode.theory.families.base import Family
from rcode.theory.families.binomial import MAX_TRIALS, Binomial
from rcode.theory.families.categorical import MAX_SYMBOLS, Categorical
from rcode.theory.pair import Pair
from rcode.theory.sample import Sample


def encoder(family: Any, predictor: Any) -> Encode:
    """What codes a block under this pair. Each is an object or a name, or None for the default."""
    return functools.partial(encode, naming.pair_of(family, predictor), None)


def encode(given: Pair, labels: Labels | None, values: np.ndarray) -> Coded:
    """With `labels`, the blocks must come in order."""
    own = None if labels is None else labels.take(values.size)
    pair = fitting.fit(given, values, Sample(values, True, given.predictor.keys(values, own)))
    if own is None and not pair.predictor.is_conditioned:
        return named.write(pair, values)
    return conditioned.write(pair, values, own)


def encode_primed(prior: Prior, values: np.ndarray) -> Coded:
    return primed.write(prior, family_for(prior, values), values)


def family_for(prior: Prior, values: np.ndarray) -> Family:
    """The prior's family, widened if a value is greater than any sample's."""
    family, extremes = prior.pair.family, (values.min(), values.max())
    if extremes[1] > family.highest():
        if isinstance(family, Categorical):
            family = dataclasses.replace(family, symbols=min(int(extremes[1]) + 1, MAX_SYMBOLS))
        elif isinstance(family, Binomial):
            family = dataclasses.replace(family, trials=min(int(extremes[1]), MAX_TRIALS))
    checks.check(prior.pair._replace(family=family), values, extremes, whole=True)
    return family
