"""The named families and predictors on values drawn from the family, beside constriction."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.random import Generator, default_rng

import rcode
from rcode_corpora import generators, timing
from rcode_corpora.corpus import rcode_job
from rcode_corpora.peers import constriction_job
from rcode_corpora.timing import Row

# Each stream's name starts with its family's.
STREAMS: dict[str, Callable[[Generator, int], np.ndarray]] = {
    "bernoulli(0.05)": lambda rng, size: rng.random(size) < 0.05,
    "binomial(20,0.3)": lambda rng, size: rng.binomial(20, 0.3, size),
    "categorical(8)": lambda rng, size: rng.choice(8, size, p=rng.dirichlet(np.ones(8))),
    "poisson(3)": lambda rng, size: rng.poisson(3, size),
    "poisson(1e6)": lambda rng, size: rng.poisson(1e6, size),
    "geometric(10)": lambda rng, size: rng.geometric(1 / 11, size) - 1,
    "geometric(1e7)": lambda rng, size: rng.geometric(1e-7, size) - 1,
    "negative-binomial(4,0.3)": lambda rng, size: rng.negative_binomial(4, 0.3, size),
    "gaussian(100,10)": lambda rng, size: np.rint(rng.normal(100, 10, size)).astype(int),
    "exponential(50)": lambda rng, size: rng.exponential(50, size).astype(int),
    "inverse-gaussian(100,300)": lambda rng, size: np.ceil(rng.wald(100, 300, size)).astype(int),
}


def pairs() -> list[tuple[str, str]]:
    """Each stream with each predictor that its family takes."""
    from rcode.theory import pair

    return [
        (stream, predictor)
        for stream in STREAMS
        for family, predictor in pair.names()
        if family == _family(stream)
    ]


def _family(stream: str) -> str:
    return stream.partition("(")[0]


def measure(stream: str, predictor: str, size: int) -> list[Row]:
    values = STREAMS[stream](default_rng(0), size)
    family = _family(stream)
    ours = timing.run(
        f"{stream}, {predictor}", rcode_job(values, family=family, predictor=predictor)
    )
    report = rcode.report(values, family=family, predictor=predictor, threads=1)
    theirs = _constriction(size)
    return [
        {
            "stream": stream,
            "predictor": predictor,
            "values": size,
            "regret_bits": report.model_bits - report.ideal_bits,
            "coder_loss_bits": report.coded_bits - report.model_bits,
            **ours.speeds(size),
            "encode_over_constriction": theirs.encode_seconds / ours.encode_seconds,
            "decode_over_constriction": theirs.decode_seconds / ours.decode_seconds,
        }
    ]


@cache
def _constriction(size: int) -> timing.Timing:
    return timing.run("constriction", constriction_job(generators.bernoulli(size)))
