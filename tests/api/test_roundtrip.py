import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import rcode
from frames import assert_identical, counts, noise, npy_bytes, small_blocks

EXAMPLES = settings(max_examples=200, deadline=None, derandomize=True, database=None)

NUMBERS = hnp.boolean_dtypes() | hnp.integer_dtypes() | hnp.unsigned_integer_dtypes()
LAYOUTS = [
    lambda array: array,
    lambda array: array.T,
    lambda array: np.flip(array),
    lambda array: np.moveaxis(array, 0, -1) if array.ndim else array,
    lambda array: array[..., ::2] if array.ndim else array,
    lambda array: np.broadcast_to(array, (3, *array.shape)),
]


@st.composite
def arrays(draw, dtypes):
    dtype = draw(dtypes)
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=9))
    if draw(st.booleans()):
        array = draw(hnp.arrays(dtype, shape))  # long runs, and extreme values
    elif dtype.kind in "biuf":
        array = np.asarray(counts(*shape, seed=draw(st.integers(0, 9))) // 2).astype(dtype)
    else:
        array = np.zeros(shape, dtype)
    array.flags.writeable = False
    return np.asarray(draw(st.sampled_from(LAYOUTS))(array))


@EXAMPLES
@given(
    arrays(NUMBERS | hnp.nested_dtypes(max_leaves=3)),
    st.sampled_from([17, 64, 2**24]),
    st.integers(1, 3),
)
def test_any_array_comes_back_and_threads_change_nothing(array, block_values, threads):
    before = array.tobytes()
    with small_blocks(block_values):
        blob = rcode.compress(array, threads=threads)
        assert blob == rcode.compress(array, threads=1)
    restored = rcode.decompress(blob, threads=threads)
    assert_identical(restored, array)
    assert restored.flags.writeable
    assert array.tobytes() == before


@settings(EXAMPLES, max_examples=40)
@given(arrays(NUMBERS), st.sampled_from([300, 2**24]), st.integers(1, 2))
def test_numbers_come_back_at_the_max_level(array, block_values, threads):
    with small_blocks(block_values):
        blob = rcode.compress(array, level="max", threads=threads)
    assert_identical(rcode.decompress(blob, threads=threads), array)


@EXAMPLES
@given(st.binary(), st.sampled_from([bytes, bytearray, memoryview]))
def test_any_bytes_come_back(data, kind):
    restored = rcode.decompress(rcode.compress(kind(data)))
    assert type(restored) is bytes
    assert restored == data


@settings(EXAMPLES, max_examples=100)
@given(arrays(hnp.scalar_dtypes()), st.integers(0, 400), st.binary(max_size=9))
def test_a_npy_file_comes_back_even_if_cut_or_extended(array, cut, trailer):
    whole = npy_bytes(array)
    with small_blocks(50):
        for data in (whole, whole[: max(len(whole) - cut, 0)], whole + trailer):
            assert rcode.decompress(rcode.compress(data)) == data


@pytest.mark.parametrize("length", [999, 1000, 1001, 1999, 2000, 2001])
def test_lengths_around_block_edges(length):
    with small_blocks(1000):
        blob = rcode.compress(counts(length))
    assert len(rcode.info(blob).blocks) == -(-length // 1000)
    assert_identical(rcode.decompress(blob), counts(length))


def test_fortran_order_is_kept():
    array = np.asfortranarray(counts(2, 3))
    restored = rcode.decompress(rcode.compress(array))
    assert restored.flags.f_contiguous
    assert_identical(restored, array)


def test_booleans_keep_bytes_other_than_0_and_1():
    array = (counts(40, 50) * 85).astype(np.uint8).view(bool)
    assert_identical(rcode.decompress(rcode.compress(array)), array)
    assert rcode.decompress(rcode.compress(npy_bytes(array))) == npy_bytes(array)


@pytest.mark.parametrize("step", [1, 2])
def test_mixed_byte_orders_are_kept_and_padding_is_zeros(step):
    dtype = np.dtype([("a", "u1"), ("b", ">u4", (2,)), ("c", "<f8")], align=True)
    raw = noise((100, dtype.itemsize))
    restored = rcode.decompress(rcode.compress(raw.view(dtype)[::step, 0]))
    assert restored.dtype == dtype
    raw[:, np.r_[1:4, 12:16]] = 0
    assert restored.view(np.uint8).tobytes() == raw[::step].tobytes()


@pytest.mark.parametrize("dtype", ["g", "G", "V0", "V3", ">U2", ">m8[ms]", [("é", "u1")]])
def test_unusual_dtypes(dtype):
    array = np.ndarray((5, 4), dtype, noise(640))
    assert_identical(rcode.decompress(rcode.compress(array)), array)


def test_unaligned_values():
    array = np.frombuffer(b"\0" + counts(5000).tobytes(), np.uint16, offset=1)
    assert_identical(rcode.decompress(rcode.compress(array)), array)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.array([None]), "Python objects"),
        (np.zeros(2, [("a", object)]), "Python objects"),
        (np.array(["a"], np.dtypes.StringDType()), "Python objects"),
        (np.ma.masked_less([1, 2], 2), "MaskedArray"),
        (np.zeros(2, "u1,u2")[["f1", "f0"]], "out of order"),
        ("text", "not str"),
    ],
)
def test_what_would_not_come_back_is_refused(data, cause):
    with pytest.raises(TypeError, match=cause):
        rcode.compress(data)


@pytest.mark.parametrize("option", [{"level": "best"}, {"threads": 0}])
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        rcode.compress(counts(3), **option)


def comes_back(seed):
    array = counts(50, 400, seed=seed)
    return np.array_equal(rcode.decompress(rcode.compress(array, threads=2), threads=2), array)


def test_calls_from_many_threads():
    with small_blocks(5000), ThreadPoolExecutor(8) as pool:
        assert all(pool.map(comes_back, range(32)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_calls_after_a_fork():
    with small_blocks(5000):
        assert comes_back(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all(pool.map_async(comes_back, range(4)).get(timeout=120))


def test_a_value_outside_the_family_is_placed_in_the_whole_array(monkeypatch):
    monkeypatch.setattr("rcode.encoder.split.MAX_BLOCK_VALUES", 10)
    array = np.zeros((5, 6), np.uint8, order="F")
    array[4, 1] = 2
    with pytest.raises(ValueError, match="2 at position 25"):
        rcode.compress(array, family="bernoulli")


@pytest.mark.parametrize("dtype", [[("spectrum", "u1", (200,))], "S200"])
def test_many_wide_records(dtype):
    array = counts(2000, 200).astype(np.uint8).view(dtype)
    assert_identical(rcode.decompress(rcode.compress(array)), array)
