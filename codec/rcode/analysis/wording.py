"""A report in words that need neither paper."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

Figures = Any  # a `figures.Report`, which imports this module to print itself

_MUCH = 0.05  # a saving below this share is not worth acting on
_FEW_BITS = 64  # too few to judge a fit by
_UNRESOLVED_BITS = 1 << 46  # in longer lengths, rounding reaches a tenth of a bit
_WIDTH = 100
_SHARES = {
    "ideal": ("ideal", "with the best parameters in hindsight"),
    "regret": ("regret", "what not knowing them cost; negative if the rule did better"),
    "parameters": ("parameters", "stored: what was fitted or chosen"),
    "coder": ("coder's loss", "rounded probabilities, and ending the stream"),
    "unmodelled": ("no model", "stored, or coded as bytes, as by zstd: it has no ideal"),
    "frame": ("frame", "headers and checksums"),
}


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
    blocks = f" in {report.blocks:,} blocks" if report.blocks > 1 else ""
    heading = [f"{report.values:,} value{'s' * (report.values != 1)}{blocks} under {report.model}"]
    for rule, count in Counter(report.rules).items():
        which = f" of {count:,} block{'s' * (count > 1)}" if blocks else ""
        heading.append(f"Rule{which}: {rule}")
    if report.ideal_of:
        contexts = f" ({report.contexts:,} in all)" if report.contexts > 1 else ""
        heading.append(f"Ideal: {'; '.join(report.ideal_of)}{contexts}")
    parts = [_wrapped(heading), _bits(report), _comparisons(report), _wrapped(_verdict(report))]
    return "\n\n".join(filter(None, parts))


def _wrapped(lines: Iterator[str] | list[str]) -> str:
    return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in lines)


def _bits(report: Figures) -> str:
    if report.breakdown is None:
        if report.ideal_bits is None:
            return ""
        figures = {"ideal": report.ideal_bits, "regret": report.regret_bits - report.parameter_bits}
        figures["parameters"] = report.parameter_bits
        rows = [(_SHARES[key][0], f"{bits:,.1f}", _SHARES[key][1]) for key, bits in figures.items()]
        total = ("model", f"{report.model_bits:,.1f}", "")
        return table([("", "bits", ""), *rows, total], "<><")
    whole = max(8 * report.file_bytes, 1)
    shares = [
        (_SHARES[key][0], f"{bits:,.1f}", f"{bits / whole:.1%}", _SHARES[key][1])
        for key, bits in report.breakdown.items()
        if bits or (key != "unmodelled" and report.ideal_bits is not None)
    ]
    size = f"{report.file_bytes:,} bytes, from {report.input_bytes:,}"
    file = ("file", f"{8 * report.file_bytes:,.1f}", "100.0%", size)
    return table([("", "bits", "share", ""), *shares, file], "<>><")


def _comparisons(report: Figures) -> str:
    means = " for means in [{:g}, {:g}]".format(*report.mean_range) if report.mean_range else ""
    rows = [
        (
            "i.i.d. ideal",
            report.iid_ideal_bits,
            "one free distribution for all values, in hindsight",
        ),
        ("minimax regret", report.minimax_bits, f"the best guarantee against the ideal{means}"),
    ]
    if report.bound_is_proven:
        rows.append(
            ("proven bound", report.bound_bits, f"on regret and parameters: {report.bound}")
        )
    else:
        rows.append(
            ("leading terms", report.bound_bits, f"asymptotic only, no bound: {report.bound}")
        )
    known = [(name, f"{bits:,.1f}", meaning) for name, bits, meaning in rows if bits is not None]
    return table(known, "<><") if known and report.values else ""


def _verdict(report: Figures) -> Iterator[str]:
    if not report.values:
        return
    if report.ideal_bits is None:
        yield "No predictor coded this data, so it has no ideal. Name a family to see one."
    elif report.coded_bits is None:
        yield "Real values have densities, not code lengths: only differences between them count."
    else:
        yield from _of_family(report) if report.family else _of_contexts(report)
        if report.unmodelled_bits > _MUCH * report.coded_bits:
            share = _percent(1 - report.unmodelled_bits / report.coded_bits)
            yield f"The ideal is only for the {share} of the code that has a model."
        yield "An ideal is no limit on the file: a model with other contexts can go below it."


def _of_contexts(report: Figures) -> Iterator[str]:
    if report.iid_ideal_bits == 0:
        yield "All the values are equal, so the file is little more than its frame."
    if not report.iid_ideal_bits:
        return
    saving = 1 - report.coded_bits / report.iid_ideal_bits
    if saving > _MUCH / 5:
        yield f"Contexts save {_percent(saving)} against taking the values as independent."
    elif _iid_learning_bits(report) > _MUCH * report.iid_ideal_bits:
        yield "So few values repeat that no code can come near the i.i.d. ideal."
    elif report.ideal_bits > (1 + _MUCH / 5) * report.iid_ideal_bits:
        above = _percent(report.ideal_bits / report.iid_ideal_bits - 1)
        yield f"This ideal is {above} above the i.i.d. ideal, so its family suits the data poorly."
    else:
        yield "These contexts gain nothing against taking the values as independent."


def _of_family(report: Figures) -> Iterator[str]:
    if math.isinf(report.model_bits):
        yield "The predictor gave no chance at all to a value that came."
        return
    if report.model_bits > _UNRESOLVED_BITS:
        yield "The lengths are so great that the regret is lost in their rounding."
    elif report.frame_bytes and 8 * report.frame_bytes > report.coded_bits:
        yield "The frame is most of this file."
    elif report.model_bits < report.ideal_bits:
        yield "The predictor beat this ideal, which is fixed and knows nothing but its contexts."
    if report.coded_bits < (1 - _MUCH / 50) * report.model_bits - 8:
        yield "The coder beat the model, because it spells out values that are all but impossible."
    if report.iid_ideal_bits is not None and report.ideal_bits > _FEW_BITS:
        saving = 1 - (report.iid_ideal_bits + _iid_learning_bits(report)) / report.ideal_bits
        if saving > _MUCH:
            yield f"The family fits poorly: another distribution saves about {_percent(saving)}."


def _iid_learning_bits(report: Figures) -> float:
    """Roughly what a code pays to learn a free distribution: each distinct value, and its count."""
    values = report.histogram.values
    span = max(float(values[-1]) - float(values[0]) + 1, values.size)
    return values.size * (math.log2(span / values.size) + math.log2(report.values) / 2)


def could_be_smaller(report: Figures, default_bytes: int | None) -> str:
    """The answer from what the levels need, which may take some seconds to measure."""
    sizes = f"{report.max_level_bytes:,} bytes"
    if not all(part.is_exact for part in report.max_level):
        sizes = f"about {sizes}, to judge by a sample"
    default = f"The default level needs {default_bytes:,} bytes. " if default_bytes else ""
    saving = 1 - report.max_level_bytes / report.file_bytes
    if saving > _MUCH / 5:
        verdict = f"so this file could be {_percent(saving)} smaller"
    else:
        verdict = "so rcode finds no way to make this file much smaller"
    return _wrapped([f"{default}--level max writes {sizes}, {verdict}."])


def _percent(share: float) -> str:
    return f"{max(share, 0):.{0 if 0.1 < share < 0.99 else 1}%}"
