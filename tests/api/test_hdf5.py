import os
import signal
import sys
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
import xarray

import rcode
from annotated import annotated_cells, assert_same_cells
from processes import python
from rcode.hdf5 import FILTER_ID, Rcode
from rcode_corpora import generators

FROZEN = Path(__file__).parents[1] / "frozen"

PHOTONS = generators.photons(10_000).astype("u2")
PADDED = np.dtype([("a", "u1"), ("b", ">u4", (2,)), ("name", "S3"), ("c", "f8")], align=True)
WIDE = np.dtype([(f"field{index}", ["<i2", ">f4", "?"][index % 3]) for index in range(60)])
DTYPES = [
    *("?", "i1", ">u2", "<i4", ">i8", "f2", ">f4", "f8", "c8", "S5", "V3", np.longdouble),
    *(PADDED, WIDE, [("inner", PADDED, (2,))], h5py.enum_dtype({"off": 0, "on": 1}, ">i2")),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.h5"


def write(path, values, level="default", **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=values, **options, **Rcode(level))


def read(path, index=...):
    with h5py.File(path) as file:
        return file["x"][index]


def first_chunk(path, name="x"):
    with h5py.File(path) as file:
        skipped, blob = file[name].id.read_direct_chunk((0,) * file[name].ndim)
    assert not skipped
    return blob


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("dtype", ["<u2", ">i4"])
def test_a_chunk_is_a_frame_of_its_values(path, dtype, shuffle):
    values = PHOTONS.astype(dtype)
    write(path, values, chunks=(64, 48), shuffle=shuffle)
    chunk = rcode.decompress(first_chunk(path))
    np.testing.assert_array_equal(chunk, values[:64, :48], strict=True)
    np.testing.assert_array_equal(read(path, np.s_[50::3, 40:]), values[50::3, 40:], strict=True)


def test_the_level_is_kept_with_the_dataset(path):
    write(path, np.zeros_like(PHOTONS), "max", chunks=PHOTONS.shape)
    with h5py.File(path, "r+") as file:
        file["x"][...] = PHOTONS
    assert first_chunk(path) == rcode.compress(PHOTONS, level="max")


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "fletcher32": True}], ids=len)
@pytest.mark.parametrize("dtype", DTYPES, ids=lambda dtype: str(dtype)[:20])
def test_every_byte_of_any_element_comes_back(path, dtype, options):
    dtype = np.dtype(dtype)
    raw = np.random.default_rng(0).choice([0, 1, 127, 255], (7, 9, dtype.itemsize)).astype("u1")
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", (7, 9), dtype, chunks=(4, 4), **options, **Rcode())
        dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, raw, dataset.id.get_type())
    assert first_chunk(path)
    with h5py.File(path) as file:
        back = np.empty_like(raw)
        file["x"].id.read(h5py.h5s.ALL, h5py.h5s.ALL, back, file["x"].id.get_type())
    np.testing.assert_array_equal(back, raw)


def test_the_model_sees_the_fields_of_a_compound(path):
    write(path, np.ones(5, PADDED), chunks=(5,))
    fields = rcode.decompress(first_chunk(path)).dtype
    assert [(fields[name].base.str, fields[name].shape) for name in fields.names] == [
        ("|u1", (4,)),
        (">u4", (2,)),
        ("|u1", (4,)),
        ("<f8", ()),
    ]


def test_resizing_many_axes_strings_and_other_filters(path):
    cube = np.arange(2**10).reshape((2,) * 10)
    words = np.array(["", "π", "a longer one"] * 9, h5py.string_dtype())
    with h5py.File(path, "w") as file:
        rows = file.create_dataset(
            "x", (0, 100), "u2", chunks=(16, 64), maxshape=(None, 100), fillvalue=7, **Rcode()
        )
        for end in range(10, 101, 10):
            rows.resize(end + 1, axis=0)
            rows[end - 10 : end] = PHOTONS[end - 10 : end]
            file.flush()
        file.create_dataset("cube", data=cube, chunks=cube.shape, compression=Rcode())
        file.create_dataset("scaled", data=PHOTONS, scaleoffset=0, **Rcode())
        file.create_dataset("words", data=words, **Rcode())
        copied = {"compression": FILTER_ID, "compression_opts": rows._filters[str(FILTER_ID)]}
        file.create_dataset("copied words", data=words, **copied)
        file.create_dataset("copied", data=cube, **copied)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["x"], np.r_[PHOTONS, np.full((1, 100), 7)])
        np.testing.assert_array_equal(file["scaled"], PHOTONS)
        for name in "cube", "copied":
            np.testing.assert_array_equal(file[name], cube)
        for name in "words", "copied words":
            assert file[name].asstr()[...].tolist() == words.tolist()


def test_a_wrong_level_is_refused(path):
    with pytest.raises(ValueError, match="fast"):
        Rcode("fast")
    with h5py.File(path, "w") as file, pytest.raises(ValueError, match="options"):
        file.create_dataset("x", data=PHOTONS, compression=FILTER_ID, compression_opts=(9,))


