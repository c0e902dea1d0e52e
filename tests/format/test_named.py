"""Named families and predictors as real codes."""

import contextlib
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import integrate, stats

import rcode
from rcode.encoder.named import encoder
from rcode.format import names
from rcode.format.models import named
from rcode.theory import pair
from rcode.theory.families.catalog import FAMILIES
from rcode.theory.predictors.catalog import PREDICTORS

DRAWS = {
    "bernoulli": lambda rng, n: rng.random(n) < 0.05,
    "binomial": lambda rng, n: rng.binomial(20, 0.3, n),
    "categorical": lambda rng, n: rng.choice(3, n, p=[0.7, 0.2, 0.1]),
    "poisson": lambda rng, n: rng.poisson(3, n),
    "geometric": lambda rng, n: rng.geometric(0.002, n) - 1,
    "negative-binomial": lambda rng, n: rng.negative_binomial(2.5, 0.3, n),
    "gaussian": lambda rng, n: rng.normal(-50, 12, n).round().astype(int),
    "exponential": lambda rng, n: rng.exponential(30, n).astype(int),
    "inverse-gaussian": lambda rng, n: np.maximum(rng.wald(200, 300, n).round().astype(int), 1),
}


def drawn(family, size):
    return DRAWS[family](np.random.default_rng(size), size)


def round_trip(values, family, predictor=None):
    blob = rcode.compress(values, family=family, predictor=predictor)
    restored = rcode.decompress(blob)
    assert restored.dtype == values.dtype
    np.testing.assert_array_equal(restored, values)
    return blob


def assert_codes_what_it_models(values, family, predictor=None):
    blob = round_trip(values, family, predictor)
    report = rcode.report(values, family=family, predictor=predictor)
    assert report.file_bytes == len(blob)
    assert -0.1 < report.coded_bits - report.model_bits < 1.6
    return report


def test_the_stored_names_are_those_of_the_catalogs():
    assert (tuple(FAMILIES), tuple(PREDICTORS)) == (names.FAMILIES, names.PREDICTORS)


@pytest.mark.parametrize(("family", "predictor"), pair.names())
def test_every_pair_codes_what_it_models(family, predictor):
    assert assert_codes_what_it_models(drawn(family, 1000), family, predictor).frame_bytes <= 16


@pytest.mark.parametrize(
    ("family", "predictor"), [each for each in pair.names() if "nml" not in each]
)
def test_every_sequential_pair_takes_contexts_a_discount_and_a_prior(family, predictor):
    values, labels = drawn(family, 200), np.arange(200) ** 2 % 7
    model = {"family": family, "predictor": predictor}
    prior = rcode.train([values], **model)
    discount = 0.8 if PREDICTORS[predictor].is_conjugate else None
    for options, needed in [
        (model, {"context": labels}),
        ({}, {"prior": prior}),
        (model | {"discount": discount}, {}),
    ]:
        blob = rcode.compress(values, **options, **needed)
        np.testing.assert_array_equal(rcode.decompress(blob, **needed), values)
        report = rcode.report(values, **options, **needed)
        assert -0.1 < report.coded_bits - report.model_bits < 1.6


@pytest.mark.parametrize(("family", "predictor"), pair.names())
def test_every_pair_takes_short_and_constant_data(family, predictor):
    least = int(family == "inverse-gaussian")
    for values in ([least], [1], [least] * 50, [1] * 50):
        round_trip(np.array(values), family, predictor)


@pytest.mark.parametrize(("family", "predictor"), pair.names())
def test_any_payload_decodes_or_is_refused(family, predictor):
    rng = np.random.default_rng(0)
    out = drawn(family, 20)
    payload = encoder(family, predictor)(out).payload
    for _ in range(20):
        damaged = bytearray(payload)
        damaged[rng.integers(1, len(payload))] ^= 1 << rng.integers(8)
        with contextlib.suppress(rcode.FormatError):
            named.read(memoryview(damaged), out)
    with pytest.raises(rcode.FormatError):
        named.read(memoryview(payload + bytes(9)), out)


@pytest.mark.parametrize(
    ("family", "predictor"),
    [
        ("bernoulli", "last-step:q=4"),
        ("bernoulli", "jeffreys:low=0.25,high=0.5"),
        ("bernoulli", "forward:a=0.1"),
        ("poisson", "jeffreys:low=3,high=4,enlarge=true"),
        ("poisson", "jeffreys:low=1"),
        ("gaussian:sigma=0.5", "jeffreys"),
        ("inverse-gaussian:shape=0.5", "endpoint:low=1,epsilon=0.1"),
    ],
)
def test_given_parameters(family, predictor):
    name = family.partition(":")[0]
    values = drawn(name, 300) // (30 if name == "gaussian" else 1)
    assert assert_codes_what_it_models(values, family, predictor).parameter_bits == 0


