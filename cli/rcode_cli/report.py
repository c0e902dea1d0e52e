"""`rcode report`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import rcode
from rcode.analysis import plots, wording
from rcode_cli import messages, options

if TYPE_CHECKING:
    from rcode.analysis.figures import Report

_PICTURES = (".png", ".svg", ".pdf")


def _picture(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _PICTURES:
        raise click.BadParameter(f"the name must end in {' or '.join(_PICTURES)}")
    return path


plot_options = options.group(
    click.option(
        "--plot",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_picture,
        help="Draw it in this .png, .svg or .pdf.",
    ),
    click.option("-f", "--force", is_flag=True, help="Overwrite the plot."),
)


def figure_for(plot: Path | None, force: bool) -> Any:
    """An empty figure if one is wanted, so that a plot that cannot be made fails at once."""
    if plot and plot.exists() and not force:
        raise FileExistsError(f"{plot} exists already; -f overwrites it")
    return plot and plots.new_figure()


def print_json(figures: Any) -> None:
    """JSON has no infinity, so the open end of a range becomes null."""
    click.echo(json.dumps(json.loads(json.dumps(figures), parse_constant=lambda _: None), indent=2))


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--column", metavar="NAME", help="One column of a table: its name, or 1, 2, …")
@options.level
@options.family
@options.predictor
@options.conditions
@options.prior
@click.option("--rank", "ranks", is_flag=True, help="Rank all families and predictors that fit.")
@plot_options
@options.raw
@options.threads
@options.as_json
def report(
    file: Path,
    column: str | None,
    ranks: bool,
    plot: Path | None,
    force: bool,
    dtype: np.dtype | None,
    shape: tuple[int, ...] | None,
    bits: bool,
    as_json: bool,
    **coding: Any,
) -> None:
    """Show where the bits of FILE's numbers go, and whether they could be smaller."""
    from rcode.analysis import arrays, cost_map, max_level, measuring
    from rcode.analysis.readers import reading

    figure = figure_for(plot, force)
    values: Any
    try:
        raw = options.raw_layout(dtype, shape, bits)
        if not (raw or column) and _holds_symbols(file, coding):
            values, reading_note = file.read_bytes(), "data: each byte, as a symbol"
        else:
            values, reading_note = reading.read_numbers(file, column, raw)
        found = rcode.report(values, **coding)
        ranking = rcode.rank(values) if ranks else []
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    default_bytes = (
        max_level.size_at(values, "default") if found.family and found.file_bytes else None
    )
    if plot:
        has_map = found.values > 1 and (found.histogram or found.ideal_of) and found.file_bytes
        maps = cost_map.maps(arrays.as_array(values)) if has_map else []
        plots.draw_report(figure, measuring.growth(values, found, **coding), maps, plot)

    if as_json:
        figures = {"file": str(file), "read": reading_note, **found.as_dict()}
        figures["max_level_bytes"] = found.max_level_bytes
        extras = {"default_bytes": default_bytes, "ranking": [each.as_dict() for each in ranking]}
        print_json(figures | {name: extra for name, extra in extras.items() if extra})
        return
    click.echo(messages.printable(f"{file}: {reading_note}"))
    click.echo(found)
    if found.file_bytes:
        click.echo(wording.could_be_smaller(found, default_bytes))
    if ranking:
        click.echo(f"\n{_ranking(ranking, found.values)}")


def _holds_symbols(file: Path, coding: dict[str, Any]) -> bool:
    """Whether `rcode compress` would take the file byte by byte."""
    from rcode.api import conditioning

    names = set(conditioning.Conditions._fields) & set(coding)
    conditions = conditioning.Conditions(**{name: coding[name] for name in names})
    if not (conditions.are_given and file.is_file()):
        return False
    return conditioning.holds_symbols(conditions.pair(), conditioning.head_of(file))


def _ranking(ranking: list["Report"], count: int) -> str:
    rows = [("family, predictor", "total bits", "bits a value", "regret")]
    for each in ranking:
        total = each.model_bits or 0
        rows.append(
            (each.model, f"{total:,.1f}", f"{total / each.values:.4f}", f"{each.regret_bits:,.1f}")
        )
    ranked = ranking[0].values
    which = f"{ranked:,} of the values, drawn at random" if ranked < count else "all the values"
    return f"Ranked on {which}:\n{wording.table(rows, '<>>>')}"
