"""The lanes decoder follows any recipe, not only those that today's encoder writes."""

import math

import numpy as np
import pytest

import lanes_reference
import rcode
from rcode import FormatError
from rcode.encoder.lanes import regression
from rcode.format import catalog, wire
from rcode.format.catalog import Model
from rcode.format.models.lanes import last_step, layout, machine
from rcode.format.models.lanes import recipe as recipes
from rcode.format.models.lanes.recipe import (
    Curve,
    FlagField,
    LaneRecipe,
    Learning,
    Node,
    Scale,
    Tap,
    Tokens,
    Walk,
)
from rcode.theory import papers
from specimens import frozen


def random_recipe(rng, size, binary):
    lanes = 1 << int(rng.integers(7))
    width = int(rng.integers(32, 40)) * lanes if size > 160 * lanes * lanes else 0
    walk = Walk(rng.integers(2)) if width else Walk.BANDS

    def place():
        up = int(rng.integers(3)) if width else 0
        return up, int(rng.integers(-3, 4) if up else rng.integers(1, 9))

    def weight():
        return recipes.rounded(rng.normal() * 10.0 ** rng.integers(-3, 3), 10)

    count = int(rng.integers(1, 5))
    nodes = tuple(
        Node(
            tuple((Tap(int(rng.integers(count + 1)), *place()), weight()) for _ in range(3)),
            weight(),
            Curve(rng.integers(4)),
            (plane - 1, 1) if plane > 2 else (),
        )
        for plane in range(1, count + 1)
    )
    tokens = Tokens(
        alphabet=int(rng.choice([1, 5, 40, 255])),
        fineness=int(rng.integers(4)),
        origin=int(rng.choice([0, 7, -(2**31)])),
        marker=[None, -1, 3][rng.integers(3)],
        level=int(rng.integers(count + 1)),
        threshold=[None, 2.5][rng.integers(2)],
    )
    return LaneRecipe(
        lanes,
        walk,
        width,
        Learning(*rng.integers([20, 256, 8]).tolist()),
        nodes,
        tuple(FlagField(*place(), int(rng.integers(1, 3))) for _ in range(rng.integers(3))),
        (Scale(count, 1, 250, 20),),
        None if binary else tokens,
    )


def random_values(rng, size, dtype):
    if dtype == "?":
        return rng.random(size) < rng.random() ** 3
    wild = rng.integers(-(2**31), 2**31, size) >> rng.integers(0, 32, size)
    return np.where(rng.random(size) < 0.2, wild, rng.poisson(3, size) - 1).astype(dtype)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8"])
def test_any_recipe_restores_any_values(dtype):
    for seed in range(30):
        rng = np.random.default_rng([seed, ord(dtype[0]), ord(dtype[-1])])
        size = int(rng.choice([1, 7, 33, 1000, 50_000]) + rng.integers(9))
        recipe, values = random_recipe(rng, size, dtype == "?"), random_values(rng, size, dtype)
        reader = wire.Reader(recipes.write(recipe) + machine.encode(recipe, values).data)
        assert recipes.read(reader) == recipe
        out = np.empty_like(values)
        machine.decode(recipe, reader, out)
        assert np.array_equal(out, values), recipe


@pytest.mark.parametrize("walk", list(Walk))
@pytest.mark.parametrize("lanes", [1, 4, 16])
def test_a_tap_sees_the_neighbour_that_it_names(walk, lanes):
    rows, width = 70, 200
    values = np.arange(1, rows * width + 1, dtype=np.int32)
    recipe = LaneRecipe(lanes, walk, width, Learning(0, 0, 0), tokens=Tokens(1))
    taps = (Tap(0, 0, 1), Tap(0, 1, 0), Tap(0, 2, -2))
    *seen, _, own = machine.survey(recipe, values, taps, values.size).astype(int)
    row, column = np.divmod(own - 1, width)
    band = layout.plan(values.size, lanes, walk, width).period
    inside = (row >= 2) & (column % band >= 1) & (column % band < band - 3) & (column < width - 2)
    assert inside.mean() > 0.6
    for (_, up, left), neighbour in zip(taps, seen, strict=True):
        assert np.array_equal(neighbour[inside], own[inside] - up * width - left)


