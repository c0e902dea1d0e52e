from click.testing import CliRunner

from processes import python
from rcode_cli import compile as compiling
from rcode_cli import main

# Every kernel that a process needs is looked up once, so any later look-up is one that was missed.
AFTERWARDS = """
import delivered, rcode, specimens
from rcode.kernels import cache
from rcode_cli import main

main.rcode(["compile", "--family", "poisson", "-q"], standalone_mode=False)
load = cache._KernelCache.load_overload
def tell(self, signature, context):
    print(name, "needs", self._function.__module__, self._function.__name__, signature)
    return load(self, signature, context)
cache._KernelCache.load_overload = tell

for name, data, write in specimens.specimens():
    if write is rcode.compress:
        rcode.decompress(write(data))
for name, (data, _) in delivered.files().items():
    rcode.decompress(rcode.compress(data))
for name, generator in specimens.make.GENERATORS.items():
    for dtype in "i1", ">u2", "u8", "f4":
        rcode.decompress(rcode.compress(generator(70_000, seed=1).astype(dtype)))
name = "poisson"
rcode.decompress(rcode.compress(specimens.make.photons(999), family="poisson"))
"""


def test_nothing_compiles_afterwards():
    assert python("-c", AFTERWARDS).decode() == ""


def test_a_cache_that_cannot_be_written_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    script = """
import sys
from rcode.kernels.jit import kernel
from rcode_cli import compile_samples, main
compile_samples.SAMPLES[:] = [lambda: [kernel(lambda: 1)()]]
sys.stderr = sys.stdout
print(main.rcode(["compile"], standalone_mode=False))
"""
    said = python("-c", script, NUMBA_CACHE_DIR=str(tmp_path / "file")).decode()
    assert said.startswith("rcode: the kernels cannot be kept in")
    assert said.split()[-1] == "1"


def test_the_options_choose_the_pairs():
    def chosen(*options):
        return [tuple(pair.values()) for pair in compiling._pairs(*options)]

    assert chosen(("poisson", "gaussian:sigma=2"), ()) == [("poisson",), ("gaussian:sigma=2",)]
    assert chosen(("all",), ("endpoint",)) == [("inverse-gaussian", "endpoint")]
    assert len(chosen(("all",), ())) == 9
    assert ("bernoulli", "xie-barron") in chosen(("bernoulli",), ("all",))
    assert "needs --family" in CliRunner().invoke(main.rcode, "compile --predictor nml").output
