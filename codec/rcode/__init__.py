"""A lossless compressor for bits and counts."""

from importlib import import_module
from typing import Any

from rcode.api import compress, decompress
from rcode.errors import FormatError

# Names that are imported on first use, and their modules. A name that ends its module's path
# stands for the module itself.
_LAZY: dict[str, str] = {
    "dask": "rcode.dask",
    "numcodecs": "rcode.numcodecs",
    "zarr": "rcode.zarr",
}

__all__ = ["FormatError", "compress", "decompress"]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'rcode' has no attribute {name!r}")
    module = import_module(_LAZY[name])
    return module if _LAZY[name] == f"rcode.{name}" else getattr(module, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
