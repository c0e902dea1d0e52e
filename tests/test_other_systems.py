"""What differs on Windows and on Arm, with mocks."""

import subprocess
import sys

import numpy as np
import pytest

import rcode
from processes import python
from rcode.format.container import dtypes

# As on Windows, a file that is open cannot be removed. The signal comes as the output is written.
INTERRUPTED = """
import os, pathlib, signal, sys
from rcode.encoder import writing
from rcode_cli import compress, interrupts, main

def unlink(path, unlink=pathlib.Path.unlink):
    if str(path) in (os.path.realpath(link) for link in os.scandir("/proc/self/fd")):
        raise PermissionError("the file is being used by another process")
    unlink(path)

def interrupt(*_, **__):
    sys.platform = "win32"
    signal.raise_signal(signal.SIGINT)

pathlib.Path.unlink, writing.write_file = unlink, interrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
main.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the mock reads /proc")
def test_ctrl_c_leaves_no_file_on_windows(tmp_path):
    (source := tmp_path.resolve() / "counts").write_bytes(b"1,2,3")
    assert subprocess.run([sys.executable, "-c", INTERRUPTED, source]).returncode == 130
    assert list(tmp_path.iterdir()) == [tmp_path / "counts"]


def test_signs_that_a_code_page_lacks_are_escaped(tmp_path):
    (path := tmp_path / "π.rcd").write_bytes(rcode.compress(b""))
    assert b"\\u03c0.rcd: OK" in python("-m", "rcode_cli", "test", path, PYTHONIOENCODING="cp1252")


@pytest.mark.skipif(np.dtype("g").itemsize != 16, reason="needs long doubles of 16 bytes")
@pytest.mark.parametrize("dtype", ["g", "G", [("a#1", "u1"), ("b", [("c", ">f16", (2,))])]])
@pytest.mark.parametrize("writer", [63, 112])
def test_another_systems_long_doubles_are_never_misread(monkeypatch, dtype, writer):
    values = np.ones(3, dtype)
    monkeypatch.setattr(dtypes, "_OWN_FRACTION_BITS", writer)
    blob, doubles = rcode.compress(values), rcode.compress(np.ones(3, [("<f16", ">f8")]))
    np.testing.assert_array_equal(rcode.decompress(blob), values, strict=True)
    for reader in {52, 63, 112} - {writer}:
        monkeypatch.setattr(dtypes, "_OWN_FRACTION_BITS", reader)
        with pytest.raises(rcode.FormatError, match=f"long doubles with {writer} bits"):
            rcode.decompress(blob)
        assert rcode.decompress(doubles)["<f16"].tolist() == [1, 1, 1]
