"""Shares the threads out: a large file's blocks run side by side, and so do small files."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rcode.kernels.cores import default_threads
from rcode.kernels.pipeline import SizedJob, in_order
from rcode_cli.sources import STANDARD, Entry, is_compressed

SMALL_BYTES = 2**25  # two blocks, which cannot keep more than two threads busy
_ALIKE_BYTES = 2**16  # files below this size keep their order


def run(
    entries: list[Entry], handle: Callable[[Entry, int | None], None], threads: int | None
) -> None:
    """Call `handle` with each entry and the threads that it may use."""
    small, others = [], []
    for entry in entries:
        size = _size(entry)
        if size is None or size > SMALL_BYTES:
            others.append(entry)
        else:
            small.append((entry, size))
    # Jobs are awaited in order, so threads idle least between files of like size.
    small.sort(key=lambda pair: -(pair[1] // _ALIKE_BYTES))
    each = max((threads or default_threads()) // len(small), 1) if small[1:] else threads
    jobs = (SizedJob(partial(handle, entry, each), size) for entry, size in small)
    deque(in_order(jobs, threads), maxlen=0)
    for entry in others:
        handle(entry, threads)


def _size(entry: Entry) -> int | None:
    """None for what must run alone: a pipe, or x.rcd.rcd, whose output may be another input."""
    path = Path(entry.name)
    try:
        is_alone = entry.name == STANDARD or not path.is_file() or is_compressed(Path(path.stem))
        return None if is_alone else path.stat().st_size
    except OSError:
        return None
