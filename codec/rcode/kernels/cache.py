"""Keeps compiled kernels on disk. Any trouble with it ends in a fresh compile.

Numba's own cache misses edits to a callee in another file, fails where no folder is writable, and
has an index that processes starting together can mix up. Here each kernel has one file, named by a
digest of all that its machine code depends on. The file holds a checksum and then a pickle.
"""

import io
import os
import pickle
import secrets
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
import xxhash
from llvmlite.binding import ffi
from numba.core import caching, compiler, compiler_lock, environment, serialize
from numba.core.runtime import rtsys

from rcode.kernels import compiling, forking, sources

_CHECKSUM_BYTES = 16
# Others may read, so that one account can fill a cache for all.
_FOLDER_MODE = 0o755
_FILE_MODE = 0o644

forking.locks += [compiler_lock.global_compiler_lock._lock, ffi.lib._lock._lock]


def folder() -> Path:
    """Where compiled kernels are kept: never the install, which may be read-only."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "rcode")
    try:
        usual = platformdirs.user_cache_path("rcode")
    except RuntimeError:
        usual = Path()
    if not usual.is_absolute():
        raise FileNotFoundError("there is no home folder for the cache; set NUMBA_CACHE_DIR")
    return usual


def cached(dispatcher: Any) -> Callable[..., Any]:
    """Give a Numba function this cache."""
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _KernelCache(dispatcher.py_func)
    return dispatcher


class _KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        sources.source_of(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache calls `context.refresh()` here, which imports the whole compiler.
        rtsys.initialize(context)
        try:
            saved = _Unpickler(io.BytesIO(_read(self._path(signature, context.codegen())))).load()
            return compiler.CompileResult._rebuild(context, *saved)
        except Exception:
            for listener in compiling.on_compile:
                listener()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            if compiled.library.has_dynamic_globals:
                raise ValueError(f"{self._function.__name__} holds addresses of this process")
            path = self._path(compiled.signature.args, compiled.codegen)
            _write(path, serialize.dumps(compiled._reduce()))
        except Exception as error:
            for listener in compiling.on_unsaved:
                listener(error)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        identity = repr(
            (
                (function.__module__, function.__qualname__, str(signature)),
                (codegen.magic_tuple(), versions, numba.config.BOUNDSCHECK),
                sources.source_digest(function.__module__),
            )
        )
        if sources.UNKNOWN in identity:  # a record's digest is in the signature
            raise ValueError(f"the source of {function.__name__} is missing, or has just changed")
        return folder() / f"{function.__name__}-{xxhash.xxh3_128_hexdigest(identity.encode())}.nbc"


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _environment if found is environment._rebuild_env else found


def _environment(module: str, constants: list[Any], name: str) -> Any:
    """The constants of a function inside a kernel, without importing that function's module.

    Only object mode reads the module's globals. For NumPy's functions the import would bring in
    most of the compiler and SciPy, which takes longer than all else in a short run.
    """
    return environment._rebuild_env(module if module in sys.modules else __name__, constants, name)


def _checksum(path: Path, pickled: bytes) -> bytes:
    """It covers the name, since one kernel's code would crash on another's arguments."""
    return xxhash.xxh3_128_digest(path.name.encode() + pickled)


def _check_writers(path: Path, status: os.stat_result) -> None:
    """Loading a kernel runs it, so only those who could change rcode itself may have written it."""
    if not hasattr(os, "geteuid"):  # Windows keeps a user's cache private by other means
        return
    install = next(place for place in (sources.PACKAGE, *sources.PACKAGE.parents) if place.exists())
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    if is_shared or status.st_uid not in (0, os.geteuid(), install.stat().st_uid):
        raise PermissionError(f"{path} is not used, because other users can write to it")


def _read(path: Path) -> bytes:
    _check_writers(path.parent, path.parent.stat())
    with path.open("rb") as file:
        _check_writers(path, os.fstat(file.fileno()))
        checksum, pickled = file.read(_CHECKSUM_BYTES), file.read()
    if checksum != _checksum(path, pickled):
        raise ValueError(f"{path} is damaged")
    return pickled


def _write(path: Path, pickled: bytes) -> None:
    path.parent.mkdir(_FOLDER_MODE, parents=True, exist_ok=True)
    _check_writers(path.parent, path.parent.stat())
    temporary = path.with_suffix(f".{secrets.token_hex(8)}.tmp")
    try:
        temporary.touch(_FILE_MODE, exist_ok=False)
        temporary.write_bytes(_checksum(path, pickled) + pickled)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