def test_one_lane_of_bits_costs_what_the_jeffreys_mixture_does():
    bits = np.random.default_rng(1).random(20_000) < 0.1
    ones, zeros = int(bits.sum()), int((~bits).sum())
    nats = math.lgamma(bits.size + 1) + math.log(math.pi)
    nats -= math.lgamma(ones + 0.5) + math.lgamma(zeros + 0.5)
    recipe = LaneRecipe(1, Walk.BANDS, 0, Learning(memory=30, borrowing=0, thinning=0))
    assert 0 <= 8 * len(machine.encode(recipe, bits).data) - nats / math.log(2) <= 48


@pytest.mark.parametrize("tap", [Tap(0, 0, 0), Tap(1, 0, 0), Tap(0, 0, -1), Tap(2, 0, 1)])
def test_a_recipe_may_not_use_what_is_not_yet_known(tap):
    recipe = LaneRecipe(1, Walk.BANDS, 0, Learning(0, 0, 0), (Node(((tap, 1.0),)),))
    with pytest.raises(FormatError, match="before it is known"):
        machine.decode(recipe, wire.Reader(bytes(8)), np.empty(10, bool))


def test_stepwise_regression_agrees_with_least_squares():
    rng = np.random.default_rng(2)
    table = rng.normal(size=(9, 4096)).astype(np.float32)
    table[-1] = 3 * table[5] - table[2] + 0.1 * table[-1]
    weights = rng.uniform(0.5, 2, 4096).astype(np.float32)
    order, coefficients = regression.stepwise(table, weights, 0.01, 8)
    root = np.sqrt(weights)
    expected = np.linalg.lstsq((table[[5, 2]] * root).T, table[-1] * root)[0]
    assert order.tolist() == [5, 2]
    assert coefficients[order] == pytest.approx(expected, rel=1e-4)
    assert np.count_nonzero(coefficients) == 2


def test_a_plain_decoder_from_the_format_page_reads_the_frozen_files():
    parts = {}

    def keep(model, payload, values):
        if model == Model.LANES and values.size <= 40_000:
            parts[bytes(payload)] = values.copy()

    with catalog.watching(keep):
        for blob in (frozen("default-*") | frozen("model-lanes")).values():
            rcode.decompress(blob, threads=1)
    assert len(parts) > 20
    for payload, values in parts.items():
        assert np.array_equal(
            lanes_reference.decode(payload, values.size, values.dtype), values.ravel()
        )


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i8"])
def test_the_plain_decoder_follows_any_recipe(dtype):
    for seed in range(12):
        rng = np.random.default_rng([seed, ord(dtype[-1])])
        recipe, values = random_recipe(rng, 700, dtype == "?"), random_values(rng, 700, dtype)
        payload = recipes.write(recipe) + machine.encode(recipe, values).data
        assert np.array_equal(lanes_reference.decode(payload, values.size, dtype), values), recipe


@pytest.mark.parametrize("seed", range(6))
def test_the_plain_decoder_follows_the_last_step_rule(seed):
    rng = np.random.default_rng(seed)
    recipe = random_recipe(rng, 700, True)._replace(is_last_step=True)
    values = random_values(rng, 700, "?")
    payload = recipes.write(recipe) + machine.encode(recipe, values).data
    last_step.read(memoryview(payload), out := np.empty_like(values))
    assert np.array_equal(out, values)
    assert np.array_equal(lanes_reference.decode(payload, values.size, "?", True), values)


def test_one_lane_gives_the_papers_last_step_probabilities():
    values = np.random.default_rng(0).random(400) < 0.3
    recipe = recipes.LaneRecipe(
        1, recipes.Walk(0), 0, recipes.Learning(14, 0, 0), is_last_step=True
    )
    before, last = machine.encode(recipe, values).intervals.view("i2").reshape(400, -1)[:, :2].T
    ones = np.cumsum(values) - values
    of_one = np.array([papers.last_step_bernoulli(int(k), t + 1) for t, k in enumerate(ones)])
    chances = (last.astype(int) - before) / 2**15
    assert chances == pytest.approx(np.where(values, of_one, 1 - of_one), abs=1e-4)
