"""From each input to its output, safely: what `compress` and `decompress` have in common."""

import contextlib
import errno
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol, Self

import click

from rcode.api import atomic, files
from rcode.format import wire
from rcode_cli import messages, options, scheduling, sources
from rcode_cli.progress import Progress
from rcode_cli.sources import Entry, Input
from rcode_cli.targets import Targets

# Through these, a file that the shell has opened must be written to and not replaced.
_STANDARD_OUTPUT = (sources.STANDARD, "/dev/stdout", "/dev/fd/1")

Write = Callable[[wire.Bytes], None]
Place = Callable[[Path], Path]  # where an output goes that would otherwise lie beside its input

shared_options = options.group(
    sources.files_argument,
    click.option("-o", "--output", type=click.Path(readable=False), help="Write to this file."),
    click.option(
        "--output-dir",
        type=click.Path(file_okay=False, readable=False),
        help="Write into this folder. With -r it mirrors the tree.",
    ),
    click.option("-c", "--stdout", is_flag=True, help="Write to standard output."),
    click.option("-f", "--force", is_flag=True, help="Overwrite files."),
    sources.recursive_option,
    click.option(
        "--rm/--keep",
        " /-k",
        "remove",
        help="Remove each input once its output is verified and on disk, or keep it (the default).",
    ),
    options.quiet,
    click.option("-v", "--verbose", is_flag=True, help="Print sizes, even if not to a terminal."),
)


class Request(NamedTuple):
    """The values of `shared_options`."""

    files: tuple[str, ...]
    output: str | None
    output_dir: str | None
    stdout: bool
    force: bool
    recursive: bool
    remove: bool
    quiet: bool
    verbose: bool


class Direction(Protocol):
    """What tells compressing from decompressing."""

    @property
    def compresses(self) -> bool: ...

    @property
    def threads(self) -> int | None: ...

    def _replace(self, *, threads: int | None) -> Self: ...

    def target(self, source: Input, path: Path) -> Path:
        """Where the file at `path` goes unless the user says."""

    def convert(self, source: Input, write: Write) -> bool:
        """Write the output, and say whether it is complete."""

    def verify(self, source: Input, output: BinaryIO) -> None:
        """Raise an error unless the input can be had back from `output`."""


def run(request: Request, direction: Direction) -> None:
    if request.output in _STANDARD_OUTPUT:
        request = request._replace(output=None, stdout=True)
    if request.output is not None and request.stdout:
        raise click.UsageError("-o and -c exclude each other")
    if request.output_dir is not None:
        _check_output_dir(request)
    if request.output is not None:
        _check_output(request.output, is_shared=len(request.files) > 1 or request.recursive)
    if request.remove and request.stdout:
        raise click.UsageError("--rm cannot verify what goes to standard output")
    messages.explain_compiling(not request.quiet)
    targets = Targets(request.output_dir, len(request.files) > 1, request.quiet)
    with sources.Inputs() as inputs:

        def transfer(entry: Entry, threads: int | None) -> None:
            own = direction._replace(threads=threads)
            inputs.handle(entry.name, partial(_transfer, request, own, partial(targets.of, entry)))

        visit = targets.mirror if request.output_dir else None
        entries = inputs.find(request.files, request.recursive, not direction.compresses, visit)
        if request.stdout or request.output is not None:
            for entry in entries:
                transfer(entry, direction.threads)
        else:
            scheduling.run(list(entries), transfer, direction.threads)


def _check_output_dir(request: Request) -> None:
    if request.output is not None or request.stdout:
        raise click.UsageError("--output-dir excludes -o and -c")
    if not request.output_dir:
        raise click.UsageError("--output-dir needs the name of a folder")
    if not request.files or sources.STANDARD in request.files:
        raise click.UsageError("standard input has no name to use in --output-dir: use -o")


def _check_output(name: str, is_shared: bool) -> None:
    if name.endswith(("/", os.sep)) or Path(name).is_dir():
        raise click.UsageError("-o takes the name of a file, not of a folder: use --output-dir")
    if is_shared and not Path(name).is_char_device():
        raise click.UsageError("-o takes one input; -c joins several, --output-dir takes many")


def _transfer(request: Request, direction: Direction, place: Place, source: Input) -> bool:
    target = _target(source, request, direction, place)
    removed = source.path if request.remove else None
    if removed and (not source.status or not target or atomic.is_device(target)):
        raise ValueError("--rm needs a regular file for both input and output")
    with _blaming(target), _output(source, target, request.force) as output:
        if direction.compresses and output.isatty():
            raise ValueError("compressed data is not written to a terminal: use -o or a pipe")
        with Progress(source, request.quiet or output.isatty()) as bar:
            is_complete = direction.convert(source, partial(_write, output, bar))
        if removed:
            output.flush()
            direction.verify(source, output)
            atomic.sync(output)
    if removed and target and is_complete:
        _remove(removed, source, target)
    if not request.quiet and (request.verbose or (target and sys.stderr.isatty())):
        sizes = messages.sizes(source.size if direction.compresses else None, bar.written)
        messages.say(f"{source.name}: {sizes} in {target or 'standard output'}")
    return is_complete


def _write(output: BinaryIO, bar: Progress, part: wire.Bytes) -> None:
    files.write_fully(output, part)
    bar.advance(len(part))


def _target(source: Input, request: Request, direction: Direction, place: Place) -> Path | None:
    """None stands for standard output."""
    if request.output is not None:
        path = Path(request.output)
        return path.resolve() if path.is_symlink() and path.is_file() else path
    if request.stdout or not source.path:
        return None
    if not source.status:
        raise ValueError("it is not a regular file, so its output needs -o or -c")
    return place(direction.target(source, source.path))


@contextlib.contextmanager
def _blaming(target: Path | None) -> Iterator[None]:
    """Name the output, and not the input, when there is no room."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = error.filename or target or "standard output"
        raise


@contextlib.contextmanager
def _output(source: Input, target: Path | None, force: bool) -> Iterator[BinaryIO]:
    if target is None or target.exists():
        status = target.stat() if target else os.fstat(sys.stdout.fileno())
        if source.status and os.path.samestat(source.status, status):
            raise ValueError("the output would overwrite the input")
    if target is None:
        # Without Python's buffer a write fails here, and not again when Python exits.
        with open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as output:
            yield output
    elif atomic.is_device(target):
        if target.is_block_device():
            _refuse_overwriting(target, force)
        with target.open("wb") as output:
            yield output
    else:
        _refuse_overwriting(target, force)
        with atomic.replacing(target, like=source.status) as temporary:
            yield temporary
            temporary.flush()
            if source.status:
                with contextlib.suppress(PermissionError):  # some shares keep no times
                    os.utime(
                        temporary.name, ns=(source.status.st_atime_ns, source.status.st_mtime_ns)
                    )
            _refuse_overwriting(target, force)  # it may have appeared meanwhile


def _refuse_overwriting(target: Path, force: bool) -> None:
    if not force and os.path.lexists(target):
        raise FileExistsError(f"{target} exists already: use -f to overwrite it")


def _remove(path: Path, source: Input, target: Path) -> None:
    atomic.sync_name(target)
    if not source.status or _version(path.stat()) != _version(source.status):
        raise ValueError("it changed while it was being read, so it was not removed")
    source.stream.close()  # Windows removes no file that is open
    path.unlink()


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns
