"""A report in words that need neither paper."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

Figures = Any  # a `figures.Report`, which imports this module to print itself

_MUCH = 0.05  # a saving below this share is not worth acting on
_FEW_BITS = 64  # too few to judge a fit by
_UNRESOLVED_BITS = 1 << 46  # in longer lengths, rounding reaches a tenth of a bit


def table(rows: Sequence[Sequence[str]], alignment: str) -> str:
    """Rows in columns, each aligned by its "<" or ">"."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            f"{cell:{side}{width}}"
            for cell, side, width in zip(row, alignment, widths, strict=True)
        ).rstrip()
        for row in rows
    )


def explained(report: Figures) -> str:
    rows = [
        (name, f"{value:,}" if isinstance(value, int) else f"{value:,.1f}", unit, meaning)
        for name, value, unit, meaning in _rows(report)
        if value is not None
    ]
    blocks = f" in {report.blocks:,} blocks" if report.blocks > 1 else ""
    if report.bound and report.bound_bits is not None:
        rows.append(("", "", "", report.bound))
    heading = f"{report.values:,} value{'s' * (report.values != 1)}{blocks} under {report.model}"
    return "\n\n".join([heading, table(rows, "<><<"), "\n".join(_verdict(report))]).rstrip()


def _rows(report: Figures) -> Iterator[tuple[str, float | None, str, str]]:
    members = f"{report.family} distribution" if report.family else "probabilities in each context"
    means = " for means in [{:g}, {:g}]".format(*report.mean_range) if report.mean_range else ""
    standing = "proven" if report.bound_is_proven else "asymptotic only: it may be exceeded"
    yield "i.i.d. ideal", report.iid_ideal_bits, "bits", "the best fixed probability for each value"
    yield "ideal", report.ideal_bits, "bits", f"the best {members}, in hindsight"
    yield "model", report.model_bits, "bits", "the predictor, which learns as it goes"
    yield "parameters", report.parameter_bits or None, "bits", "of the model's, for what was fitted"
    yield "coded", report.coded_bits, "bits", "what the coder wrote"
    yield "frame", report.frame_bytes, "bytes", "headers and checksums"
    yield "file", report.file_bytes, "bytes", f"from {report.input_bytes:,}"
    yield "regret", report.regret_bits, "bits", "model less ideal: the price of learning"
    yield "minimax regret", report.minimax_bits, "bits", f"the best guarantee of any code{means}"
    yield "bound", report.bound_bits, "bits", f"what theory says of the regret ({standing})"


def _verdict(report: Figures) -> Iterator[str]:
    if not report.values:
        return
    if report.ideal_bits is None or report.model_bits is None:
        yield "These are not whole numbers. Name a family, such as gaussian, to see an ideal."
        return
    if report.coded_bits is None:
        yield "Real values have densities, not code lengths: only differences between them count."
        return
    if report.iid_ideal_bits == 0 and not report.family:
        yield "All the values are equal, so the file is little more than its frame."
        return
    saving = _percent(1 - report.ideal_bits / max(report.model_bits, 1))
    if not report.family:
        yield from _contexts(report)
        if report.model_bits < report.ideal_bits:
            yield "The model beats the ideal of the default contexts: it adapts, or it sees more."
        else:
            yield f"Knowing the best probabilities in advance would save {saving} of the length."
            yield "Only other contexts could save more; the max level tries many."
        return
    if report.model_bits > _UNRESOLVED_BITS:
        yield "The lengths are so great that the regret is lost in their rounding."
    elif report.frame_bytes and 8 * report.frame_bytes > report.coded_bits:
        yield "The frame is most of this file, so no distribution would make it much smaller."
    else:
        yield f"Knowing the best {report.family} distribution in advance would save {saving}."
    if report.coded_bits < (1 - _MUCH / 50) * report.model_bits - 8:
        yield "The coder beat the model, because it spells out values that are all but impossible."
    yield from _fit(report)


def _iid_learning_bits(report: Figures) -> float:
    """Roughly what a code pays to learn a free distribution: each distinct value, and its count."""
    if not report.histogram:
        return 0.0
    values = report.histogram.values
    span = max(float(values[-1]) - float(values[0]) + 1, values.size)
    return values.size * (math.log2(span / values.size) + math.log2(report.values) / 2)


def _contexts(report: Figures) -> Iterator[str]:
    if not report.iid_ideal_bits or report.coded_bits is None:
        return
    saving = 1 - report.coded_bits / report.iid_ideal_bits
    if saving > _MUCH / 5:
        yield f"Contexts save {_percent(saving)} against taking the values as independent."
    elif _iid_learning_bits(report) > _MUCH * report.iid_ideal_bits:
        yield "So few values repeat that no code can come near the i.i.d. ideal."
    else:
        yield "Contexts gain nothing here: the values look independent of each other."


def _fit(report: Figures) -> Iterator[str]:
    if report.iid_ideal_bits is not None and report.ideal_bits and report.ideal_bits > _FEW_BITS:
        saving = 1 - (report.iid_ideal_bits + _iid_learning_bits(report)) / report.ideal_bits
        if saving > _MUCH:
            yield f"The family fits poorly: another distribution saves about {_percent(saving)}."
    yield "A family cannot see order or position. The default model can, and may do better."


def compared(report: Figures, default_bytes: int) -> str:
    """What the default model's size says of a report under a named family."""
    saving = 1 - default_bytes / (report.file_bytes or 1)
    if saving > _MUCH:
        verdict = f"this file could be {_percent(saving)} smaller"
    else:
        verdict = "it finds no way to make this file much smaller"
    return f"The default model needs {default_bytes:,} bytes, so {verdict}."


def _percent(share: float) -> str:
    return f"{max(share, 0):.{0 if 0.1 < share < 0.99 else 2}%}"