@pytest.mark.parametrize("predictor", ["jeffreys", "last-step"])
@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_ten_million_values_lose_under_two_bits(family, predictor):
    values = drawn(family, 10**7).astype(np.uint8)
    report = rcode.report(values, family=family, predictor=predictor)
    assert 0 <= report.coded_bits - report.model_bits < 2


@pytest.mark.parametrize("mean", [100, 1e3, 1e6, 1e12])
@pytest.mark.parametrize("family", ["poisson", "geometric"])
def test_large_means(family, mean):
    rng = np.random.default_rng(0)
    values = rng.poisson(mean, 20_000) if family == "poisson" else rng.geometric(1 / mean, 20_000)
    assert_codes_what_it_models(values, family)


@pytest.mark.parametrize("predictor", ["jeffreys", "tilted", "last-step", "forward"])
@pytest.mark.parametrize("family", ["poisson", "geometric", "gaussian", "inverse-gaussian"])
def test_a_far_outlier_costs_only_bits(family, predictor):
    values = drawn(family, 300)
    values[100] = 2**63 - 1
    assert len(round_trip(values, family, predictor)) < 16 * values.size


def test_a_fitted_range_stays_clear_of_the_values_before_an_outlier():
    values = np.append(np.random.default_rng(0).poisson(1000, 200), 2**40)
    assert rcode.report(values, family="inverse-gaussian", predictor="endpoint").mean_range[0] < 500


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
def test_nml_restores_odd_values_that_fill_a_double(family):
    round_trip(np.array([1, 2**52 + 1]), family, "nml")


def test_a_law_among_coarse_doubles_is_still_followed():
    values = 10**18 + np.random.default_rng(0).normal(0, 3e5, 500).astype(int)
    report = rcode.report(values, family="gaussian")
    assert report.coded_bits == pytest.approx(report.model_bits, abs=3)


def test_a_sum_past_2_to_the_53_does_not_drift():
    values = 10**13 + np.random.default_rng(0).poisson(3, 20_000)
    assert rcode.report(values, family="gaussian").regret_bits < 0.01 * values.size


@pytest.mark.parametrize("predictor", ["jeffreys", "snml"])
def test_lengths_stay_finite_after_the_greatest_value(predictor):
    values = np.array([2**64 - 1, 3, 1, 4], np.uint64)
    report = rcode.report(values, family="poisson", predictor=predictor)
    assert report.model_bits == pytest.approx(report.ideal_bits)


def test_a_mixture_whose_data_lie_far_beyond_its_range():
    values = np.random.default_rng(0).normal(1000, 1, 100)
    report = rcode.report(values, family="gaussian:sigma=1", predictor="jeffreys:low=0,high=1")
    inside = stats.norm.logcdf((1 - values.mean()) * 10)  # the posterior's mass below 1
    regret = (math.log(100 / (2 * math.pi)) / 2 - inside) / math.log(2)
    assert report.regret_bits == pytest.approx(regret, abs=1e-5)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    arrays.arrays(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes(), arrays.array_shapes()
    ),
    st.sampled_from(pair.names()),
)
def test_any_integers_come_back_or_are_refused(values, chosen):
    try:
        blob = rcode.compress(values, family=chosen[0], predictor=chosen[1])
    except ValueError as error:
        refusal = str(error)
    else:
        np.testing.assert_array_equal(rcode.decompress(blob), values)
        return
    assert "position" in refusal or chosen[1] in ("nml", "xie-barron")


def test_theorem_1_on_every_sequence_up_to_length_16():
    """By brute force from equation 14, and rcode's search of all orders finds the same worst."""
    lengths, ones = np.zeros(1), np.zeros(1)
    for t in range(1, 17):
        k, rest = ones, t - ones - 1
        odds = (k + 1) ** (k + 1) * rest**rest / (k**k * (rest + 1) ** (rest + 1))
        lengths = np.concatenate([lengths + np.log1p(odds), lengths + np.log1p(1 / odds)])
        ones = np.concatenate([ones, ones + 1])
        regrets = lengths - t * stats.bernoulli.entropy(ones / t)
        assert regrets.max() <= math.log(t + 1) / 2 + 0.5
        (row,) = rcode.regret("bernoulli", "last-step", [t])
        assert row.worst_bits * math.log(2) == pytest.approx(regrets.max(), abs=1e-12)
    for number in range(0, 2**16, 499):
        bits = number >> np.arange(16) & 1
        report = rcode.report(bits, family="bernoulli", predictor="last-step")
        assert report.regret_bits * math.log(2) == pytest.approx(regrets[number], abs=1e-12)


