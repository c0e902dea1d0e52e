import threading
import traceback

import dask.array as da
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster

import rcode
from rcode_corpora import generators

SIDE, CHUNK = 512, 128


def new_store(path, shape, chunks):
    codecs = {"serializer": rcode.zarr.RcodeCodec(), "compressors": None}
    return zarr.create_array(path, shape=shape, chunks=chunks, dtype=np.uint16, **codecs)


def test_workers_that_start_together_with_an_empty_cache_write_read_and_report(tmp_path):
    counts = generators.photons(SIDE * SIDE)
    store, cache = tmp_path / "counts.zarr", tmp_path / "cache"
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
        env={"NUMBA_CACHE_DIR": str(cache)},
    )
    with cluster, Client(cluster):
        da.from_array(counts, CHUNK).to_zarr(new_store(store, counts.shape, (CHUNK, CHUNK)))
        np.testing.assert_array_equal(da.from_zarr(store).compute(), counts)
        report = rcode.dask.report(da.from_zarr(store)).compute()
    assert any(cache.rglob("*.nbc"))
    chunks = list(store.glob("c/*/*"))
    assert len(chunks) == (SIDE // CHUNK) ** 2
    assert report.file_bytes == sum(chunk.stat().st_size for chunk in chunks)


def test_a_report_adds_up_every_chunk_once():
    counts, model = generators.poisson(1000), {"family": "poisson", "predictor": "jeffreys"}
    parts = np.split(counts, 40)  # more than one task adds up
    whole = rcode.dask.report(da.from_array(counts, len(parts[0])), **model).compute()
    reports = [rcode.report(part, **model) for part in parts]
    for figure in "ideal_bits", "model_bits", "coded_bits", "file_bytes", "minimax_bits":
        assert getattr(whole, figure) == pytest.approx(sum(getattr(r, figure) for r in reports))


def test_rcode_starts_no_threads_under_dask_or_zarr(tmp_path, monkeypatch):
    starters, start = set(), threading.Thread.start

    def watched(thread):
        starters.update(frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(None))
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", watched)
    counts = np.zeros(2**25, np.uint16)  # a chunk of several blocks
    counts[::1000] = 1
    rcode.compress(counts, threads=2)
    assert "rcode.api.saving" in starters

    starters.clear()
    store = new_store(tmp_path, counts.shape, counts.shape)
    store[:] = counts
    rcode.dask.report(da.from_zarr(store)).compute()
    numcodecs_codec = rcode.zarr.Rcode()
    numcodecs_codec.decode(numcodecs_codec.encode(counts))
    assert not any(name.startswith("rcode.") for name in starters)
