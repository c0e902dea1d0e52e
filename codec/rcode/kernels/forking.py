"""Makes a fork wait until no other thread is importing, loading or compiling for rcode.

A child has only the thread that forked, so a lock that another thread held stays locked for ever.
The calls themselves pay nothing for this: the thread that forks does all the looking.
"""

import _imp
import functools
import logging  # noqa: F401 (see the end)
import os
import sys
import threading
import time
import traceback
from contextlib import ExitStack
from types import FrameType
from typing import Any

_RETRY_SECONDS = 0.005

# Reentrant locks that a child needs. The module that imports Numba adds Numba's.
locks: list[Any] = []

_forking = threading.local()


def _may_hold_a_lock(frame: FrameType) -> bool:
    """Each module has a lock while it loads, and in Python 3.11 so has each cached property."""
    is_import = frame.f_code.co_filename == "<frozen importlib._bootstrap>"
    return is_import or frame.f_code is functools.cached_property.__get__.__code__


def _holds_a_lock_for_rcode(innermost: FrameType) -> bool:
    is_locked = False
    for frame, _ in traceback.walk_stack(innermost):
        is_locked = is_locked or _may_hold_a_lock(frame)
        if is_locked and str(frame.f_globals.get("__name__")).partition(".")[0] == "rcode":
            return True
    return False


def _try_to_lock(held: ExitStack) -> bool:
    _imp.acquire_lock()  # no import can begin while this is held
    held.callback(_imp.release_lock)
    for lock in locks:
        if not lock.acquire(blocking=False):  # its holder may be waiting to import
            return False
        held.callback(lock.release)
    others = sys._current_frames()
    del others[threading.get_ident()]
    return not any(map(_holds_a_lock_for_rcode, others.values()))


def _before_fork() -> None:
    _forking.held = held = ExitStack()
    while not _try_to_lock(held):
        held.close()
        time.sleep(_RETRY_SECONDS)


def _after_fork() -> None:
    getattr(_forking, "held", ExitStack()).close()


# The last hook to be registered runs first. This one must run before that of `logging`, which
# takes a lock that the thread we wait for needs to import Numba.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
