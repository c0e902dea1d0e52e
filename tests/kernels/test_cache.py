"""Whatever is wrong with the cache of compiled kernels, the result is right."""

import importlib
import os
import shutil
import sys

import platformdirs
import pytest

from processes import python
from rcode.kernels import cache, compiling, sources

KERNELS = """
from rcode.kernels.jit import kernel

@kernel
def double(x):
    return 2 * x

@kernel
def triple(x):
    return 3 * x
"""
posix = pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs POSIX permissions")


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """A function that loads a kernel afresh, checks it, and says whether it had to be compiled."""
    (tmp_path / "tiny.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    def run(name="double"):
        heard = []
        monkeypatch.setattr(compiling, "on_compile", [lambda: heard.append(True)])
        sys.modules.pop("tiny", None)
        assert (
            getattr(importlib.import_module("tiny"), name)(7) == {"double": 14, "triple": 21}[name]
        )
        return bool(heard)

    return run


def only_file():
    (path,) = cache.folder().iterdir()
    return path


def test_a_damaged_file_is_compiled_again_and_replaced(compiles):
    assert compiles()
    sound = only_file().read_bytes()
    code = sound.find(b"\x7fELF") + 64
    zeroed = sound[:code] + bytes(200) + sound[code + 200 :]
    for damaged in (b"", sound[:-1], zeroed, sound[:-9] + b"\xff" + sound[-8:]):
        only_file().write_bytes(damaged)
        assert compiles()
        assert not compiles()


def test_another_kernels_file_is_not_taken(compiles):
    assert compiles()
    double = only_file()
    assert compiles("triple")
    shutil.copy(next(cache.folder().glob("triple*")), double)
    assert compiles()


@posix
@pytest.mark.parametrize("place", [only_file, cache.folder])
@pytest.mark.parametrize("mode", [0o775, 0o757])
def test_what_others_can_write_is_not_loaded(compiles, place, mode):
    assert compiles()
    place().chmod(mode)
    assert compiles()


@posix
def test_a_strangers_file_is_not_loaded(compiles):
    assert compiles()
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(only_file(), 54321, -1)
    assert compiles()


@posix
def test_a_cache_filled_under_any_umask_serves_read_only(compiles):
    umask = os.umask(0)
    try:
        assert compiles()
    finally:
        os.umask(umask)
    assert (cache.folder().stat().st_mode & 0o777, only_file().stat().st_mode & 0o777) == (
        0o755,
        0o644,
    )
    only_file().chmod(0o444)
    cache.folder().chmod(0o555)
    assert not compiles()


def test_no_home_and_no_folder_end_in_a_compile(compiles, monkeypatch, tmp_path):
    def no_home(_):
        raise RuntimeError("could not determine the home directory")

    causes = []
    monkeypatch.setattr(compiling, "on_unsaved", [causes.append])
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "tiny.py"))
    assert compiles()
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setattr(platformdirs, "user_cache_path", no_home)
    assert compiles()
    assert len(causes) == 2
    assert "set NUMBA_CACHE_DIR" in str(causes[1])


@pytest.fixture
def install(tmp_path):
    """A copy of rcode with one more kernel, which takes a constant from another module."""
    package = tmp_path / "install" / "rcode"
    shutil.copytree(sources.PACKAGE, package)
    (package / "factor.py").write_text("FACTOR = 2\n")
    (package / "tiny.py").write_text(
        "from rcode.factor import FACTOR\n" + KERNELS.replace("2 *", "FACTOR *")
    )
    return package


def test_an_upgrade_under_a_running_process_caches_nothing_stale(install, tmp_path):
    environment = {"PYTHONPATH": str(install.parent), "NUMBA_CACHE_DIR": str(tmp_path)}
    upgrade = "import rcode.factor as f; open(f.__file__, 'w').write('FACTOR = 500');"
    call = "import rcode.tiny; print(rcode.tiny.double(1))"
    assert int(python("-c", upgrade + call, **environment)) == 2
    assert int(python("-c", call, **environment)) == 500


def test_kernels_are_cached_from_a_zip_file(install, tmp_path):
    archive = shutil.make_archive(tmp_path / "zipped", "zip", install.parent)
    call = "import rcode.tiny as t; print(t.double(4), len(t.double.stats.cache_hits), t.__file__)"
    for hits in (b"0", b"1"):
        said = python("-c", call, PYTHONPATH=archive, NUMBA_CACHE_DIR=str(tmp_path))
        assert said.split()[:2] == [b"8", hits]
        assert b"zipped.zip" in said


def test_loading_a_kernel_does_not_import_the_compiler(tmp_path):
    (path := tmp_path / "allocating.py").write_text("""
import sys
import numpy as np
from rcode.kernels.jit import kernel
print(kernel(lambda n: np.ones(n).cumsum())(3)[-1], "numba.np.arraymath" in sys.modules)
""")
    said = [python(path, NUMBA_CACHE_DIR=str(tmp_path)).split() for _ in range(2)]
    assert said == [[b"3.0", b"True"], [b"3.0", b"False"]]
