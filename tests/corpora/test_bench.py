import bz2
import csv
import io
import json
import lzma
import math

import numpy as np
import pytest
from click.testing import CliRunner

import rcode
from rcode_cli import bench_tables
from rcode_cli.main import rcode as command
from rcode_corpora import corpus, dense, generators, interfaces, peers, timing

MASK, PHOTONS = generators.mask(10_000), generators.photons(10_000)


@pytest.fixture(autouse=True)
def time_once(monkeypatch):
    monkeypatch.setattr(timing, "REPEAT_SECONDS", 0)


@pytest.fixture
def folder(tmp_path):
    np.save(saved := io.BytesIO(), MASK)
    files = {
        "bits/mask.npy.xz": lzma.compress(saved.getvalue()),
        "bytes/text.xz": lzma.compress(b"to be or not " * 50),
        "empty": b"",
        ".hidden/skipped": b"x",
        "PEERS.tsv": b"file\tbest\nbits/mask.npy.xz\t100\n",
        "MANIFEST.tsv": b"file\tsource\tcredit\nbits/mask.npy.xz\tsome/archive\tA | B\n",
    }
    for name, content in files.items():
        (path := tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    np.save(tmp_path / "corpus" / "photons.npy", PHOTONS)
    return tmp_path / "corpus"


def bench(*arguments):
    return CliRunner().invoke(command, ["bench", *map(str, arguments)], catch_exceptions=False)


def results(*arguments):
    run = bench("--json", *arguments)
    assert run.exit_code == 0, run.stderr
    return json.loads(run.stdout)


def test_a_folder_is_measured_against_recorded_or_measured_peers(folder):
    rows = {(r["file"], r["codec"]): r for r in results(folder, "--peer", "bzip2")["files"]}
    assert {file for file, _ in rows} == {
        "bits/mask.npy.xz",
        "bytes/text.xz",
        "empty",
        "photons.npy",
    }
    assert rows["bits/mask.npy.xz", "rcode"]["over_best"] == len(rcode.compress(MASK)) / 100
    assert rows["bytes/text.xz", "rcode"]["values"] == 13 * 50
    size, photons = len(rcode.compress(PHOTONS)), rows["photons.npy", "rcode"]
    assert photons["over_best"] == size / len(bz2.compress(PHOTONS.astype(np.uint8).tobytes()))
    assert photons["over_ideal"] == pytest.approx(8 * size / rcode.report(PHOTONS).ideal_bits)
    assert photons["model"]


def test_one_run_saves_every_format(folder, tmp_path):
    saved = [tmp_path / name for name in ("a.json", "a.csv", "a.md", "a.png")]
    options = [f"-o{path}" for path in saved[:3]] + ["--plot", saved[3], "--only", "bits/*"]
    assert "mask.npy.xz" in bench(folder, "--peer", "xz", *options).stdout
    sizes = [row["bytes"] for row in json.loads(saved[0].read_text())["files"]]
    rows = csv.DictReader(saved[1].read_text().splitlines())
    assert [int(row["bytes"]) for row in rows if row["table"] == "files"] == sizes
    assert r"| some/archive | A \| B |" in saved[2].read_text()
    assert saved[3].read_bytes().startswith(b"\x89PNG")
    assert "already exists" in bench(folder, *options).stderr


def test_without_a_folder_the_data_is_labelled_simulated():
    rows = results("--values", 1000, "--peer", "none")["files"]
    assert len(rows) == len(generators.GENERATORS)
    assert all("simulated" in row["file"] and "simulated" in row["class"] for row in rows)


def test_sizes_are_averaged_over_all_files_and_speeds_over_the_large_ones():
    def row(file, values, codec, size, speed):
        figures = {"bytes": size, "over_best": size / 100, "encode_M/s": speed, "decode_M/s": 1}
        labels = {"file": file, "class": "counts", "codec": codec, "source": "", "credit": ""}
        return labels | figures | {"values": values}

    files = [("a", 2_000_000, 50, 20), ("b", 10**7, 200, 80), ("c", 1_999_999, 80, 1)]
    summary = corpus.summarize(
        [row(file, values, "rcode", size, speed) for file, values, size, speed in files]
        + [row(file, values, "pcodec", 100, 10) for file, values, _, _ in files]
    )
    ours, (versus,) = summary["classes"][0], summary["versus"]
    assert ours["over_best"] == versus["size_ratio"] == pytest.approx(math.cbrt(0.8))
    assert (ours["worst_over_best"], ours["encode_M/s"]) == pytest.approx((2, 40))
    assert (versus["encode_speedup"], versus["worst_encode_speedup"]) == pytest.approx((4, 2))


def test_a_wrong_round_trip_stops_the_run(folder, monkeypatch):
    monkeypatch.setattr(rcode, "decompress", lambda blob, threads: ~MASK)
    run = bench(folder, "--only", "bits/*", "--peer", "none")
    assert (run.exit_code, run.stdout) == (1, "")
    assert "mask.npy.xz" in run.stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.xz", b"\xfd7zXZ", "cut.xz"),
        ("other.npy", b"not an array", "other.npy"),
        ("PEERS.tsv", b"file,best\n", "tab-separated"),
        ("PEERS.tsv", b"file\tbest\nempty\tlots\n", "'lots'"),
    ],
)
def test_a_bad_file_is_named(folder, name, content, cause):
    (folder / name).write_bytes(content)
    run = bench(folder, "--peer", "none")
    assert run.exit_code == 1
    assert cause in run.stderr


