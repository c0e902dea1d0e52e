import io
import pickle
import signal
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rcode
from frames import assert_identical, blocks_of, counts, flipped, noise, npy_bytes, small_blocks
from rcode.encoder import arrays, chaining
from rcode.format.container.block import Form


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.rcd"


def test_rows_appended_in_several_sittings_load_as_one_array(path):
    array = counts(30, 4, 5)
    rcode.save(path, array[:3])
    reused = np.empty_like(array[0])
    with small_blocks(100), rcode.ArrayWriter(path, "a") as writer:
        for reused[...] in array[3:20]:
            writer.append(reused)
        writer.flush()
        assert_identical(rcode.ArrayReader(path)[:], array[:20])
        writer.extend(array[20:25])
    with small_blocks(7), rcode.ArrayWriter(path, "a") as writer:
        writer.extend(array[25:])
        assert len(writer) == 30
    assert_identical(rcode.load(path), array)
    assert_identical(rcode.ArrayReader(path)[2:28:3], array[2:28:3])
    assert rcode.open(path).read() == npy_bytes(array)


def test_tiny_rows_share_a_block(path):
    array = counts(2000, 8)
    with rcode.ArrayWriter(path) as writer:
        for row in array:
            writer.append(row)
    assert path.stat().st_size <= len(rcode.compress(array)) + 24  # mostly the marks


def test_a_writer_without_rows_leaves_an_empty_array_that_can_grow(path):
    rcode.ArrayWriter(path).close()
    assert rcode.load(path).shape == (0,)
    with rcode.ArrayWriter(path, "a") as writer:
        writer.append(counts(3))
    assert_identical(rcode.load(path), counts(1, 3))


def test_rows_that_do_not_fit_are_refused_and_the_rest_kept(path):
    with rcode.ArrayWriter(path) as writer:
        writer.append(counts(3))
        with pytest.raises(ValueError, match=r"shape \(3,\)"):
            writer.append(counts(4))
        with pytest.raises(TypeError, match="uint16"):
            writer.append(np.array([1.5, 2, 3]))
    assert_identical(rcode.load(path), counts(1, 3))


def test_a_failed_write_does_not_leave_a_file_that_passes_for_whole():
    file = io.BytesIO()
    with small_blocks(10), rcode.ArrayWriter(file, threads=1) as writer:
        writer.extend(counts(40))
        with (
            mock.patch("rcode.encoder.arrays.encode", side_effect=MemoryError),
            pytest.raises(MemoryError),
        ):
            writer.extend(counts(10))
    with pytest.warns(rcode.UnfinishedWarning):
        assert_identical(rcode.decompress(file.getvalue()), counts(40))


@pytest.mark.parametrize("data", [b"bytes", counts(3, 4).T, npy_bytes(counts(3)), np.array(1)])
def test_only_c_order_arrays_can_grow(path, data):
    path.write_bytes(rcode.compress(data))
    with pytest.raises(ValueError, match="C-order"):
        rcode.ArrayWriter(path, "a")


def test_a_missing_frame_of_rows_is_noticed():
    file, ends = io.BytesIO(), []
    with rcode.ArrayWriter(file) as writer:
        for row in counts(3, 5):
            writer.append(row)
            writer.flush()
            ends.append(file.tell())
    with pytest.raises(rcode.FormatError, match="further rows"):
        rcode.decompress(file.getvalue()[: ends[0]] + file.getvalue()[ends[1] :])


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.slices(12) | st.integers(-12, 11) | st.tuples(st.slices(12), st.just(1)), max_size=4
    ),
    st.sampled_from([4, 15, 50, 1000]),
    st.sampled_from([lambda array: array, npy_bytes, np.asfortranarray]),
)
def test_indexing_agrees_with_numpy(keys, block_values, form):
    array = counts(12, 3, 5).astype(">u2")
    with small_blocks(block_values):
        reader = rcode.ArrayReader(io.BytesIO(rcode.compress(form(array))))
    for key in [*keys, ...]:
        assert_identical(reader[key], array[key])


def test_a_slice_decodes_only_the_blocks_that_it_touches():
    array = counts(40, 10)
    with small_blocks(100):
        blob = rcode.compress(array)
    reader = rcode.ArrayReader(io.BytesIO(flipped(blob, blocks_of(blob)[1].payload_start - 1)))
    for key in (np.s_[:10], np.s_[20:], np.s_[5::20]):
        assert_identical(reader[key], array[key])
    with pytest.raises(rcode.FormatError):
        reader[9:11]
    with pytest.raises(IndexError):
        reader[40]


def test_ctrl_c_keeps_the_rows_in_hand(path, monkeypatch):
    def interrupted(*arguments, encode=arrays.encode):
        monkeypatch.undo()
        signal.raise_signal(signal.SIGINT)
        return encode(*arguments)

    monkeypatch.setattr(arrays, "encode", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with small_blocks(10), rcode.ArrayWriter(path, threads=1) as writer:
        writer.extend(counts(15)[:8])
        with pytest.raises(KeyboardInterrupt):
            writer.extend(counts(15)[8:])
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert_identical(rcode.load(path), counts(15))


@pytest.mark.parametrize("block_values", [4, 50, 1000])
def test_lists_and_masks_of_rows(block_values):
    array = counts(12, 3, 5)
    with small_blocks(block_values):
        reader = rcode.ArrayReader(io.BytesIO(rcode.compress(array)))
    lists = ([7, -1, 0, 7, 2], [[1], [9]], [], np.arange(0), np.s_[[1, 4], :, [0, 2]])
    for key in (*lists, array[:, 0, 0] > 2, array > 2, None, True, ()):
        assert_identical(reader[key], array[key])
    with pytest.raises(IndexError, match="-13"):
        reader[[0, -13]]


def test_a_reader_of_a_path_serves_other_processes(path):
    with small_blocks(100):
        rcode.save(path, counts(40, 10))
    reader = rcode.ArrayReader(path)
    assert_identical(pickle.loads(pickle.dumps(reader))[5:25], counts(40, 10)[5:25])
    path.write_bytes(rcode.compress(noise(9000)))
    with pytest.raises(rcode.FormatError):
        reader[0]
    path.write_bytes(2 * rcode.compress(counts(3)))
    with pytest.raises(ValueError, match="several arrays"):
        rcode.ArrayReader(path)


def test_a_row_of_a_still_movie_needs_a_bounded_chain_of_blocks(monkeypatch):
    monkeypatch.setattr(chaining, "CHAIN_BYTES", 2**15)
    movie = np.tile(noise(2**12), (64, 1))
    with small_blocks(2**13):
        blob = rcode.compress(movie)
    is_chained = [block.form == Form.CHAINED for block in blocks_of(blob)]
    assert is_chained == [False, True, True, True] * 8
    assert_identical(rcode.ArrayReader(io.BytesIO(blob))[-1], movie[-1])
