"""Labels, Markov contexts and discounts, against separate predictors and closed forms."""

import collections
import io
import math

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import rcode
from rcode.theory import contexts, papers
from rcode_cli.main import rcode as command

RNG = np.random.default_rng(0)
LABELS = RNG.choice([-5, 0, 7, 2**40], 600, p=[0.5, 0.3, 0.19, 0.01])
RATES = np.where(LABELS > 0, 20.0, 1.5)
BITS = RNG.random(600) < np.where(LABELS < 0, 0.05, 0.7)
SYMBOLS = (RNG.geometric(0.6, 600) + LABELS) % 3
COUNTS = RNG.poisson(RATES)
TEXT = b"the quick brown fox jumps over the lazy dog, and then the dog sleeps. " * 30


def checked(values, **model):
    """The report, once the file is seen to restore the values and to be as long as the model."""
    blob, report = rcode.compress(values, **model), rcode.report(values, **model)
    restored = rcode.decompress(blob, context=model.get("context"))
    assert type(restored) is type(values)
    np.testing.assert_array_equal(restored, values)
    assert report.file_bytes == len(blob)
    assert -1 < report.coded_bits - report.model_bits < 2
    return report


def assert_is_the_sum(report, parts, **model):
    each = [rcode.report(np.array(part), **model) for part in parts]
    for name in ("ideal_bits", "model_bits", "minimax_bits", "bound_bits"):
        assert getattr(report, name) == pytest.approx(sum(getattr(one, name) for one in each))
    assert report.contexts == len(each)


def by_history(values, order):
    parts, history = collections.defaultdict(list), (0,) * order
    for value in map(int, values):
        parts[history].append(value)
        history = (*history[1:], value)
    return parts.values()


@pytest.mark.parametrize(
    ("values", "family", "predictor"),
    [
        (BITS, "bernoulli", None),
        (BITS, "bernoulli", "last-step"),
        (BITS, "bernoulli", "last-step:q=3"),
        (SYMBOLS, "categorical:symbols=3", "xie-barron"),
        (SYMBOLS, "categorical:symbols=1000", "snml"),
        (COUNTS, "poisson", "jeffreys"),
        (COUNTS, "poisson", "tilted:high=40"),
        (COUNTS, "poisson", "last-step:low=0,high=40"),
        (COUNTS - 9, "gaussian:sigma=3", "jeffreys"),
    ],
)
def test_each_label_has_a_predictor_of_its_own(values, family, predictor):
    model = {"family": family, "predictor": predictor}
    parts = [values[np.equal(LABELS, label)] for label in np.unique(LABELS)]
    assert_is_the_sum(checked(values, context=LABELS, **model), parts, **model)


@pytest.mark.parametrize(
    ("values", "family", "order"),
    [
        (BITS, "bernoulli", 4),
        (np.frombuffer(TEXT, np.uint8), "categorical:symbols=256", 2),
        (COUNTS % 7, "poisson", 1),
    ],
)
def test_a_markov_source_is_a_predictor_for_each_history(values, family, order):
    report = checked(values, family=family, order=order)
    assert_is_the_sum(report, by_history(values, order), family=family, predictor="jeffreys")
    spelled = rcode.compress(values, family=family, predictor=f"jeffreys:order={order}")
    assert spelled == rcode.compress(values, family=family, order=order)


def test_the_table_of_contexts_grows():
    values = np.random.default_rng(1).integers(0, 50, 150_000)
    report = checked(values, family="categorical", order=3)
    assert report.contexts == len(by_history(values, 3))


def test_too_many_contexts_are_refused(monkeypatch):
    blob = rcode.compress(TEXT, family="categorical", order=2)
    monkeypatch.setattr(contexts, "MAX_ROWS", 50)
    with pytest.raises(ValueError, match="contexts need more"):
        rcode.compress(TEXT, family="categorical", order=2)
    with pytest.raises(rcode.FormatError, match="over a limit"):
        rcode.decompress(blob)


def test_parameters_are_fitted_within_the_labels():
    values = np.random.default_rng(1).normal(1000 * (LABELS > 0), 4).round().astype(int)
    model = checked(values, family="gaussian", context=LABELS).model
    assert float(model.split(",")[0].split("=")[1]) == pytest.approx(4, rel=0.1)
    assert checked(COUNTS, family="poisson", predictor="tilted", context=LABELS).mean_range[1] > 20


def test_labels_broadcast_and_follow_blocks_and_floats(monkeypatch):
    table = np.asfortranarray(np.random.default_rng(1).poisson([1, 9, 90], (70, 3)))
    columns = np.arange(3)
    blob = rcode.compress(table, family="poisson", context=columns)
    np.testing.assert_array_equal(rcode.decompress(blob, context=np.tile(columns, 70)), table)
    monkeypatch.setattr("rcode.encoder.split.MAX_BLOCK_VALUES", 100)
    file = io.BytesIO()
    rcode.save(file, table * 1.0, family="poisson", context=columns)
    assert len(rcode.info(file.getvalue()).blocks) == 3
    file.seek(0)
    np.testing.assert_array_equal(rcode.load(file, context=columns), table)
    checked(b"abcabcabd", family="categorical", context=np.arange(9) % 3)


