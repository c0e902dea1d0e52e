"""rcode decompress"""

from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import click

from rcode.api import files, loading
from rcode.errors import FormatError
from rcode.format import supplied
from rcode.format.container import reading, salvage
from rcode_cli import damage, messages, options, sources, transfer
from rcode_cli.sources import SUFFIX, Input


@click.command(short_help="Restore files.")
@transfer.shared_options
@options.threads
@options.max_bytes
@options.prior
@click.option(
    "--salvage", "salvages", is_flag=True, help="Write zeros for damaged blocks and go on."
)
def decompress(
    threads: int | None, max_bytes: int | None, salvages: bool, prior: Any, **shared: Any
) -> None:
    """Restore each FILE.rcd to FILE, or standard input to standard output.

    Arrays that the library wrote come out as .npy, and sparse matrices as .npz.
    """
    transfer.run(
        transfer.Request(**shared),
        _Decompressing(1 if prior else threads, max_bytes, salvages, prior),
    )


class _Decompressing(NamedTuple):
    threads: int | None
    max_bytes: int | None
    salvages: bool
    prior: Any
    compresses: bool = False

    def target(self, source: Input, path: Path) -> Path:
        if not sources.is_compressed(path):
            raise ValueError(f"its name does not end in {SUFFIX}: use -o or -c")
        target = path.with_suffix("")
        suffix = _suffix_of_content(source.stream)
        return target if target.name.endswith(suffix) else target.with_name(target.name + suffix)

    def convert(self, source: Input, write: transfer.Write) -> bool:
        with files.open_source(source.stream) as data, supplied.given(None, self.prior):
            found = salvage.Survey(data) if self.salvages else None
            losses = found.losses if found else []
            if found and found.items and losses:
                recovered = loading.salvaged(data, found.items, self.threads)
                parts = loading.within(recovered, self.max_bytes)
            else:  # all is sound, or nothing is and the usual error says why
                data.position = 0
                parts = loading.restored(data, self.threads, self.max_bytes)
            for part in parts:
                write(part)
        for loss in losses:
            messages.say(f"{source.name}: {damage.describe(loss)}")
        if not losses and not data.status.is_finished:
            messages.say(f"{source.name}: it is {loading.UNFINISHED}")
        return not losses and data.status.is_finished

    def verify(self, source: Input, output: BinaryIO) -> None:
        """Every block was checked against its checksum as it was decoded."""


def _suffix_of_content(stream: BinaryIO) -> str:
    try:
        with files.open_source(stream) as data:
            header = next(reading.headers(data))
    except FormatError:
        return ""
    finally:
        stream.seek(0)
    return loading.suffix_of(header)