@pytest.mark.parametrize(
    ("family", "predictor", "values"),
    [("categorical:symbols=3", name, 3) for name in ("xie-barron", "nml")]
    + [("binomial:trials=2", name, 3) for name in ("snml", "nml", "tilted:low=0.5,high=1")]
    + [("bernoulli", "last-step:q=3", 2)],
)
def test_probabilities_sum_to_one(family, predictor, values):
    sequences = itertools.product(range(values), repeat=3)
    reports = [rcode.report(np.array(x), family=family, predictor=predictor) for x in sequences]
    assert sum(2**-report.model_bits for report in reports) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("family", ["poisson", "geometric", "gaussian:sigma=2", "exponential"])
def test_nml_has_exactly_the_minimax_regret(family):
    values = np.array([3, 1, 4, 1, 5, 9.0])
    report = rcode.report(values, family=family, predictor="nml:low=1,high=8")
    assert report.regret_bits == pytest.approx(report.minimax_bits, abs=1e-9)


def test_minimax_regret_of_poisson_is_shtarkovs_sum():
    report = rcode.report(np.full(1000, 2), family="poisson", predictor="jeffreys:low=0,high=4")
    sums = np.arange(4001)
    assert 2**report.minimax_bits == pytest.approx(stats.poisson.pmf(sums, sums).sum(), rel=1e-7)


def test_binned_inverse_gaussian_mixes_the_density_over_bins():
    def density(x, arc):
        return stats.invgauss.pdf(x, 4 / arc**2, scale=2)

    low, high = -2 * math.sqrt(2 / 0.5), -2 * math.sqrt(2 / 8)
    for value, start in [(1, 0), (3, 2.5)]:
        mass = integrate.dblquad(density, low, high, start, value + 0.5, epsabs=1e-7)[0]
        forecaster = rcode.Forecaster("inverse-gaussian:shape=2", "jeffreys:low=0.5,high=8")
        assert forecaster.probability(value) == pytest.approx(mass / (high - low), rel=1e-6)


@pytest.mark.parametrize(
    ("values", "family", "predictor", "message"),
    [
        ([0, 1, 2], "bernoulli", None, "value 2 at position 2 is above 1.*categorical"),
        ([[0, 1], [-3, 2]], "poisson", None, "value -3 at position 2 is negative.*gaussian"),
        ([1, 0], "inverse-gaussian", None, "value 0 at position 1 is not positive"),
        ([1, 12], "poisson", "last-step:low=0,high=10", r"12 at position 1 .* \[0.*, 12\]"),
        ([1, 12], "poisson", "last-step:high=10", "12 at position 1 is outside"),
        ([1, 2**40], "categorical", None, "position 1 is above 1048575"),
        ([1, 2**41], "binomial", None, "position 1 is above 1099511627776"),
        ([1], "poisson", "xie-barron", "does not apply.*takes jeffreys, tilted"),
        ([1], "categorical", "last-step", "does not apply.*snml"),
        ([7], "categorical", "xie-barron", "at most 4 symbols, not 8: use tilted"),
        ([1], "poisson", "last-step:q=2", "for the bernoulli family"),
        ([1], "poisson", "jeffreys:low=-1", "must lie within"),
        ([9], "poisson", "nml:high=4", "mean, 9, is outside"),
        ([1], "poison", None, "not a family: choose from bernoulli"),
        ([1], None, "jeffreys", "needs a family"),
        ([1], "gaussian:sd=2", None, "takes sigma, not 'sd'"),
        ([1], "gaussian:sigma=0", None, "sigma must be a number from"),
    ],
)
def test_errors_name_the_cause(values, family, predictor, message):
    with pytest.raises(ValueError, match=message):
        rcode.compress(np.array(values), family=family, predictor=predictor)


def test_a_bad_value_is_placed_in_the_whole_array(monkeypatch):
    monkeypatch.setattr("rcode.encoder.split.MAX_BLOCK_VALUES", 10)
    with pytest.raises(ValueError, match="value -1 at position 25 "):
        rcode.compress(np.array([1] * 25 + [-1] * 5), family="poisson")


def test_a_tiny_payload_cannot_ask_for_much_slow_work():
    payload = encoder("gaussian:sigma=0.01", "jeffreys:low=0,high=1")(np.zeros(9, int)).payload
    with pytest.raises(rcode.FormatError, match="too short for its values"):
        named.read(memoryview(payload), np.empty(2**26, np.int8))


def test_unknown_names_ask_for_an_upgrade():
    with pytest.raises(rcode.FormatError, match="upgrade"):
        named.describe(memoryview(b"\xff"))
