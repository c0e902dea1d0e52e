import contextlib
import io
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import rcode
from frames import assert_identical, counts, flipped
from sparse_specimens import cells, normalised, small_matrix_blocks


def assert_same_matrix(restored, matrix):
    assert (type(restored), restored.shape) == (type(matrix), matrix.shape)
    for mine, theirs in zip(arrays_of(restored), arrays_of(matrix), strict=True):
        assert_identical(mine, theirs)


def arrays_of(matrix):
    indices = matrix.coords if matrix.format == "coo" else (matrix.indices, matrix.indptr)
    return matrix.data, *indices


def table(density, shape=(60, 170)):
    return (counts(*shape) + 1) * (np.random.default_rng(1).random(shape) < density)


@pytest.mark.parametrize(
    "kind",
    [
        sparse.csr_array,
        sparse.csc_array,
        sparse.csr_matrix,
        sparse.csc_matrix,
        sparse.coo_array,
        sparse.coo_matrix,
    ],
)
@pytest.mark.parametrize("density", [0, 0.003, 0.2])
@pytest.mark.parametrize("block_values", [20, 1000, 2**20])
def test_matrices_come_back_as_they_were(kind, density, block_values):
    matrix = kind(table(density))
    with small_matrix_blocks(block_values):
        assert_same_matrix(rcode.decompress(rcode.compress(matrix)), matrix)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32, np.complex128])
def test_dtypes_of_values_and_indices_are_kept(dtype):
    matrix = sparse.csr_matrix(table(0.2).astype(dtype))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    assert_same_matrix(rcode.decompress(rcode.compress(matrix)), matrix)


@pytest.mark.parametrize(
    ("values", "columns"),
    [
        ([1.0, 0.0, 3.0], [0, 2, 1]),
        ([1.0, -0.0, 3.0], [0, 2, 1]),
        ([1.0, np.nan, 3.0], [0, 2, 1]),
        ([1.0, 2.0, 3.0], [2, 0, 1]),
        ([1.0, 2.0, 3.0], [2, 2, 1]),
    ],
)
def test_stored_zeros_and_unsorted_or_repeated_columns_are_kept(values, columns):
    matrix = sparse.csr_array((values, columns, [0, 0, 2, 2, 3, 3]), shape=(5, 3))
    assert_same_matrix(rcode.decompress(rcode.compress(matrix)), matrix)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (7,)])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_array])
def test_odd_shapes(shape, kind):
    matrix = kind(counts(*shape))
    assert_same_matrix(rcode.decompress(rcode.compress(matrix)), matrix)


def test_memory_follows_the_entries():
    matrix = sparse.csr_array(([1, 2, 3], ([0, 7, 9999], [2**39, 5, 2**40 - 1])), (10_000, 2**40))
    rcode.decompress(rcode.compress(matrix))  # compiling takes memory too
    tracemalloc.start()
    restored = rcode.decompress(rcode.compress(matrix))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**25
    assert_same_matrix(restored, matrix)


@pytest.mark.parametrize("shape", [(2**40, 2**41), (9, 8, 7), (2**50,)])
def test_coo_keeps_its_order_and_its_repeats(shape):
    coords = np.random.default_rng(0).integers(shape, size=(300, len(shape))).T
    for picks in (np.arange(400) % 300, np.argsort(coords[-1])):
        matrix = sparse.coo_array((counts(picks.size), tuple(coords[:, picks])), shape)
        assert_same_matrix(rcode.decompress(rcode.compress(matrix)), matrix)


@pytest.mark.parametrize("depth", [0.001, 0.03, 1])
def test_a_matrix_costs_the_same_however_it_is_held(depth):
    matrix = cells(300, 3000, depth)
    forms = (matrix.toarray(), matrix, matrix.tocsc(), matrix.tocoo(), matrix.tocsc().tocoo())
    dense, *sizes = (len(rcode.compress(form)) for form in forms)
    assert max(sizes) < 1.04 * dense


def test_normalised_counts_cost_the_same_in_an_array():
    matrix = normalised(cells(200, 2000, 0.05), np.log1p)
    assert_identical(rcode.decompress(blob := rcode.compress(matrix.toarray())), matrix.toarray())
    assert len(blob) < 1.01 * len(rcode.compress(matrix))


def test_the_report_measures_the_walk():
    found = rcode.report(cells(600, 8000, 0.005).toarray())
    assert "walk" in found.model
    stream_bits = found.model_bits - found.parameter_bits
    assert found.ideal_bits < stream_bits < 1.01 * found.ideal_bits
    assert found.model_bits < found.coded_bits < 1.01 * found.model_bits


def test_a_restored_matrix_can_be_changed_and_used():
    matrix = sparse.csr_array(([1.0, 0.0, 3.0, 4.0], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    for form in (matrix.tocoo(), matrix):
        restored = rcode.decompress(rcode.compress(form))
        assert not restored.has_canonical_format
        restored.sum_duplicates()
        restored.eliminate_zeros()
        assert (restored.nnz, (restored @ np.arange(3)).tolist()) == (2, [8, 4])


def test_save_load_and_npz(tmp_path):
    matrix = sparse.csc_array(table(0.1))
    rcode.save(tmp_path / "m.rcd", matrix)
    assert_same_matrix(rcode.load(tmp_path / "m.rcd"), matrix)
    with rcode.open(tmp_path / "m.rcd") as file:
        assert_same_matrix(sparse.load_npz(io.BytesIO(file.read())), matrix)


def test_max_bytes_counts_the_three_arrays():
    matrix = sparse.csr_array(table(0.05))
    size = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    assert_same_matrix(rcode.decompress(rcode.compress(matrix), max_bytes=size), matrix)
    with pytest.raises(rcode.FormatError, match="limit"):
        rcode.decompress(rcode.compress(matrix), max_bytes=size - 1)


def test_other_formats_and_invalid_matrices_are_refused():
    with pytest.raises(TypeError, match="tocsr"):
        rcode.compress(sparse.lil_array(table(0.1)))
    matrix = sparse.csr_array(table(0.1))
    matrix.indices[0] = 170
    with pytest.raises(ValueError, match="out of range"):
        rcode.compress(matrix)


@pytest.mark.parametrize("shape", [(3, 4), (3, 400)])
def test_damage_is_refused_or_harmless(shape):
    matrix = sparse.csr_array(([5, 6], ([0, 2], [3, 1])), shape)
    blob = rcode.compress(matrix)
    for byte in range(len(blob)):
        with pytest.raises(rcode.FormatError):
            rcode.decompress(blob[:byte])
        for bit in range(8):
            with contextlib.suppress(rcode.FormatError):
                assert_same_matrix(rcode.decompress(flipped(blob, byte, bit)), matrix)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("dtype", ["f2", ">f2", ">i4"])
def test_values_that_scipy_holds_but_would_not_construct_come_back(kind, dtype):
    matrix = kind(table(0.2))
    matrix.data = matrix.data.astype(dtype)
    blob = rcode.compress(matrix)
    matrix.data = matrix.data.astype(matrix.dtype.newbyteorder("="))
    assert_same_matrix(rcode.decompress(blob), matrix)
