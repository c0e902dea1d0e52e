"""Compiling a kernel as one unit changes no result, and nothing for other users of Numba."""

import gc

import numba
import numpy as np
import pytest
from numba.core import errors, registry

from rcode.kernels import jit, vector


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


def test_a_helper_is_compiled_once_for_all_constants_and_has_no_machine_code():
    scaled = jit.helper(lambda value, factor: value * factor)
    assert jit.kernel(lambda value: scaled(value, 2) + scaled(value, 3) + scaled(1, 4))(10) == 54
    [compiled] = scaled.overloads.values()
    assert compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name) == 0


def test_a_body_that_needs_a_constant_gets_it():
    last = jit.inline(lambda array, width: vector.lane(vector.load(array, 0, width), width - 1))
    passed_on = jit.inline(lambda array, width: last(array, width))
    field = jit.helper(lambda fields, index: fields[index])
    kernel = jit.kernel(lambda array: (passed_on(array, 4), last(array, 8), field((1, 0.5), 1)))
    assert kernel(np.arange(8)) == (3, 7, 0.5)


def test_a_helper_reaches_its_python_constants(capsys):
    say = jit.helper(lambda value: print("value", value))
    jit.kernel(lambda value: say(value))(7)
    assert capsys.readouterr().out == "value 7\n"


def test_a_kernel_calls_one_that_comes_from_the_cache():
    def double(value):
        return 2 * value

    assert jit.kernel(double)(1) == 2
    loaded = jit.kernel(double)
    assert jit.kernel(lambda value: loaded(value) + 1)(4) == 9
    assert loaded(5) == 10
    assert loaded.stats.cache_hits


def test_others_can_use_what_numba_compiled_for_a_kernel():
    def total(size):
        return np.ones(max(size, 2)).sum()

    assert jit.kernel(total)(5) == 5
    assert numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(total)(6) == 6
    assert numba.cfunc("f8(i8)", error_model="numpy")(total).ctypes(7) == 7


@pytest.mark.parametrize("is_collecting", [False, True])
def test_a_failed_compile_leaves_numba_and_the_collector_as_they_were(is_collecting):
    wrong = jit.helper(lambda value: value.missing)
    (gc.enable if is_collecting else gc.disable)()
    try:
        with pytest.raises(errors.TypingError, match="missing"):
            jit.kernel(lambda: wrong(1))()
        assert gc.isenabled() == is_collecting
    finally:
        gc.enable()
    assert "resolve_function_type" not in vars(registry.cpu_target.typing_context)
    assert "_library_class" not in vars(registry.cpu_target.target_context.codegen())
