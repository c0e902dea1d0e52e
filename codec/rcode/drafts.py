"""Files that appear whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_unfinished: set[Path] = set()


def is_device(path: Path) -> bool:
    """Whether `path` is something like a pipe or /dev/null, to be written and never replaced."""
    return path.exists() and not path.is_file()


@contextlib.contextmanager
def replacing(path: Path, mode: int) -> Iterator[BinaryIO]:
    """A new file with permissions `mode`, which replaces `path` unless there is an error."""
    draft = path.with_name(f".rcode-{os.urandom(8).hex()}.tmp")
    _unfinished.add(draft)
    try:
        with open(draft, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
        _unfinished.discard(draft)


def discard_unfinished() -> None:
    """For a program that is about to be killed."""
    for draft in list(_unfinished):
        draft.unlink(missing_ok=True)
