"""Every writer stores data exactly, or refuses it."""

import collections
import io

import dask.array
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import xarray

import rcode
from frames import assert_identical, counts, npy_bytes

BIG = 2**53 + 1
MASKED = np.ma.masked_less([1, 2], 2)
COLOURS = np.dtype("u1", metadata={"enum": {"red": 0, "grün": 1}})


def by_compress(data):
    return rcode.compress(data)


def by_save(data):
    rcode.save(file := io.BytesIO(), data)
    return file.getvalue()


def by_rows(data):
    with rcode.ArrayWriter(file := io.BytesIO()) as writer:
        writer.extend(data)
    return file.getvalue()


def by_numcodecs(data):
    return rcode.numcodecs.Rcode().encode(data)


WRITERS = [by_compress, by_save, by_rows]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (MASKED, "mask"),
        ([MASKED, MASKED], "mask"),
        ([[[1, 2], MASKED]], "mask"),
        (collections.deque([MASKED]), "mask"),
        ([1.0, np.ma.masked], "mask"),
        (dask.array.from_array(MASKED, asarray=False), "mask"),
        ([BIG, 0.5], "would change"),
        ([(BIG, 1), (2, np.nan)], "would change"),
        ([2**63 + 1, -1], "would change"),
        ([np.array([BIG]), np.array([0.5])], "would change"),
        ([np.int64(2**63 - 1), np.uint64(1)], "would change"),
        ([1, "a"], "would change"),
        ([b"ends\0"], "would change"),
        ([np.datetime64("3000"), np.datetime64(1, "ns")], "would change"),
        ([np.zeros(1, COLOURS), np.zeros(1, "u2")], "would change"),
        (PIL.Image.new("P", (2, 2), (1, 2, 3)), "more than its values"),
        ([2**64], "Python objects"),
        ([[1], [2, 3]], "differ in shape"),
        (pd.DataFrame({"id": [BIG], "x": [0.5]}), "to_records"),
        (pd.Series([BIG, None], dtype="Int64"), "missing"),
        (pd.DataFrame({"id": pd.array([1, None], "Int64")}), "missing"),
        (pd.Series([1, 2], dtype="category"), "categories"),
        (pd.Series(pd.date_range("2020", periods=2, tz="UTC")), "Python objects"),
        (np.zeros(2, np.dtype("u1", metadata={"unit": object()})), "drop_metadata"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_what_would_change_is_refused(write, data, cause):
    with pytest.raises(TypeError, match=cause):
        write(data)


def test_the_other_ways_in_refuse_a_mask():
    for write in (by_numcodecs, rcode.ArrayWriter(io.BytesIO()).append):
        with pytest.raises(TypeError, match="mask"):
            write(MASKED)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    "data",
    [
        [1, BIG],
        [[1, 0.5], (np.nan, 2**53)],
        range(5),
        ["a", "bc"],
        [np.uint8(1), np.uint8(2)],
        [np.arange(2), [0.5, np.float32(0.1)]],
        pd.Series([1, BIG]),
        pd.Series([1, BIG], dtype="Int64"),
        pd.Series([1, np.nan]),
        pd.DataFrame({"n": [1, 2], "x": [0.5, np.nan]}),
        xarray.DataArray(counts(3, 4)),
    ],
    ids=lambda data: type(data).__name__,
)
def test_what_numpy_converts_exactly_is_taken(write, data):
    assert_identical(rcode.decompress(write(data)), np.asarray(data))


@pytest.mark.parametrize("write", [*WRITERS, by_numcodecs])
@pytest.mark.filterwarnings("error")
def test_a_dtype_keeps_its_metadata(write):
    values = (counts(600) % 2).astype(COLOURS)
    blob = write(values)
    assert rcode.decompress(blob).dtype.metadata == COLOURS.metadata
    assert rcode.open(io.BytesIO(blob)).read() == npy_bytes(values.view("u1"))
    records = np.ones(3, [("n", ">u2"), ("inner", [(("title", "colours"), COLOURS, (2,))])])
    restored = rcode.decompress(write(records))
    assert_identical(restored, records)
    assert restored["inner"]["colours"].dtype.metadata == COLOURS.metadata


@pytest.mark.parametrize("write", [*WRITERS, by_numcodecs])
@pytest.mark.parametrize("align", [False, True])
def test_fields_that_were_left_out_do_not_reach_the_file(write, align):
    fields = np.dtype([("age", "u1"), ("secret", "S3"), ("zip", "u4")], align=align)
    records = np.array([(age, b"HIV", 1000 + age) for age in range(50)], fields)
    chosen = records[["age", "zip"]]
    nested = chosen.view([("pair", chosen.dtype, (2,))])
    for given in (chosen, chosen[::2], chosen.reshape(5, 10).T, nested):
        restored = rcode.decompress(write(given))
        assert restored.dtype == given.dtype
        assert np.array_equal(restored, given)
        assert b"HIV" not in restored.ravel("K").view("u1").tobytes()
    assert (records["secret"] == b"HIV").all()


def test_the_padding_in_a_npy_file_is_kept():
    data = npy_bytes(np.zeros(4, np.dtype("u1,u4", align=True)))[:-32] + bytes(range(32))
    assert rcode.decompress(rcode.compress(data)) == data
