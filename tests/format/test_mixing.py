"""The max level restores every value, and finds the structure that it claims to."""

import contextlib
import hashlib
import lzma
import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from blocks import as_array, checked, described, refusals
from mixing_reference import Reference
from rcode import FormatError
from rcode.coders import binary
from rcode.encoder import routes
from rcode.encoder.mixing import search
from rcode.format.models import mixing, stored
from rcode.format.models.mixing import block, engine, recipe
from rcode.format.models.mixing.grid import NO_ROLES, grid_of
from rcode.format.models.mixing.header import MixingHeader, MixingPlan, write_header
from rcode_corpora import generators

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]
SIZE = 40_000
RECIPES = Path(recipe.__file__).with_name("recipes")


def code(values):
    values = np.array(values, order="C")
    values.setflags(write=False)
    return checked(routes.MAX(values), np.atleast_1d(values))


def code_by(plan, values):
    """The block that a plan of our choosing gives, and its model's length."""
    coded = mixing.write(MixingHeader(plan, int(values.max())), values)
    return checked(coded, values), block.decode(memoryview(coded.payload), np.empty_like(values))[0]


def xz_size(values):
    return len(lzma.compress(stored.plain_bytes(values)))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(arrays.arrays(st.sampled_from(DTYPES), arrays.array_shapes(min_dims=0, max_dims=4)))
def test_any_array_round_trips(values):
    code(values)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_the_extremes_of_a_dtype_round_trip_among_counts_and_noise(dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    values = rng.poisson(9, (20, 20)).astype(dtype)
    values[3], values[:, 5] = limits.min, limits.max
    code(values)
    code(np.where(np.tri(20, dtype=bool), values, values.T))
    code(rng.integers(limits.min, limits.max, 300, dtype, endpoint=True))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.binary(min_size=1, max_size=200), st.integers(1, 20))
def test_any_bytes_round_trip(data, times):
    checked(search.encode_bytes(as_array(data * times)), as_array(data * times))


@pytest.mark.parametrize("name", recipe.STANDARD)
def test_every_recipe_codes_any_values_in_any_layout(name):
    rng = np.random.default_rng(0)
    values = (rng.pareto(0.3, (3, 5, 40)) % 2**32).astype(np.uint32)
    for plan in (MixingPlan(name), MixingPlan(name, (2, 0, 1)), MixingPlan(name, periods=(7, 1))):
        code_by(plan, values)
        code_by(plan, values > 3)


def assert_the_format_page_decodes(plan, values, roles=NO_ROLES):
    program, grid = recipe.load(plan.recipe), grid_of(values, plan, int(values.max()))
    coder, flat = binary.writer(8 * values.size), values.astype(np.uint32).reshape(-1)
    assert engine.run(program, grid, coder, flat, roles.reshape(-1))
    roles = roles.reshape(-1).tolist() or [0] * values.size
    assert Reference(program, grid, binary.finish(coder), roles).decode() == flat.tolist()


@pytest.mark.parametrize("name", recipe.STANDARD)
def test_the_format_page_decodes_every_recipe(name):
    rng = np.random.default_rng(1)
    means = np.array([0.004, 0.5, 4, 90]).repeat(3)[:, None] * rng.gamma(2, size=16)
    values = np.tile(rng.poisson(means), (2, 1, 1))
    values[1, ::3] += rng.pareto(0.5, (4, 16)).astype(int) % 10**6 * (rng.random((4, 16)) < 0.1)
    assert_the_format_page_decodes(MixingPlan(name), values > 2 if "bit" in name else values)


def test_the_format_page_decodes_roles_and_long_matches():
    rng = np.random.default_rng(2)
    values = np.resize(rng.poisson(30, 37), (36, 36))
    roles = np.zeros(values.shape, np.uint8)
    roles[-3:] = rng.integers(3, size=(3, 36))
    assert_the_format_page_decodes(MixingPlan("reading-image"), values, roles)


@pytest.mark.parametrize(("count", "digest"), [(17, "011b13b3858f0287"), (19, "002a35c3354d6167")])
def test_the_standard_recipes_never_change(count, digest):
    """Those of each format version."""
    texts = b" ".join((RECIPES / f"{name}.txt").read_bytes() for name in recipe.STANDARD[:count])
    words = b" ".join(re.sub(rb"#.*", b"", texts).split())
    assert hashlib.sha256(words).hexdigest().startswith(digest)


def test_a_payload_can_hold_a_recipe_that_no_decoder_has_seen():
    values = np.random.default_rng(0).random(20_000) < 0.5
    for place in range(1000, values.size):
        values[place] = values[place - 1000] ^ values[place - 77]
    lines = b"set rate 0.1\ntap a 1 x@1000\ntap b 1 x@77\ncontext a:0:1 b:0:1\nselect\n"
    coded, _ = code_by(MixingPlan("empty", amendment=lines), values)
    assert len(coded.payload) < 600 < 2400 < len(code(values).payload)


def test_with_no_predictor_each_decision_costs_a_bit():
    values = np.arange(4096, dtype=np.uint16) % 256
    assert code_by(MixingPlan("empty"), values)[1] == pytest.approx(8 * values.size, rel=1e-4)


