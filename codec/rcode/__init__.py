"""A lossless compressor for bits and counts."""

from importlib import import_module
from typing import Any

from rcode.api import compress, decompress
from rcode.array_reader import ArrayReader
from rcode.array_writer import ArrayWriter
from rcode.errors import FormatError
from rcode.files import load, save
from rcode.inspection import info
from rcode.streams import open as open  # not in __all__, where it would hide the built-in

# Names that are imported on first use, and their modules. A name that ends its module's path
# stands for the module itself.
_LAZY: dict[str, str] = {
    "dask": "rcode.dask",
    "numcodecs": "rcode.numcodecs",
    "zarr": "rcode.zarr",
    "report": "rcode.analysis.measuring",
    "rank": "rcode.analysis.named",
    "regret": "rcode.analysis.regret",
    "Report": "rcode.analysis.figures",
    "Encoder": "rcode.stepwise",
    "Decoder": "rcode.stepwise",
    "Predictor": "rcode.stepwise",
    "Bins": "rcode.stepwise",
    "Forecaster": "rcode.forecasting",
    "Bernoulli": "rcode.families.bernoulli",
    "Binomial": "rcode.families.binomial",
    "Categorical": "rcode.families.categorical",
    "Poisson": "rcode.families.poisson",
    "Geometric": "rcode.families.geometric",
    "NegativeBinomial": "rcode.families.negative_binomial",
    "Gaussian": "rcode.families.gaussian",
    "Exponential": "rcode.families.exponential",
    "InverseGaussian": "rcode.families.inverse_gaussian",
    "Jeffreys": "rcode.predictors.jeffreys",
    "Tilted": "rcode.predictors.jeffreys",
    "Endpoint": "rcode.predictors.jeffreys",
    "XieBarron": "rcode.predictors.xie_barron",
    "LastStep": "rcode.predictors.last_step",
    "Forward": "rcode.predictors.last_step",
    "Snml": "rcode.predictors.snml",
    "Nml": "rcode.predictors.nml",
}

__all__ = [
    "ArrayReader",
    "ArrayWriter",
    "FormatError",
    "compress",
    "decompress",
    "info",
    "load",
    "save",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("rcode-codec")
    if name not in _LAZY:
        raise AttributeError(f"module 'rcode' has no attribute {name!r}")
    module = import_module(_LAZY[name])
    return module if _LAZY[name] == f"rcode.{name}" else getattr(module, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
