"""rcode test"""

from typing import Any

import click

from rcode.api import files as rcode_files
from rcode.api import loading
from rcode.errors import FormatError
from rcode.format import supplied
from rcode.format.container import salvage
from rcode.format.container.header import MAGIC
from rcode_cli import damage, messages, options, sources
from rcode_cli.progress import Progress


@click.command(short_help="Check compressed files, and name damaged blocks.")
@sources.files_argument
@sources.recursive_option
@options.quiet
@click.option("-v", "--verbose", is_flag=True, hidden=True, expose_value=False)
@options.threads
@options.prior
def test(
    files: tuple[str, ...], recursive: bool, quiet: bool, threads: int | None, prior: Any
) -> None:
    """Decode each FILE and check it against its checksums. Nothing is written."""
    messages.explain_compiling(not quiet)
    sources.for_each(
        files,
        lambda source: _test(source, 1 if prior else threads, quiet, prior),
        recursive=recursive,
        compressed=True,
    )


def _test(source: sources.Input, threads: int | None, quiet: bool, prior: Any) -> bool:
    with rcode_files.open_source(source.stream) as data, supplied.given(None, prior):
        data.make_seekable()
        try:
            with Progress(source, quiet) as progress:
                for part in loading.restored(data, threads, max_bytes=None):
                    progress.advance(len(part))
        except supplied.NotSupplied:
            raise
        except FormatError as error:
            found = salvage.Survey(data)
            data.position = 0
            if not found.losses or not (found.items or data.take_some(len(MAGIC)) == MAGIC):
                raise
            first, *others = map(damage.describe, found.losses)
            for line in (f"{first} ({error})", *others):
                messages.say(f"{source.name}: {line}")
            return False
    if not data.status.is_finished:
        messages.say(f"{source.name}: it is {loading.UNFINISHED}; that much is sound")
        return False
    if not quiet:
        click.echo(f"{messages.printable(source.name)}: OK")
    return True
