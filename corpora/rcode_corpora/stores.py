"""rcode inside HDF5, Zarr and AnnData, beside the codecs that people use there."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import rcode
from rcode_corpora import timing
from rcode_corpora.samples import Sample
from rcode_corpora.timing import Job, Row

SIDE = 256  # of a square chunk
_COLOURS = 4  # a last axis of at most this length holds a pixel's channels
_BATCH_CELLS = 1000


def on_disk(given: Any, path: Path, save: Callable, load: Callable, expected: Any = None) -> Job:
    def write(given: Any) -> Path:
        save(path, given)
        return path

    return Job(given, write, load, expected, compiles=True)


def tiles(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Chunks of SIDE × SIDE pixels, or of as many values where the array is narrower."""
    if len(shape) > 2 and shape[-1] <= _COLOURS:
        return (*tiles(shape[:-1]), shape[-1])
    chunks = [min(shape[-1], SIDE if len(shape) > 1 else SIDE**2)]
    for length in reversed(shape[:-1]):
        chunks.insert(0, min(length, SIDE**2 // math.prod(chunks)))
    return tuple(chunks)


def _frames(shape: tuple[int, ...]) -> tuple[int, ...]:
    axes = 3 if shape[-1] <= _COLOURS else 2
    return (1,) * len(shape[:-axes]) + shape[-axes:]


def _rows(label: Row, jobs: dict[str, Job]) -> list[Row]:
    """rcode's figures beside each peer's."""
    timings = {name: timing.run(name, job) for name, job in jobs.items()}
    ours = timings.pop("rcode")
    return [
        {
            **label,
            "peer": peer,
            "bytes": ours.size,
            "size_ratio": ours.size / theirs.size,
            "write_speedup": theirs.encode_seconds / ours.encode_seconds,
            "read_speedup": theirs.decode_seconds / ours.decode_seconds,
        }
        for peer, theirs in timings.items()
    ]


def hdf5(sample: Sample, chunking: str) -> list[Row]:
    import h5py
    import hdf5plugin

    if not isinstance(values := sample.load(), np.ndarray) or values.ndim < 2 or not values.size:
        return []
    chunks = (tiles if chunking == "tiles" else _frames)(values.shape)
    filters = {
        "rcode": rcode.hdf5.Rcode(),
        "gzip": {"compression": "gzip", "shuffle": True},
        "bitshuffle-lz4": hdf5plugin.Bitshuffle(),
        "blosc2": hdf5plugin.Blosc2("zstd", 5, hdf5plugin.Blosc2.BITSHUFFLE),
        "zstd": hdf5plugin.Zstd(),
    }

    def save(options: Any, path: Path, values: np.ndarray) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=values, chunks=chunks, **options)

    def load(path: Path) -> np.ndarray:
        with h5py.File(path) as file:
            return file["x"][...]

    with TemporaryDirectory() as folder:
        jobs = {
            name: on_disk(values, Path(folder, name), partial(save, options), load)
            for name, options in filters.items()
        }
        return _rows({"store": "hdf5", "array": sample.name, "chunks": str(chunks)}, jobs)


def zarr_jobs(values: np.ndarray, folder: Path) -> dict[str, Job]:
    import zarr
    from zarr.codecs.numcodecs import PCodec

    class ContiguousPCodec(PCodec, codec_name="pcodec"):  # type: ignore[call-arg]
        """pcodec refuses the strided views that Zarr cuts from an array."""

        async def _encode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
            return await super()._encode_single(chunk_data.copy(), chunk_spec)

    def save(serializer: Callable, path: Path, values: np.ndarray) -> None:
        codecs = {"serializer": serializer(), "compressors": None}
        zarr.create_array(path, data=values, chunks=tiles(values.shape), overwrite=True, **codecs)

    warnings.filterwarnings("ignore", "Numcodecs codecs are not in the Zarr version 3")
    serializers = {"rcode": rcode.zarr.RcodeCodec, "pcodec": ContiguousPCodec}
    return {
        name: on_disk(
            values, folder / name, partial(save, codec), lambda path: zarr.open(path)[...]
        )
        for name, codec in serializers.items()
    }


def takes_pcodec(values: Any) -> bool:
    """numcodecs gives pcodec no values of 8 bits."""
    is_array = isinstance(values, np.ndarray) and values.ndim and values.size
    return bool(is_array and values.dtype.kind in "iuf" and values.itemsize > 1)


def zarr(sample: Sample) -> list[Row]:
    if not takes_pcodec(values := sample.load()):
        return []
    values = np.asarray(values)
    with TemporaryDirectory() as folder:
        label = {"store": "zarr", "array": sample.name, "chunks": str(tiles(values.shape))}
        return _rows(label, zarr_jobs(values, Path(folder)))


def anndata(sample: Sample) -> list[Row]:
    """A table of mostly zeros as cells and genes. Reading takes a batch of cells."""
    import anndata
    import h5py
    import scipy.sparse
    import zarr

    values = sample.load()
    if np.ndim(values) != 2 or 2 * np.count_nonzero(values) >= np.size(values):
        return []
    cells = anndata.AnnData(scipy.sparse.csr_matrix(values, dtype=np.float32))

    def save_zarr(path: Path, cells: Any) -> None:
        codecs = {"serializer": rcode.zarr.RcodeCodec(), "compressors": None}
        anndata.io.write_elem(zarr.open_group(path, mode="w"), "/", cells, dataset_kwargs=codecs)

    def batch_of(group: Any) -> Any:
        return anndata.io.sparse_dataset(group["X"])[:_BATCH_CELLS]

    def load_h5ad(path: Path) -> Any:
        with h5py.File(path) as file:
            return batch_of(file)

    ways: dict[str, tuple[Callable, Callable]] = {
        "rcode": (save_zarr, lambda path: batch_of(zarr.open_group(path, mode="r"))),
        "gzip .h5ad": (lambda path, cells: cells.write_h5ad(path, compression="gzip"), load_h5ad),
    }
    with TemporaryDirectory() as folder:
        jobs = {
            name: on_disk(cells, Path(folder, name), *way, cells.X[:_BATCH_CELLS])
            for name, way in ways.items()
        }
        return _rows({"store": "anndata", "array": sample.name}, jobs)
