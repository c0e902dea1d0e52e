"""Size against speed, for each class of data."""

from pathlib import Path

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from rcode_corpora.corpus import RIVALS
from rcode_corpora.timing import Row

SUFFIXES = (".png", ".svg", ".pdf")
PANEL_INCHES = (4.6, 3.3)
OUR_COLOUR, PEER_COLOUR = "#c2410c", "#475569"
POINT_PIXELS = 3
LABEL_SIDES = (
    ((0, 4), "center", "bottom"),
    ((0, -5), "center", "top"),
    ((5, 0), "left", "center"),
    ((-5, 0), "right", "center"),
)


def size_against_speed(means: list[Row], path: Path) -> None:
    """A row of panels for each class that has large files, or for every class if none has."""
    means = [row for row in means if row["over_best"]]
    if not means:
        raise ValueError("the plot shows sizes over the best peer's, and no peer was run")
    with_large = [row["class"] for row in means if row["timed_files"].endswith("large")]
    groups = list(dict.fromkeys(with_large or [row["class"] for row in means]))
    figure = Figure((2 * PANEL_INCHES[0], len(groups) * PANEL_INCHES[1]), layout="constrained")
    panels = figure.subplots(len(groups), 2, sharex=True, sharey="row", squeeze=False)
    labels = []
    for group, pair in zip(groups, panels, strict=True):
        pair[0].set_ylabel("size over the best peer's")
        for way, axes in zip(("encode", "decode"), pair, strict=True):
            axes.set_title(f"{group}: {way}", loc="left", parse_math=False)
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
            axes.axhline(1, color=PEER_COLOUR, linewidth=0.5, linestyle=":")
            axes.spines[["top", "right"]].set_visible(False)
            axes.margins(0.1)
            labels += [_mark(axes, row, way) for row in means if row["class"] == group]
    figure.supxlabel("million values a second, one thread (lower right is better)", fontsize=10)
    figure.draw_without_rendering()
    _spread(labels)
    figure.savefig(path, dpi=150)


def _mark(axes: Axes, row: Row, way: str) -> Annotation:
    ours = row["codec"] in RIVALS
    point = row[f"{way}_M/s"], row["over_best"]
    colour = OUR_COLOUR if ours else PEER_COLOUR
    axes.scatter(*point, s=45 if ours else 16, color=colour)
    label = axes.annotate(row["codec"], point, (0, 0), textcoords="offset points", va="bottom")
    label.set(color=colour, size=8, weight="bold" if ours else "normal")
    return label


def _spread(labels: list[Annotation]) -> None:
    """Put each label on the first side of its point where it covers no point and no label."""
    corners = [label.get_window_extent().p0 for label in labels]  # each is still on its point
    taken = [Bbox([corner, corner]).padded(POINT_PIXELS) for corner in corners]
    for label in labels:
        for offset, across, upright in LABEL_SIDES:
            label.set(position=offset, ha=across, va=upright)
            if not label.get_window_extent().count_overlaps(taken):
                break
        taken.append(label.get_window_extent())
