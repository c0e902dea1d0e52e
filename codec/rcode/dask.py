"""One report over all the chunks of a Dask array."""

import functools
import operator
from typing import Any

import dask
import dask.array
from dask.delayed import Delayed

import rcode
from rcode.analysis.figures import Report

# How many reports one task adds up, so that no worker gathers those of a whole large array.
FAN_IN = 32


def report(array: Any, **options: Any) -> Delayed:
    """The sum of `rcode.report(chunk, **options)` over the chunks; call `.compute()` on it.

    Each chunk is coded alone, as a Zarr store would code it, and on one thread, because Dask
    already runs chunks side by side.
    """
    of_chunk = dask.delayed(functools.partial(rcode.report, threads=1, **options), name="report")
    reports = [of_chunk(chunk) for chunk in dask.array.asarray(array).to_delayed().flat]
    while len(reports) > 1:
        starts = range(0, len(reports), FAN_IN)
        reports = [dask.delayed(_total)(*reports[start : start + FAN_IN]) for start in starts]
    return reports[0]


def _total(*reports: Report) -> Report:
    return functools.reduce(operator.add, reports)
