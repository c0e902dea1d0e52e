"""The same bits on every CPU and with any number of threads."""

import ast
import hashlib
import json
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from llvmlite import binding

import audit
import rcode
import specimens
from codebook_specimens import random_array
from frames import small_blocks
from processes import python
from rcode_corpora import dense, generators

NUMPY_EXTENSIONS = np.show_config("dicts")["SIMD Extensions"].get("found", [])
CPUS = {
    "haswell": {},
    "generic": {"NPY_DISABLE_CPU_FEATURES": " ".join(NUMPY_EXTENSIONS)},
}
# Each pair compiles kernels of its own. These have symbols, counts, a range and a density.
USUAL_PAIRS = (
    "bernoulli-last-step",
    "poisson-jeffreys",
    "poisson-jeffreys-range",
    "gaussian-jeffreys",
)


def written_and_read(cases, arrays, threads):
    """A digest of each file that this process writes, once it has read it and its frozen twin."""
    blobs, frozen = {}, specimens.frozen()
    expected = json.loads(specimens.DIGESTS.read_text())
    for name, data, write in cases:
        blobs[name] = write(data)
        assert specimens.digest(blobs[name], threads) == specimens.digest_of(data), name
        assert specimens.digest(frozen[name], threads) == expected[name], name
    for name, (array, level) in arrays.items():
        with small_blocks(array.size * 2 // 3):
            blobs[name] = rcode.compress(array, level=level, threads=threads)
        assert specimens.digest(blobs[name], threads) == specimens.digest_of(array), name
    return {name: hashlib.sha256(blob).hexdigest() for name, blob in blobs.items()}


@pytest.mark.recompiles
@pytest.mark.skipif(not binding.get_host_cpu_features().get("avx2"), reason="needs AVX2")
def test_every_cpu_writes_the_same_files_and_reads_them(pytestconfig):
    cases = [
        case
        for case in specimens.specimens()
        if pytestconfig.getoption("every_pair")
        or not case[0].startswith("named-")
        or case[0].removeprefix("named-") in USUAL_PAIRS
    ]
    # Two blocks each, large enough for the searches to sample them.
    arrays = {
        f"{name} at {level}": (generator(size), level)
        for name, generator in generators.GENERATORS.items()
        for level, size in (("default", 600_000), ("max", 30_000))
    }

    arrays["movie"] = dense.movie(2**20), "default"
    for seed in range(100):
        if (array := random_array(np.random.default_rng(seed))).size > 1:
            arrays[f"awkward {seed}"] = array, "default"

    def on(cpu, threads):
        # The inputs are handed over, since NumPy's own draws depend on the CPU.
        given = pickle.dumps((cases, arrays, threads), protocol=5)
        settings = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": "", **CPUS[cpu]}
        return json.loads(python(__file__, given=given, **settings))

    with ThreadPoolExecutor(2) as pool:
        haswell, generic = pool.map(on, CPUS, (1, 3))
    assert haswell == generic == written_and_read(cases, arrays, threads=2)


@pytest.fixture(scope="module")
def faults():
    for blob in specimens.frozen().values():
        specimens.digest(blob)  # to compile here, where nothing is traced
    return json.loads(python("audit.py"))


def test_decoding_kernels_have_no_libm_fast_math_or_fused_operations(faults):
    kernels = faults["kernels"]
    assert {"codebook", "lanes", "mixing", "edges", "text", "numbers", "symbols"} < {
        part for name in kernels for part in name.split(".")
    }
    assert {name: found for name, found in kernels.items() if found} == {}


def test_decoders_take_no_logarithm_or_power_from_numpy_or_python(faults):
    assert {"catalog.py: decode", "exact.py: <module>"} < set(faults["python"])
    assert {name: found for name, found in faults["python"].items() if found} == {}


@pytest.mark.parametrize(
    ("function", "fastmath", "fault"),
    [
        (lambda x: math.log(x), False, "llvm.log.f64"),
        (lambda x: x**0.3, False, "llvm.pow.f64"),
        (lambda x: x * x + 1, {"contract"}, "contract"),
        (lambda x: x * x + 1, True, "fast"),
    ],
)
def test_the_audit_sees_faults_in_kernels(function, fastmath, fault):
    [ir] = audit.ir_of(numba.njit("f8(f8)", fastmath=fastmath)(function))
    assert audit.faults_in_ir(ir) == [fault]


def test_the_audit_sees_faults_in_python():
    source = "y = np.log1p(x) + math.exp(x) + x ** 0.3 + exact.log(x) + 2 ** 8"
    assert list(audit.faults_in_python(ast.parse(source))) == ["np.log1p", "math.exp", "x ** 0.3"]


if __name__ == "__main__":
    print(json.dumps(written_and_read(*pickle.load(sys.stdin.buffer))))
