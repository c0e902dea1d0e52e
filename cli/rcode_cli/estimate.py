"""rcode estimate"""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import click

from rcode.analysis import estimates
from rcode.analysis.estimates import Cost, Probed
from rcode.api import saving
from rcode.kernels.cores import default_threads
from rcode.levels import Level
from rcode_cli import messages, options, scheduling, sources
from rcode_cli.sources import Entry, Input

_HEADINGS = ("type", "files", "bytes", "estimated", "saved", "time")


class _Estimate(NamedTuple):
    file: str
    type: str
    original_bytes: int
    estimated_bytes: int
    estimated_seconds: float


@click.command(short_help="Say what compressing would save, and how long it would take.")
@sources.files_argument
@sources.recursive_option
@options.threads
@options.level
@options.as_json
def estimate(
    files: tuple[str, ...], recursive: bool, threads: int | None, level: Level, as_json: bool
) -> None:
    """Compress a sample of each kind of FILE, and sum up by type. Nothing is written.

    With --json, each file is one object on a line of its own.
    """
    if not files or sources.STANDARD in files:
        raise click.UsageError("name a file or a folder: standard input cannot be sampled")
    messages.explain_missing_libraries()
    settings = saving.settings_for(level)
    probed: list[Probed] = []
    tried: dict[str, Cost] = {}

    def probe(source: Input) -> bool:
        if not source.status:
            raise ValueError("it is not a regular file, so it cannot be sampled")
        probed.append(estimates.probed(source.name, source.stream))
        return True

    def try_file(entry: Entry, threads: int | None) -> None:
        def note(source: Input) -> bool:
            tried[entry.name] = estimates.trial(source.stream, settings, threads)
            return True

        inputs.handle(entry.name, note)

    with sources.Inputs() as inputs:
        for entry in inputs.find(files, recursive, compressed=False):
            inputs.handle(entry.name, probe)
        strata = estimates.strata(probed)
        drawn = [Entry(file.name) for stratum in strata for file in stratum.draws]
        scheduling.run(drawn, try_file, threads)
        costs = dict(pair for stratum in strata for pair in stratum.costs(tried))
        cores = estimates.busy_threads(probed, min(filter(None, (threads, default_threads()))))
        rows = [_row(file, costs[file], cores) for file in probed if file in costs]
        lines = (json.dumps(row._asdict()) for row in rows) if as_json else _table(rows)
        for line in lines:
            click.echo(line)


def _row(file: Probed, cost: Cost, cores: int) -> _Estimate:
    seconds = round(cost.seconds / cores, 6)
    return _Estimate(file.name, file.file_type, file.size, round(cost.nbytes), seconds)


def _table(rows: list[_Estimate]) -> Iterable[str]:
    """The types that save most come first."""
    by_type = defaultdict(list)
    for row in rows:
        by_type[messages.printable(row.type) or "(none)"].append(row)
    groups = sorted(
        by_type.items(),
        key=lambda pair: sum(row.estimated_bytes - row.original_bytes for row in pair[1]),
    )
    cells = [_HEADINGS, *(_sums(*group) for group in (*groups, ("total", rows)))]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells)


def _sums(name: str, rows: list[_Estimate]) -> tuple[str, ...]:
    original = sum(row.original_bytes for row in rows)
    estimated = sum(row.estimated_bytes for row in rows)
    saved = f"{1 - estimated / original:.1%}" if original else ""
    time = _duration(sum(row.estimated_seconds for row in rows))
    return name, f"{len(rows):,}", f"{original:,}", f"{estimated:,}", saved, time


def _duration(seconds: float) -> str:
    unit, length = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{seconds / length:.1f} {unit}"
