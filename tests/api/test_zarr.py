import json
import pickle
import subprocess
import sys

import numcodecs
import numpy as np
import pytest
import scipy.sparse
import xarray
import zarr

import rcode
from rcode.zarr import Rcode, RcodeCodec
from rcode_corpora import generators

OPTIONS = {
    2: {"zarr_format": 2, "compressors": Rcode()},
    3: {"zarr_format": 3, "serializer": RcodeCodec(), "compressors": None},
}
SQUARE = np.array([[1, 2], [3, 4]], np.uint16)
PHOTONS = generators.photons(10_000)
CASES = {
    "strided views": (SQUARE, (2, 1)),
    "fortran": (np.asfortranarray(SQUARE), (2, 2)),
    "big-endian": (SQUARE.astype(">u2"), (2, 2)),
    "scalar": (np.array(7), ()),
    "empty": (np.zeros(0, np.uint8), (3,)),
    "no rows": (np.zeros((0, 4), np.uint8), (1, 4)),
    "ragged edges": (PHOTONS, (64, 48)),
    "bits": (generators.volume(4000), (4, 16, 16)),
    "floats": (np.array([1, np.nan, 2.5], np.float32), (2,)),
    "dates": (np.arange(5).astype("M8[s]"), (2,)),
}

every_format = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)


@every_format
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("values", "chunks"), CASES.values(), ids=CASES)
def test_a_store_gives_back_what_was_written(tmp_path, options, order, values, chunks):
    with zarr.config.set({"array.order": order}):
        store = zarr.create_array(
            tmp_path, shape=values.shape, dtype=values.dtype, chunks=chunks, **options
        )
        store[...] = values
        np.testing.assert_array_equal(store[...], values)
    read = zarr.open_array(tmp_path)[...]
    np.testing.assert_array_equal(read, values)
    assert read.dtype.name == values.dtype.name


def test_a_chunk_is_one_frame_of_the_chosen_level(tmp_path):
    options = OPTIONS[3] | {"serializer": RcodeCodec(level="max")}
    zarr.create_array(tmp_path, data=PHOTONS, chunks=PHOTONS.shape, **options)
    assert (tmp_path / "c/0/0").read_bytes() == rcode.compress(PHOTONS, level="max")
    metadata = json.loads((tmp_path / "zarr.json").read_text())
    assert metadata["codecs"] == [{"name": "rcode", "configuration": {"level": "max"}}]
    assert zarr.open_array(tmp_path).serializer == RcodeCodec(level="max")


def test_shards_are_read_and_rewritten_in_part(tmp_path):
    zarr.create_array(tmp_path, data=PHOTONS, chunks=(32, 32), shards=(64, 64), **OPTIONS[3])
    store, expected = zarr.open_array(tmp_path), PHOTONS.copy()
    store[20:70, 30] = expected[20:70, 30] = 9
    np.testing.assert_array_equal(store[10:90:3, 25:40], expected[10:90:3, 25:40])
    np.testing.assert_array_equal(store[...], expected)


@every_format
def test_xarray_writes_and_reads(tmp_path, options):
    encoding = {"chunks": (50, 50), **options}
    zarr_format = encoding.pop("zarr_format")
    dataset = xarray.Dataset({"photons": (("y", "x"), PHOTONS)})
    dataset.to_zarr(
        tmp_path, encoding={"photons": encoding}, zarr_format=zarr_format, consolidated=False
    )
    assert xarray.open_zarr(tmp_path, consolidated=False).identical(dataset)
    chunk = tmp_path / "photons" / {2: "0.0", 3: "c/0/0"}[zarr_format]
    np.testing.assert_array_equal(rcode.decompress(chunk.read_bytes()), PHOTONS[:50, :50])


def test_a_process_that_never_imported_rcode_opens_both_formats(tmp_path):
    for zarr_format, options in OPTIONS.items():
        zarr.create_array(tmp_path / str(zarr_format), data=SQUARE, **options)
    script = "import zarr; print([zarr.open_array(name)[:].tolist() for name in '23'])"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert json.loads(printed) == [SQUARE.tolist()] * 2


def test_both_codecs_pickle_and_keep_their_configuration():
    for codec in RcodeCodec(level="max"), Rcode(level="max"):
        assert pickle.loads(pickle.dumps(codec)) == codec != type(codec)()
    assert numcodecs.get_codec(Rcode(level="max").get_config()) == Rcode(level="max")
    assert RcodeCodec.from_dict({"name": "rcode"}) == RcodeCodec()


@pytest.mark.parametrize("codec", [RcodeCodec, Rcode])
def test_a_wrong_level_is_refused_at_once(codec):
    with pytest.raises(ValueError, match="fast"):
        codec(level="fast")


@pytest.mark.parametrize("shards", [None, (4,)])
def test_strings_of_any_length_are_refused(tmp_path, shards):
    with pytest.raises(ValueError, match="fixed size"):
        zarr.create_array(tmp_path, shape=(4,), chunks=(2,), shards=shards, dtype=str, **OPTIONS[3])


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (np.zeros(10**6, np.uint16), "the limit is 8"),
        (SQUARE.reshape(4), "metadata says"),
        (SQUARE.astype(np.int16), "metadata says"),
        (b"12345678", "metadata says"),
    ],
)
def test_a_chunk_that_is_not_the_arrays_is_refused(tmp_path, chunk, message):
    store = zarr.create_array(tmp_path, data=SQUARE, **OPTIONS[3])
    (tmp_path / "c/0/0").write_bytes(rcode.compress(chunk))
    with pytest.raises(rcode.FormatError, match=message):
        store[...]


def test_a_sparse_matrix_is_no_chunk():
    with pytest.raises(rcode.FormatError, match="sparse"):
        Rcode().decode(rcode.compress(scipy.sparse.csr_array(SQUARE)))


@pytest.mark.parametrize("values", [SQUARE, SQUARE.T, SQUARE[:, :1], SQUARE.astype(">u2")])
def test_decoding_into_a_buffer(values):
    blob = Rcode().encode(values)
    np.testing.assert_array_equal(Rcode().decode(blob), values, strict=True)
    for order in "CF":
        out = np.zeros_like(values, order=order)
        assert Rcode().decode(blob, out=out) is out
        np.testing.assert_array_equal(out, values)
    raw = bytearray(values.nbytes)
    Rcode().decode(blob, out=raw)
    assert raw == values.tobytes(order="A")


def test_bytes_pass_through_numcodecs():
    blob, out = Rcode().encode(b"counts"), bytearray(6)
    Rcode().decode(blob, out=out)
    assert Rcode().decode(blob) == out == b"counts"


@pytest.mark.parametrize("size", [7, 9])
def test_a_buffer_of_the_wrong_size_is_refused_and_left_alone(size):
    out = bytearray(size)
    with pytest.raises(ValueError, match="bytes"):
        Rcode().decode(Rcode().encode(SQUARE), out=out)
    assert not any(out)


def test_numcodecs_writes_no_chunk_that_it_would_not_read(monkeypatch):
    blob = Rcode().encode(SQUARE)
    monkeypatch.setattr(rcode.numcodecs, "MAX_CHUNK_BYTES", SQUARE.nbytes - 1)
    with pytest.raises(ValueError, match="a chunk may hold 7 bytes"):
        Rcode().encode(SQUARE)
    with pytest.raises(rcode.FormatError):
        Rcode().decode(blob)
