"""What `load` returns for a mapping."""

import copy
import io
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from rcode.format.container.items import Item
from rcode.format.container.source import Source


class LazyMapping(Mapping[str, Any]):
    """Decodes an entry each time that it is asked for. Threads and forked children may share it.

    Like NumPy's NpzFile, it keeps a path's file open until it is closed or dropped.
    """

    def __init__(self, item: Item, source: Source, decode: Callable[[Source, Item], Any]) -> None:
        self._entries = dict(zip(item.names, item.parts, strict=True))
        self._source = source
        self._decode = decode

    def __getitem__(self, name: str) -> Any:
        return self._decode(copy.copy(self._source), self._entries[name])

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {list(self._entries)}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()


class SharedSource(Source):
    """An open file whose copies each have a position of their own, in any thread or process."""

    def __init__(self, descriptor: int) -> None:
        self._file = io.FileIO(os.dup(descriptor))
        self._lock = threading.Lock()
        self.size = os.fstat(descriptor).st_size
        self.position = 0

    def take_some(self, size: int) -> memoryview:
        taken = b""
        while part := len(taken) < size and self._read(size - len(taken)):
            taken += part
            self.position += len(part)
        return memoryview(taken)

    def byte(self) -> int:
        return self.take(1)[0]

    def close(self) -> None:
        self._file.close()

    def _read(self, size: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self._file.fileno(), size, self.position)
        with self._lock:  # a system without pread has no fork either
            self._file.seek(self.position)
            return self._file.read(size)
