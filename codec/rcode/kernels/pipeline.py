"""Runs jobs on threads and hands back their results in order."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Result = TypeVar("Result")


def check_threads(threads: int | None) -> None:
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, or None for all cores, not {threads}")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Pipeline(Generic[Result]):
    """Holds at most one job more than it has threads, which bounds the memory in use.

    Each pipeline has threads of its own, so none are shared among callers or lost in a fork. A
    job that turns out to be the only one runs on the caller's thread, unless the pipeline is
    `eager`: then no job waits for the next one.
    """

    def __init__(self, threads: int | None, eager: bool = False) -> None:
        check_threads(threads)
        self._is_eager = eager
        self._threads = threads
        self._pool: ThreadPoolExecutor | None = None
        self._waiting: deque[Callable[[], Result]] = deque()
        self._running: deque[Future[Result]] = deque()

    def put(self, job: Callable[[], Result]) -> list[Result]:
        """Add a job, and return the results that had to be awaited to make room for it."""
        self._waiting.append(job)
        may_be_alone = not self._pool and len(self._waiting) == 1
        if may_be_alone and self._threads != 1 and not self._is_eager:
            return []
        self._threads = self._threads or usable_cores()
        # Pools take no more work once the main thread has ended.
        if self._threads == 1 or not threading.main_thread().is_alive():
            return list(self.drain())
        self._pool = self._pool or ThreadPoolExecutor(self._threads, "rcode")
        while self._waiting:
            self._running.append(self._pool.submit(self._waiting.popleft()))
        return [self._running.popleft().result()] if len(self._running) > self._threads else []

    def drain(self) -> Iterator[Result]:
        while self._running:
            yield self._running.popleft().result()
        while self._waiting:
            yield self._waiting.popleft()()

    def close(self) -> None:
        """Drop the jobs that have not begun, without waiting for the others."""
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)


def in_order(jobs: Iterable[Callable[[], Result]], threads: int | None) -> Iterator[Result]:
    """The result of each job. Jobs are taken from `jobs` only as threads come free."""
    pipeline: Pipeline[Result] = Pipeline(threads)
    try:
        for job in jobs:
            yield from pipeline.put(job)
        yield from pipeline.drain()
    finally:
        pipeline.close()
