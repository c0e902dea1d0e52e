"""Joins small jobs, since handing a job to a thread costs as much as coding a small block."""

from collections.abc import Iterable, Iterator
from functools import partial

from rcode.kernels.pipeline import Result, SizedJob

BATCH_BYTES = 1 << 20


def batches(jobs: Iterable[SizedJob[Result]]) -> Iterator[SizedJob[list[Result]]]:
    """Runs of `jobs`, each as one job that returns the list of their results."""
    batch: list[SizedJob[Result]] = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += job.size
        if size >= BATCH_BYTES:
            yield SizedJob(partial(_run_all, batch), size)
            batch, size = [], 0
    if batch:
        yield SizedJob(partial(_run_all, batch), size)


def _run_all(jobs: list[SizedJob[Result]]) -> list[Result]:
    return [job.run() for job in jobs]
