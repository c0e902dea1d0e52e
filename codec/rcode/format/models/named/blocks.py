"""Codes and measures one block under a named pair."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rcode.coders.stream import Stream
from rcode.errors import FormatError
from rcode.format.models.named import fields, pack_names
from rcode.format.models.named.pair import Pair, Run, run_of
from rcode.theory.families import minimax
from rcode.theory.families.sample import Sample
from rcode.theory.predictors import nml
from rcode.theory.predictors.base import NumberRule
from rcode.theory.predictors.numbers import NumberRun

CHUNK = 1 << 16  # values for one call of a kernel: memory stays flat, and Ctrl-C is heard
# Under a costly rule a payload is padded to this density, so that a tiny one cannot take hours.
COSTLY_VALUES_PER_BYTE = 64


class Encoded(NamedTuple):
    payload: bytes
    pair: Pair  # with its fitted parameters
    bits: int  # the stream, less the parameters that were given, which count as frame


def fitted_bits(given: Pair, fitted: Pair) -> int:
    """What it costs to store the parameters that were left out."""
    return sum(map(fields.bits, fitted)) - sum(map(fields.bits, given))


def encode(given: Pair, values: np.ndarray, sample: Sample | None = None) -> Encoded:
    flat = values.reshape(-1)
    sample = sample or Sample(flat, whole=True)
    stream = Stream()
    pair = Pair(*(fields.code(stream, choice) for choice in given.fitted(flat, sample)))
    run = _begin(stream, pair, flat.size, sample)
    for chunk in _chunks(flat):
        stream.prepare(chunk.size)
        run.code(stream, chunk.astype(run.dtype))
    least = _least_bytes(run.rule, flat.size)
    payload = pack_names(pair.family.name, pair.predictor.name) + stream.finish().ljust(
        least, b"\0"
    )
    return Encoded(payload, pair, max(stream.bits, 8 * least) - sum(map(fields.bits, given)))


def decode(family: str, predictor: str, data: memoryview, out: np.ndarray) -> None:
    if out.dtype.kind not in "biu":
        raise FormatError(f"the data is damaged: a named family cannot code {out.dtype}")
    stream = Stream(data)
    try:
        pair = Pair(*(fields.code(stream, choice) for choice in Pair.of(family, predictor)))
        if pair.left_out():
            raise ValueError("a parameter is missing")
        with np.errstate(all="ignore"):
            run = _begin(stream, pair, out.size, None)
            least = _least_bytes(run.rule, out.size)
    except FormatError:
        raise
    except (ValueError, ArithmeticError) as error:
        raise FormatError(f"the data is damaged, or over a limit: {error}") from None
    if len(data) < least:
        raise FormatError("the data is damaged: a block is too short for its values")
    for chunk in _chunks(out.reshape(-1)):
        values = np.zeros(chunk.size, run.dtype)
        run.code(stream, values)
        stream.prepare()
        chunk[:] = values
    if len(data) != max((stream.bits + 7) // 8, least):
        raise FormatError("the data is damaged: a block has the wrong length")


def nats(pair: Pair, values: np.ndarray, sample: Sample) -> Iterator[np.ndarray]:
    """−ln q of each value under a fitted pair, a chunk at a time."""
    family = pair.family.core(sample.whole)
    if not isinstance(pair.predictor, nml.Nml):
        run, statistic = run_of(pair.predictor.rule(family, sample.size), sample.whole), 0.0
    else:
        rule = pair.predictor.first_part(family, sample.size, sample.whole)
        if isinstance(rule, nml.Urn):
            rule.stock[:] = _counts(sample, rule.symbols)
            orders = math.lgamma(sample.size + 1) - math.fsum(map(math.lgamma, rule.stock + 1))
            regret = minimax.log_symbols_sum(rule.symbols, sample.size)
            statistic = sample.ideal_nats(family) + regret - orders
        else:
            rule = dataclasses.replace(rule, goal=sample.total)
            sums = NumberRun(rule, sample.whole, minimax.BEFORE_TOTAL)
            statistic = sums.nats(np.array([sample.total]))[0]
        run = run_of(rule, sample.whole)
    for chunk in _chunks(values.reshape(-1)):
        each = run.nats(chunk)
        each[0] += statistic
        statistic = 0.0
        yield each


def _begin(stream: Stream, pair: Pair, length: int, sample: Sample | None) -> Run:
    """Code whatever comes before the values. A decoder has no `sample`."""
    family = pair.family.core(whole=True)
    if not isinstance(pair.predictor, nml.Nml):
        return run_of(pair.predictor.rule(family, length), whole=True)
    rule = pair.predictor.first_part(family, length, whole=True)
    if isinstance(rule, nml.Urn):
        rule.stock[:] = _counts(sample, rule.symbols) if sample else 0
        nml.code_counts(stream, rule.stock, length)
        return run_of(rule, whole=True)
    total = np.array([int(sample.total) if sample else 0])
    stream.prepare()
    NumberRun(rule, True, minimax.BEFORE_TOTAL).code(stream, total)
    if sample and total[0] != sample.total:  # a range so narrow that rounding left out this sum
        raise ValueError("nml's range is too narrow for values of this size: widen it")
    return run_of(dataclasses.replace(rule, goal=float(total[0])), whole=True)


def _counts(sample: Sample, symbols: int) -> np.ndarray:
    return np.bincount(sample.histogram.values.astype(np.int64), sample.histogram.counts, symbols)


def _least_bytes(rule: Any, length: int) -> int:
    is_costly = isinstance(rule, NumberRule) and rule.is_costly()
    return length // COSTLY_VALUES_PER_BYTE if is_costly else 0


def _chunks(flat: np.ndarray) -> Iterator[np.ndarray]:
    return (flat[start : start + CHUNK] for start in range(0, flat.size, CHUNK))
