"""`rcode estimate` against what `rcode compress` then writes."""

import gzip
import json
import os
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import delivered
import rcode
from frames import npy_bytes
from rcode.analysis import estimates
from rcode.encoder.files import excerpts
from rcode.encoder.files.segments import Segment
from rcode.kernels import compiling
from rcode_cli.main import rcode as command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def run(*args, status=0):
    result = CliRunner().invoke(command, ["estimate", *args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def estimated(*args):
    return [json.loads(line) for line in run("--json", *args).stdout.splitlines()]


def compressed_size(name):
    return len(rcode.compress(Path(name).read_bytes()))


def test_a_sample_of_a_mixed_folder_is_within_a_tenth(monkeypatch):
    chance = np.random.default_rng(0)
    for number in range(600):
        counts = chance.poisson(chance.choice((0.1, 5, 300)), (chance.integers(20, 90), 64))
        Path(f"in/{number}.npy").write_bytes(npy_bytes(counts.astype(chance.choice(("u2", "i8")))))
    before, tried, trial = sorted(Path().rglob("*")), [], estimates.trial
    monkeypatch.setattr(estimates, "trial", lambda *args: tried.append(1) or trial(*args))
    rows = estimated("-r", "in")
    assert sorted(Path().rglob("*")) == before
    assert len(tried) < 150
    assert {row["file"]: row["original_bytes"] for row in rows} == {
        str(path): path.stat().st_size for path in Path("in").iterdir()
    }
    total = sum(compressed_size(row["file"]) for row in rows)
    assert sum(row["estimated_bytes"] for row in rows) == pytest.approx(total, rel=0.1)


def write_hdf5(name, movie):
    with h5py.File(name, "w") as file:
        file.create_dataset("x", data=movie, chunks=(1, 128, 256), compression=1, shuffle=True)


def write_tar(name, movie):
    with tarfile.open(name, "w") as archive:
        for number, part in enumerate(np.split(movie, 8)):
            tifffile.imwrite("part.tif", part)
            archive.add("part.tif", f"{number}.tif")


WRITERS = {
    "x.tif": tifffile.imwrite,
    "x.h5": write_hdf5,
    "x.tar": write_tar,
    "x.raw": lambda name, movie: movie.tofile(name),
    "x.npy.gz": lambda name, movie: Path(name).write_bytes(gzip.compress(npy_bytes(movie), 1)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_windows_of_a_large_file_are_within_a_tenth(name, monkeypatch):
    dimmest = 300 if name.endswith(".gz") else 20  # a .gz file is judged by its start
    light = np.linspace(dimmest, 400, 64)[:, None, None] * (1.2 + np.sin(np.arange(256) / 9))
    WRITERS[name](name, np.random.default_rng(0).poisson(light, (64, 256, 256)).astype("u2"))
    total, coded, encode = compressed_size(name), [], Segment.encode
    monkeypatch.setattr(estimates, "SEGMENT_BYTES", 2**20)
    monkeypatch.setattr(estimates, "_WINDOW_BYTES", 2**16)
    monkeypatch.setattr(Segment, "encode", lambda *args: coded.append(args[0]) or encode(*args))
    [row] = estimated(name)
    assert row["estimated_bytes"] == pytest.approx(total, rel=0.1)
    assert row["estimated_seconds"] > 0
    assert sum(segment.data.size for segment in coded) < row["original_bytes"] / 3


def test_a_large_sparse_matrix_is_sampled_with_its_values_beside_their_indices(monkeypatch):
    counts = delivered.cells(2000, 3000)
    scales = np.repeat(np.random.default_rng(0).gamma(9, 0.1, 2000), np.diff(counts.indptr))
    counts.data = np.log1p(counts.data * scales).astype("f4")
    Path("x.h5").write_bytes(delivered.hdf5({"X": counts}))
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", 2**19)
    monkeypatch.setattr(estimates, "SEGMENT_BYTES", 2**19)
    monkeypatch.setattr(estimates, "_WINDOW_BYTES", 2**17)
    [row] = estimated("x.h5")
    assert row["estimated_bytes"] == pytest.approx(compressed_size("x.h5"), rel=0.1)


def test_what_frames_gain_from_one_another_is_seen(monkeypatch):
    chance = np.random.default_rng(0)
    movie = chance.integers(0, 4000, (256, 256)) + chance.poisson(3, (64, 256, 256))
    tifffile.imwrite("x.tif", movie.astype("u2"))
    monkeypatch.setattr(estimates, "SEGMENT_BYTES", 2**22)
    monkeypatch.setattr(estimates, "_WINDOW_BYTES", 2**16)
    [row] = estimated("x.tif")
    # A frame alone takes 12 bits a value, and the noise under 3.
    assert 2.5 < 8 * row["estimated_bytes"] / movie.size < 4.5


def test_the_time_of_compiling_is_left_out():
    calls = []

    def compress():
        for listener in () if calls else compiling.on_compile:
            listener()
        calls.append(None)
        return len(calls)

    assert estimates._timed(compress).nbytes == 2


@pytest.mark.skipif(os.name != "posix", reason="needs odd names")
def test_the_table_has_types_and_a_total_and_names_stay_text():
    names = ("a.TXT", "b.txt", "c.1.nii.gz", "bare", "odd.\x1b[2j")
    for size, name in enumerate(names):
        Path("in", name).write_bytes(b"words " * 100 * size)
    _, *rows, total = (line.split() for line in run("-r", "in").stdout.splitlines())
    assert [row[:3] for row in rows] == [
        [r".\x1b[2j", "1", "2,400"],
        ["(none)", "1", "1,800"],
        [".nii.gz", "1", "1,200"],
        [".txt", "2", "600"],
    ]
    sizes = sum(compressed_size(f"in/{name}") for name in names)
    assert total[:5] == ["total", "5", "6,000", f"{sizes:,}", f"{1 - sizes / 6000:.1%}"]


def test_what_cannot_be_sampled_is_named_and_the_rest_goes_on():
    Path("a").write_bytes(b"some bytes")
    result = run("missing", "in", "a", os.devnull, status=1)
    assert len(result.stderr.splitlines()) == 3
    assert result.stdout.splitlines()[-1].split()[:3] == ["total", "1", "10"]
    assert "standard input" in run("-", status=2).stderr
    assert run("-r", "in").stdout.splitlines()[-1].split()[:3] == ["total", "0", "0"]
