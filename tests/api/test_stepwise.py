"""The open API: value-by-value coding, and forecasting."""

import math

import numpy as np
import pytest
from scipy import stats

import rcode
from processes import python

RNG = np.random.default_rng(0)


class Fixed:
    def __init__(self, prediction):
        self.prediction = prediction

    def predict(self):
        return self.prediction

    def update(self, value):
        pass


def encoded(predictor, values):
    encoder = rcode.Encoder(predictor)
    encoder.encode(values)
    return encoder.finish()


@pytest.mark.parametrize(
    ("family", "predictor", "values"),
    [
        ("bernoulli", None, RNG.random(500) < 0.1),
        ("categorical:symbols=5", "tilted", RNG.integers(0, 5, 500)),
        ("poisson", "jeffreys", RNG.poisson(3, 500)),
        ("poisson", "jeffreys", RNG.poisson(1e9, 500)),
        ("gaussian:sigma=40", "jeffreys", RNG.normal(-900, 40, 500).astype(int)),
    ],
)
def test_built_in_predictors_code_what_they_model(family, predictor, values):
    forecaster = rcode.Forecaster(family, predictor, length=500)
    payload = encoded(forecaster, values)
    assert 8 * len(payload) < forecaster.model_bits + 80
    decoder = rcode.Decoder(rcode.Forecaster(family, predictor, length=500), payload)
    assert [decoder.decode(), *decoder.decode(499)] == values.tolist()


def test_the_predictor_may_change_between_values():
    coin, wide = Fixed([0.9, 0.1]), Fixed(rcode.Bins([-(2**40), 0, 10**6], [0.5, 0.5]))
    steps = [(coin, 1), (wide, -12345678), (coin, 0), (wide, 999_999), (wide, -(2**40))]
    encoder = rcode.Encoder(coin)
    for encoder.predictor, value in steps:
        encoder.encode(value)
    decoder = rcode.Decoder(coin, encoder.finish())
    for decoder.predictor, value in steps:
        assert decoder.decode() == value


def test_any_integer_escapes():
    values = [0, 1, 2, -1, 2**64 - 1, -(2**63), 4097]
    assert rcode.Decoder(Fixed([1.0, 0.0]), encoded(Fixed([1.0, 0.0]), values)).decode(7) == values


@pytest.mark.parametrize(
    "prediction",
    [
        *([], [math.nan], [0.5, math.nan], [-0.1, 1], [math.inf], [[1]]),
        *(rcode.Bins(edges, [1]) for edges in ([0, 0], [0, 1.5], np.arange(2.0), [0, 1, 2])),
    ],
)
def test_bad_predictions_are_refused(prediction):
    with pytest.raises(ValueError, match=r"prediction|probabilities|edges"):
        encoded(Fixed(prediction), 0)


def test_a_strategy_is_not_yet_a_predictor():
    with pytest.raises(TypeError, match="Forecaster"):
        encoded(rcode.Jeffreys(), 0)


def test_a_refused_value_leaves_no_trace():
    encoder = rcode.Encoder(rcode.Forecaster("bernoulli"))
    with pytest.raises(ValueError, match="value 2 at position 2"):
        encoder.encode([1, 0, 2])
    encoder.encode(1)
    assert encoder.finish() == encoded(rcode.Forecaster("bernoulli"), [1, 0, 1])


@pytest.mark.parametrize("payload", [b"abc", b"\xff" * 8])
def test_damage_is_a_format_error(payload):
    with pytest.raises(rcode.FormatError):
        rcode.Decoder(Fixed([0.5, 0.5]), payload).decode(100)


def test_forecasts_and_running_regret():
    forecaster = rcode.Forecaster("poisson", "jeffreys")
    for value in (3, 1, 4):
        forecaster.update(value)
    truth = stats.nbinom(8.5, 3 / 4)
    edges, masses = forecaster.predict()
    np.testing.assert_allclose(masses, np.diff(truth.cdf(edges - 1)), atol=1e-8)
    assert forecaster.probability(2) == pytest.approx(truth.pmf(2), rel=1e-12)
    assert forecaster.probability(-1) == 0
    report = rcode.report(np.array([3, 1, 4]), family="poisson")
    assert forecaster.regret_bits == pytest.approx(report.regret_bits, abs=1e-12)


@pytest.mark.parametrize("mean", [3, 500, 1e6])
def test_a_forecast_lists_the_whole_law(mean):
    forecaster = rcode.Forecaster("poisson", "jeffreys")
    forecaster.update([int(mean)] * 4)
    edges, masses = forecaster.predict()
    truth = stats.nbinom(4 * mean + 0.5, 4 / 5)
    np.testing.assert_allclose(masses, np.diff(truth.cdf(edges - 1)), atol=1e-6)
    assert masses.sum() == pytest.approx(1, abs=1e-7)


def test_bins_may_span_signed_and_unsigned_integers():
    wide, values = Fixed(rcode.Bins([-1, 2**64], [1])), [-1, 2**64 - 1]
    assert rcode.Decoder(wide, encoded(wide, values)).decode(2) == values


