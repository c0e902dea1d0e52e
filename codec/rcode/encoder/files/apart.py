"""Runs a locator in another process, for a library in C that may crash or hang on a damaged file.

The process asks for the bytes that it needs through a pipe, and stays for further files.
"""

import atexit
import contextlib
import faulthandler
import functools
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import IO, Any

from rcode.encoder.files.finds import Find
from rcode.encoder.files.stores import Region, Store

MOST_SILENT_SECONDS = 30  # between two reads

_PAGE_BYTES, _KEPT_PAGES = 2**15, 2**8
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as apart; apart.serve()"
_idle: list[subprocess.Popen[bytes]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def locate(module: str, function: str, region: Region) -> Iterable[Find]:
    if getattr(sys, "frozen", False) or not sys.executable:  # there is no Python to start
        return getattr(import_module(module), function)(region)
    process = _take_process()
    try:
        _send(process.stdin, (module, function, region.origin, region.size(), region.is_strict))
        while isinstance(answer := _receive(process.stdout), range):
            _send(process.stdin, region.at(answer.start, len(answer)))
    except BaseException:
        _end(process)
        raise
    _idle.append(process)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _take_process() -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # which saves a third of its start
        start_new_session=True,  # Ctrl-C is for the caller to handle
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


@atexit.register
def _end_all() -> None:
    while _idle:
        _end(_idle.pop())


def _send(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _receive(pipe: IO[bytes] | None) -> Any:
    assert pipe
    try:
        return pickle.load(pipe)
    except EOFError:
        raise ValueError("its library crashed or hung on it") from None


class _CallersStore(Store):
    """Asks for whole pages, since a library reads many small things that lie close together."""

    def __init__(self, ask: Callable[[object], Any]) -> None:
        self._page = functools.lru_cache(_KEPT_PAGES)(
            lambda number: ask(range(number * _PAGE_BYTES, (number + 1) * _PAGE_BYTES))
        )

    def read(self, start: int, size: int) -> bytes:
        first, skipped = divmod(start, _PAGE_BYTES)
        pages = map(self._page, range(first, -(-(start + size) // _PAGE_BYTES)))
        return b"".join(pages)[skipped : skipped + size]


def serve() -> None:
    """The other process, until its caller goes away."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no library prints into the pipe

    def listen() -> Any:
        faulthandler.cancel_dump_traceback_later()
        message = _receive(sys.stdin.buffer)
        faulthandler.dump_traceback_later(MOST_SILENT_SECONDS, exit=True)
        return message

    def ask(question: object) -> Any:
        _send(answers, question)
        return listen()

    while True:
        module, function, origin, size, is_strict = listen()
        try:
            region = Region(_CallersStore(ask), 0, size, origin, is_strict)
            _send(answers, getattr(import_module(module), function)(region))
        except Exception as error:
            _send(answers, error if isinstance(error, ImportError) else ValueError(str(error)))
