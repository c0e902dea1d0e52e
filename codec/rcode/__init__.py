"""A lossless compressor for bits and counts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# First, so that these know of every later import.
from rcode.kernels import forking as _forking  # noqa: F401
from rcode.kernels import sources as _sources  # noqa: F401

# isort: split
from rcode.api.array_reader import ArrayReader
from rcode.api.inspection import info
from rcode.api.loading import decompress, load
from rcode.api.streams import open as open  # not in __all__, where it would hide the built-in
from rcode.errors import FormatError, UnfinishedWarning

if TYPE_CHECKING:
    from rcode.api.array_writer import ArrayWriter
    from rcode.api.saving import compress, save

# Names that are imported on first use, and their modules. A name that ends its module's path
# stands for the module itself.
_LAZY: dict[str, str] = {
    "compress": "rcode.api.saving",
    "save": "rcode.api.saving",
    "ArrayWriter": "rcode.api.array_writer",
    "exact": "rcode.exact",
    "dask": "rcode.dask",
    "hdf5": "rcode.hdf5",
    "numcodecs": "rcode.numcodecs",
    "zarr": "rcode.zarr",
    "report": "rcode.analysis.measuring",
    "rank": "rcode.analysis.pairs",
    "regret": "rcode.analysis.regret",
    "Report": "rcode.analysis.figures",
    "train": "rcode.encoder.named.training",
    "Prior": "rcode.format.prior",
    "Encoder": "rcode.api.stepwise",
    "Decoder": "rcode.api.stepwise",
    "Predictor": "rcode.api.stepwise",
    "Bins": "rcode.api.stepwise",
    "Forecaster": "rcode.api.forecasting",
    "Bernoulli": "rcode.theory.families.bernoulli",
    "Binomial": "rcode.theory.families.binomial",
    "Categorical": "rcode.theory.families.categorical",
    "Poisson": "rcode.theory.families.poisson",
    "Geometric": "rcode.theory.families.geometric",
    "NegativeBinomial": "rcode.theory.families.negative_binomial",
    "Gaussian": "rcode.theory.families.gaussian",
    "Exponential": "rcode.theory.families.exponential",
    "InverseGaussian": "rcode.theory.families.inverse_gaussian",
    "Jeffreys": "rcode.theory.predictors.jeffreys",
    "Tilted": "rcode.theory.predictors.jeffreys",
    "Endpoint": "rcode.theory.predictors.jeffreys",
    "XieBarron": "rcode.theory.predictors.xie_barron",
    "LastStep": "rcode.theory.predictors.last_step",
    "Forward": "rcode.theory.predictors.last_step",
    "Snml": "rcode.theory.predictors.snml",
    "Nml": "rcode.theory.predictors.nml",
}

__all__ = [
    "ArrayReader",
    "ArrayWriter",
    "FormatError",
    "UnfinishedWarning",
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
    globals()[name] = module if _LAZY[name] == f"rcode.{name}" else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
