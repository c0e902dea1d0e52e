"""Regret against n, drawn with matplotlib."""

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rcode.analysis.figures import Report

if TYPE_CHECKING:
    from rcode.analysis.regret import Row


def new_figure(panels: int = 1) -> Any:
    """An empty figure. Ask for it before any long work, since matplotlib may be missing."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("plots need matplotlib: install rcode with its plot extra") from None
    figure = Figure(figsize=(7 * panels, 4.8), layout="constrained")
    figure.subplots(1, panels)
    return figure


def _finish(axes: Any, title: str) -> None:
    axes.set(xscale="log", xlabel="n (values)", ylabel="regret (bits)", title=title)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def draw_growth(figure: Any, reports: Sequence[Report], path: str | os.PathLike[str]) -> None:
    """The regret of ever longer starts of the data, with the minimax regret and the bound."""
    (axes,), last = figure.axes, reports[-1]
    if last.regret_bits is None:
        raise ValueError("this data has no regret to plot: name a family")
    lengths = [report.values for report in reports]
    axes.plot(lengths, [report.regret_bits for report in reports], "o-", label="this data")
    axes.plot(lengths, [report.minimax_bits for report in reports], "k-", label="minimax regret")
    if last.bound:
        standing = "a proven bound" if last.bound_is_proven else "leading terms only, no bound"
        bounds = [report.bound_bits for report in reports]
        axes.plot(lengths, bounds, "--", label=f"{last.bound} ({standing})")
    _finish(axes, last.model)
    figure.savefig(path)


def draw_regrets(
    figure: Any, models: Sequence[Sequence["Row"]], path: str | os.PathLike[str]
) -> None:
    """The worst-case and the expected regret of each predictor, side by side."""
    worst, expected = figure.axes
    lengths = [row.n for row in models[0]]
    for number, model in enumerate(models):
        style = {"color": f"C{number}", "label": model[0].model, "marker": "."}
        heights = [row.worst_bits for row in model]
        if all(map(math.isfinite, heights)):
            worst.plot(lengths, heights, **style)
        else:
            worst.plot([], [], " ", label=f"{model[0].model}: unbounded, so not drawn")
        if str(model[0].bound).startswith("Theorem") and model[0].bound_bits is not None:
            bounds = [row.bound_bits for row in model]
            worst.plot(lengths, bounds, ":", color=style["color"], label=model[0].bound)
        if model[0].expected_bits is not None:
            expected.plot(lengths, [row.expected_bits for row in model], **style)
    limits = [row.asymptote_bits for row in models[0]]
    worst.plot(lengths, limits, "k--", label="the limit (d/2) log(n/2π) + log C_J")
    limits = [row.expected_asymptote_bits for row in models[0]]
    expected.plot(lengths, limits, "k--", label="the limit (d/2) log(n/2πe) + log C_J")
    _finish(worst, "Worst case over sequences")
    _finish(expected, "Expected, under the middle of the range")
    figure.savefig(path)
