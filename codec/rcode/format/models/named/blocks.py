"""The stream of one block under a named pair: its parameters, and then its values."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rcode.coders.stream import Stream
from rcode.errors import FormatError
from rcode.format.models.named import fields
from rcode.format.models.named.setup import Setup
from rcode.theory import runs
from rcode.theory.families import minimax
from rcode.theory.families.catalog import FAMILIES
from rcode.theory.histogram import Histogram
from rcode.theory.pair import Pair
from rcode.theory.predictors import nml
from rcode.theory.predictors.base import NumberRule
from rcode.theory.predictors.catalog import PREDICTORS
from rcode.theory.predictors.numbers import NumberRun
from rcode.theory.runs import RunPiece

# Under a costly rule a payload is padded to this density, so that a tiny one cannot take hours.
COSTLY_VALUES_PER_BYTE = 64


class Written(NamedTuple):
    data: bytes
    bits: int  # of `data`, before it was filled to a whole byte


def write(pair: Pair, values: np.ndarray, labels: np.ndarray | None = None) -> Written:
    stream = Stream()
    pair = Pair(*(fields.code(stream, choice) for choice in pair))
    return write_values(stream, _pieces(stream, pair, values, labels), values)


def read(setup: Setup, data: memoryview, out: np.ndarray, labels: np.ndarray | None = None) -> None:
    stream = Stream(data)
    with refusing_bad_parameters():
        read_values(stream, _pieces(stream, read_pair(setup, stream), out, labels), out)


@contextlib.contextmanager
def refusing_bad_parameters() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except FormatError:
        raise
    except (ValueError, ArithmeticError) as error:
        raise FormatError(f"the data is damaged, or over a limit: {error}") from None


def read_pair(setup: Setup, stream: Stream) -> Pair:
    predictor = PREDICTORS[setup.predictor](order=setup.order, discount=setup.discount)
    pair = Pair(fields.code(stream, FAMILIES[setup.family]()), fields.code(stream, predictor))
    if pair.left_out() or not pair.predictor.applies_to(type(pair.family)):
        raise ValueError(f"{pair} is no whole model")
    if setup.order and setup.has_labels:
        raise ValueError("a block has two kinds of context")
    return pair


def write_values(stream: Stream, pieces: Iterable[RunPiece], values: np.ndarray) -> Written:
    flat, costly = values.reshape(-1), 0
    for run, where in pieces:
        chunk = flat[where].astype(run.dtype)
        costly += chunk.size * _is_costly(run)
        stream.prepare(chunk.size)
        run.code(stream, chunk)
    least = costly // COSTLY_VALUES_PER_BYTE
    return Written(stream.finish().ljust(least, b"\0"), max(stream.bits, 8 * least))


def read_values(stream: Stream, pieces: Iterable[RunPiece], out: np.ndarray) -> None:
    if out.dtype.kind not in "biu":
        raise FormatError(f"the data is damaged: a named family cannot code {out.dtype}")
    flat, costly = out.reshape(-1), 0
    for run, where in pieces:
        chunk = np.zeros(flat[where].size, run.dtype)
        costly += chunk.size * _is_costly(run)
        if stream.buffer.size < costly // COSTLY_VALUES_PER_BYTE:
            raise FormatError("the data is damaged: a block is too short for its values")
        run.code(stream, chunk)
        stream.prepare()
        flat[where] = chunk
    if stream.buffer.size != max((stream.bits + 7) // 8, costly // COSTLY_VALUES_PER_BYTE):
        raise FormatError("the data is damaged: a block has the wrong length")


def _is_costly(run: runs.Run) -> bool:
    return isinstance(run.rule, NumberRule) and run.rule.is_costly()


def _pieces(
    stream: Stream, pair: Pair, values: np.ndarray, labels: np.ndarray | None
) -> Iterator[RunPiece]:
    """Code whatever comes before the values, of which a decoder knows only the number."""
    if labels is not None or pair.predictor.is_conditioned:
        return runs.conditioned(pair, values.size, True, labels)
    family = pair.family.core(whole=True)
    if isinstance(pair.predictor, nml.Nml):
        rule = _code_statistic(stream, pair.predictor.first_part(family, values.size, True), values)
    else:
        rule = pair.predictor.rule(family, values.size)
    return runs.in_order(runs.plain_run(rule, whole=True), values.size)


def _code_statistic(
    stream: Stream, rule: nml.Bridge | nml.Urn, values: np.ndarray
) -> nml.Bridge | nml.Urn:
    if isinstance(rule, nml.Urn):
        rule.stock[:] = 0 if stream.decoding else Histogram.of(values).of_symbols(rule.symbols)
        nml.code_counts(stream, rule.stock, values.size)
        return rule
    true_total = 0 if stream.decoding else int(values.sum(dtype=np.int64))
    total = np.array([true_total])
    stream.prepare()
    NumberRun(rule, True, minimax.BEFORE_TOTAL).code(stream, total)
    if not stream.decoding and total[0] != true_total:  # rounding left this sum out of the range
        raise ValueError("nml's range is too narrow for values of this size: widen it")
    return dataclasses.replace(rule, goal=float(total[0]))
