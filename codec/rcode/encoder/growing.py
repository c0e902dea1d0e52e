"""A frame that grows while data is being recorded."""

import threading
from collections.abc import Callable
from functools import partial

from rcode.encoder.choice import Settings
from rcode.encoder.writing import FrameWriter, Write
from rcode.format.container.block import Encoded
from rcode.format.container.header import Header
from rcode.kernels.pipeline import Pipeline, SizedJob


class GrowingFrame(FrameWriter):
    """The thread that codes a block writes it, so that no block waits for the caller's next call.

    `on_block` is called after each, and `error` is the first that a thread has met.
    """

    def __init__(
        self,
        header: Header,
        write: Write,
        settings: Settings,
        threads: int | None,
        on_block: Callable[[], None],
    ) -> None:
        super().__init__(header, write, settings, threads)
        self.error: BaseException | None = None
        self._on_block = on_block
        self._workers: Pipeline[None] = Pipeline(threads, eager=True)
        self._lock = threading.Lock()
        self._coded: dict[int, Encoded] = {}  # by position, until those before them are written
        self._next_position: int | None = header.start
        self._is_ending = False

    def begin_ending(self) -> None:
        """The blocks from here on are the last ones, and wait for `finish`."""
        for _ in self._workers.drain():
            pass
        self._is_ending = True

    def finish(self) -> None:
        self.begin_ending()
        super().finish()

    def abort(self) -> None:
        with self._lock:
            self._next_position = None
        self._workers.close()
        super().abort()

    def _submit(self, batch: SizedJob[list[Encoded]]) -> None:
        if self._is_ending:
            super()._submit(batch)
        else:
            self._workers.put(SizedJob(partial(self._code_and_write, batch), batch.size))

    def _code_and_write(self, batch: Callable[[], list[Encoded]]) -> None:
        try:
            coded = batch()
            with self._lock:
                self._coded |= {encoded.position: encoded for encoded in coded}
                while self._next_position in self._coded:
                    encoded = self._coded.pop(self._next_position)
                    self._write_block(encoded, is_last=False)
                    self._on_block()
                    self._next_position += encoded.size
        except BaseException as error:
            self.error = self.error or error
            raise
