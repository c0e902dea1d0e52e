import contextlib
import io
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import rcode
from frames import assert_identical, counts, flipped, small_blocks


def assert_same_matrix(restored, matrix):
    assert (type(restored), restored.shape) == (type(matrix), matrix.shape)
    for part in ("data", "indices", "indptr"):
        assert_identical(getattr(restored, part), getattr(matrix, part))


def table(density, shape=(60, 170)):
    return (counts(*shape) + 1) * (np.random.default_rng(1).random(shape) < density)


@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.csc_matrix]
)
@pytest.mark.parametrize("density", [0, 0.003, 0.2])
@pytest.mark.parametrize("block_values", [50, 1000, 2**24])
def test_matrices_come_back_as_they_were(kind, density, block_values):
    matrix = kind(table(density))
    with small_blocks(block_values):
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
def test_odd_shapes(shape):
    matrix = sparse.csr_array(counts(*shape))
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
        rcode.compress(sparse.coo_array(table(0.1)))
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
