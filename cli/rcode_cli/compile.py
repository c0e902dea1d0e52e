"""rcode compile"""

import contextlib
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from rcode.format import names
from rcode.kernels import compiling
from rcode.levels import Level
from rcode_cli import compile_samples, messages, options


@click.command(short_help="Build the kernels now, so that no later run waits for them.")
@options.level
@click.option(
    "--family",
    "families",
    multiple=True,
    metavar="NAME",
    help=f"Also for this family, or for all: {', '.join(names.FAMILIES)}. May be repeated.",
)
@click.option(
    "--predictor",
    "predictors",
    multiple=True,
    metavar="NAME",
    help="For this predictor of each family, or for all, in place of its default. May be repeated.",
)
@options.quiet
def compile(
    level: Level, families: tuple[str, ...], predictors: tuple[str, ...], quiet: bool
) -> None:
    """Compile all that the default level needs to write and read, and keep it in the cache.

    With --level max or --family it builds those kernels too. Run it once in a container's image or
    on a cluster; the cache may then be read-only.
    """
    from rcode.kernels import cache

    if predictors and not families:
        raise click.UsageError("--predictor needs --family")
    folder = cache.folder()
    jobs = compile_samples.jobs(level)
    jobs += [
        partial(compile_samples.round_trip, compile_samples.fits_every_family, **pair)
        for pair in _pairs(families, predictors)
    ]
    built: list[None] = []
    causes: list[Exception] = []
    compiling.on_compile[:] = [partial(built.append, None)]
    is_hidden = quiet or not sys.stderr.isatty()
    with (
        _hearing(causes),
        click.progressbar(jobs, label="compiling", hidden=is_hidden, file=sys.stderr) as bar,
    ):
        for job in bar:
            job()
            if causes:
                raise OSError(f"the kernels cannot be kept in {folder}: {causes[0]}")
    if not quiet:
        click.echo(f"{messages.printable(folder)} is ready; {len(built)} kernels were compiled")


@contextlib.contextmanager
def _hearing(causes: list[Exception]) -> Iterator[None]:
    compiling.on_unsaved.append(causes.append)
    try:
        yield
    finally:
        compiling.on_unsaved.remove(causes.append)


def _pairs(families: tuple[str, ...], predictors: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    if not families:
        return
    from rcode.theory import pair

    is_every_family = "all" in families
    for family in names.FAMILIES if is_every_family else families:
        own = [name for known, name in pair.names() if known == family.partition(":")[0].lower()]
        chosen = own if "all" in predictors else list(predictors)
        if is_every_family and predictors:
            chosen = [name for name in chosen if name.partition(":")[0].lower() in own]
        elif not chosen:
            yield {"family": family}
        yield from ({"family": family, "predictor": name} for name in chosen)
