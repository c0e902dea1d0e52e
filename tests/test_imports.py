"""Imports point one way, and the slow ones wait until they are needed."""

import ast
import graphlib
import itertools
import subprocess
import sys
from pathlib import Path

import pytest

import rcode
from rcode_corpora import generators

ROOT = Path(__file__).parent.parent
SOURCES = sorted(path for top in ("codec", "cli", "corpora") for path in (ROOT / top).rglob("*.py"))
LAYERS = [
    ["rcode_cli"],
    ["rcode_corpora"],
    ["rcode"],
    ["rcode.kernels", "rcode.errors"],
]
SLOW = {"numba", "llvmlite", "scipy", "zarr", "dask", "matplotlib", "constriction"}


def unit_of(package, name="__init__", *_):
    """Each module and folder directly in `rcode` is a unit, and so is each other package."""
    inside = ROOT / "codec" / package / name
    is_part = name != "__init__" and (inside.is_dir() or inside.with_suffix(".py").is_file())
    return f"{package}.{name}" if is_part else package


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    """An import that points up, however indirectly, closes a cycle with the layers' order."""
    order = graphlib.TopologicalSorter()
    for upper, lower in itertools.pairwise(LAYERS):
        for unit in upper:
            order.add(unit, *lower)
    for path in SOURCES:
        unit = unit_of(*path.relative_to(ROOT).with_suffix("").parts[1:])
        order.add(unit, *{unit_of(*name.split(".")) for name in imports_of(path)} - {unit})
    assert {"numpy", "rcode.api"} < set(order.static_order())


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
