"""Sparse matrices: whole beside pcodec, and by batches of cells beside a backed .h5ad."""

import itertools
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import rcode
from rcode_corpora import timing
from rcode_corpora.timing import Job, Row

GENES = 20_000
BATCH = 1000  # cells
SHALLOW, DEEP = 250, 2500  # counts in a cell
_DISTINCT_BATCHES = 10  # they then recur, too far apart for either codec to notice
_READS = 20


def cells(count: int, depth: int, seed: int = 0) -> Any:
    """Poisson counts of a cell's size times a gene's level, as float32 CSR."""
    from scipy import sparse

    levels = np.cumsum(np.random.default_rng(0).lognormal(0, 1.8, GENES))
    rng = np.random.default_rng(seed + 1)
    rows = np.repeat(
        np.arange(count, dtype=np.int32), rng.poisson(depth * rng.lognormal(0, 0.4, count))
    )
    genes = np.searchsorted(levels, rng.random(rows.size) * levels[-1]).astype(np.int32)
    return sparse.csr_array((np.ones(rows.size, np.float32), (rows, genes)), (count, GENES))


def whole(count: int, depth: int) -> list[Row]:
    """`save` and `load`, beside pcodec on the three arrays in memory."""
    from pcodec import ChunkConfig, standalone

    matrix = cells(count, depth)
    arrays = matrix.data, matrix.indices, matrix.indptr
    packed = [standalone.simple_compress(array, ChunkConfig()) for array in arrays]
    _, peer_seconds = timing.fastest(lambda: list(map(standalone.simple_decompress, packed)))
    with TemporaryDirectory() as folder:
        path = Path(folder, "cells.rcd")

        def save(given: Any) -> Path:
            rcode.save(path, given, threads=1)
            return path

        job = Job(matrix, save, lambda file: rcode.load(file, threads=1), compiles=True)
        ours = timing.run("rcode", job)
    row = {"cells": count, "entries": matrix.nnz, **ours.speeds(matrix.nnz)}
    size, seconds = ours.size / sum(map(len, packed)), ours.decode_seconds / peer_seconds
    return [row | {"size_over_pcodec": size, "load_time_over_pcodec": seconds}]


def batches(count: int, depth: int) -> list[Row]:
    """Cells appended a batch at a time, and batches of neighbouring cells read at random."""
    import anndata
    import h5py

    distinct = [cells(min(BATCH, count), depth, seed) for seed in range(_DISTINCT_BATCHES)]

    def stream() -> Iterator[Any]:
        return itertools.islice(itertools.cycle(distinct), max(count // BATCH, 1))

    rcode.decompress(rcode.compress(distinct[0]))  # compiling is not counted
    with TemporaryDirectory() as folder, h5py.File(Path(folder, "a.h5ad"), "w") as file:
        tracemalloc.start()
        with rcode.ArrayWriter(path := Path(folder, "a.rcd"), threads=1) as writer:
            for batch in stream():
                writer.extend(batch)
        write_peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.reset_peak()
        reader = rcode.ArrayReader(path, threads=1)
        starts = np.random.default_rng(0).integers(max(len(reader) - BATCH, 1), size=_READS)
        reader[starts[-1] : starts[-1] + BATCH]
        read_peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

        options = {"compression": "gzip", "indptr_dtype": np.int64}
        anndata.io.write_elem(file, "X", distinct[0], dataset_kwargs=options)
        for batch in itertools.islice(stream(), 1, None):
            anndata.io.sparse_dataset(file["X"]).append(batch)
        file.flush()
        backed = anndata.io.sparse_dataset(file["X"])
        ours, theirs = (_seconds_a_batch(source, starts) for source in (reader, backed))
        if (reader[starts[0] : starts[0] + BATCH] != backed[starts[0] : starts[0] + BATCH]).nnz:
            raise timing.RoundTripError("rcode and AnnData give different cells")
        size = path.stat().st_size / Path(file.filename).stat().st_size
    row = {"cells": len(reader), "entries": sum(batch.nnz for batch in stream())}
    memory = {"write_peak_MB": write_peak / 1e6, "read_peak_MB": read_peak / 1e6}
    times = {"batch_ms": ours * 1e3, "h5ad_batch_ms": theirs * 1e3}
    return [row | {"size_over_h5ad": size} | memory | times]


def _seconds_a_batch(source: Any, starts: np.ndarray) -> float:
    seconds = []
    for start in starts.tolist():
        before = time.perf_counter()
        source[start : start + BATCH]
        seconds.append(time.perf_counter() - before)
    return float(np.median(seconds))
