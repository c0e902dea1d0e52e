"""Timing a round trip, and checking it."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Row = dict[str, Any]  # None where a figure does not apply
Tables = dict[str, list[Row]]  # by title

# A call is repeated for this long, and its fastest run counts.
REPEAT_SECONDS = 0.2
_SHARE_IN_TURN = 0.4  # of that time; such rounds are short, and a suite has many


class RoundTripError(ValueError):
    """A codec gave back something other than its input."""


class Job(NamedTuple):
    """`encode` returns bytes or the path that it wrote, and `decode` takes that."""

    given: Any
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any] | None  # None if `encode` only computes a figure
    expected: Any = None  # what `decode` must return, if that is not `given`
    compiles: bool = False  # whether the first call may compile or load kernels


class Timing(NamedTuple):
    coded: Any
    size: int  # 0, like `decode_seconds`, for a job that does not decode
    encode_seconds: float
    decode_seconds: float

    def speeds(self, values: int) -> dict[str, float]:
        return {
            "encode_M/s": values / self.encode_seconds / 1e6,
            "decode_M/s": values / self.decode_seconds / 1e6,
        }


def once(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def fastest(call: Callable[[], Any], warm_up: bool = False, share: float = 1) -> tuple[Any, float]:
    """What `call` returns, and the seconds that its fastest run takes."""
    if warm_up:
        call()
    runs: list[float] = []
    deadline = time.perf_counter() + share * REPEAT_SECONDS
    while not runs or time.perf_counter() < deadline:
        result = None  # freeing the last result is no part of the next run
        result, seconds = once(call)
        runs.append(seconds)
    return result, min(runs)


def run(name: str, job: Job, share: float = 1) -> Timing:
    coded, encode_seconds = fastest(lambda: job.encode(job.given), job.compiles, share)
    if (decode := job.decode) is None:
        return Timing(coded, 0, encode_seconds, 0)
    restored, decode_seconds = fastest(lambda: decode(coded), job.compiles, share)
    check(name, restored, job.given if job.expected is None else job.expected)
    return Timing(coded, _size(coded), encode_seconds, decode_seconds)


def run_in_turn(name: str, jobs: list[Job]) -> Timing:
    """One timing of several jobs of one codec, each of which runs once in a round."""
    given, encode, decode = [job.given for job in jobs], jobs[0].encode, jobs[0].decode
    assert decode
    ways = partial(_each, encode), partial(_each, decode)
    share = _SHARE_IN_TURN if len(jobs) > 1 else 1
    return run(name, Job(given, *ways, compiles=jobs[0].compiles), share)


def _each(call: Callable[[Any], Any], parts: list[Any]) -> list[Any]:
    return list(map(call, parts))


def check(name: str, restored: Any, expected: Any) -> None:
    if not _same(restored, expected):
        raise RoundTripError(f"{name}: the round trip changed the data")


def _same(restored: Any, expected: Any) -> bool:
    if isinstance(expected, list):
        return all(map(_same, restored, expected))
    if isinstance(expected, Path):
        return restored.read_bytes() == expected.read_bytes()
    if isinstance(expected, bytes):
        return bytes(restored) == expected
    if isinstance(expected, np.ndarray):
        same_layout = (restored.dtype, restored.shape) == (expected.dtype, expected.shape)
        return same_layout and restored.tobytes() == expected.tobytes()  # NaN equals itself
    return (restored != expected).nnz == 0  # a sparse matrix


def _size(coded: Any) -> int:
    if isinstance(coded, list):
        return sum(map(_size, coded))
    if not isinstance(coded, Path):
        return memoryview(coded).nbytes
    return sum(path.stat().st_size for path in (coded, *coded.rglob("*")) if path.is_file())
