"""Digests of the source that a kernel is compiled from.

Python keeps no source of the modules that it has run, and an upgrade can replace the files under
a running process. So their state is noted as `rcode` is imported, and a file that has changed since
is never taken for the code that runs.
"""

import contextlib
import functools
import hashlib
import os
import re
import sys
from pathlib import Path
from typing import Any

UNKNOWN = "unknown_source"
PACKAGE = Path(__file__).parent.parent

_IMPORT = re.compile(r"^from (rcode[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# What these hold never reaches machine code.
_IRRELEVANT = {"rcode", "rcode.kernels.cache", "rcode.kernels.forking", "rcode.kernels.sources"}
_ARCHIVE: str | None = getattr(__spec__.loader, "archive", None)  # if rcode is in a zip file


def _state(path: str) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116 (a Path for each file would slow the import)
    return status.st_mtime_ns, status.st_size


def _states() -> dict[str, tuple[int, int]]:
    walk = os.walk(PACKAGE)
    paths = (
        root + os.sep + name for root, _, names in walk for name in names if name[-3:] == ".py"
    )
    states = {}
    for path in [_ARCHIVE] if _ARCHIVE else paths:
        with contextlib.suppress(OSError):
            states[os.path.normpath(path)] = _state(path)
    return states


_STATES_AT_IMPORT = _states()


@functools.cache
def source_digest(module: str) -> str:
    """A digest of `module` and of every rcode module that it imports, however indirectly.

    It is UNKNOWN if the source of any of them is.
    """
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and name in sys.modules and name not in _IRRELEVANT:
            if (source := source_of(name)) is None:
                return UNKNOWN
            sources[name] = source
            pending += _imported_names(source)
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:32]


@functools.cache
def source_of(name: str) -> bytes | None:
    """The source of a loaded module. For one outside rcode, first call this while it loads."""
    module: Any = sys.modules.get(name)
    try:
        source = module.__loader__.get_data(module.__file__)
        if name.startswith("rcode."):
            path = os.path.normpath(_ARCHIVE or module.__file__)
            if _state(path) != _STATES_AT_IMPORT.get(path):
                return None
    except (AttributeError, OSError, ImportError, EOFError):  # no file, or no longer that file
        return None
    return source


@functools.cache
def _imported_names(source: bytes) -> list[str]:
    """The names that `source` imports from rcode, some of which are modules."""
    imported = []
    for package, names in _IMPORT.findall(source.decode(errors="replace")):
        imported += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    return imported
