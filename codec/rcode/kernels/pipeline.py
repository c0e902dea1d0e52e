"""Runs jobs on threads and hands back their results in order."""

import operator
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from rcode.kernels.cores import default_threads

Result = TypeVar("Result")

# The data of all the jobs that a pipeline holds. A model works in about three times its data.
MAX_BYTES_IN_FLIGHT = 256 << 20
_USUAL_JOB_BYTES = 24 << 20  # a full block


@dataclass
class SizedJob(Generic[Result]):
    """A job that tells the bytes of data it works on. Any other counts as a full block."""

    run: Callable[[], Result]
    size: int

    def __call__(self) -> Result:
        return self.run()


def check_threads(threads: int | None) -> None:
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"threads must be at least 1, or None for all cores, not {threads}")


class Pipeline(Generic[Result]):
    """Holds at most one job more than it has threads, or than fit in MAX_BYTES_IN_FLIGHT.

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
        self._running: deque[tuple[Future[Result], int]] = deque()
        self._bytes_in_flight = 0

    def put(self, job: Callable[[], Result]) -> list[Result]:
        """Add a job, and return the results that had to be awaited to make room for it."""
        self._waiting.append(job)
        may_be_alone = not self._pool and len(self._waiting) == 1
        if may_be_alone and self._threads != 1 and not self._is_eager:
            return []
        self._threads = self._threads or default_threads()
        # Pools take no more work once the main thread has ended.
        if self._threads == 1 or not threading.main_thread().is_alive():
            return list(self.drain())
        self._pool = self._pool or ThreadPoolExecutor(self._threads, "rcode")
        while self._waiting:
            job = self._waiting.popleft()
            size = job.size if isinstance(job, SizedJob) else _USUAL_JOB_BYTES
            self._running.append((self._pool.submit(job), size))
            self._bytes_in_flight += size
        results = []
        while len(self._running) > self._threads or self._is_over_budget():
            results.append(self._await_oldest())
        return results

    def drain(self) -> Iterator[Result]:
        while self._running:
            yield self._await_oldest()
        while self._waiting:
            yield self._waiting.popleft()()

    def close(self) -> None:
        """Drop the jobs that have not begun, without waiting for the others."""
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _is_over_budget(self) -> bool:
        """Two jobs may always run, however large."""
        return self._bytes_in_flight > MAX_BYTES_IN_FLIGHT and len(self._running) > 1

    def _await_oldest(self) -> Result:
        future, size = self._running.popleft()
        self._bytes_in_flight -= size
        return future.result()


def in_order(jobs: Iterable[Callable[[], Result]], threads: int | None) -> Iterator[Result]:
    """The result of each job. Jobs are taken from `jobs` only as threads come free."""
    pipeline: Pipeline[Result] = Pipeline(threads)
    try:
        for job in jobs:
            yield from pipeline.put(job)
        yield from pipeline.drain()
    finally:
        pipeline.close()
