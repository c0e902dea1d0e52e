"""The files that a command was given."""

import contextlib
import io
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import click

from rcode.api import files
from rcode_cli import messages

SUFFIX = ".rcd"
STANDARD = "-"

# Hears of the folder that was named, one in or at it, and the entries there that will be skipped.
# It says whether to go through that one.
Visit = Callable[[str, Path, list[Path]], bool]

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


class Entry(NamedTuple):
    """A file that was named or found."""

    name: str
    folder: str | None = None  # the folder that was named, if it was found in one


class Inputs:
    """Finds and opens files, and goes on after a failure. Leaving it then exits with 1."""

    def __init__(self) -> None:
        self._has_failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._has_failed and not error_type:
            sys.exit(1)

    def fail(self, error: BaseException, name: str | None = None) -> None:
        messages.error(error, name)
        self._has_failed = True

    def find(
        self, names: Sequence[str], recursive: bool, compressed: bool, visit: Visit | None = None
    ) -> Iterator[Entry]:
        """`compressed` tells which files in folders are meant. Links in them are not followed."""
        if not names and sys.stdin.isatty():
            raise click.UsageError("name a file, or send data through a pipe")
        for given in names or [STANDARD]:
            if recursive and given != STANDARD and Path(given).is_dir():
                yield from self._walk(given, compressed, visit)
            else:
                yield Entry(given)

    def handle(self, name: str, handle: Callable[[Input], bool]) -> None:
        """`handle` says whether all went well."""
        try:
            with _opened(name) as source:
                if not handle(source):
                    self._has_failed = True
        except BrokenPipeError:
            raise
        except messages.USER_ERRORS as error:
            self.fail(error, "standard input" if name == STANDARD else name)

    def _walk(self, top: str, compressed: bool, visit: Visit | None) -> Iterator[Entry]:
        for parent, folders, names in os.walk(top, onerror=self.fail):
            folders.sort()
            paths = {
                path: is_compressed(path) == compressed and path.is_file() and not path.is_symlink()
                for path in (Path(parent, name) for name in sorted(names))
            }
            links = [path for name in folders if (path := Path(parent, name)).is_symlink()]
            skipped = [*links, *(path for path, is_meant in paths.items() if not is_meant)]
            try:
                is_entered = not visit or visit(top, Path(parent), skipped)
            except OSError as error:
                self.fail(error)
                is_entered = False
            if not is_entered:
                folders.clear()
                continue
            for path in filter(paths.get, paths):
                yield Entry(f"./{path}" if str(path) == STANDARD else str(path), top)


def for_each(
    names: Sequence[str], handle: Callable[[Input], bool], *, recursive: bool, compressed: bool
) -> None:
    """Handle every input in turn."""
    with Inputs() as inputs:
        for entry in inputs.find(names, recursive, compressed):
            inputs.handle(entry.name, handle)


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
