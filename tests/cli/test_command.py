import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import rcode
from frames import assert_identical, blocks_of, counts, flipped, noise, npy_bytes, small_blocks
from rcode.encoder import writing
from rcode.format.container.header import MAGIC
from rcode_cli.main import rcode as command

PROGRAM = [sys.executable, "-m", "rcode_cli"]
DATA = b"some bytes " * 50

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a").write_bytes(DATA)


def run(*args, status=0):
    result = CliRunner().invoke(command, args, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def fails(*args):
    [line] = run(*args, status=1).stderr.splitlines()
    return line


def spawn(*args, **options):
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120}
    return subprocess.run([*PROGRAM, *args], **defaults | options)


def listing():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def test_a_file_comes_back_with_its_mode_and_time():
    Path("a").chmod(0o640)
    os.utime("a", ns=(1, 1_234_567_890_123_456_789))
    original = Path("a").stat()
    assert run("compress", "a").output == ""
    assert "550 bytes in b" in run("decompress", "a.rcd", "-o", "b", "-v").stderr
    assert Path("b").read_bytes() == DATA
    for status in (Path("a.rcd").stat(), Path("b").stat()):
        assert (status.st_mode, status.st_mtime_ns) == (original.st_mode, original.st_mtime_ns)


def test_a_private_file_stays_private_while_it_is_written(monkeypatch):
    Path("a").chmod(0o600)
    modes = []
    monkeypatch.setattr(
        writing, "write_file", lambda *_: modes.extend(p.stat().st_mode for p in Path().iterdir())
    )
    run("compress", "a")
    assert [mode & 0o777 for mode in modes] == [0o600, 0o600]


def test_nothing_is_overwritten_without_force_and_the_input_never():
    Path("a.rcd").write_bytes(b"kept")
    Path("link").hardlink_to("a")
    assert "-f" in fails("compress", "a")
    assert Path("a.rcd").read_bytes() == b"kept"
    for output in ("a", "./a", "link"):
        assert "overwrite the input" in fails("compress", "-f", "a", "-o", output)
    run("compress", "-f", "a")
    assert rcode.decompress(Path("a.rcd").read_bytes()) == Path("a").read_bytes() == DATA


def test_one_bad_input_does_not_stop_the_others():
    assert (
        fails("compress", "no\x1b[2Jfile", "a")
        == r"rcode: no\x1b[2Jfile: No such file or directory"
    )
    assert listing() == ["a", "a.rcd"]


def test_folders_with_removal():
    Path("d/e").mkdir(parents=True)
    shutil.copy("a", "d/e/b")
    assert "-r" in fails("compress", "d")
    for _ in range(2):
        run("compress", "-r", "--rm", ".")
        assert listing() == ["a.rcd", "d/e/b.rcd"]
    assert run("test", "-r", "d").stdout == "d/e/b.rcd: OK\n"
    run("-dr", "--rm", ".")
    assert [Path(name).read_bytes() for name in listing()] == [DATA, DATA]


def test_the_input_is_not_removed_unless_the_output_restores_it(monkeypatch):
    other = rcode.compress(DATA[:-1])
    monkeypatch.setattr(writing, "write_file", lambda _, write, *__: write(other))
    assert "does not match" in fails("compress", "--rm", "a")
    assert "regular file" in fails("compress", "--rm", "a", "-o", os.devnull)
    assert listing() == ["a"]


def test_the_command_and_the_library_read_each_other():
    array = counts(20, 30)
    np.save("x.npy", array)
    run("x.npy")
    assert_identical(rcode.load("x.npy.rcd"), array)
    rcode.save("y.rcd", array.T)
    run("decompress", "y.rcd")
    assert Path("y.npy").read_bytes() == npy_bytes(array.T)


def test_raw_layouts():
    Path("raw").write_bytes(counts(20, 30).tobytes())
    run("compress", "raw", "--dtype", "uint16", "--shape", "-1,30")
    assert rcode.decompress(Path("raw.rcd").read_bytes()) == Path("raw").read_bytes()
    for option in (["--dtype", "object"], ["--dtype", "x"], ["--shape", "3,-1"], ["--shape", "x"]):
        assert option[0] in run("compress", "raw", *option, status=2).stderr


@pytest.mark.parametrize(
    ("blob", "cause"), [(DATA, "not rcode"), (b"", "cut short"), (b"\xc1\x9d\2\1", "upgrade")]
)
def test_bad_input_gets_one_line_and_leaves_no_file(blob, cause):
    Path("b.rcd").write_bytes(blob)
    for args in (["decompress"], ["decompress", "--salvage"], ["test"], ["info"]):
        assert cause in fails(*args, "b.rcd")
    assert listing() == ["a", "b.rcd"]


