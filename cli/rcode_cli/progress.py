"""A progress bar for work that turns out to be long."""

import sys
import time
from typing import Self

import click

from rcode_cli import messages
from rcode_cli.sources import Input

_DELAY_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 24
_NAME_WIDTH = 32  # a line that wraps cannot be redrawn
_ERASE_LINE = "\r\x1b[K"


class Progress:
    """Follows how far `source` has been read. Of a pipe, it shows only the bytes written."""

    def __init__(self, source: Input, is_quiet: bool) -> None:
        self.written = 0
        self._name = messages.printable(source.name)[-_NAME_WIDTH:]
        self._source = source.stream
        self._size = source.size
        self._is_wanted = not is_quiet and sys.stderr.isatty()
        self._is_drawn = False
        self._due = time.monotonic() + _DELAY_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_drawn:
            click.echo(_ERASE_LINE, err=True, nl=False)

    def advance(self, written: int) -> None:
        self.written += written
        if self._is_wanted and time.monotonic() >= self._due:
            self._due = time.monotonic() + _REDRAW_SECONDS
            self._is_drawn = True
            click.echo(f"{_ERASE_LINE}{self._name}  {self._state()}", err=True, nl=False)

    def _state(self) -> str:
        if not self._size:
            return f"{self.written:,} bytes written"
        share = min(self._source.tell() / self._size, 1)
        return f"[{'#' * round(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {share:4.0%}"
