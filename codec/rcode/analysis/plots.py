"""Regret against n, and maps of where the bits go, drawn with matplotlib."""

import math
import os
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rcode.analysis.figures import Report

if TYPE_CHECKING:
    from rcode.analysis.cost_map import CostMap
    from rcode.analysis.regret import Row

_TITLE_WIDTH = 70


def new_figure() -> Any:
    """An empty figure. Ask for it before any long work, since matplotlib may be missing."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("plots need matplotlib: install rcode with its plot extra") from None
    return Figure(layout="constrained")


def _panels(figure: Any, count: int) -> list[Any]:
    figure.set_size_inches(7 * count, 4.8)
    return list(figure.subplots(1, count, squeeze=False)[0])


def _finish(axes: Any, title: str) -> None:
    axes.set(xscale="log", xlabel="n (values)", ylabel="regret (bits)", title=title)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def draw_report(
    figure: Any, reports: Sequence[Report], maps: Sequence["CostMap"], path: str | os.PathLike[str]
) -> None:
    """The regret of ever longer starts of the data, if it has any, and the maps of its bits."""
    has_regret = reports[-1].regret_bits is not None
    if not has_regret and not maps:
        raise ValueError("this data has no regret to plot: name a family")
    panels = _panels(figure, has_regret + len(maps))
    if has_regret:
        _draw_growth(panels.pop(0), reports)
    for axes, cost_map in zip(panels, maps, strict=True):
        _draw_map(axes, cost_map)
    figure.savefig(path)


def _draw_growth(axes: Any, reports: Sequence[Report]) -> None:
    lengths, last = [report.values for report in reports], reports[-1]
    axes.plot(lengths, [report.regret_bits for report in reports], "o-", label="this data")
    axes.plot(lengths, [report.minimax_bits for report in reports], "k-", label="minimax regret")
    if last.bound:
        standing = "a proven bound" if last.bound_is_proven else "leading terms only, no bound"
        bounds = [report.bound_bits for report in reports]
        axes.plot(lengths, bounds, "--", label=f"{last.bound} ({standing})")
    _finish(axes, textwrap.fill(last.model, _TITLE_WIDTH))


def _draw_map(axes: Any, cost_map: "CostMap") -> None:
    names = [f"index along axis {axis}" for axis in cost_map.axes]
    axes.set(title="Bits a value, given its neighbours", xlabel=names[-1])
    if len(names) == 1:
        edges = np.linspace(0, cost_map.lengths[0], cost_map.bits.size + 1) - 0.5
        axes.stairs(cost_map.bits, edges, fill=True)
        axes.set(ylabel="bits")
    else:
        height, width = cost_map.lengths
        extent = (-0.5, width - 0.5, height - 0.5, -0.5)
        image = axes.imshow(cost_map.bits, extent=extent, aspect="auto", interpolation="nearest")
        axes.figure.colorbar(image, label="bits")
        axes.set(ylabel=names[0])
        axes.yaxis.get_major_locator().set_params(integer=True)
    axes.xaxis.get_major_locator().set_params(integer=True)


def draw_regrets(
    figure: Any, models: Sequence[Sequence["Row"]], path: str | os.PathLike[str]
) -> None:
    """The worst-case and the expected regret of each predictor, side by side."""
    worst, expected = _panels(figure, 2)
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
