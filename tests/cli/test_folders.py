"""Whole trees: --output-dir, and small files side by side."""

import os
import threading
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import rcode
from rcode.encoder import writing
from rcode_cli.main import rcode as command

TREE = {"a": b"first " * 40, "deep/er/b.txt": b"second", "deep/empty file": b"", "-": b"dash"}

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plant("in", TREE)


def plant(top, tree):
    for name, data in tree.items():
        Path(top, name).parent.mkdir(parents=True, exist_ok=True)
        Path(top, name).write_bytes(data)


def contents(top):
    files = (path for path in Path(top).rglob("*") if path.is_file())
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in files}


def run(line, status=0):
    result = CliRunner().invoke(command, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr


@pytest.mark.parametrize("top", ["in", "in/", "./in/deep/..", "link"])
def test_a_tree_is_mirrored_there_and_back(top):
    Path("in/hollow").mkdir()
    if top == "link":
        Path("link").symlink_to("in")
    assert run(f"compress -r {top} --output-dir new/out") == ""
    assert set(contents("new/out")) == {f"{name}.rcd" for name in TREE}
    run("-dr new/out --output-dir back")
    assert contents("back") == contents("in") == TREE
    assert Path("back/hollow").is_dir()


def test_several_inputs_keep_their_names():
    plant("other", {"a": b"another"})
    run("compress -r in/deep other/ in/a --output-dir out")
    names = {"deep/er/b.txt.rcd", "deep/empty file.rcd", "other/a.rcd", "a.rcd"}
    assert set(contents("out")) == names


def test_an_output_folder_inside_the_input_is_not_gone_through():
    for _ in range(2):
        assert run("compress -rf in --output-dir in/deep/out") == ""
    assert set(contents("in/deep/out")) == {f"{name}.rcd" for name in TREE}


def test_two_inputs_never_share_an_output():
    plant("other", {"a": b"another"})
    assert "is also that of" in run("compress -f --rm in/a other/a --output-dir out", status=1)
    [kept] = [path.read_bytes() for path in (Path("in/a"), Path("other/a")) if path.exists()]
    assert {kept, rcode.decompress(Path("out/a.rcd").read_bytes())} == {TREE["a"], b"another"}


def test_two_names_that_restore_to_one_are_refused():
    rcode.save("x.rcd", np.arange(3))
    rcode.save("x.npy.rcd", np.arange(4))
    assert "is also that of" in run("decompress -f --rm x.rcd x.npy.rcd", status=1)
    assert len(list(Path().glob("x*.rcd"))) == 1


@posix_only
def test_what_the_mirror_lacks_is_named_and_a_private_folder_stays_private():
    Path("in/link").symlink_to("deep")
    Path("in/old\x1b.rcd").touch()
    Path("in/deep").chmod(0o700)
    assert run("compress -r in --output-dir out").splitlines() == [
        "rcode: in/link: left out, since it is a link",
        r"rcode: in/old\x1b.rcd: left out, since its name ends in .rcd",
    ]
    assert Path("out/deep").stat().st_mode & 0o777 == 0o700


def test_a_file_in_the_way_of_a_folder_stops_only_that_folder():
    plant("out", {"deep": b"mine"})
    assert "out/deep" in run("compress -r in --output-dir out", status=1)
    assert set(contents("out")) == {"deep", "a.rcd", "-.rcd"}


@pytest.mark.parametrize("words", ["in/a -c", "in/a -o b", "-", "in/a --output-dir in/a"])
def test_an_output_folder_needs_names_and_no_other_output(words):
    run(f"compress --output-dir out {words}", status=2)
    assert not Path("out").exists()


def test_small_files_run_side_by_side(monkeypatch):
    both, write_file = threading.Barrier(2), writing.write_file

    def meet(*arguments):
        both.wait(timeout=120)
        write_file(*arguments)

    monkeypatch.setattr(writing, "write_file", meet)
    run("compress -T2 -r in --output-dir out")
    assert len(contents("out")) == len(TREE)