def test_a_damaged_chunk_is_an_error(path):
    values = PHOTONS[:16, :16]
    write(path, values, chunks=values.shape)
    sound = first_chunk(path)
    flips = [sound[:at] + bytes([sound[at] ^ 16]) + sound[at + 1 :] for at in range(len(sound))]
    others = [rcode.compress(data) for data in (values[1:], PHOTONS, values.tobytes())]
    harmless, messages = [], set()
    with h5py.File(path, "r+", rdcc_nbytes=0) as file:
        for blob in [*flips, sound[:-1], sound[:1], *others]:
            file["x"].id.write_direct_chunk((0, 0), blob)
            try:
                np.testing.assert_array_equal(file["x"], values)  # a coder has a few idle bits
                harmless.append(blob)
            except OSError as error:
                messages.add(str(error))
    assert len(harmless) < 9
    assert set(harmless) <= set(flips)
    assert any("checksum is wrong" in message for message in messages) or sys.gettrace()


@pytest.mark.parametrize(
    ("error", "raised"), [(MemoryError(), OSError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_an_exception_while_writing_is_raised_and_loses_nothing(path, monkeypatch, error, raised):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(rcode, "compress", fail)
    with h5py.File(path, "w", rdcc_nbytes=0) as file:
        dataset = file.create_dataset("x", PHOTONS.shape, "u2", chunks=(50, 50), **Rcode())
        with pytest.raises(raised):
            dataset[...] = PHOTONS
    np.testing.assert_array_equal(read(path), PHOTONS)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # in h5py
def test_a_signal_at_any_moment_gives_no_wrong_values(path):
    class Interrupted(BaseException):
        pass

    def interrupt(*_):
        raise Interrupted

    write(path, PHOTONS, chunks=(20, 20))
    read(path)
    handler, interrupted = signal.signal(signal.SIGALRM, interrupt), 0
    with h5py.File(path, "r+", rdcc_nbytes=0) as file:
        dataset, back = file["x"].id, np.empty_like(PHOTONS)
        for step in range(60):
            try:
                signal.setitimer(signal.ITIMER_REAL, 2e-5 * (step + 1))
                try:
                    transfer = dataset.write if step % 2 else dataset.read
                    transfer(h5py.h5s.ALL, h5py.h5s.ALL, PHOTONS if step % 2 else back)
                finally:
                    signal.setitimer(signal.ITIMER_REAL, 0)
            except (Interrupted, OSError):  # inside a call, Numba makes it a SystemError
                interrupted += 1
            np.testing.assert_array_equal(file["x"], PHOTONS)
    signal.signal(signal.SIGALRM, handler)
    assert interrupted


def test_a_file_that_is_never_closed_is_whole(path):
    script = f"""
import atexit, h5py
atexit.register(lambda: late.write_direct(values))  # runs after rcode's handler
import numpy, rcode.hdf5
file, values = h5py.File({os.fspath(path)!r}, "w"), numpy.arange(9)
x = file.create_dataset("x", data=values, **rcode.hdf5.Rcode())
late = file.create_dataset("late", (9,), int, **rcode.hdf5.Rcode())
"""
    python("-c", script)
    assert rcode.decompress(first_chunk(path)).tolist() == list(range(9))
    with h5py.File(path) as file:
        assert file["late"][...].tolist() == list(range(9))


def test_a_reader_without_rcode_is_told_what_to_install(path):
    write(path, PHOTONS)
    script = f"""
import h5py
dataset = h5py.File({os.fspath(path)!r})["x"]
print(dataset.id.get_create_plist().get_filter(0))
"""
    assert b"install the Python package rcode-codec" in python("-c", script)


def test_xarray_writes_and_reads(path):
    dataset = xarray.Dataset({"x": (("row", "column"), PHOTONS), "name": ("n", ["a", "π"])})
    encoding = {name: dict(Rcode()) for name in dataset.variables}
    dataset.to_netcdf(path, engine="h5netcdf", encoding=encoding)
    assert rcode.decompress(first_chunk(path)).dtype == PHOTONS.dtype
    opened = xarray.load_dataset(path, engine="h5netcdf")
    assert opened.identical(dataset)
    opened.to_netcdf(again := path.with_suffix(".nc"), engine="h5netcdf", encoding=encoding)
    assert xarray.load_dataset(again, engine="h5netcdf").identical(dataset)


def test_anndata_writes_and_reads(path):
    cells = annotated_cells()
    cells.write_h5ad(path, **Rcode())
    assert rcode.decompress(first_chunk(path, "X/data")).dtype == np.float32
    assert_same_cells(anndata.read_h5ad(path), cells)


def test_the_frozen_file_opens():
    with h5py.File(FROZEN / "filter.h5") as file:
        for name in "plain", "shuffled", "scaled":
            np.testing.assert_array_equal(file[name], np.arange(600).reshape(20, 30) % 7)
        assert file["records"]["b"].tolist() == [[index, 2 * index] for index in range(50)]
        assert file["words"].asstr()[...].tolist() == ["", "π"] * 9
