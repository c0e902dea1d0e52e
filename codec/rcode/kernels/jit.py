"""Numba's options: the decorators for kernels and for what they call.

Importing this module imports Numba, so only modules that hold kernels import it, and the
public API imports those late.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import extending

from rcode.kernels.cache import cached
from rcode.kernels.linking import Callee, KernelCompiler

# No fastmath: every machine must round alike. No parallel: it hangs after a fork.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# For what only kernels call. Numba would otherwise pass a caller's `forceinline` on to its callees.
HELPER_OPTIONS = {**_OPTIONS, "_nrt": False, "forceinline": False}
INLINE_OPTIONS = {**HELPER_OPTIONS, "forceinline": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    return cached(numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function))


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call; LLVM decides whether to inline it.

    It keeps no reference counts, which cost more than most helpers' work, so it must neither
    allocate an array nor return one.
    """
    return _callee(function, HELPER_OPTIONS)


def allocating(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `helper`, for a function that makes or returns arrays."""
    return _callee(function, {**_OPTIONS, "forceinline": False})


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `helper`, but always inlined, so that constant arguments remove branches."""
    return _callee(function, INLINE_OPTIONS)


def _callee(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:
        return function
    return Callee(function, targetoptions={**options, "nopython": True, "no_cpython_wrapper": True})


def by_first_type(bodies: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """For kernels: one function that runs the body for its first argument's NamedTuple class.

    A kernel that calls it is compiled once for each class, with only that body, inlined.
    """

    def dispatch(*arguments: Any) -> Any:
        raise NotImplementedError("only kernels call this")

    register = extending.overload(dispatch, jit_options=INLINE_OPTIONS, strict=False)
    register(lambda first, *others: bodies[first.instance_class])
    return dispatch
