"""The files that a command was given."""

import contextlib
import io
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import click

from rcode.api import files
from rcode_cli import messages

SUFFIX = ".rcd"
STANDARD = "-"

files_argument = click.argument("files", nargs=-1, type=click.Path(allow_dash=True, readable=False))
recursive_option = click.option("-r", "--recursive", is_flag=True, help="Go through folders.")


class Input(NamedTuple):
    path: Path | None  # None for standard input
    stream: BinaryIO
    status: os.stat_result | None  # None unless it is a regular file

    @property
    def name(self) -> str:
        return str(self.path or "standard input")

    @property
    def size(self) -> int | None:
        return self.status.st_size if self.status else None


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def for_each(
    names: Sequence[str], handle: Callable[[Input], bool], *, recursive: bool, compressed: bool
) -> None:
    """Handle every input, even after one has failed, and then exit with 1 if any has.

    `handle` says whether all went well. `compressed` tells which files in folders are meant.
    """
    if not names and sys.stdin.isatty():
        raise click.UsageError("name a file, or send data through a pipe")
    failures = []

    def fail(error: BaseException, name: str | None = None) -> None:
        messages.error(error, name)
        failures.append(name)

    for given in names or [STANDARD]:
        is_folder = recursive and given != STANDARD and Path(given).is_dir()
        for name in _walk(given, compressed, fail) if is_folder else [given]:
            try:
                with _opened(name) as source:
                    if not handle(source):
                        failures.append(name)
            except BrokenPipeError:
                raise
            except messages.USER_ERRORS as error:
                fail(error, "standard input" if name == STANDARD else name)
    if failures:
        sys.exit(1)


def _walk(folder: str, compressed: bool, fail: Callable[[OSError], None]) -> Iterator[str]:
    """The regular files below `folder`. Links are not followed."""
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders.sort()
        for path in sorted(Path(parent, name) for name in names):
            if is_compressed(path) == compressed and path.is_file() and not path.is_symlink():
                yield f"./{path}" if str(path) == STANDARD else str(path)


@contextlib.contextmanager
def _opened(name: str) -> Iterator[Input]:
    path = None if name == STANDARD else Path(name)
    if path and path.is_dir():
        raise ValueError("it is a folder: use -r to go through it")
    stream: Any
    with path.open("rb") if path else contextlib.nullcontext(sys.stdin.buffer) as stream:
        status = os.fstat(stream.fileno())
        if not stream.seekable():
            stream = io.BufferedReader(files.Pipe(stream.raw))
        yield Input(path, stream, status if stat.S_ISREG(status.st_mode) else None)