def test_the_cheap_path_is_the_jeffreys_mixture():
    values = generators.bernoulli(5000, p=0.02)
    values[0] = False
    plan = MixingPlan("empty", amendment=b"set calm 1\nset ages 1\n")
    expected = 0.0
    for before in (False, True):
        after = values[np.r_[False, values[:-1]] == before]
        ones, size = int(after.sum()), after.size
        gammas = math.lgamma(ones + 0.5) + math.lgamma(size - ones + 0.5) - math.lgamma(size + 1)
        expected += math.log2(math.pi) - gammas / math.log(2)
    assert code_by(plan, values)[1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("mean", [0.01, 3, 40, 1e6])
def test_poisson_counts_cost_little_more_than_under_their_own_law(mean):
    values = np.random.default_rng(0).poisson(mean, SIZE)
    logs = (x * math.log(mean) - mean - math.lgamma(x + 1) for x in values.tolist())
    ideal = -math.fsum(logs) / math.log(2)
    model_bits, coded_bits = block.decode(
        memoryview(search.encode_values(values).payload), np.empty_like(values)
    )
    assert ideal - 50 < model_bits < 1.005 * ideal + 100
    assert abs(coded_bits - model_bits) <= 16


def nearly_repeated_rows(rng):
    rows = rng.integers(60_000, size=(8, 200))[rng.integers(8, size=200)]
    return np.where(rng.random(rows.shape) < 0.01, 7, rows).astype(np.uint16)


def nearly_symmetric(rng):
    half = np.triu(rng.poisson(9, (3, 100, 100)))
    return (half + np.triu(half, 1).swapaxes(1, 2) + (rng.random(half.shape) < 0.01)).astype("u1")


def with_dropouts(rng):
    readings = generators.waveform(SIZE)
    return np.where(rng.random(SIZE) < 0.05, -9999, readings).astype(np.int16)


STRUCTURED = {
    "repeats": (lambda _: generators.repeats(200_000), "", 1),
    "repeated bits": (lambda rng: np.tile(rng.random(9001) < 0.5, 8), "", 1),
    "repeated sparse counts": (lambda rng: np.tile(rng.poisson(0.02, 9001), 8), "", 0.7),
    "genotypes": (lambda _: generators.genotypes(SIZE), "bit-table", 0.6),
    "nearly repeated rows": (nearly_repeated_rows, "", 1),
    "period": (lambda _: generators.periodic(SIZE), "period 336", 0.8),
    "symmetry": (lambda _: generators.contacts(SIZE), "symmetry", 0.5),
    "near symmetry": (nearly_symmetric, "symmetry", 0.6),
    "rounded multiples": (lambda _: generators.lattice(SIZE), "palette", 0.9),
    "multiples": (lambda rng: rng.geometric(1e-4, SIZE) * 1000 + 7, "step 1000", 0.8),
    "time stamps": (lambda rng: 2**60 + rng.geometric(1e-6, SIZE).cumsum(), "differences", 0.9),
    "markers": (with_dropouts, "markers", 0.7),
}


@pytest.mark.parametrize(("make", "finding", "share"), STRUCTURED.values(), ids=STRUCTURED)
def test_structure_is_found_and_xz_is_beaten(make, finding, share):
    values = make(np.random.default_rng(0))
    coded = code(values)
    assert finding in described(coded)
    assert len(coded.payload) < share * xz_size(values)


def test_the_order_in_which_axes_are_stored_hardly_matters():
    table = generators.bulk_reads(12_000)
    assert len(code(table.T).payload) == pytest.approx(len(code(table).payload), rel=0.005)


def test_axes_of_length_one_are_ignored():
    series = np.arange(300) ** 2
    assert code(series.reshape((1,) * 63 + (-1,))) == code(series)


def test_text_and_records_beat_xz():
    text = as_array(Path(__file__).read_bytes())
    fields = np.zeros(2000, "u4, u1, u2, f4")
    fields["f0"], fields["f3"] = np.arange(2000), np.arange(2000) / 8
    for data, finding in ((text, "bytes"), (fields.view(np.uint8), "period 11")):
        coded = checked(search.encode_bytes(data), data)
        assert finding in described(coded)
        assert len(coded.payload) < 0.9 * xz_size(data)


@pytest.mark.parametrize(
    "values",
    [generators.contacts(400), generators.detector_frame(600), generators.mask(400)],
    ids=["symmetry", "markers", "bits"],
)
def test_damaged_payloads_are_refused_or_decoded(values):
    assert refusals(code(values), values) > 0


def test_damaged_recipes_are_refused_or_decoded():
    rng = np.random.default_rng(0)
    texts = [path.read_bytes().split(b" ") for path in sorted(RECIPES.iterdir())]
    odd = [b"0", b"1048576", b"x", b"x@-9999999", b"x@9999999,0,0", b"error@1", b"\xff", b"31"]
    decoded = 0
    for _ in range(400):
        words = list(texts[rng.integers(len(texts))])
        words[rng.integers(len(words))] = odd[rng.integers(len(odd))]
        header = MixingHeader(
            MixingPlan("empty", amendment=b" ".join(words)), int(2 ** rng.integers(33)) - 1
        )
        out = np.empty((9, 11), np.uint32)
        with contextlib.suppress(FormatError):
            mixing.read(memoryview(write_header(header) + rng.bytes(2000)), out)
            assert out.max() <= header.top
            decoded += 1
    assert 0 < decoded < 400


@pytest.mark.parametrize(
    "lines",
    [
        b"frobnicate",
        b"set depth 33",
        b"set family 1",
        b"context nowhere",
        b"tap a 1 x",
        b"noise a 1 b\nnoise b 1 a\nexpert 1 a a",
        b"select\n" * 9,
    ],
)
def test_an_invalid_recipe_is_refused(lines):
    with pytest.raises(FormatError, match="recipe"):
        recipe.parse(lines)


def test_an_unknown_recipe_says_to_upgrade():
    with pytest.raises(FormatError, match="upgrade"):
        mixing.describe(memoryview(bytes([0, len(recipe.STANDARD), 1])))
