"""`rcode.report`: compresses data, and measures each block of the file."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcode.analysis import arrays, lengths, max_level, outside, pairs
from rcode.analysis.figures import Report
from rcode.analysis.readers import mapped
from rcode.api import conditioning, files, saving
from rcode.api.conditioning import Conditions
from rcode.encoder.choice import Settings
from rcode.encoder.named import checks, naming
from rcode.format import catalog, rules
from rcode.format.catalog import Coded
from rcode.format.container import reading
from rcode.format.container.block import Form
from rcode.format.container.source import Source
from rcode.levels import Level
from rcode.theory.histogram import Histogram
from rcode.theory.sample import Sample

_SPOOLED_BYTES = 2**23  # a larger file waits on disk


def report(
    data: Any,
    *,
    level: Level = "default",
    family: Any = None,
    predictor: Any = None,
    threads: int | None = None,
    context: Any = None,
    order: int | None = None,
    discount: float | None = None,
    prior: Any = None,
) -> Report:
    """How far `compress`, with the same arguments, comes from the ideal length.

    `predictor` may also be a `Predictor` of your own. An array of floats under a continuous family
    is not coded: its figures are log-densities.
    """
    array, settings = arrays.as_array(data), saving.settings_for(level)
    data = data if arrays.is_bytes(data) else array
    conditions = Conditions(family, predictor, order, discount, context, prior)
    if all(each is None for each in conditions):
        found = _under_level(data, settings, threads)
        measure = max_level.of(data, found.file_bytes or 0, level)
    else:
        if outside.is_own(predictor):
            found = _under_own(array, conditions)
        else:
            found = _under_pair(array, arrays.is_bytes(data), conditions)
        measure = max_level.of(data, found.file_bytes or 0, None)
    return dataclasses.replace(
        found, values=array.size, input_bytes=array.nbytes, max_level=(measure,)
    )


def _under_level(data: Any, settings: Settings, threads: int | None) -> Report:
    with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:

        def write(part: bytes) -> None:
            file.write(part)
            mapped.release(data)

        saving.write_data(data, write, settings, threads)
        size = file.tell()
        file.seek(0)
        with files.open_source(file) as source:  # type: ignore[arg-type]
            total = sum(_blocks(source), Report(settings.level))
    return dataclasses.replace(total, file_bytes=size)


def _blocks(source: Source) -> Iterator[Report]:
    """Decoding a block shows every part of it, whichever transforms lie between."""
    for header in reading.headers(source):
        blocks, known = list(reading.frame_blocks(source, header)), None
        end = source.position
        for block in (block for block in blocks if block.size):
            parts = lengths.Parts()
            with catalog.watching(parts):
                (known,) = reading.decode_blocks(source, [block], 1, known=known)
            payload = block.payload(source)
            if block.form == Form.CHAINED:
                parts(block.model, payload, known.content)
            dtype = header.dtype if block.form in (Form.VALUES, Form.CHAINED) else np.uint8
            yield dataclasses.replace(
                parts.report(block.model, payload),
                rules=(rules.rule_of(block.model, payload),),
                histogram=_histogram(known.content.view(dtype)),
            )
        source.position = end


def _histogram(values: np.ndarray) -> Histogram | None:
    if values.dtype.kind == "f":
        values, changed = checks.as_integers(values)
        return None if changed.any() else Histogram.of(values)
    return Histogram.of(values) if values.dtype.kind in "biu" else None


def _under_pair(array: np.ndarray, is_bytes: bool, conditions: Conditions) -> Report:
    pair, labels = conditions.pair(), conditions.labels(array.shape)
    total = Report(str(pair), pair.family.name)
    if array.dtype.kind == "f" and not pair.family.discrete and conditions.prior is None:
        if pair.predictor.order:
            raise ValueError("real values do not repeat, so they make no contexts: round them")
        values, own = array.astype(np.float64), labels.take(array.size) if labels else None
        return (
            pairs.modelled(pair, values, Sample(values, False, own), own) if array.size else total
        )
    if array.dtype.kind not in "biu":  # this names a bad value by its place in the whole array
        checks.whole_numbers(array, pair.family)
    encode, size = conditions.settings(array.shape).named, 0

    def measured(values: np.ndarray) -> Coded:
        nonlocal total
        assert encode
        coded = encode(values)
        if conditions.prior is not None:
            block = pairs.primed(conditions.prior, values)
        else:
            block = pairs.coded(pair, values, labels.take(values.size) if labels else None)
        rule = rules.rule_of(coded.model, memoryview(coded.payload))
        total += dataclasses.replace(block, rules=(rule,))
        return coded

    def count(part: bytes) -> None:
        nonlocal size
        size += len(part)
        mapped.release(array)

    conditioning.write_values(array, is_bytes, count, Settings(named=measured))
    if is_bytes and not conditions.are_given:  # `compress` looks for numbers in them
        size = len(saving.compress(array.data, family=pair.family, predictor=pair.predictor))
    return dataclasses.replace(total, file_bytes=size)


def _under_own(array: np.ndarray, conditions: Conditions) -> Report:
    family, predictor, order, discount, _, prior = conditions
    if discount is not None or prior is not None:
        raise ValueError("your own predictor takes no discount and no prior: leave them out")
    chosen = naming.pair_of(family, None).family
    if not array.size:
        return Report(f"{chosen.name}, {outside.name_of(predictor)}", chosen.name)
    labels = conditions.labels(array.shape)
    values = checks.whole_numbers(array, chosen)
    return outside.report(
        family, predictor, values, order, labels.take(array.size) if labels else None
    )


def growth(data: Any, whole: Report, points: int = 24, **options: Any) -> list[Report]:
    """Reports on ever longer starts of the data, ending with `whole`, which is on all of it."""
    array = arrays.as_array(data)
    if whole.family or array.ndim == 0 or len(array) < points:
        array = array.reshape(-1)
    sizes = np.unique(np.geomspace(1, max(len(array), 1), points).round().astype(int))
    reports = []
    for size in sizes[:-1]:
        with contextlib.suppress(ValueError):  # the mean of a short start may leave nml's range
            reports.append(dataclasses.replace(report(array[:size], **options), max_level=()))
    return [*reports, whole]
