"""A progress bar for work that turns out to be long."""

import sys
import threading
import time
from typing import Self

import click

from rcode_cli import messages
from rcode_cli.sources import Input

_DELAY_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_BAR_WIDTH = 24
_NAME_WIDTH = 32  # a line that wraps cannot be redrawn


class Progress:
    """Shows how far `source` has been read or, of a pipe, how much has been written.

    A thread draws it, so that its clock runs on while one slow block is coded.
    """

    def __init__(self, source: Input, is_quiet: bool) -> None:
        self.written = 0
        self._source = source
        self._share = 0.0
        self._done = threading.Event()
        is_wanted = not is_quiet and sys.stderr.isatty()
        self._painter = threading.Thread(target=self._paint, daemon=True) if is_wanted else None

    def __enter__(self) -> Self:
        if self._painter:
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._painter:
            self._painter.join()

    def advance(self, written: int) -> None:
        self.written += written
        if self._painter and self._source.size:
            self._share = min(self._source.stream.tell() / self._source.size, 1)

    def _paint(self) -> None:
        began = time.monotonic()
        if self._done.wait(_DELAY_SECONDS):
            return
        name = messages.printable(self._source.name)[-_NAME_WIDTH:]
        while not self._done.wait(_REDRAW_SECONDS):
            line = f"{name}  {self._state()}  {time.monotonic() - began:.0f} s"
            click.echo(messages.ERASE_LINE + line, err=True, nl=False)
        click.echo(messages.ERASE_LINE, err=True, nl=False)

    def _state(self) -> str:
        if not self._source.size:
            return f"{self.written:,} bytes written"
        return f"[{'#' * round(self._share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {self._share:4.0%}"