@pytest.mark.parametrize("wrong", [None, LABELS[:-1], LABELS + 1, LABELS[::-1], np.tile(LABELS, 2)])
def test_a_missing_or_wrong_context_is_a_format_error(wrong):
    blob = rcode.compress(np.zeros(600, bool), family="bernoulli", context=LABELS)
    with pytest.raises(rcode.FormatError, match="context"):
        rcode.decompress(blob, context=wrong)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"context": LABELS}, "a context needs a family"),
        ({"order": 2}, "order needs a family"),
        ({"family": "poisson", "context": LABELS[:5]}, r"shape \(5,\) does not fit"),
        ({"family": "poisson", "context": 2}, "use order="),
        ({"family": "poisson", "context": RATES}, "integer labels"),
        ({"family": "poisson", "context": LABELS, "order": 1}, "not both"),
        ({"family": "poisson", "context": LABELS, "predictor": "nml"}, "not sequential"),
        ({"family": "poisson", "order": 33}, "order must be"),
        ({"family": "poisson", "discount": 0}, "discount must be"),
        ({"family": "poisson", "discount": 0.5, "predictor": "snml"}, "takes no discount"),
    ],
)
def test_errors_name_the_cause(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rcode.compress(COUNTS, **model)


def test_discounted_counts_follow_the_negative_binomial():
    forecaster = rcode.Forecaster("poisson", "jeffreys", discount=0.9)
    weight = total = nats = first_bits = 0.0
    for x in COUNTS.tolist():
        if weight:
            log_chance = math.log(papers.poisson_predictive(x, weight, total))
            assert forecaster.log_probability(x) == pytest.approx(log_chance)
            nats -= log_chance
        forecaster.update(x)
        first_bits = first_bits or forecaster.model_bits
        weight, total = 0.9 * weight + 1, 0.9 * total + x
    report = checked(COUNTS, family="poisson", discount=0.9)
    assert report.model_bits == pytest.approx(first_bits + nats / math.log(2))
    assert report.bound is None


@pytest.mark.parametrize("discount", [1e-6, 0.5, 0.99])
def test_discounted_symbols_follow_the_dirichlet_mixture(discount):
    values = np.concatenate([COUNTS % 11, np.zeros(3000, int), COUNTS % 11])
    counts, bits = np.zeros(11), 0.0
    for x in values:
        bits -= math.log2((counts[x] + 0.5) / (counts.sum() + 5.5))
        counts *= discount
        counts[x] += 1
    forecaster = rcode.Forecaster("categorical:symbols=11", discount=discount)
    forecaster.update(values)
    report = checked(values, family="categorical:symbols=11", discount=discount)
    assert report.model_bits == pytest.approx(bits, abs=1e-6) == forecaster.model_bits


@pytest.mark.parametrize("discount", [0.3, 0.9])
def test_a_discount_survives_long_runs_at_either_end(discount):
    values = np.repeat([3, 0, 7, 2, 7], [5, 8000, 8000, 1, 5])
    checked(values, family="binomial:trials=7", discount=discount)


def test_a_discount_follows_drift():
    level = np.random.default_rng(1).normal(0, 1, 3000).cumsum() * 3
    values = np.random.default_rng(2).normal(level, 5).round().astype(int)
    report = checked(values, family="gaussian", discount=0.6)
    assert report.model_bits < 1.1 * values.size * stats.norm(0, 7).entropy() / math.log(2)


def test_the_command_codes_text_as_a_markov_source(tmp_path):
    (path := tmp_path / "fox.txt").write_bytes(TEXT)
    model = ["--family", "categorical", "--order", "2"]
    CliRunner().invoke(command, ["compress", *model, str(path)])
    blob = (tmp_path / "fox.txt.rcd").read_bytes()
    assert blob == rcode.compress(TEXT, family="categorical", order=2)
    assert rcode.info(blob).blocks[0].description == "categorical, jeffreys, order 2"
    said = CliRunner().invoke(command, ["report", *model, str(path)]).stdout
    assert f"{len(blob)} bytes" in said
    assert "each context of the 2 values before" in said


def test_a_mapping_takes_an_order_but_no_labels():
    blob = rcode.compress({"counts": COUNTS}, family="poisson", order=1)
    np.testing.assert_array_equal(rcode.decompress(blob)["counts"], COUNTS)
    with pytest.raises(TypeError, match="one dense array"):
        rcode.compress({"counts": COUNTS}, family="poisson", context=LABELS)
