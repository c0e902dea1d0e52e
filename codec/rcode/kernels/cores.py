"""How many threads to use when the caller does not say."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def default_threads() -> int:
    """RCODE_THREADS, or else the cores that this process may keep busy."""
    chosen = os.environ.get("RCODE_THREADS", "").strip() or "0"
    if not chosen.isdecimal():
        raise ValueError(
            f"RCODE_THREADS must be a whole number, or 0 for all cores, not {chosen!r}"
        )
    return int(chosen) or min([_affinity(), *_quotas()])


def _affinity() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _quotas() -> list[int]:
    """The cores' worth of time that each of Linux's control groups allows, rounded up."""
    quotas = []
    for group in _groups():
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = " ".join((group / name).read_text() for name in names).split()
                if int(quota) > 0:
                    quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


def _groups() -> Iterator[Path]:
    """This process's groups and all above them. A container sees its own group as the top."""
    with contextlib.suppress(OSError, ValueError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                top = _GROUPS / "cpu" if controllers else _GROUPS
                yield from (top / part for part in (group, *group.parents))
