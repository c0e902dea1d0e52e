"""The specimens of sparse matrices, for each step and kind of block, and of models 18 and 25."""

import io
from functools import partial
from unittest import mock

import numpy as np
from scipy import sparse

import rcode
from rcode.api import saving
from rcode.encoder.choice import Settings
from rcode.encoder.lanes.bits import fit
from rcode.encoder.sparse import gaps, matrices
from rcode.format.models import lanes, stored, subsets


def cells(height=24, width=40, depth=0.3, seed=0):
    rng = np.random.default_rng(seed)
    rate = rng.lognormal(0, 0.7, (height, 1)) * rng.lognormal(0, 1.5, width) * depth
    return sparse.csr_array(rng.poisson(rate).astype("f4"))


def small_matrix_blocks(entries):
    return mock.patch.multiple(matrices, BLOCK_ENTRIES=entries, _MOST_CONTENT_BYTES=0)


def remade(matrix, data=None, indices=None, width=None):
    data = matrix.data if data is None else data
    indices = matrix.indices if indices is None else indices
    shape = matrix.shape[0], width or matrix.shape[1]
    return sparse.csr_array((data, indices, matrix.indptr), shape)


def falling(matrix):
    order = np.lexsort((-matrix.indices, matrix.tocoo().row))
    return remade(matrix, matrix.data[order], matrix.indices[order])


def normalised(matrix, scaling, dtype="f4"):
    totals = np.repeat(matrix.sum(1), np.diff(matrix.indptr)).astype(dtype)
    return remade(matrix, scaling(matrix.data / totals * 10_000))


def in_small_blocks(matrix):
    with small_matrix_blocks(15):
        return rcode.compress(matrix)


def by_coder(encode, values):
    saving.write_data(values, (parts := []).append, Settings(named=encode), 1)
    return b"".join(parts)


def as_table(values):
    return by_coder(lambda block: gaps.encode(block, stored.write), values)


def appended(matrix):
    with rcode.ArrayWriter(file := io.BytesIO()) as writer:
        writer.extend(matrix[:3])
        writer.flush()
        writer.extend(matrix[3:])
    return file.getvalue()


def in_lanes(block):
    return lanes.write(fit(block), block)


def of_bits():
    rng = np.random.default_rng(2)
    bits = rng.random((37, 45)) < rng.beta(0.3, 0.6, (37, 1)) ** rng.choice([1, 4], 45)
    for name, plan in {
        "rows": subsets.SubsetPlan(0, 3, 0),
        "whole": subsets.SubsetPlan(0, 200, 1),
        "columns": subsets.SubsetPlan(45, 3, 2),
    }.items():
        yield f"subsets-{name}", bits, partial(by_coder, partial(subsets.write, plan))
    yield "model-last-step", bits, partial(by_coder, in_lanes)


def of_matrices():
    rng, plain = np.random.default_rng(1), cells()
    odd = plain.data.copy()
    odd[[3, 50, 51]] = 0, np.nan, -0.5
    rows = plain.tocoo().row
    shuffled = np.lexsort((rng.random(plain.nnz), rows))
    repeated = plain.indices.copy()
    repeated[np.flatnonzero(np.diff(rows) == 0)[::40] + 1] = -1
    repeated = np.where(repeated < 0, np.roll(repeated, 1), repeated)
    down, across = np.ogrid[:90, :110]
    band = sparse.random_array((60, 4), density=0.7, rng=0).toarray() * 9 // 1
    band = sparse.dia_array((band.T, [0, 1, 5, 6]), (60, 60))
    triples = plain.tocoo()
    for name, matrix in {
        "walk": plain,
        "lists": sparse.csc_matrix(sparse.eye(3, 5000, 70, np.int32)),
        "table": sparse.csr_matrix(np.hypot(down - 30, across - 40) % 30 < 9),
        "exceptions": remade(plain, odd),
        "apart": remade(plain, rng.random(plain.nnz).astype("f2").astype("f4")),
        "ranks": remade(plain, plain.data.astype("i2") * -7),
        "ranks-linear": normalised(cells(8, 200), np.positive),
        "ranks-log": normalised(cells(8, 200), np.log1p, "f8"),
        "ranks-log2": normalised(cells(8, 200), lambda x: np.log2(1 + x)),
        "ranks-log10-columns": normalised(cells(8, 200), lambda x: np.log10(1 + x), "f8").tocsc(),
        "labels": remade(plain, indices=plain.indices.astype("i8") ** 7, width=2**40),
        "falling": remade(plain, indices=39 - plain.indices),
        "shuffled": remade(plain, plain.data[shuffled], plain.indices[shuffled]),
        "repeats": remade(plain, indices=repeated),
        "symmetric-sheared": sparse.csr_array(band + band.T),
        "reversed": falling(sparse.csr_array(band + band.T)),
        "empty": sparse.csr_array((0, 7), dtype=np.complex64),
        "coo": triples,
        "coo-runs": sparse.coo_matrix((triples.data, (triples.row * 7 % 24, triples.col))),
        "coo-listed": sparse.coo_array((np.arange(30), rng.integers(5, size=(3, 30))), (5, 6, 7)),
    }.items():
        yield f"csr-{name}", matrix, rcode.compress
    yield "csr-dense", cells(150, 2000, 0.005).toarray().astype("u2"), as_table
    yield "csr-many-lanes", cells(60, 2000, 0.4).astype(bool), rcode.compress
    yield "csr-long-rows", plain[:3], in_small_blocks
    yield "csr-one-axis", sparse.csr_array(plain[:3].toarray().ravel()), in_small_blocks
    yield "csr-appended", plain[:5], appended
