"""All policy on compiling: Numba's options and the cache of compiled kernels.

Importing this module imports Numba, so only modules that hold kernels import it, and the
public API imports those late.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba import extending
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from rcode.kernels.compiling import on_compile

# No fastmath: every machine must round alike. No parallel: it hangs after a fork.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# For what only kernels call. Numba would otherwise pass a caller's `forceinline` on to its callees.
HELPER_OPTIONS = {**_OPTIONS, "_nrt": False, "forceinline": False}
INLINE_OPTIONS = {**HELPER_OPTIONS, "forceinline": True}
_IMPORT = re.compile(r"^from (rcode[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call; LLVM decides whether to inline it.

    It keeps no reference counts, which cost more than most helpers' work, so it must neither
    allocate an array nor return one.
    """
    return numba.njit(no_cpython_wrapper=True, **HELPER_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `helper`, but always inlined, so that constant arguments remove branches."""
    return numba.njit(no_cpython_wrapper=True, **INLINE_OPTIONS)(function)


def by_first_type(bodies: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """For kernels: one function that runs the body for its first argument's NamedTuple class.

    A kernel that calls it is compiled once for each class, with only that body, inlined.
    """

    def dispatch(*arguments: Any) -> Any:
        raise NotImplementedError("only kernels call this")

    register = extending.overload(dispatch, jit_options=INLINE_OPTIONS, strict=False)
    register(lambda first, *others: bodies[first.instance_class])
    return dispatch


def cache_folder() -> Path:
    """Where compiled kernels are kept: never the install, which may be read-only."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen, "rcode") if chosen else platformdirs.user_cache_path("rcode")


class _KernelCache(caching.NullCache):
    """One file a kernel, named by a digest of all that its machine code depends on.

    Numba's own cache misses edits to a callee in another file, fails where no folder is
    writable, and has an index that processes starting together can mix up.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        identity = (
            function.__module__,
            str(signature),
            codegen.magic_tuple(),
            (sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK),
            source_digest(function.__module__),
        )
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        return cache_folder() / f"{function.__name__}-{digest}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache calls `context.refresh()` here, which imports the whole compiler.
        rtsys.initialize(context)
        try:
            saved = pickle.loads(self._path(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            for listener in on_compile:
                listener()
            return None
        return compiler.CompileResult._rebuild(context, *saved)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return
        path = self._path(compiled.signature.args, compiled.codegen)
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, path.name)
                draft.write_bytes(serialize.dumps(compiled._reduce()))
                draft.replace(path)


@functools.cache
def source_digest(module: str) -> str:
    """A digest of `module` and of every rcode module that it imports, however indirectly."""
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and name in sys.modules and name != "rcode":
            sources[name], imported = _source_of(name)
            pending += imported
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:32]


@functools.cache
def _source_of(module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the names that it imports, some of which are modules."""
    source = Path(inspect.getfile(sys.modules[module])).read_bytes()
    imported = []
    for package, names in _IMPORT.findall(source.decode()):
        imported += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return source, imported
