"""Files that appear whole or not at all."""

import contextlib
import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

from rcode.api import locking

_PRIVATE = 0o600
_ORDINARY = 0o666  # less the umask
_PERMISSIONS = 0o777

_unfinished: dict[Path, int | None] = {}  # with the descriptor of a file, while it is open


def is_device(path: Path) -> bool:
    """Whether `path` is something like a pipe or /dev/null, to be written and never replaced."""
    return path.exists() and not path.is_file()


@contextlib.contextmanager
def replacing(
    path: Path, like: os.stat_result | None, locked: locking.LockedFile | None = None
) -> Iterator[BinaryIO]:
    """A new file, which takes the name `path` unless there is an error.

    It is synced before it replaces an old file, and never replaces one that a writer has open,
    unless that is the caller's own `locked`. With `like` it is private until it is whole, and
    then gets that owner, group and mode.
    """
    if not locked:
        with locking.without_writer(path):  # refuse before the work, as well as after it
            pass
    temporary = _temporary_beside(path)
    mode = _PRIVATE if like else _ORDINARY
    _unfinished[temporary] = None
    try:
        with open(temporary, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _unfinished[temporary] = file.fileno()
            try:
                yield file
                if os.path.lexists(path):
                    sync(file)
            finally:
                _unfinished[temporary] = None
        if like:
            _share_like(like, temporary)
        if locked:
            locked.replace(temporary, path)
        else:
            with locking.without_writer(path):
                temporary.replace(path)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
        del _unfinished[temporary]


@contextlib.contextmanager
def new_folder(path: Path, like: os.stat_result) -> Iterator[Path]:
    """A private folder that, once it is whole, gets the free name `path` and `like`'s access."""
    temporary = _temporary_beside(path)
    _unfinished[temporary] = None
    try:
        temporary.mkdir(stat.S_IRWXU)
        yield temporary
        _share_like(like, temporary)
        temporary.rename(path)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        del _unfinished[temporary]


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".rcode-{os.urandom(8).hex()}.tmp")


def sync(file: IO[bytes]) -> None:
    """Wait until the file's bytes are on the disk."""
    file.flush()
    _sync(file.fileno())


def sync_name(path: Path) -> None:
    """Wait until the file's name is on the disk, where a folder can be opened."""
    with contextlib.suppress(PermissionError):  # always so on Windows
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            _sync(folder)
        finally:
            os.close(folder)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # of file systems that cannot sync
            raise


def _share_like(status: os.stat_result, path: Path) -> None:
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):  # as far as the user is allowed to
                os.chown(path, owner, group)
    mode = status.st_mode & _PERMISSIONS
    if path.stat().st_gid != status.st_gid:  # another group gets no more than everyone does
        mode &= ~stat.S_IRWXG | ((mode & stat.S_IRWXO) << 3)
    with contextlib.suppress(PermissionError):  # FAT and some shares keep no mode
        path.chmod(mode)


def discard_unfinished() -> None:
    """For a program that is about to be killed."""
    for temporary, descriptor in list(_unfinished.items()):
        shutil.rmtree(temporary, ignore_errors=True)  # if it is a folder
        with contextlib.suppress(OSError):
            if descriptor is not None and sys.platform == "win32":  # which removes no open file
                os.close(descriptor)
            temporary.unlink()
