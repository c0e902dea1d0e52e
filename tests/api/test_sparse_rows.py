"""Sparse rows through ArrayWriter and ArrayReader."""

import io
import pickle
from unittest import mock

import numpy as np
import pytest
from scipy import sparse

import delivered
import rcode
from frames import blocks_of, flipped
from rcode.api import loading
from rcode.format.container import marks, salvage
from rcode.format.container.source import Source
from rcode.format.transforms import csr
from sparse_specimens import cells, small_matrix_blocks
from specimens import frozen

MATRIX = cells(60, 40)

pytestmark = pytest.mark.filterwarnings("error::rcode.UnfinishedWarning")


def assert_equal(found, expected):
    assert (type(found), found.shape, found.dtype) == (type(expected), expected.shape, "f4")
    assert np.array_equal(found.toarray(), expected.toarray())


def written(*batches, blob=b""):
    with rcode.ArrayWriter(file := io.BytesIO(blob), "a", threads=1) as writer:
        for batch in batches:
            writer.extend(batch)
    return file.getvalue()


@pytest.mark.parametrize("entries", [10, 100, 2**20])
def test_rows_in_any_format_and_batch_make_one_matrix(tmp_path, entries):
    with small_matrix_blocks(entries):
        rcode.save(path := tmp_path / "cells.rcd", MATRIX[:5])
        with rcode.ArrayWriter(path, "a") as writer:
            assert len(writer) == 5
            writer.append(MATRIX[5])
            writer.append(sparse.csr_matrix(MATRIX[6:7]))
            writer.extend(MATRIX[7:7])
            writer.flush()
            writer.extend(MATRIX[7:9].tocoo())
            writer.extend(MATRIX[9:50].tocsc())
        with rcode.ArrayWriter(path, "a") as writer:
            writer.extend(batch := MATRIX[50:])
            batch.data[:] = 0  # the caller may reuse its memory
            assert len(writer) == 60
    assert_equal(rcode.load(path), MATRIX)


def test_a_writer_without_rows_keeps_their_shape():
    assert_equal(rcode.decompress(written(MATRIX[:0])), MATRIX[:0])
    assert_equal(rcode.decompress(written(MATRIX, blob=written(MATRIX[:0]))), MATRIX)


@pytest.mark.parametrize(
    ("earlier", "rows", "error", "words"),
    [
        (MATRIX, MATRIX[:, :39], ValueError, "shape"),
        (MATRIX, MATRIX.astype("f8"), TypeError, "dtype"),
        (MATRIX, MATRIX.toarray(), TypeError, "csr_array"),
        (MATRIX.toarray(), MATRIX, TypeError, "toarray"),
        (MATRIX.tocsc(), MATRIX, ValueError, "CSR"),
        (MATRIX.tocoo(), MATRIX, ValueError, "CSR"),
    ],
)
def test_rows_that_do_not_fit_change_nothing(earlier, rows, error, words):
    file = io.BytesIO(blob := rcode.compress(earlier))
    with pytest.raises(error, match=words), rcode.ArrayWriter(file, "a") as writer:
        writer.extend(rows)
    assert file.getvalue() == blob


KEYS = [
    np.s_[:],
    np.s_[17:43],
    np.s_[50:3:-7],
    np.s_[9:9],
    np.s_[-1],
    np.s_[[44, 2, 2, -5]],
    np.s_[5:30, 10:20],
    np.s_[..., 3:5],
    np.arange(60) % 3 == 0,
]


@pytest.mark.parametrize("entries", [10, 100])
@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
def test_a_reader_indexes_as_scipy_does(tmp_path, kind, entries):
    with small_matrix_blocks(entries):
        rcode.save(path := tmp_path / "cells.rcd", matrix := kind(MATRIX))
    reader = pickle.loads(pickle.dumps(rcode.ArrayReader(path)))
    assert (reader.shape, reader.dtype, len(reader)) == ((60, 40), "f4", 60)
    for key in KEYS:
        assert_equal(reader[key], matrix.tocsr()[key])
    assert reader[7, 3] == MATRIX[7, 3]
    reader[:].data[:] = 0
    assert_equal(reader[59:], matrix.tocsr()[59:])


