"""Imports point one way, and the slow ones wait until they are needed."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import rcode
from rcode_corpora import generators

ROOT = Path(__file__).parent.parent
SOURCES = {
    ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("codec", "cli", "corpora")
    for path in (ROOT / top).rglob("*.py")
}
# Each may import those after it. The loose modules in `rcode` are held only to having no cycle.
LAYERS = (
    *("rcode_cli", "rcode_corpora", "rcode.analysis", "rcode.api", "rcode.encoder"),
    *("rcode.format", "rcode.theory", "rcode.coders", "rcode.kernels"),
)
SLOW = {"numba", "llvmlite", "scipy", "zarr", "dask", "matplotlib", "constriction"}


def imports_of(module):
    """The project's modules that it names in any import statement, inside functions too."""
    for node in ast.walk(ast.parse(SOURCES[module].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in SOURCES)
        elif isinstance(node, ast.ImportFrom) and node.module in SOURCES:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in SOURCES else node.module for name in names)


@pytest.fixture(scope="module")
def imports():
    return {module: set(imports_of(module)) for module in SOURCES}


def layer_of(module):
    return next((n for n, top in enumerate(LAYERS) if f"{module}.".startswith(f"{top}.")), None)


def test_no_module_imports_itself_however_indirectly(imports):
    assert "rcode.format.models.lanes.machine" in imports["rcode.format.models.lanes"]  # a late one
    graphlib.TopologicalSorter(imports).prepare()


def test_imports_point_down_the_layers(imports):
    def reached(module):
        for name in imports[module]:
            yield from reached(name) if layer_of(name) is None else [name]

    upward = {
        (module, name)
        for module in SOURCES
        if layer_of(module) is not None
        for name in reached(module)
        if layer_of(name) < layer_of(module)
    }
    assert not upward


def test_the_package_has_few_loose_modules():
    assert len(list((ROOT / "codec" / "rcode").glob("*.py"))) <= 8


def test_reading_any_frozen_file_loads_no_encoder():
    program = """
import pathlib, sys, rcode
for path in pathlib.Path(sys.argv[1]).glob("*.rcd"):
    if not path.name.startswith("named-"):  # model-named stands for them, and they compile slowly
        rcode.info(path.read_bytes()), rcode.decompress(path.read_bytes())
print(*sys.modules)
"""
    command = [sys.executable, "-c", program, ROOT / "tests" / "frozen"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "rcode.format.models.mixing.engine" in loaded
    assert not [module for module in loaded if module.startswith("rcode.encoder")]


def packages_loaded(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize(
    "arguments",
    [("-c", "import rcode"), ("-m", "rcode_cli", "--help"), ("-m", "rcode_cli", "--version")],
)
def test_starting_loads_nothing_slow(arguments):
    loaded = packages_loaded(*arguments)
    assert "click" in loaded or "rcode" in loaded
    assert not loaded & SLOW


def test_info_loads_nothing_slow_whatever_the_models(tmp_path):
    counts = generators.photons(10_000)
    blobs = [
        rcode.compress(counts),
        rcode.compress(counts, level="max"),
        rcode.compress(counts, family="poisson", predictor="jeffreys"),
        rcode.compress(counts.astype("f4")),
        rcode.compress(generators.mask(10_000)),
        rcode.compress(" ".join(map(str, counts.flat)).encode()),
    ]
    (path := tmp_path / "all.rcd").write_bytes(b"".join(blobs))
    loaded = packages_loaded("-m", "rcode_cli", "info", "-v", path)
    assert "rcode" in loaded
    assert not loaded & SLOW


def test_the_zarr_codec_is_there_after_a_plain_import():
    assert "zarr" in packages_loaded("-c", "import rcode; rcode.zarr.RcodeCodec()")
