"""`rcode regret`."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

import rcode
from rcode.analysis import plots, wording
from rcode.format import names
from rcode_cli import options
from rcode_cli.report import figure_for, plot_options, print_json

if TYPE_CHECKING:
    from rcode.analysis.regret import Row

_COLUMNS = {
    "worst": "worst_bits",
    "minimax": "minimax_bits",
    "2π limit": "asymptote_bits",
    "proven bound": "bound_bits",
    "leading term": "leading_bits",
    "expected": "expected_bits",
    "worst expected": "worst_expected_bits",
    "2πe limit": "expected_asymptote_bits",
}
_LEGEND = """\
Regrets are in bits. "proven bound" holds at this n. "leading term" is no bound: it leaves out an
O(1) term, which can be large, and the limits are reached only as n grows. "expected" is under the
middle of the range, and "worst expected" under its worst member. c is in nats:
worst = ½ ln(n + 1) + c. * marks the worst of the likely sequences, where not all could be searched.
Last-step and Forward face values in the range; the others, and the minimax, face any values whose
mean is in it. enlarge=true mixes over the wider range Gₙ; where the range is all the family has,
Gₙ is the same, and has no table of its own."""
# Takeuchi and Barron's own constructions, which all mix over Gₙ.
_ENLARGED = ("jeffreys:enlarge=true", "tilted:enlarge=true", "endpoint:enlarge=true")


@click.command()
@click.option("--family", default="bernoulli", metavar="NAME", help="The default is bernoulli.")
@click.option(
    "--predictor",
    "predictors",
    multiple=True,
    metavar="NAME",
    help="Repeat it; the default is all.",
)
@click.option(
    "-n",
    "lengths",
    multiple=True,
    type=click.IntRange(min=1),
    default=(10, 100, 1000, 10_000),
    metavar="N",
    help="A length. Repeat it; the default is 10 to 10,000.",
)
@click.option("--low", type=float, help="The least mean, and last-step's A.")
@click.option("--high", type=float, help="The greatest mean, and last-step's B.")
@plot_options
@options.as_json
def regret(
    family: str,
    predictors: tuple[str, ...],
    lengths: tuple[int, ...],
    low: float | None,
    high: float | None,
    plot: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Compute worst-case and expected regret against the length n."""
    figure = figure_for(plot, force)
    table_of = functools.partial(
        rcode.regret, family, lengths=sorted(set(lengths)), low=low, high=high
    )
    tables = list(map(table_of, predictors)) or _all_tables(table_of)
    if plot:
        plots.draw_regrets(figure, tables, plot)
    if as_json:
        rows = itertools.chain(*tables)
        print_json(
            [
                row._asdict() | {"constant_nats": row.constant_nats, "is_bounded": row.is_bounded}
                for row in rows
            ]
        )
    else:
        click.echo("\n\n".join([*map(_table, tables), _LEGEND]))


def _all_tables(table_of: Callable[[str], list["Row"]]) -> list[list["Row"]]:
    """Those of the predictors that suit the family and the range, but not two of the same rule."""
    # NML suits every family, so an error from it is one to show.
    tables: dict[tuple[float, ...], list[Row]] = {(): table_of("nml")}
    for name in (*names.PREDICTORS, *_ENLARGED):
        with contextlib.suppress(ValueError):
            if name != "nml":
                rows = table_of(name)
                tables.setdefault(_figures(rows), rows)
    return list(tables.values())


def _figures(rows: list["Row"]) -> tuple[float, ...]:
    """What tells two rules apart."""
    figures = [row.worst_bits if row.is_bounded else row.expected_bits or 0 for row in rows]
    return tuple(round(figure, 9) for figure in figures)


def _cell(figure: float | None) -> str:
    return "-" if figure is None else "unbounded" if math.isinf(figure) else f"{figure:.4f}"


def _table(rows: list["Row"]) -> str:
    cells = [("n", *_COLUMNS, "c", "worst mean", "")]
    for row in rows:
        figures = (*(getattr(row, name) for name in _COLUMNS.values()), row.constant_nats)
        cells.append(
            (
                f"{row.n:,}",
                *map(_cell, figures),
                "-" if row.worst_mean is None else f"{row.worst_mean:.4g}",
                "" if row.is_exhaustive else "*",
            )
        )
    cells = list(
        zip(*(each for each in zip(*cells, strict=True) if set(each[1:]) != {"-"}), strict=True)
    )
    low, high = rows[0].mean_range
    heading = f"{rows[0].model}; means in [{low:g}, {high:g}]"
    if rows[0].bound_bits is not None:
        heading += f"; proven bound: {rows[0].bound}"
    elif rows[0].leading_bits is not None:
        heading += f"; leading term of {rows[0].bound}"
    return f"{heading}\n{wording.table(cells, '>' * len(cells[0]))}"