def test_damaged_blocks_are_named_and_the_others_salvaged():
    array = counts(40, 10)
    with small_blocks(100):
        blob = rcode.compress(npy_bytes(array))
    Path("x.rcd").write_bytes(flipped(blob, blocks_of(blob)[1].payload_start - 1))
    assert "checksum" in fails("decompress", "x.rcd")
    assert listing() == ["a", "x.rcd"]
    loss = "block 2 is damaged or missing: lost bytes 328 to 527, which are rows 10 to 19"
    assert loss in fails("test", "x.rcd")
    assert fails("decompress", "--salvage", "--rm", "x.rcd") == f"rcode: x.rcd: {loss}"
    array[10:20] = 0
    assert_identical(np.load("x"), array)
    assert Path("x.rcd").exists()


def test_info():
    rcode.save("x.rcd", counts(20, 30))
    assert "uint16, shape (20, 30)" in run("info", "x.rcd").stdout
    assert "block 1: 1,200 ->" in run("info", "-v", "x.rcd").stdout
    found = json.loads(run("info", "--json", "x.rcd").stdout)
    assert (found["original_bytes"], found["compressed_bytes"]) == (
        1200,
        Path("x.rcd").stat().st_size,
    )


def test_help_and_info_import_nothing_heavy():
    rcode.save("x.rcd", counts(200, 300))
    script = """if True:
        import sys
        from rcode_cli.main import rcode
        for args in (["--help"], ["compress", "--help"], ["info", "x.rcd"]):
            rcode(args, standalone_mode=False)
        assert not {"numba", "scipy", "zarr", "matplotlib", "constriction"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize(("line", "offer"), [("dec", b"plain,decompress"), ("-d a", b"file,a")])
def test_shell_completion(line, offer):
    words = {"COMP_WORDS": f"rcode {line}", "COMP_CWORD": str(len(line.split()))}
    result = spawn(env=os.environ | words | {"_RCODE_COMPLETE": "bash_complete"})
    assert result.stdout == offer + b"\n"


def test_pipes_and_joined_frames():
    blob = spawn(input=DATA).stdout + spawn("compress", "-c", "a", "-", input=b"end").stdout
    assert spawn("-d", input=blob).stdout == DATA + DATA + b"end"


@pytest.mark.skipif(sys.platform != "linux", reason="needs GNU tar")
def test_tar():
    program = " ".join([*PROGRAM, "-T1"])
    subprocess.run(["tar", "-I", program, "-cf", "t.rcd", "a"], check=True)
    assert subprocess.check_output(["tar", "-I", program, "-xOf", "t.rcd"]) == DATA


@posix_only
def test_compressed_bytes_never_go_to_a_terminal():
    screen, terminal = os.openpty()
    result = spawn("compress", "-cf", "a", stdout=terminal)
    os.close(terminal)
    os.close(screen)
    assert (result.returncode, b"terminal" in result.stderr) == (1, True)


@posix_only
def test_long_work_shows_progress_on_a_terminal():
    screen, terminal = os.openpty()
    with subprocess.Popen([*PROGRAM, "-o", "out"], stdin=subprocess.PIPE, stderr=terminal):
        assert select.select([screen], [], [], 60)[0]
    assert b"bytes written" in os.read(screen, 999)
    os.close(terminal)
    os.close(screen)


@posix_only
def test_a_full_disk_leaves_the_input_and_no_output():
    Path("a").write_bytes(noise(9000))
    limited = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *PROGRAM, "compress", "--rm", "a"]
    result = subprocess.run(limited, capture_output=True)
    assert (result.returncode, result.stderr) == (1, b"rcode: a.rcd: File too large\n")
    assert listing() == ["a"]


@posix_only
def test_a_closed_pipe_ends_the_command_in_silence():
    rcode.save("x.rcd", noise(100_000))
    reader, writer = os.pipe()
    os.close(reader)
    result = spawn("-dc", "x.rcd", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_partial_file(number):
    with subprocess.Popen(
        [*PROGRAM, "compress", "-o", "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # background jobs ignore SIGINT
    ) as process:
        while listing() == ["a"] and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(timeout=60) in (-number, 128 + number)
        assert process.stderr.read() == b""
    assert listing() == ["a"]


def test_the_flags_of_gzip_choose_the_command():
    shutil.copy("a", "-d")
    run("-z", "--level", "MAX", "--output=-dl", "--", "-d")
    run("a", "-o", "-data")
    assert run("-t", "--", "-dl", "-data").stdout == "-dl: OK\n-data: OK\n"
    assert run("-lv", "./-data").stdout.startswith("-data: 550 ->")
    run("-T1", "--family", "poisson", "--bits", "./-data", "-dob")
    assert Path("b").read_bytes() == DATA
    assert "--level max" in run("-19", "a", status=2).stderr
    assert "No such command or file" in run("compres", "a", status=2).stderr
    assert fails("b.npy") == "rcode: b.npy: No such file or directory"


def test_options_may_come_before_the_command():
    run("--rm", "compress", "a")
    assert "550 ->" in run("-v", "info", "a.rcd").stdout
    run("-T", "1", "--rm", "decompress", "a.rcd")
    assert (listing(), Path("a").read_bytes()) == (["a"], DATA)


def test_names_that_make_no_sense_are_refused():
    run("a", "-o", "B.RCD")
    assert "-d" in fails("B.RCD")
    assert "-o or -c" in fails("decompress", "a")
    assert "not a regular file" in fails("decompress", os.devnull)
    for folder in ("new/", ".", ""):
        assert "folder" in run("a", "-o", folder, status=2).stderr
    run("-d", "B.RCD")
    assert listing() == ["B", "B.RCD", "a"]


@pytest.mark.parametrize(
    ("layout", "fits"),
    [
        ("--dtype u2 --shape 25,11", True),
        ("--dtype u2 --shape 24,11", False),
        ("--dtype u4", False),
        ("--shape -1,7", False),
        ("--bits --shape 440,10", True),
        ("--bits --shape 275,10", True),
        ("--bits --shape 300,10", False),
    ],
)
def test_a_raw_layout_that_does_not_fit_gets_a_warning(layout, fits):
    assert ("do not fit" not in run("a", *layout.split()).stderr) == fits
    assert rcode.decompress(Path("a.rcd").read_bytes()) == DATA


@posix_only
def test_devices_as_output():
    run("a", "a", "-o", os.devnull)
    Path("log").write_bytes(rcode.compress(b"older "))
    with Path("log").open("ab") as log:
        spawn("-f", "a", "-o", "/dev/stdout", stdout=log, check=True)
    assert rcode.decompress(Path("log").read_bytes()) == b"older " + DATA


@posix_only
@pytest.mark.parametrize(("words", "status"), [("-v a 2>&-", 0), ("-c a >&-", 1), ("<&-", 1)])
def test_closed_standard_streams(words, status):
    result = subprocess.run(["sh", "-c", f'exec "$@" {words}', "sh", *PROGRAM], capture_output=True)
    assert (result.returncode, result.stderr.count(b"\n")) == (status, status)


def test_salvage_names_a_missing_prior():
    prior = rcode.train([DATA])
    Path("b.rcd").write_bytes(rcode.compress(DATA) + rcode.compress(DATA, prior=prior))
    line = fails("decompress", "--salvage", "b.rcd")
    assert f"needs the prior {prior.id}" in line
    assert "damaged" not in line
    assert Path("b").read_bytes() == DATA


def test_salvage_keeps_the_sound_entries_of_a_mapping():
    arrays = {"first": counts(8), "hit": noise(24), "lost": noise(7), "last": counts(2, 3)}
    with small_blocks(8):
        blob = rcode.compress(arrays)
    *_, hit, _, lost, _ = blocks_of(blob)
    Path("b.rcd").write_bytes(flipped(flipped(blob, hit.payload_start), lost.payload_start))
    run("decompress", "--salvage", "b.rcd", status=1)
    arrays["hit"][8:16] = 0
    with np.load("b.npz") as restored:
        assert list(restored) == ["first", "hit", "last"]
        for name in restored:
            assert_identical(restored[name], arrays[name])

    Path("c.rcd").write_bytes(flipped(blob, blob.index(MAGIC, hit.payload_end)))
    run("decompress", "--salvage", "c.rcd", status=1)
    with np.load("c.npz") as restored:
        *names, unnamed = restored
        assert names == ["first", "hit"]
        assert unnamed.startswith("unnamed_")
        assert_identical(restored[unnamed], arrays["last"])


def test_a_mapping_that_is_cut_between_entries_is_salvaged():
    blob = rcode.compress({"kept": counts(8), "lost": counts(9)})
    Path("b.rcd").write_bytes(blob[: blob.rindex(MAGIC)])
    assert "cut short" in fails("decompress", "b.rcd")
    assert "block 3" in fails("decompress", "--salvage", "b.rcd")
    with np.load("b.npz") as restored:
        assert list(restored) == ["kept"]


def test_salvage_keeps_like_entries_apart_where_their_border_is_damaged():
    arrays = {"one": noise(24), "two": noise(24, seed=1)}
    with small_blocks(8):
        blob = bytearray(rcode.compress(arrays))
    *_, end_of_one, _, middle_of_two, _ = blocks_of(bytes(blob))
    start, stop = end_of_one.payload_start, middle_of_two.payload_end
    blob[start:stop] = bytes(stop - start)
    Path("b.rcd").write_bytes(blob)
    run("decompress", "--salvage", "b.rcd", status=1)
    with np.load("b.npz") as restored:
        one, two = restored.values()
    assert one.tolist() == [*arrays["one"][:16], *[0] * 8]
    assert two.tolist() == [*[0] * 16, *arrays["two"][16:]]
