import os
import threading

import pytest

from rcode.kernels import cores, pipeline


@pytest.fixture
def threads_under(tmp_path, monkeypatch):
    """The default on a machine of 48 cores with the given control groups."""

    def count(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return cores.default_threads()

    monkeypatch.delenv("RCODE_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(48), raising=False)
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(cores, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cores, "_quotas", cores._quotas.__wrapped__)
    return count


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 48),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 48),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "800000 100000"}, 4),
        ("0::/a", {"other/cpu.max": "100000 100000"}, 48),
        (
            "2:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "20", "cpu/cpu.cfs_period_us": "10"},
            2,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 48),
        ("", {}, 48),
    ],
)
def test_the_default_respects_affinity_and_quota(threads_under, memberships, files, expected):
    assert threads_under(memberships, files) == expected


def test_the_environment_sets_the_default(threads_under, monkeypatch):
    for text, expected in ("5", 5), ("0", 2), ("", 2):
        monkeypatch.setenv("RCODE_THREADS", text)
        assert threads_under("0::/", {"cpu.max": "2 1"}) == expected
    monkeypatch.setenv("RCODE_THREADS", "-1")
    with pytest.raises(ValueError, match="RCODE_THREADS"):
        cores.default_threads()
    monkeypatch.setenv("RCODE_THREADS", "1")
    assert set(pipeline.in_order([threading.get_ident] * 3, None)) == {threading.get_ident()}


@pytest.mark.parametrize(("size", "held"), [(1 << 20, 49), (64 << 20, 5), (1 << 30, 2)])
def test_the_bytes_in_flight_are_bounded(size, held):
    taken = []
    jobs = (taken.append(n) or pipeline.SizedJob(lambda n=n: n, size) for n in range(100))
    ahead = [len(taken) - result for result in pipeline.in_order(jobs, 48)]
    assert max(ahead) == held
    assert len(ahead) == 100
