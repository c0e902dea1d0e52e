import json
import pickle
import subprocess
import sys
from pathlib import Path

import anndata
import numcodecs
import numpy as np
import pytest
import scipy.sparse
import xarray
import zarr
import zarr.codecs.numcodecs

import rcode
from annotated import annotated_cells, assert_same_cells
from rcode.zarr import Rcode, RcodeCodec
from rcode_corpora import generators

FROZEN = Path(__file__).parents[1] / "frozen"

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


@every_format
@pytest.mark.parametrize("dtype", [str, zarr.dtype.VariableLengthBytes()])
def test_strings_of_any_length(tmp_path, options, dtype):
    words = np.array([["", "π", "a\0b"], ["cell" * 900, " ", "🧬"]], object)
    words = words if dtype is str else np.vectorize(str.encode, [object])(words)
    shards = (2, 4) if options["zarr_format"] == 3 else None
    zarr.create_array(tmp_path, shape=(2, 3), chunks=(2, 2), shards=shards, dtype=dtype, **options)
    zarr.open_array(tmp_path)[...] = words
    assert zarr.open_array(tmp_path)[...].tolist() == words.tolist()
    assert zarr.open_array(tmp_path).nbytes_stored() < 3600


@pytest.mark.parametrize(
    "chunk", [SQUARE, b"\xff" * 8, b"\1\0\0\0\7\0\0\0abc", b"\1\0\0\0\1\0\0\0\xff"]
)
def test_a_chunk_that_is_not_the_arrays_strings_is_refused(tmp_path, chunk):
    store = zarr.create_array(tmp_path, shape=(1,), dtype=str, **OPTIONS[3])
    store[0] = "abc"
    (tmp_path / "c/0").write_bytes(rcode.compress(chunk))
    with pytest.raises(rcode.FormatError, match="strings"):
        store[...]


FLOATS = np.arange(48, dtype=np.float32).reshape(6, 8) / 4 + 20
INTEGERS = np.arange(48, dtype=np.int32).reshape(6, 8) ** 2
FILTERS = {
    "bitround": (FLOATS, [("BitRound", {"keepbits": 6})]),
    "bitround of doubles": (FLOATS.astype("f8"), [("BitRound", {"keepbits": 30})]),
    "delta": (INTEGERS, [("Delta", {"dtype": "<i4"})]),
    "delta, narrowed": (INTEGERS, [("Delta", {"dtype": "<i4", "astype": "<i2"})]),
    "delta of a view": (INTEGERS, [("Delta", {"dtype": "<u4"})]),
    "scaled": (FLOATS, [("FixedScaleOffset", {"offset": 20, "scale": 4, "astype": "u1"})]),
    "quantized": (FLOATS, [("Quantize", {"digits": 1})]),
    "cast": (FLOATS, [("AsType", {"encode_dtype": "<f2", "decode_dtype": "<f4"})]),
    "packed": (INTEGERS % 3 == 0, [("PackBits", {})]),
    "two": (FLOATS, [("Quantize", {"digits": 1}), ("BitRound", {"keepbits": 6})]),
}
numcodecs_filters = pytest.mark.filterwarnings("ignore:Numcodecs codecs")


@numcodecs_filters
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("shards", [None, (4, 8)])
@pytest.mark.parametrize(("values", "filters"), FILTERS.values(), ids=FILTERS)
def test_under_filters_it_reads_what_zarrs_own_codec_does(values, filters, shards, transposed):
    filters = [getattr(zarr.codecs.numcodecs, name)(**options) for name, options in filters]
    filters[:0] = [zarr.codecs.TransposeCodec(order=(1, 0))] * transposed

    def read_back(serializer):
        options = {"chunks": (2, 4), "shards": shards, "filters": filters, "compressors": None}
        store = zarr.create_array({}, data=values.copy(), serializer=serializer, **options)
        store[1:3, 3] = values[3:5, 3]
        return store[...]

    expected = read_back(zarr.codecs.BytesCodec())
    np.testing.assert_array_equal(read_back(RcodeCodec()), expected, strict=True)
    if not transposed:  # where Zarr itself scrambles what a filter has flattened
        np.testing.assert_allclose(expected[3:], values[3:], rtol=0.01)


@pytest.mark.parametrize(("values", "filters"), FILTERS.values(), ids=FILTERS)
def test_filters_of_format_2(values, filters):
    def read_back(compressor):
        made = [
            getattr(numcodecs, name)(**given | needs_dtype.get(name, {})) for name, given in filters
        ]
        options = {"chunks": (2, 4), "filters": made, "compressors": compressor}
        return zarr.create_array({}, data=values.copy(), zarr_format=2, **options)[...]

    needs_dtype = {name: {"dtype": "<f4"} for name in ("Quantize", "FixedScaleOffset")}
    np.testing.assert_array_equal(read_back(Rcode()), read_back(None), strict=True)


@numcodecs_filters
def test_a_filter_whose_chunks_could_not_be_read_is_refused():
    shrinking = zarr.codecs.numcodecs.Quantize(digits=1, astype="<f2")
    with pytest.raises(ValueError, match="could not read back"):
        zarr.create_array({}, data=FLOATS, filters=[shrinking], **OPTIONS[3])


@numcodecs_filters
def test_stores_of_release_0_1_0_open():
    with zarr.storage.ZipStore(FROZEN / "zarr-0.1.0.zip", mode="r") as store:
        read = {name: array[...] for name, array in zarr.open_group(store, mode="r").arrays()}
    for suffix in ("", "-sharded"):
        np.testing.assert_array_equal(read["plain" + suffix], INTEGERS)
        np.testing.assert_array_equal(read["delta" + suffix], INTEGERS)
        np.testing.assert_array_equal(read["scaled" + suffix], FLOATS)
        # The changelog's way to recover these.
        np.testing.assert_array_equal(read["bitround" + suffix].astype("i4").view("f4"), FLOATS)


def test_one_setting_serves_every_variable_of_a_dataset(tmp_path):
    dataset = xarray.Dataset(
        {"photons": (("y", "x"), PHOTONS[:2, :3]), "note": ((), "π"), "gain": ("y", [np.nan, 2])},
        {"x": np.array(["a", "bb", ""], object), "y": np.arange(2).astype("M8[ns]")},
    )
    codecs = {"serializer": RcodeCodec(), "compressors": None}
    dataset.to_zarr(tmp_path, encoding=dict.fromkeys(dataset.variables, codecs), consolidated=False)
    assert xarray.open_zarr(tmp_path, consolidated=False).identical(dataset)


@pytest.mark.parametrize(
    ("zarr_format", "codecs"),
    [(3, {"serializer": RcodeCodec(), "compressors": None}), (2, {"compressor": Rcode()})],
)
def test_one_setting_serves_every_array_of_an_anndata(tmp_path, zarr_format, codecs):
    cells = annotated_cells()
    group = zarr.open_group(tmp_path, mode="w", zarr_format=zarr_format)
    anndata.io.write_elem(group, "/", cells, dataset_kwargs=codecs)
    assert_same_cells(anndata.read_zarr(tmp_path), cells)
    barcodes = zarr.open_array(tmp_path / "obs" / "_index")
    assert {RcodeCodec(): 3, None: 2}[barcodes.serializer] == zarr_format
    sliced = anndata.io.sparse_dataset(zarr.open_group(tmp_path)["X"])[5:9]
    np.testing.assert_array_equal(sliced.toarray(), cells.X[5:9].toarray())


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (np.zeros(10**6, np.uint16), "the limit is 8"),
        (SQUARE.reshape(4, 1), "metadata says"),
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
