"""`rcode.report`: measures data under the default model or a named pair."""

import contextlib
import dataclasses
import functools
import math
from typing import Any

import numpy as np

from rcode.analysis import pairs
from rcode.analysis.arrays import as_array
from rcode.analysis.figures import Report
from rcode.analysis.lengths import measure as measure_block
from rcode.api import saving
from rcode.encoder import split
from rcode.encoder.choice import Level
from rcode.encoder.named import checks, naming
from rcode.kernels import pipeline
from rcode.theory.histogram import Histogram


def report(
    data: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
) -> Report:
    """How far `compress`, with the same arguments, comes from the ideal length.

    An array of floats under a continuous family is not coded: its figures are log-densities.
    """
    data = np.asarray(data) if isinstance(data, list | tuple) else data
    array = as_array(data)
    settings = saving.settings_for(level, family, predictor)
    if not settings.named:
        total, measure = Report(level), functools.partial(_under_level, level)
    else:
        pair = naming.pair_of(family, predictor)
        total, measure = Report(str(pair), pair.family.name), functools.partial(pairs.coded, pair)
        if array.dtype.kind == "f" and not pair.family.discrete:
            return pairs.modelled(pair, array.astype(np.float64)) if array.size else total
        array = checks.whole_numbers(array, pair.family)
    # This comes first because it names a bad value by its position in the whole array.
    size = len(
        saving.compress(data, level=level, family=family, predictor=predictor, threads=threads)
    )
    jobs = (functools.partial(measure, block) for block in split.blocks(array, settings))
    total = sum(pipeline.in_order(jobs, threads), total)
    return dataclasses.replace(total, input_bytes=as_array(data).nbytes, file_bytes=size)


def _under_level(level: Level, values: np.ndarray) -> Report:
    block = Report(level, values=values.size, blocks=1)
    if values.dtype.kind == "f":
        integers, changed = checks.as_integers(values)
        values = values if changed.any() else integers
    if values.dtype.kind not in "biu":
        nothing: dict[str, Any] = dict.fromkeys(
            ["ideal_bits", "model_bits", "coded_bits", "minimax_bits"]
        )
        return dataclasses.replace(block, **nothing)
    lengths = measure_block(values, level)
    return dataclasses.replace(
        block,
        model=lengths.model,
        ideal_bits=lengths.ideal_bits,
        model_bits=lengths.model_bits,
        coded_bits=math.ceil(lengths.coded_bits),
        minimax_bits=lengths.minimax_bits,
        histogram=Histogram.of(values),
    )


def growth(data: Any, points: int = 24, **options: Any) -> list[Report]:
    """Reports on ever longer starts of the data, ending with all of it."""
    array = as_array(data)
    if options.get("family") is not None or array.ndim == 0 or len(array) < points:
        array = array.reshape(-1)
    lengths = np.unique(np.geomspace(1, max(len(array), 1), points).round().astype(int))
    reports = []
    for length in lengths[:-1]:
        with contextlib.suppress(ValueError):  # the mean of a short start may leave nml's range
            reports.append(report(array[:length], **options))
    return [*reports, report(array, **options)]
