"""A child can use rcode whatever the parent's other threads were doing with it."""

import os

import pytest

from processes import python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

FORK = """
import os, signal, threading, time
import numpy as np
import rcode

def in_child(check):
    if not (child := os.fork()):
        signal.alarm(300)  # ends a child that hangs
        os._exit(0 if check() else 1)
    assert os.waitpid(child, 0)[1] == 0
"""
# Each step lingers where it holds a lock, and the fork comes just then.
STEPS = """
import functools, sys, types
reached = threading.Event()

def linger():
    reached.set()
    time.sleep(0.2)
    return True

class Lazy:
    value = functools.cached_property(lambda _: linger())

def importing():
    import lingering
    return lingering.double

def compiling():
    from rcode.kernels.compiling import on_compile
    on_compile.append(linger)
    return importing()(2) == 4

for step in (importing, compiling, lambda: Lazy().value):
    in_rcode = eval("lambda: step()", {"__name__": "rcode.example", "step": step})
    reached.clear()
    (thread := threading.Thread(target=in_rcode)).start()
    reached.wait()
    in_child(step)
    thread.join()
"""
LINGERING = """
import __main__
__main__.linger()
from rcode.kernels.jit import kernel

@kernel
def double(x):
    return 2 * x
"""


def test_a_fork_waits_for_an_import_a_compile_and_a_cached_property(tmp_path):
    (tmp_path / "lingering.py").write_text(LINGERING)
    script = f"import sys; sys.path.append({str(tmp_path)!r})" + FORK + STEPS + "print('done')"
    assert python("-c", script, NUMBA_CACHE_DIR=str(tmp_path)).strip() == b"done"


def test_a_fork_while_a_writers_threads_start(tmp_path):
    script = f"""{FORK}
frames = np.random.default_rng(0).integers(0, 9, (110, 512, 512), np.uint16)
with rcode.ArrayWriter({str(tmp_path / "frames.rcd")!r}, threads=2) as writer:
    writer.extend(frames)
    in_child(lambda: np.array_equal(rcode.decompress(rcode.compress(frames[:2])), frames[:2]))
print(np.array_equal(rcode.load({str(tmp_path / "frames.rcd")!r}), frames))
"""
    assert python("-c", script).strip() == b"True"
