"""The command passes nothing for whole that is not."""

import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from click.testing import CliRunner

import rcode
from frames import assert_identical, noise
from rcode_cli import transfer
from rcode_cli.main import rcode as command

ROWS = noise((4, 6))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*args):
    result = CliRunner().invoke(command, args, catch_exceptions=False)
    return result.exit_code, result.output


def test_unfinished_finished_and_cut_files_are_told_apart():
    with rcode.ArrayWriter("done.rcd") as writer:
        writer.extend(ROWS)
        writer.flush()
        Path("open.rcd").write_bytes(flushed := Path("done.rcd").read_bytes())
        assert "another writer" in run("compress", "-f", "open.rcd", "-o", "done.rcd")[1]
    Path("cut.rcd").write_bytes(Path("done.rcd").read_bytes()[: len(flushed)])
    assert run("test", "done.rcd") == (0, "done.rcd: OK\n")
    assert "unfinished" not in run("info", "done.rcd")[1]
    for words, status in ((["test"], 1), (["info"], 0), (["decompress", "--rm"], 1)):
        code, output = run(*words, "open.rcd")
        assert (code, "unfinished" in output, "cut short" in output) == (status, True, False)
        code, output = run(*words, "cut.rcd")
        assert (code, "unfinished" in output, "cut short" in output) == (1, False, True)
    assert Path("open.rcd").exists()
    assert run("decompress", "--salvage", "cut.rcd")[0] == 1
    for name in ("open.npy", "cut.npy"):
        assert_identical(np.load(name), ROWS)


def test_an_input_is_closed_and_its_output_synced_before_it_is_removed(monkeypatch):
    Path("a").write_bytes(b"some bytes")
    synced, unlink = [], Path.unlink
    remove = mock.Mock(wraps=transfer._remove)

    def as_on_windows(path):
        if path.name == "a":
            assert remove.call_args.args[1].stream.closed
            assert Path("a.rcd").stat().st_ino in synced
        unlink(path)

    monkeypatch.setattr(transfer, "_remove", remove)
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    monkeypatch.setattr(Path, "unlink", as_on_windows)
    assert run("--rm", "a") == (0, "")
    assert not Path("a").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
@pytest.mark.parametrize("restores", [False, True])
def test_pipes_that_do_not_block(restores):
    parts = [noise(200_000, seed).tobytes() for seed in range(3)]
    (inlet, feed), (drain, outlet) = os.pipe(), os.pipe()
    for end in (inlet, outlet):
        os.set_blocking(end, False)
    program = [sys.executable, "-m", "rcode_cli", *["-d"] * restores]
    with (
        subprocess.Popen(program, stdin=inlet, stdout=outlet) as process,
        subprocess.Popen(["sh", "-c", "sleep 0.2; cat > out"], stdin=drain),
    ):
        for end in (inlet, outlet, drain):
            os.close(end)
        with os.fdopen(feed, "wb") as pipe:
            for part in parts:
                pipe.write(rcode.compress(part) if restores else part)
                pipe.flush()
                time.sleep(0.1)
    output = Path("out").read_bytes()
    assert process.returncode == 0
    assert (output if restores else rcode.decompress(output)) == b"".join(parts)


def test_restoring_loads_no_encoder():
    rcode.save("x.rcd", ROWS)
    command = [sys.executable, "-X", "importtime", "-m", "rcode_cli", "-d", "x.rcd"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert ("rcode.format" in log, "rcode.encoder" in log) == (True, False)
