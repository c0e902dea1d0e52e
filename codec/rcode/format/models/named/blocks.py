"""The stream of one block under a named pair: its parameters, and then its values."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rcode.coders.stream import Stream
from rcode.errors import FormatError
from rcode.format.models.named import fields
from rcode.theory.families import minimax
from rcode.theory.families.catalog import FAMILIES
from rcode.theory.histogram import Histogram
from rcode.theory.pair import Pair, Run, run_of
from rcode.theory.predictors import nml
from rcode.theory.predictors.base import NumberRule
from rcode.theory.predictors.catalog import PREDICTORS
from rcode.theory.predictors.numbers import NumberRun

CHUNK = 1 << 16  # values for one call of a kernel: memory stays flat, and Ctrl-C is heard
# Under a costly rule a payload is padded to this density, so that a tiny one cannot take hours.
COSTLY_VALUES_PER_BYTE = 64


class Written(NamedTuple):
    data: bytes
    bits: int  # of `data`, before it was filled to a whole byte


def write(pair: Pair, values: np.ndarray) -> Written:
    flat, stream = values.reshape(-1), Stream()
    pair = Pair(*(fields.code(stream, choice) for choice in pair))
    run = _begin(stream, pair, flat.size, flat)
    for chunk in chunks(flat):
        stream.prepare(chunk.size)
        run.code(stream, chunk.astype(run.dtype))
    least = _least_bytes(run.rule, flat.size)
    return Written(stream.finish().ljust(least, b"\0"), max(stream.bits, 8 * least))


def read(family: str, predictor: str, data: memoryview, out: np.ndarray) -> None:
    if out.dtype.kind not in "biu":
        raise FormatError(f"the data is damaged: a named family cannot code {out.dtype}")
    stream = Stream(data)
    try:
        pair = Pair(
            fields.code(stream, FAMILIES[family]()), fields.code(stream, PREDICTORS[predictor]())
        )
        if pair.left_out() or not pair.predictor.applies_to(type(pair.family)):
            raise ValueError(f"{pair} is no whole model")
        with np.errstate(all="ignore"):
            run = _begin(stream, pair, out.size, None)
            least = _least_bytes(run.rule, out.size)
    except FormatError:
        raise
    except (ValueError, ArithmeticError) as error:
        raise FormatError(f"the data is damaged, or over a limit: {error}") from None
    if len(data) < least:
        raise FormatError("the data is damaged: a block is too short for its values")
    for chunk in chunks(out.reshape(-1)):
        values = np.zeros(chunk.size, run.dtype)
        run.code(stream, values)
        stream.prepare()
        chunk[:] = values
    if len(data) != max((stream.bits + 7) // 8, least):
        raise FormatError("the data is damaged: a block has the wrong length")


def _begin(stream: Stream, pair: Pair, length: int, values: np.ndarray | None) -> Run:
    """Code whatever comes before the values. A decoder has no `values`."""
    family = pair.family.core(whole=True)
    if not isinstance(pair.predictor, nml.Nml):
        return run_of(pair.predictor.rule(family, length), whole=True)
    rule = pair.predictor.first_part(family, length, whole=True)
    if isinstance(rule, nml.Urn):
        rule.stock[:] = 0 if values is None else Histogram.of(values).of_symbols(rule.symbols)
        nml.code_counts(stream, rule.stock, length)
        return run_of(rule, whole=True)
    true_total = 0 if values is None else int(values.sum(dtype=np.int64))
    total = np.array([true_total])
    stream.prepare()
    NumberRun(rule, True, minimax.BEFORE_TOTAL).code(stream, total)
    if values is not None and total[0] != true_total:  # rounding left this sum out of the range
        raise ValueError("nml's range is too narrow for values of this size: widen it")
    return run_of(dataclasses.replace(rule, goal=float(total[0])), whole=True)


def _least_bytes(rule: Any, length: int) -> int:
    is_costly = isinstance(rule, NumberRule) and rule.is_costly()
    return length // COSTLY_VALUES_PER_BYTE if is_costly else 0


def chunks(flat: np.ndarray) -> Iterator[np.ndarray]:
    return (flat[start : start + CHUNK] for start in range(0, flat.size, CHUNK))
