"""Mappings, and arrays that lie in other libraries' stores."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import dask.array
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray
import zarr
from scipy import sparse

import rcode
from frames import Pipe, assert_identical, blocks_of, counts, flipped, noise, small_blocks
from rcode.format import catalog

ARRAYS = {"depth": counts(20, 3).T, "π/x": noise(9), "none": counts(0), "": np.array(7)}
MATRIX = sparse.csr_array(counts(9, 8) // 4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "held.rcd"


def assert_holds_all(mapping):
    assert list(mapping) == ["X", *ARRAYS]
    assert type(mapping["X"]) is sparse.csr_array
    assert (mapping["X"] != MATRIX).nnz == 0
    for name, array in ARRAYS.items():
        assert_identical(mapping[name], array)


def test_a_mapping_comes_back_from_any_source(path):
    rcode.save(path, {"X": MATRIX, **ARRAYS})
    blob = path.read_bytes()
    assert blob == rcode.compress(rcode.load(path))
    with path.open("rb") as file:
        from_closed_file = rcode.load(file)
    kept = rcode.load(path)
    for mapping in (kept, from_closed_file, rcode.load(Pipe(blob)), rcode.decompress(blob)):
        assert_holds_all(mapping)
    if os.name == "posix":
        rcode.save(path, {})
        assert len(rcode.load(path)) == 0
    with ThreadPoolExecutor(4) as pool, kept:
        list(pool.map(assert_holds_all, [kept] * 8))
    with pytest.raises(ValueError, match="closed"):
        kept["depth"]


def test_an_entry_is_decoded_only_when_it_is_asked_for(path):
    blob = rcode.compress({"bad": noise(50), "good": counts(5)})
    path.write_bytes(flipped(blob, blocks_of(blob)[1].payload_start))
    mapping = rcode.load(path)
    with mock.patch.object(catalog, "decode", side_effect=AssertionError):
        assert ("bad" in mapping, "other" in mapping, len(mapping)) == (True, False, 2)
    assert_identical(mapping["good"], counts(5))
    with pytest.raises(rcode.FormatError, match="checksum"):
        mapping["bad"]
    with pytest.raises(KeyError):
        mapping["other"]


def test_mappings_and_arrays_load_in_turn():
    file = io.BytesIO(rcode.compress({"a": [1]}) + rcode.compress({"b": [2]}) + rcode.compress([3]))
    first, second, third = (rcode.load(file) for _ in range(3))
    assert (first["a"], second["b"], third) == (1, 2, 3)


def test_every_cut_of_a_mapping_is_refused():
    blob = rcode.compress({"a": noise(3), "b": noise(2)})
    for length in range(len(blob)):
        with pytest.raises(rcode.FormatError, match="cut short"):
            rcode.load(io.BytesIO(blob[:length]))


def test_max_bytes_covers_all_entries():
    blob = rcode.compress({"a": noise(60), "b": noise(60)})
    for read in (rcode.load, lambda file, **limit: rcode.decompress(file.read(), **limit)):
        with pytest.raises(rcode.FormatError, match="limit"):
            read(io.BytesIO(blob), max_bytes=100)


def test_a_mapping_is_restored_as_an_archive():
    restored = rcode.open(io.BytesIO(rcode.compress({"X": MATRIX, **ARRAYS}))).read()
    archive = np.load(io.BytesIO(restored))
    matrix = sparse.load_npz(io.BytesIO(archive["X.npz"]))
    assert_holds_all({"X": matrix, **{name: archive[name] for name in ARRAYS}})


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({1: [1]}, "must be strings"),
        ({"a\0": [1]}, "null"),
        ({"fine": [1], "m": np.ma.masked_less([1, 2], 2)}, "entry 'm'.*mask"),
        ({"outer": {"inner": [1]}}, "do not nest"),
        (xarray.Dataset({"a": ("t", [1])}, {"t": [5]}), "coordinates"),
    ],
)
def test_a_mapping_that_would_lose_data_is_refused(path, mapping, cause):
    path.write_bytes(b"kept")
    with pytest.raises((TypeError, ValueError), match=cause):
        rcode.save(path, mapping)
    assert path.read_bytes() == b"kept"


def test_the_columns_of_a_table_keep_their_dtypes():
    table = pd.DataFrame({"id": [2**53 + 1], "x": [0.5]})
    assert pd.DataFrame(rcode.decompress(rcode.compress(dict(table)))).equals(table)


def in_h5py(array, folder):
    file = h5py.File(folder / "held.h5", "w")
    return file.create_dataset("x", data=array, chunks=(7, *array.shape[1:]))


def in_memmap(array, folder):
    np.save(folder / "held.npy", array)
    return np.load(folder / "held.npy", mmap_mode="r")


STORES = [
    in_h5py,
    in_memmap,
    lambda array, _: zarr.create_array({}, data=array, chunks=(7, *array.shape[1:])),
    lambda array, _: dask.array.from_array(array, chunks=7),
    lambda array, _: rcode.ArrayReader(io.BytesIO(rcode.compress(array))),
]


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("shape", [(400,), (30, 4, 5), (8, 70)])
def test_a_stored_array_is_read_in_parts_and_saved_as_if_in_memory(store, shape, tmp_path):
    array = noise(shape)
    held = store(array, tmp_path)
    sizes, slice_of = [], type(held).__getitem__

    def noting(self, index):
        sizes.append((part := slice_of(self, index)).size)
        return part

    with small_blocks(50):
        with mock.patch.object(type(held), "__getitem__", noting):
            rcode.save(file := io.BytesIO(), held)
        assert file.getvalue() == rcode.compress(array)
    assert max(sizes) <= 140
    assert sum(sizes) == array.size
    with small_blocks(50), rcode.ArrayWriter(file := io.BytesIO()) as writer:
        writer.extend(held)
    assert_identical(rcode.decompress(file.getvalue()), array)


def test_an_h5py_group_keeps_its_enums_and_strings(tmp_path):
    colours = h5py.enum_dtype({"red": 0, "blue": 1}, "u1")
    with h5py.File(tmp_path / "held.h5", "w") as file, small_blocks(8):
        file.create_dataset("colours", data=np.arange(40) % 2, dtype=colours, chunks=(7,))
        file["names"] = np.array([b"a", b"bc"])
        restored = rcode.decompress(rcode.compress(file))
        for name, dataset in file.items():
            assert_identical(restored[name], dataset[:])
            assert restored[name].dtype.metadata == dataset.dtype.metadata


def test_a_mask_in_a_large_dask_array_is_refused():
    masked = dask.array.ma.masked_less(dask.array.arange(99, chunks=9), 5)
    with small_blocks(8), pytest.raises(TypeError, match="mask"):
        rcode.compress(masked)


def test_a_private_memmap_keeps_its_changes(tmp_path):
    np.save(tmp_path / "held.npy", noise(9000))
    changed = np.load(tmp_path / "held.npy", mmap_mode="c")
    changed[:] = 7
    with small_blocks(4000):
        assert (rcode.decompress(rcode.compress(changed)) == 7).all()
    assert (changed == 7).all()
