"""The file under a writer that records: locked, marked as open, and replaced only by data."""

import contextlib
import errno
import io
import os
import warnings
from pathlib import Path
from typing import Any, BinaryIO

from rcode.api import atomic, files, resuming
from rcode.api.locking import LockedFile
from rcode.errors import UnfinishedWarning
from rcode.format.container import marks

_CREATING = {"w": os.O_CREAT, "a": os.O_CREAT, "x": os.O_CREAT | os.O_EXCL}


class Destination:
    """Opening reads what `mode` "a" will continue, and nothing changes until `begin`.

    A path is written through its locked file. An open file is written as it is, and is locked,
    repaired and rewritten through its name if it has one.
    """

    def __init__(self, file: files.File, mode: str, holds_rows: bool) -> None:
        self.holds_rows = holds_rows
        self._locked: LockedFile | None = None
        self._given: Any = None
        self._read_only: io.FileIO | None = None
        self._path: Path | None = None
        self._deferred: list[bytes] | None = None  # while the old file still stands
        self._promise_offset: int | None = None
        self._is_name_synced = False
        self._is_synced = False
        self.resumption: resuming.Resumption | None = resuming.Resumption()  # None if unreadable
        self.has_written = False
        with contextlib.ExitStack() as resources:
            if files.is_path(file) and not atomic.is_device(path := Path(os.fsdecode(file))):
                self._locked = LockedFile(path, _CREATING[mode])
                self._path = path.resolve() if path.resolve().exists() else path  # as in /dev/fd
            else:
                self._given = resources.enter_context(files.opened(file, mode + "b"))
                self._locked = _locked_by_name(self._given)
            if self._locked:
                resources.callback(self._locked.close)
            if mode == "a":
                self.resumption = self._resume()
            elif self._path and self._stream.seek(0, io.SEEK_END):
                self._deferred = []
            self._is_appending = mode == "a"
            self._resources = resources.pop_all()

    @property
    def has_replaced(self) -> bool:
        """False as long as the file that mode "w" found is as it was."""
        return self._deferred is None

    def begin(self) -> None:
        """Cut off a torn end, and mark the file as open."""
        resumption = self.resumption or resuming.Resumption()
        promise = resumption.status.promise
        if resumption.loss:
            name = self._path or files.name_of(self._given) or "the file"
            message = f"{name} goes on from its last whole block: {resumption.loss}"
            warnings.warn(message, UnfinishedWarning, stacklevel=4)
        if self._is_appending and self.resumption:
            self._cut(resumption.end)
        if promise and self._rewritable:
            self._promise_offset = promise.offset
            if promise.end > resumption.end:
                self._promise(resumption.end)
        self._write(resumption.ending)
        if self._rewritable and not promise and not resumption.status.is_open:
            self._write(marks.Promise(0, marks.PROMISE_BYTES, self.holds_rows).pack())
            files.flush_fully(self._stream)
            end = self._stream.tell() if self.has_replaced else marks.PROMISE_BYTES
            self._promise_offset = end - marks.PROMISE_BYTES
        elif not resumption.status.is_open:
            self._write(marks.OPENING)
        files.flush_fully(self._stream)

    def write(self, data: bytes) -> None:
        self.has_written = True
        self._write(data)

    def publish(self) -> None:
        """Hand whole blocks to the system, so that they outlive this process."""
        if self._deferred is not None and self._path:
            self._replace(self._path, self._deferred)
            self._deferred = None
        files.flush_fully(self._stream)

    def sync(self) -> None:
        """Publish, and wait for the disk."""
        self.publish()
        if self._locked and not self._is_synced:
            atomic.sync(self._locked.file)
            self._is_synced = True
        if self._path and not self._is_name_synced:
            atomic.sync_name(self._path)
            self._is_name_synced = True

    def finish(self) -> None:
        """Mark the file as closed."""
        found = self.resumption
        is_unchanged = found and found.end and found.status.is_finished and not self.has_written
        self._write(marks.CLOSING)
        if found and is_unchanged and self._rewritable:
            return self._cut(found.end)
        self.sync()  # the promise must not reach the disk before what it promises
        self._promise(self._stream.tell() if self._rewritable else 0)

    def close(self) -> None:
        self._resources.close()

    def fileno(self) -> int:
        """A descriptor that cannot write, since NumPy and Pillow would write past us."""
        if not self._locked:
            raise io.UnsupportedOperation(
                "no fileno: what is written through it would not be compressed"
            )
        if not self._read_only:
            self.publish()
            self._read_only = self._resources.enter_context(
                io.FileIO(self._path or self._given.name)
            )
        return self._read_only.fileno()

    @property
    def _stream(self) -> Any:
        return self._locked.file if self._path and self._locked else self._given

    @property
    def _rewritable(self) -> BinaryIO | None:
        """Other kinds of file may say that they can seek, and still write only at their end."""
        if self._locked:
            return self._locked.file
        return self._given if isinstance(self._given, io.BytesIO) else None

    def _resume(self) -> resuming.Resumption | None:
        files.flush_fully(self._stream)
        if self._rewritable:
            return resuming.find(self._rewritable)
        is_readable = all(getattr(self._given, can, bool)() for can in ("readable", "seekable"))
        return resuming.find(self._given) if is_readable else None

    def _replace(self, path: Path, parts: list[bytes]) -> None:
        try:
            with atomic.replacing(path, os.fstat(self._stream.fileno()), self._locked) as new:
                new.writelines(parts)
        except OSError as error:
            # A file in a read-only folder, or one that is mounted by itself, keeps its name.
            if error.errno not in (
                errno.EACCES,
                errno.EPERM,
                errno.EROFS,
                errno.EBUSY,
                errno.ENOENT,
            ):
                raise
            self._cut(0)
            files.write_fully(self._stream, b"".join(parts))

    def _write(self, data: bytes) -> None:
        self._is_synced = False
        if self._deferred is None:
            files.write_fully(self._stream, data)
        else:
            self._deferred.append(data)

    def _cut(self, end: int) -> None:
        if self._stream.seek(0, io.SEEK_END) != end:
            self._stream.truncate(self._stream.seek(end))

    def _promise(self, end: int) -> None:
        if self._promise_offset is not None and (file := self._rewritable):
            position = file.tell()
            file.seek(self._promise_offset)
            files.write_fully(
                file, marks.Promise(self._promise_offset, end, self.holds_rows).pack()
            )
            file.seek(position)


def _locked_by_name(file: Any) -> LockedFile | None:
    file = getattr(file, "file", file)  # of a NamedTemporaryFile
    raw = file.raw if isinstance(file, io.BufferedWriter | io.BufferedRandom) else file
    if isinstance(raw, io.FileIO) and files.is_path(raw.name):
        path = Path(os.fsdecode(raw.name))
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if path.is_file() and os.path.samestat(path.stat(), os.fstat(raw.fileno())):
                return LockedFile(path)
    return None
