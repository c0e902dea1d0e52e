"""Ctrl-C and its kin end a command at once and leave no partial file."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator

from rcode.api import atomic

_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
_GRACE_SECONDS = 0.2
_SIGNAL_STATUS = 128  # shells add the signal's number to this


@contextlib.contextmanager
def discarding_unfinished() -> Iterator[None]:
    """While this is entered, a signal removes unfinished files and then ends the process."""
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    threading.Thread(target=_watch, args=(receiver,), daemon=True).start()
    wakeup = signal.set_wakeup_fd(sender.fileno())
    handlers = {number: signal.signal(number, _die) for number in heeded}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        sender.close()


def _die(number: int, _: object) -> None:
    atomic.discard_unfinished()
    if sys.platform == "win32":  # where a signal's default action is to exit with 3
        os._exit(_SIGNAL_STATUS + number)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _watch(receiver: socket.socket) -> None:
    """Python runs `_die` only between kernels, and one kernel may take a minute."""
    with receiver:
        while received := receiver.recv(1):
            if received[0] in _SIGNALS:
                time.sleep(_GRACE_SECONDS)
                atomic.discard_unfinished()
                os._exit(_SIGNAL_STATUS + received[0])