def test_a_reader_opens_the_matrices_of_version_1():
    blob = frozen("frame-sparse-table")["frame-sparse-table"]
    assert (rcode.ArrayReader(io.BytesIO(blob))[1:3] != rcode.decompress(blob)[1:3]).nnz == 0


def test_a_slice_decodes_only_its_blocks_and_damage_spoils_only_one():
    with small_matrix_blocks(100):
        blob = rcode.compress(MATRIX)
    blocks = list(blocks_of(blob))
    assert len(blocks) > 6
    reader = rcode.ArrayReader(io.BytesIO(flipped(blob, blocks[0].payload_end - 9, 0)))
    with mock.patch.object(csr, "read", wraps=csr.read) as read:
        for row in range(57, 60):
            assert_equal(reader[row : row + 1], MATRIX[row : row + 1])
    assert read.call_count == 1
    with pytest.raises(rcode.FormatError):
        reader[:2]


@pytest.mark.parametrize("entries", [10, 100])
def test_salvage_leaves_the_damaged_rows_empty(entries):
    with small_matrix_blocks(entries):
        blob = rcode.compress(MATRIX)
    block = list(blocks_of(blob))[2]
    head, _ = csr.head_of(block.payload(Source(blob)))
    source = Source(flipped(blob, block.payload_start, 0))
    restored = b"".join(loading.salvaged(source, salvage.Survey(source).items, 1))
    expected = MATRIX.toarray()
    expected[head.first : head.first + head.rows] = 0
    assert_equal(sparse.load_npz(io.BytesIO(restored)), sparse.csr_array(expected))


def test_max_bytes_limits_each_read():
    reader = rcode.ArrayReader(io.BytesIO(rcode.compress(MATRIX)), max_bytes=1000)
    assert_equal(reader[:2], MATRIX[:2])
    with pytest.raises(rcode.FormatError, match="limit"):
        reader[:]


@pytest.mark.parametrize("entries", [12, 30])  # the first cuts rows into pieces
def test_a_kill_at_any_byte_loses_no_flushed_row(entries):
    file, flushed = io.BytesIO(), {0: 0}
    with small_matrix_blocks(entries), rcode.ArrayWriter(file, threads=1) as writer:
        for top in (0, 2):
            writer.extend(MATRIX[top : top + 2])
            writer.flush()
            flushed[file.tell()] = top + 2
        unfinished = file.getvalue()
    for length in range(marks.PROMISE_BYTES, len(unfinished) + 1, 3):
        blob = unfinished[:length]
        reader = rcode.ArrayReader(io.BytesIO(blob))
        assert not reader.is_finished
        assert len(reader) >= max(rows for end, rows in flushed.items() if end <= length)
        kept = MATRIX[: len(reader)]
        with pytest.warns(rcode.UnfinishedWarning):
            loaded = rcode.decompress(blob)
        if len(reader):
            assert_equal(loaded, kept)
        restored = rcode.decompress(written(MATRIX[58:], blob=blob))
        assert_equal(restored, sparse.vstack([kept, MATRIX[58:]]))


def test_a_finished_file_that_lost_its_end_is_refused():
    blob = written(MATRIX[:2], blob=(first := written(MATRIX[:3])))
    for length in range(len(first), len(blob)):
        with pytest.raises(rcode.FormatError, match="cut short"):
            rcode.decompress(blob[:length])


def test_a_matrix_of_the_first_release_is_refused_more_rows_with_the_way_out():
    [blob] = frozen("frame-sparse-lists").values()
    with pytest.raises(ValueError, match="load and save it"):
        rcode.ArrayWriter(io.BytesIO(blob), "a")


def test_info_names_the_rule_of_a_matrix_in_a_file():
    data = delivered.hdf5({"X": delivered.cells(400, 3000)})
    [block] = rcode.info(rcode.compress(data)).blocks
    assert "walk" in block.description
    assert "a stored law for each rate" in block.rule