def test_real_values_get_densities():
    forecaster = rcode.Forecaster(rcode.Gaussian(sigma=2), real=True)
    forecaster.update([0.5, 2.5])
    assert forecaster.probability(3.3) == pytest.approx(stats.norm.pdf(3.3, 1.5, math.sqrt(6)))


@pytest.mark.parametrize(
    ("family", "predictor", "message"),
    [
        ("gaussian", None, "gaussian:sigma=2"),
        ("bernoulli", "tilted", "give length="),
        ("poisson", "last-step", "low= and high="),
        ("poisson", "forward", "first guess a="),
        ("bernoulli", "nml", "use snml"),
    ],
)
def test_what_a_forecast_cannot_know_must_be_given(family, predictor, message):
    with pytest.raises(ValueError, match=message):
        rcode.Forecaster(family, predictor)


def test_only_the_coders_miss_constriction():
    script = """
import sys
sys.modules["constriction"] = None
import rcode
forecaster = rcode.Forecaster("poisson", "jeffreys")
for make in (lambda: rcode.Encoder(forecaster), lambda: rcode.Decoder(forecaster, b"")):
    try:
        make()
    except ImportError as error:
        print(error)
"""
    assert python("-c", script).count(b"pip install 'constriction") == 2


@pytest.mark.parametrize("mean", [0, 3, 500, 1e6])
def test_the_cdf_and_the_quantiles_are_the_negative_binomials(mean):
    forecaster = rcode.Forecaster("poisson", "jeffreys")
    forecaster.update([int(mean)] * 4)
    truth, chances = stats.nbinom(4 * mean + 0.5, 4 / 5), [1e-9, 0.01, 0.5, 0.95, 0.999999]
    points = truth.ppf(chances)
    np.testing.assert_array_equal(forecaster.quantile(chances), points)
    np.testing.assert_allclose(forecaster.cdf(points + 0.7), truth.cdf(points), rtol=1e-5)
    far = int(50 * mean) + 2000
    assert forecaster.log_probability(far) == pytest.approx(truth.logpmf(far))
    assert (forecaster.cdf(-1), forecaster.cdf(far), forecaster.cdf(math.inf)) == (0, 1, 1)
    assert (forecaster.quantile(0), forecaster.quantile(1)) == (0, math.inf)
    assert forecaster.log_probability(-1) == -math.inf


def test_the_cdf_of_symbols_of_readings_and_of_a_first_value():
    symbols = rcode.Forecaster("categorical:symbols=3", "jeffreys")
    symbols.update([0, 2, 2])
    assert symbols.cdf([0, 1, 2]) == pytest.approx([1.5 / 4.5, 2 / 4.5, 1])
    assert symbols.quantile([1 / 3, 0.34, 1]).tolist() == [0, 1, 2]
    truth = stats.norm(-1.5, math.sqrt(6))
    for real, edge in ((True, 0), (False, 0.5)):
        readings = rcode.Forecaster("gaussian:sigma=2", real=real)
        readings.update([-1, -2])
        for x in (-14, -2, 3):
            assert readings.cdf(x) == pytest.approx(truth.cdf(x + edge), rel=1e-6)
        assert readings.quantile(0.1) == pytest.approx(truth.ppf(0.1) if real else -5)
    first = rcode.Forecaster("poisson")
    assert first.cdf(5) == pytest.approx(first.probability(range(6)).sum())
    with pytest.raises(ValueError, match="from 0 to 1"):
        first.quantile(95)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_table_of_probabilities_codes_a_batch(dtype):
    table = RNG.dirichlet(np.ones(7), 3000).astype(dtype)
    values = (table.cumsum(axis=1)[:, :-1] < RNG.random((3000, 1))).sum(axis=1)
    encoder = rcode.Encoder()
    encoder.encode(values[:-1], probabilities=table[:-1])
    encoder.encode(values[-1], probabilities=table[-1])
    payload = encoder.finish()
    assert abs(8 * len(payload) + np.log2(table[range(3000), values].astype(float)).sum()) < 70
    decoder = rcode.Decoder(None, payload)
    assert decoder.decode(probabilities=table[0]) == values[0]
    assert decoder.decode(2999, probabilities=table[1:]) == values[1:].tolist()


@pytest.mark.parametrize(
    ("values", "row", "message"),
    [
        ([0, 2], [0.5, 0.5], "value 2 at position 1 has no column"),
        ([0, 1, 1], [0.5, 0.5], "each of 3 values"),
        *(([0, 1], row, "unlike row 1") for row in ([0, 0], [-1, 2], [math.nan, 1], [1, math.inf])),
    ],
)
def test_a_bad_batch_leaves_no_trace(values, row, message):
    encoder = rcode.Encoder()
    with pytest.raises(ValueError, match=message):
        encoder.encode(values, probabilities=[[0.1, 0.9], row])
    assert encoder.finish() == rcode.Encoder().finish()
