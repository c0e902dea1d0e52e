"""`rcode bench`."""

import sys
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path
from typing import get_args

import click

from rcode.encoder.choice import Level
from rcode_cli import messages, options
from rcode_cli.bench_tables import FORMATS
from rcode_corpora.peers import PEERS, is_installed
from rcode_corpora.suites import READ_FOLDERS, SUITES, SUMMARIES, Cases, Choices
from rcode_corpora.timing import Row

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_EXTRA = "the `bench` extra brings the Python peers, and libjbig brings JBIG"


@click.command()
@click.argument("folder", required=False, type=click.Path(True, file_okay=False, path_type=Path))
@click.option("--suite", type=click.Choice(SUITES), default="files", help="The default is files.")
@click.option("--only", multiple=True, metavar="GLOB", help="Only these files or cases: 'bits/*'.")
@click.option(
    "--level",
    "levels",
    multiple=True,
    type=click.Choice(get_args(Level)),
    default=["default"],
    help="Give it twice for both.",
)
@click.option(
    "--peer",
    "peers",
    multiple=True,
    type=click.Choice([*PEERS, "none"]),
    help="The default is all that are installed.",
)
@click.option(
    "--values",
    "sizes",
    multiple=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="The size of simulated data.",
)
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print the figures as CSV.")
@click.option("-o", "outputs", multiple=True, type=_NEW_FILE, help="Save as .csv, .json or .md.")
@click.option("--plot", type=_NEW_FILE, help="Draw size against speed as .png, .svg or .pdf.")
@click.option("-f", "--force", is_flag=True, help="Overwrite existing files.")
def bench(
    folder: Path | None,
    suite: str,
    only: tuple[str, ...],
    levels: tuple[Level, ...],
    peers: tuple[str, ...],
    sizes: tuple[int, ...],
    as_json: bool,
    as_csv: bool,
    outputs: tuple[Path, ...],
    plot: Path | None,
    force: bool,
) -> None:
    """Measure size and speed beside other codecs.

    It runs on the files in FOLDER, or else on seeded simulated data, and checks every round
    trip. --only, --level, --peer, --values and -o may be repeated.
    """
    if suite != "files" and (peers or plot or levels != ("default",)):
        raise click.UsageError("--level, --peer and --plot belong to --suite files")
    if folder and suite not in READ_FOLDERS:
        raise click.UsageError(f"FOLDER belongs to the suites {', '.join(READ_FOLDERS)}")
    if folder and sizes:
        raise click.UsageError("--values sizes simulated data, so it does not go with FOLDER")
    for output in outputs:
        _check_target(output, FORMATS, force)
    if plot:
        from rcode_corpora.plot import SUFFIXES, size_against_speed

        _check_target(plot, SUFFIXES, force)

    chosen = Choices(folder, levels, _installed(peers) if suite == "files" else (), sizes)
    cases = [
        (name, measure)
        for name, measure in SUITES[suite](chosen)
        if not only or any(fnmatch(name, pattern) for pattern in only)
    ]
    rows = _run(cases)
    results = SUMMARIES[suite](rows) if suite in SUMMARIES else {suite: rows}
    results = {title: rows for title, rows in results.items() if rows}

    shown = ".json" if as_json else ".csv" if as_csv else ".txt"
    click.echo(FORMATS[shown](results), nl=False)
    for output in outputs:
        output.write_text(FORMATS[output.suffix.lower()](results), encoding="utf-8")
    if plot:
        size_against_speed(results.get("classes", []), plot)


def _check_target(path: Path, suffixes: Collection[str], force: bool) -> None:
    """Refuse now what would otherwise fail at the end of a long run."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ValueError(f"{path}: there is no such folder")
    if path.exists() and not force:
        raise ValueError(f"{path}: already exists; -f overwrites it")


def _installed(asked: tuple[str, ...]) -> list[str]:
    names = [name for name in PEERS if name in asked or not asked]
    if missing := [name for name in names if not is_installed(name)]:
        problem = f"not installed: {', '.join(missing)}; {_EXTRA}"
        if asked:
            raise ValueError(problem)
        messages.say(problem)
    return [name for name in names if name not in missing]


def _run(cases: Cases) -> list[Row]:
    if not cases:
        raise ValueError("there is nothing to measure: the folder is empty, or --only matches none")
    rows, missing = [], set()
    with click.progressbar(
        cases,
        item_show_func=lambda case: messages.printable(case[0]) if case else None,
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
    ) as progress:
        for _, measure in progress:
            try:
                rows += measure()
            except ModuleNotFoundError as error:
                missing.add(str(error))
    for cause in sorted(missing):
        messages.say(f"some cases were left out: {cause}")
    return rows
