"""Runs of sparse rows: each step restores them exactly, and oddities cost what they hold."""

import math

import numpy as np
import pytest
from scipy import sparse

import rcode
from rcode.encoder.choice import Settings
from rcode.encoder.sparse import rows as encoder
from rcode.format import wire
from rcode.format.transforms import csr


def rows_of(matrix):
    matrix = sparse.csr_array(matrix)
    return csr.Rows(np.diff(matrix.indptr).astype("i8"), matrix.indices, matrix.data)


def cells(height=200, width=1500, depth=0.05, seed=0):
    rng = np.random.default_rng(seed)
    rate = rng.lognormal(0, 0.5, (height, 1)) * rng.lognormal(0, 1.8, width) * depth
    return rows_of(rng.poisson(rate).astype("f4"))


def coded(rows):
    """The size and the description, after a check that every byte comes back."""
    payload = encoder.encode(rows, Settings())
    reader, out = wire.Reader(payload + b"!"), rows.resized(rows.indices.size)
    csr.read_rows(reader, out)
    assert reader.rest() == b"!"
    assert [array.tobytes() for array in out] == [array.tobytes() for array in rows]
    return len(payload), csr.describe_rows(wire.Reader(payload))


def changed(array, places, values):
    array = array.copy()
    array[places] = values
    return array


def reordered(rows, keys):
    order = np.lexsort((keys, rows.row_numbers()))
    return csr.Rows(rows.lengths, rows.indices[order], rows.values[order])


def repeated(rows, places):
    lengths = rows.lengths + np.bincount(rows.row_numbers()[places], minlength=rows.lengths.size)
    indices = np.insert(rows.indices, places, rows.indices[places])
    return csr.Rows(lengths, indices, np.insert(rows.values, places, 7))


PLAIN = cells()
SOME = [5, 700, 701, 9000]
ODDITIES = {
    "stored zeros": PLAIN._replace(values=changed(PLAIN.values, SOME, 0)),
    "no counts": PLAIN._replace(values=changed(PLAIN.values, SOME, [np.nan, -0.0, 0.5, -3])),
    "falling": reordered(PLAIN, -PLAIN.indices),
    "swapped": PLAIN._replace(indices=changed(PLAIN.indices, [8, 3], PLAIN.indices[[3, 8]])),
    "repeats": repeated(PLAIN, SOME),
    "far columns": PLAIN._replace(indices=PLAIN.indices.astype("i8") + 2**50),
    "a unit": PLAIN._replace(values=PLAIN.values * np.float32(0.195)),
    "multiples": PLAIN._replace(values=PLAIN.values.astype("i8") * 10**12),
    "negated": PLAIN._replace(values=-PLAIN.values.astype("i2")),
}


@pytest.mark.parametrize("name", ODDITIES)
def test_an_oddity_costs_little(name):
    assert coded(ODDITIES[name])[0] < 1.03 * coded(PLAIN)[0]


def test_a_random_order_costs_its_permutations():
    shuffled = reordered(PLAIN, np.random.default_rng(0).random(PLAIN.indices.size))
    order_bytes = sum(math.lgamma(length + 1) for length in PLAIN.lengths) / math.log(256)
    assert coded(shuffled)[0] < 1.04 * (coded(PLAIN)[0] + order_bytes)


def test_an_order_that_rows_share_costs_one_permutation():
    shuffled = reordered(PLAIN, np.random.default_rng(0).permutation(1500)[PLAIN.indices])
    assert coded(shuffled)[0] < coded(PLAIN)[0] + 1500 * 12 / 8


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("scaling", [np.positive, np.log1p, lambda x: np.log2(1 + x)])
@pytest.mark.parametrize("by_columns", [False, True])
def test_normalised_counts_cost_their_ranks_and_a_unit_for_each_cell(dtype, scaling, by_columns):
    totals = np.add.reduceat(PLAIN.values, PLAIN.starts()).astype(dtype)
    values = scaling(PLAIN.values / np.repeat(totals, PLAIN.lengths) * 10_000)
    matrix = sparse.csr_array((values, PLAIN.indices, np.append(PLAIN.starts(), values.size)))
    size, description = coded(rows_of(matrix.T if by_columns else matrix))
    assert "ranks" in description
    assert size < 1.06 * coded(PLAIN)[0] + totals.nbytes


def test_a_symmetric_matrix_costs_one_half():
    upper = sparse.triu(sparse.random_array((400, 400), density=0.05, rng=0))
    rows, half = rows_of(upper + upper.T), coded(rows_of(upper))[0]
    odd = rows._replace(values=changed(rows.values, [5, -5], [0, np.nan]))
    for form in (rows, reordered(rows, -rows.indices), odd):
        assert coded(form)[0] < 1.02 * half


@pytest.mark.parametrize("shape", [(1000, 600), (200, 4000)])
def test_columns_that_copy_one_another_cost_as_in_a_table(shape):
    rng = np.random.default_rng(0)
    table = (rng.random((shape[0], 12)) < 0.4)[:, rng.integers(12, size=shape[1])]
    table = table ^ (rng.random(shape) < 0.002)
    assert coded(rows_of(table))[0] < 1.06 * len(rcode.compress(table))


def test_a_stencil_costs_next_to_nothing():
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(150, 150))
    assert coded(rows_of(sparse.kronsum(line, line)))[0] < 600


def test_shapes_are_coded_as_a_table():
    down, across = np.ogrid[:300, :400]
    rings = np.hypot(down - 100, across - 150) % 60 < 4
    assert "table" in coded(rows_of(rings))[1]


VALUE_DTYPES = ["?", "u1", "i1", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "g"]


@pytest.mark.parametrize("seed", range(66))
def test_any_rows_come_back(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([1, 3, 40, 300]), rng.choice([1, 7, 120, 30_000])
    lengths = rng.poisson(rng.choice([0.3, 5, 60]), height)
    count, dtype = lengths.sum(), np.dtype(VALUE_DTYPES[seed % len(VALUE_DTYPES)])
    indices = rng.integers(width, size=count) * rng.choice([1, 1, -1, 2**47])
    noise = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    values = rng.geometric(0.5, count).astype(dtype)
    is_noise = rng.random(count) < rng.choice([0, 0.02, 0.3, 1])
    values[is_noise] = noise[rng.integers(rng.choice([min(count, 5), count]), size=is_noise.sum())]
    rows = csr.Rows(lengths, indices.astype(rng.choice(["i4", "i8", "u2", "u8"])), values)
    if seed % 3:
        rows = reordered(rows, rows.indices if seed % 3 == 1 else ~rows.indices)
    coded(rows)


@pytest.mark.parametrize("order", ["by rows", "one astray", "at random", "far apart", "none"])
def test_triples_come_back_and_cost_what_rows_do(order):
    triples = [PLAIN.row_numbers().astype("i8") + 1, PLAIN.indices, PLAIN.values]
    picks = np.arange(PLAIN.indices.size * (order != "none"))
    if order == "at random":
        np.random.default_rng(0).shuffle(picks)
    elif order == "one astray":
        picks = np.append(np.delete(picks, 99), 99)
    elif order == "far apart":
        triples[0] <<= 40
    triples = [array[picks] for array in triples]
    payload = encoder.encode_triples(*triples, Settings())
    csr.read_triples(wire.Reader(payload), *(out := list(map(np.empty_like, triples))))
    assert all(map(np.array_equal, out, triples))
    assert order == "at random" or len(payload) < 1.02 * coded(PLAIN)[0]