def test_names_stay_text():
    table = {"files": [{"file": "=1+1\x1b[2J\n<b>", "bytes": -1}]}
    assert bench_tables.as_csv(table).splitlines()[1] == r"files,'=1+1\x1b[2J\n<b>,-1"
    assert "\x1b" not in bench_tables.as_text(table)
    assert r"\<b>" in bench_tables.as_markdown(table)


@pytest.mark.parametrize("name", peers.PEERS)
def test_each_peer_restores_and_shrinks_what_it_takes(name):
    if not peers.is_installed(name):
        pytest.skip(f"{name} is not installed")
    jobs = [peers.PEERS[name](data) for data in (MASK, PHOTONS, PHOTONS.T, bytes(9999))]
    sizes = [timing.run(name, job).size for job in jobs if job]
    assert 0 < max(sizes) < PHOTONS.size


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([0, 255], "u1"), ([256], "u2"), ([-1, 127], "i1"), ([-1, 128], "i2"), ([-129], "i2")],
)
def test_peers_get_the_narrowest_dtype(values, dtype):
    np.testing.assert_array_equal(
        peers.narrowest(np.array(values)), np.array(values, dtype), strict=True
    )


@pytest.mark.parametrize("interface", interfaces.INTERFACES)
def test_each_interface_is_timed_beside_a_peer(interface):
    array = "sparse-1d-bool" if interface == "encoder" else "sparse-wide-uint16"
    run = bench(
        "--suite", "interfaces", "--only", f"{interface}/{array}", "--values", 100, "--json"
    )
    if "'blosc2'" in run.stderr or "zstd command" in run.stderr:
        pytest.skip(run.stderr)
    (row,) = json.loads(run.stdout)["interfaces"]
    assert row["interface"] == interface
    assert row["encode_speedup"] > 0


def test_stores_are_timed_beside_their_peers():
    rows = results("--suite", "stores", "--values", "20000", "--only", "*/single_cell-*")["stores"]
    assert {row["store"] for row in rows} == {"hdf5", "zarr", "anndata"}
    assert {"gzip", "bitshuffle-lz4", "blosc2", "zstd", "pcodec"} < {row["peer"] for row in rows}
    assert all(row["read_speedup"] > 0 for row in rows)


def test_sparse_matrices_are_timed_beside_their_peers():
    (whole,) = results("--suite", "sparse", "--values", 50, "--only", "*/250")["sparse"]
    (batches,) = results("--suite", "cells", "--values", 50)["cells"]
    assert 0 < whole["size_over_pcodec"] < 1
    assert batches["cells"] == 50
    assert min(batches["batch_ms"], batches["h5ad_batch_ms"]) > 0


def test_the_families_suite_shows_the_coders_loss():
    only = "bernoulli*/jeffreys"
    (row,) = results("--suite", "families", "--only", only, "--values", 1000)["families"]
    report = rcode.report(generators.bernoulli(1000), family="bernoulli", predictor="jeffreys")
    assert row["coder_loss_bits"] == report.coded_bits - report.model_bits


def test_the_process_suites_run():
    (start,) = results("--suite", "startup", "--only", "import")["startup"]
    assert start["seconds"] > 0
    (memory,) = results("--suite", "memory", "--only", "*uint8", "--values", 1000)["memory"]
    assert memory["compress_command_MB"] > memory["input_MB"] == 0.001


def test_the_delivered_suite_compares_with_xz_and_with_zlib_at_the_files_level():
    only = ("--only", "stack.tif", "--only", "*.gz")
    found = results("--suite", "delivered", *only, "--values", 80_000)
    plain, packed = found["delivered"]
    assert plain["rcode"] < plain["xz"] < plain["bytes"]
    assert plain["encode_over_arrays"] > 0
    assert (packed["found"], packed["zlib_level"]) == ("gzip, NIfTI (deflate)", 6)
    assert [mean["over_xz"] for mean in found["means"]] == pytest.approx(
        [plain["over_xz"], packed["over_xz"]]
    )


@pytest.mark.parametrize(
    ("shape", "chunk"),
    [
        ((9000,), (4096,)),
        ((3000, 4), (1024, 4)),
        ((2, 9000), (2, 2048)),
        ((5, 40, 99), (64, 64)),
        ((99, 40, 3), (64, 64)),
    ],
)
def test_chunks_are_square_if_they_can_be(shape, chunk):
    chunks = dense.chunks_of(np.arange(math.prod(shape)).reshape(shape), 64)
    assert {each.shape for each in chunks} == {chunk}
    assert len({each.flat[0] for each in chunks}) == dense.CHUNKS


def test_each_cut_takes_the_large_arrays_of_its_kind(folder):
    for generator in (generators.camera, generators.poisson, generators.words, generators.mask):
        np.save(folder / generator.__name__, generator(260_000))
    found = results(folder, "--suite", "chunks")
    counts = {mean["cut"]: mean["arrays"] for mean in found["means"]}
    assert counts == {"whole": 2, "65536": 2, "4096": 2, "sparse": 1, "bits": 1}
    sizes = [row["size_ratio"] for row in found["chunks"] if row["cut"] == "whole"]
    assert found["means"][0]["size_ratio"] == pytest.approx(math.sqrt(math.prod(sizes)))


def test_easy_data_frames_and_threads_are_timed():
    easy, (frame,), threads = (
        results("--suite", suite, "--values", 2**17)[suite]
        for suite in ("easy", "frame", "threads")
    )
    assert [row["array"] for row in easy] == list(dense.EASY)
    assert (frame["frames"], frame["size_ratio"] < 1) == (2, True)
    assert {row["size_ratio"] for row in threads} == {1}
