"""rcode repack"""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from rcode.api import atomic
from rcode.levels import Level
from rcode_cli import messages, options
from rcode_cli.repacking.common import Advance, Target

_ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup")


@click.command(short_help="Rewrite an HDF5 file or a Zarr store with rcode as its codec.")
@click.argument("source", metavar="IN", type=click.Path(exists=True, path_type=Path))
@click.argument("output", metavar="OUT", type=click.Path(path_type=Path))
@click.option(
    "--to",
    "codec",
    type=click.Choice(["rcode", "gzip"], case_sensitive=False),
    default="rcode",
    help="gzip is the way back: every reader has it.",
)
@options.level
@click.option("-f", "--force", is_flag=True, help="Replace OUT if it is a file.")
@options.quiet
def repack(source: Path, output: Path, codec: Any, level: Level, force: bool, quiet: bool) -> None:
    """Copy the HDF5 file or Zarr store IN to OUT, with another codec for its arrays.

    All else is kept, or the command refuses and names it. OUT gets its name only after its values
    have been compared with those of IN, which is never changed.
    """
    messages.explain_compiling(not quiet)
    if output.resolve().is_relative_to(source.resolve()) or (
        output.exists() and output.samefile(source)
    ):
        raise ValueError(f"{output} is the input, or lies inside it")
    if os.path.lexists(output) and not (force and output.is_file() and source.is_file()):
        hint = "; -f replaces it" if output.is_file() and source.is_file() else ""
        raise FileExistsError(errno.EEXIST, f"it exists{hint}", str(output))
    arguments = Target(codec, level), partial(_stage, quiet)
    if source.is_dir():
        if not any((source / name).exists() for name in _ZARR_MARKERS):
            raise ValueError(
                f"{source} is no Zarr store: it has none of {', '.join(_ZARR_MARKERS)}"
            )
        module = _needing("zarr", "zarr_store")
        with atomic.new_folder(output, like=source.stat()) as temporary:
            module.repack(source, temporary, *arguments)
    else:
        module = _needing("formats", "hdf5_file")
        if not module.h5py.is_hdf5(source):
            raise ValueError(f"{source} is neither an HDF5 file nor the folder of a Zarr store")
        with atomic.replacing(output, like=source.stat()) as file:
            module.repack(source, Path(file.name), *arguments)
    if not quiet:
        messages.say(f"{output}: {messages.sizes(_size(source), _size(output))}")


def _needing(extra: str, module: str) -> ModuleType:
    try:
        return import_module(f"rcode_cli.repacking.{module}")
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs {error.name}: install rcode's extra '{extra}'") from None


@contextlib.contextmanager
def _stage(quiet: bool, name: str, work: int) -> Iterator[Advance]:
    is_hidden = quiet or not sys.stderr.isatty()
    with click.progressbar(
        length=work, label=f"{name:9}", hidden=is_hidden, file=sys.stderr
    ) as bar:
        yield bar.update


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
