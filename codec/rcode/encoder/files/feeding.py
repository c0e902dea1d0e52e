"""Cuts bytes that a caller pushes, exactly as `segments` cuts a stream that it reads.

Locators read from a file, and so must be able to wait for bytes. A thread waits in their stead.
It runs only while the caller waits for it.
"""

import threading
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any, BinaryIO, cast

from rcode.encoder.choice import Settings
from rcode.encoder.files.segments import Segment, segments
from rcode.format import wire


class Feeder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._to_thread: SimpleQueue[Any] = SimpleQueue()
        self._to_caller: SimpleQueue[Segment | BaseException | None] = SimpleQueue()
        threading.Thread(target=self._cut, name="rcode", daemon=True).start()
        self._to_caller.get()

    def feed(self, data: wire.Bytes) -> Iterator[Segment]:
        """The segments that are whole with these bytes. No bytes end the stream."""
        self._to_thread.put(data)
        while (answer := self._to_caller.get()) is not None:
            if isinstance(answer, BaseException):
                raise answer
            yield answer
            self._to_thread.put(b"")

    def abort(self) -> None:
        self._to_thread.put(None)

    def read(self, size: int) -> wire.Bytes:
        """For the thread: whatever is fed next."""
        return self._exchange(None)

    def _exchange(self, answer: Segment | None) -> wire.Bytes:
        self._to_caller.put(answer)
        if (data := self._to_thread.get()) is None:
            raise GeneratorExit
        return data

    def _cut(self) -> None:
        try:
            for segment in segments(cast(BinaryIO, self), settings=self._settings):
                self._exchange(segment)
        except BaseException as error:
            self._to_caller.put(error)
        else:
            self._to_caller.put(None)
