"""Keeps a second writer out of a file. The system drops a lock when its process dies."""

import contextlib
import errno
import io
import os
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path

# Windows keeps readers out of the bytes that are locked, so the lock lies past any data.
_LOCKED_BYTE = 2**60
_TAKEN = (errno.EAGAIN, errno.EACCES)

_held: weakref.WeakSet["LockedFile"] = weakref.WeakSet()


class LockedFile:
    """`file` is open for reading and writing, without a buffer that a forked child would copy."""

    def __init__(self, path: Path, flags: int = 0) -> None:
        self.file = _open_locked(path, flags)
        _held.add(self)

    def replace(self, new: Path, path: Path) -> None:
        """Rename `new` to this file's `path`, and become that file."""
        if sys.platform == "win32":  # which renames no file that is open
            self.close()
            try:
                new.replace(path)
            finally:
                self.file = _open_locked(path)
        else:
            successor = LockedFile(new)
            with contextlib.closing(successor):
                new.replace(path)
                self.file, successor.file = successor.file, self.file
        self.file.seek(0, io.SEEK_END)

    def close(self) -> None:
        if not self.file.closed:
            with self.file:
                _unlock(self.file)


@contextlib.contextmanager
def without_writer(path: Path) -> Iterator[None]:
    """Around the replacing of a file, whose writer would go on into a file without a name."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if sys.platform != "win32" and path.is_file():  # Windows refuses by itself
                file = stack.enter_context(io.FileIO(path))
                _lock(file, path, is_shared=True)
                stack.callback(_unlock, file)
        yield


def _open_locked(path: Path, flags: int = 0) -> io.FileIO:
    while True:
        with contextlib.ExitStack() as stack:
            file = io.FileIO(path, "r+", opener=lambda name, own: os.open(name, own | flags, 0o666))
            _lock(stack.enter_context(file), path)
            # The last holder may have replaced the file between our opening and locking it.
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                stack.pop_all()
                return file


def _lock(file: io.FileIO, path: Path, is_shared: bool = False) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(_LOCKED_BYTE)
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            finally:
                file.seek(0)
        else:
            import fcntl

            # A POSIX record lock would be dropped whenever this process closed a reader.
            fcntl.flock(file, (fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in _TAKEN:  # any other error means a file system without locks
            raise BlockingIOError(errno.EAGAIN, "another writer has it open", str(path)) from None


def _unlock(file: io.FileIO) -> None:
    """Closing alone frees a lock late on Windows, and not at all while a child has the file."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            import msvcrt

            file.seek(_LOCKED_BYTE)
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_UN)


def _disown_all() -> None:
    """A child shares its parent's locks, and would keep them after the parent was killed."""
    for locked in list(_held):
        locked.file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
