"""`rcode.report`, the ranking and the report command."""

import json
import math
import pickle
from unittest import mock

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import rcode
from rcode.analysis import cost_map, max_level
from rcode_cli.main import rcode as command
from rcode_corpora import generators

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(3, 2000)
DRIFTING = RNG.poisson(np.repeat(RNG.uniform(1, 300, 20), 500))


def run(*arguments):
    return CliRunner().invoke(command, ["report", *map(str, arguments)])


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("name,hits,other\n" + "".join(f"x,{count},7\n" for count in COUNTS))
    return path


def test_the_figures_of_a_named_pair():
    report = rcode.report(COUNTS, family="poisson")
    ideal = -stats.poisson.logpmf(COUNTS, COUNTS.mean()).sum() / math.log(2)
    assert report.ideal_bits == pytest.approx(ideal, abs=1e-8)
    assert report.iid_ideal_bits == pytest.approx(2000 * stats.entropy(np.bincount(COUNTS), base=2))
    assert report.model == "poisson, jeffreys"
    assert report.mean_range == (0, COUNTS.max())
    assert report.bound_bits == pytest.approx(report.regret_bits, abs=0.01)
    ranged = rcode.report(COUNTS, family="poisson", predictor=rcode.Jeffreys(1, 9))
    assert ranged.bound_bits == pytest.approx(math.log2(4 * math.sqrt(1000 / math.pi)))
    assert "asymptotic only" in str(report)


@pytest.mark.parametrize(
    ("values", "family", "formula"),
    [(COUNTS % 2, "bernoulli", "Theorem 1"), (COUNTS, "poisson", "Theorem 2")],
)
def test_proven_bounds_hold(values, family, formula):
    report = rcode.report(values, family=family, predictor="last-step")
    assert report.bound.startswith(formula)
    assert report.bound_is_proven
    assert report.regret_bits <= report.bound_bits


def test_fitted_parameters_are_paid_for():
    fitted = rcode.report(COUNTS, family="poisson", predictor="last-step")
    given = rcode.report(COUNTS, family="poisson", predictor=fitted.model.split(", ")[1])
    assert fitted.parameter_bits > 0 == given.parameter_bits
    assert fitted.model_bits == pytest.approx(given.model_bits + fitted.parameter_bits)
    assert fitted.file_bytes == given.file_bytes


@pytest.mark.parametrize(
    ("family", "values", "truth"),
    [
        ("gaussian", RNG.normal(0, 3, 5000), 3),
        ("inverse-gaussian", RNG.wald(2, 5, 5000), 5),
        ("negative-binomial", RNG.negative_binomial(2, 0.2, 5000), 2),
        ("binomial", RNG.binomial(40, 0.7, 5000), 40),
    ],
)
def test_fitted_parameters_are_near_the_truth(family, values, truth):
    model = rcode.report(values, family=family).model
    assert float(model.split(",")[0].split("=")[1]) == pytest.approx(truth, rel=0.08)


def test_real_values_have_no_coded_length():
    report = rcode.report(RNG.exponential(2, 100), family="exponential", predictor="last-step")
    assert report.coded_bits is report.file_bytes is report.frame_bytes is None
    assert "densities" in str(report)
    with pytest.raises(ValueError, match="value nan at position 1"):
        rcode.report(np.array([1, np.nan]), family="gaussian")
    with pytest.raises(ValueError, match=r"value 0\.5 at position 1 is not a whole number"):
        rcode.report(np.array([1, 0.5]), family="poisson")


def test_the_default_model_shows_what_contexts_gain():
    report = rcode.report(DRIFTING)
    assert report.file_bytes == len(rcode.compress(DRIFTING))
    assert report.ideal_bits < report.model_bits < 0.9 * report.iid_ideal_bits
    assert "Contexts save" in str(report)


@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize("data", [np.zeros((0, 4), int), np.int8(3), COUNTS * 1.0, b"\1\2\3"])
def test_any_data_has_a_report(data, family):
    report = rcode.report(data, family=family)
    assert report.file_bytes == len(rcode.compress(data, family=family))
    assert str(report).startswith(f"{report.values:,} value")


def test_reports_add_up_and_pickle():
    parts = [rcode.report(part, family="poisson") for part in np.split(COUNTS, [0, 500])]
    total = pickle.loads(pickle.dumps(parts[0] + parts[1] + parts[2]))
    assert (total.values, total.blocks) == (2000, 2)
    assert total.file_bytes == sum(part.file_bytes for part in parts)
    assert total.model_bits == pytest.approx(sum(part.model_bits for part in parts))
    assert total.iid_ideal_bits == pytest.approx(rcode.report(COUNTS).iid_ideal_bits)


@pytest.mark.parametrize(
    ("values", "family"),
    [
        (COUNTS, "poisson"),
        (RNG.negative_binomial(2, 0.1, 2000), "negative-binomial"),
        (RNG.wald(2, 1, 2000), "inverse-gaussian"),
    ],
)
def test_the_true_family_ranks_first(values, family):
    ranking = rcode.rank(values, most=1000)
    assert ranking[0].family == family
    assert [each.model_bits for each in ranking] == sorted(each.model_bits for each in ranking)


def test_the_command_reads_a_column(table):
    figures = json.loads(run(table, "--column", "hits", "--family", "poisson", "--json").stdout)
    assert figures["model_bits"] == pytest.approx(rcode.report(COUNTS, family="poisson").model_bits)
    assert "hits" in figures["read"]


def test_the_command_says_when_a_file_could_be_smaller(tmp_path):
    np.save(tmp_path / "drifting.npy", DRIFTING)
    said = run(tmp_path / "drifting.npy", "--family", "poisson").stdout
    assert "fits poorly" in said
    assert "this file could be" in said


def test_the_command_ranks_and_plots(table, tmp_path):
    plot = tmp_path / "regret.png"
    said = run(table, "--column", "hits", "--family", "poisson", "--rank", "--plot", plot).stdout
    assert "geometric, snml" in said
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_plot_leaves_out_starts_that_the_predictor_refuses(table, tmp_path):
    pair = "--family", "poisson", "--predictor", f"nml:low={COUNTS.mean() - 0.01},high=9"
    assert run(table, "--column", "hits", *pair, "--plot", tmp_path / "nml.svg").exit_code == 0


def test_a_range_that_no_sequence_reaches_has_no_minimax():
    report = rcode.report(np.array([1]), family="poisson", predictor="jeffreys:low=0.2,high=0.4")
    assert report.minimax_bits is None


def test_the_command_names_a_bad_value(table):
    result = run(table, "--column", "other", "--family", "bernoulli")
    assert result.exit_code == 1
    assert "counts.csv: the value 7 at position 0" in result.stderr


KINDS = {
    "counts": DRIFTING,
    "mask": generators.mask(40_000),
    "labels": sum(generators.mask(10_000, seed).astype("u1") << seed for seed in range(4)),
    "sparse": generators.single_cell(200_000),
    "spikes": generators.bernoulli(300_000, p=0.002),
    "floats": np.append(DRIFTING * 3.0, np.nan),
    "repeats": np.tile(RNG.integers(0, 256, 3001, np.uint8), 20),
    "constant": np.full(999, 7),
    "text": " ".join(map(str, COUNTS)).encode(),
}


@pytest.mark.parametrize("level", ["default", "max"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_bits_add_up_to_the_file(kind, level):
    report, blob = rcode.report(KINDS[kind], level=level), rcode.compress(KINDS[kind], level=level)
    assert sum(report.breakdown.values()) == pytest.approx(8 * len(blob))
    assert -8 < report.breakdown["coder"] < 0.02 * report.coded_bits + 2500
    assert report.parameter_bits >= 0
    assert not (report.ideal_of and report.rules[0].startswith("none"))
    assert report.rules == tuple(block.rule for block in rcode.info(blob).blocks)
    assert all(name in " ".join(str(report).split()) for name in report.ideal_of)


def test_the_default_ideal_of_independent_bits_is_the_bernoulli_ideal():
    bits = np.random.default_rng(1).random(20_000) < 0.3
    report = rcode.report(bits)
    assert report.ideal_bits == pytest.approx(
        bits.size * stats.bernoulli.entropy(bits.mean()) / math.log(2), rel=2e-3
    )
    assert "no limit" in str(report)


def test_zstd_is_no_predictor():
    report = rcode.report(b"".join(b"%c is a letter. " % (97 + n * n % 26) for n in range(999)))
    assert (report.ideal_bits, report.model_bits, report.rules) == (None, None, ("none (zstd)",))
    assert report.unmodelled_bits == report.coded_bits
    both = report + rcode.report(DRIFTING)
    assert both.ideal_bits == rcode.report(DRIFTING).ideal_bits
    assert sum(both.breakdown.values()) == pytest.approx(8 * both.file_bytes)


def test_the_max_level_is_measured_on_demand_from_the_data_as_it_was(monkeypatch):
    values, truth = DRIFTING.copy(), len(rcode.compress(DRIFTING, level="max"))
    with mock.patch.object(max_level, "size_at", side_effect=AssertionError):
        reports = [rcode.report(values), rcode.report(values, family="poisson")]
        assert "max_level_bytes" not in repr(reports[0]) + str(reports[0])
    values[:] = 0
    assert [report.max_level_bytes for report in reports] == [truth, truth]
    assert (reports[0] + reports[0]).max_level_bytes == 2 * truth
    monkeypatch.setattr(max_level, "WHOLE_WORK", 5000)
    monkeypatch.setattr(max_level, "SAMPLE_WORK", 4000)
    for family in (None, "poisson"):
        report = rcode.report(DRIFTING, family=family)
        assert report.max_level[0].sample.size < 0.5 * DRIFTING.size
        assert report.max_level_bytes == pytest.approx(truth, rel=0.1)


def test_the_command_gives_the_max_level(tmp_path):
    np.save(path := tmp_path / "drifting.npy", DRIFTING)
    truth = len(rcode.compress(DRIFTING, level="max"))
    assert json.loads(run(path, "--json").stdout)["max_level_bytes"] == truth
    assert f"max writes {truth:,} bytes" in run(path).stdout


def test_the_maps_show_a_noisy_channel_and_a_hot_region(monkeypatch):
    rng = np.random.default_rng(1)
    movie = rng.integers(0, 2, (6, 40, 1000))
    movie[:, 10:20, 500:700] = rng.integers(0, 256, (6, 10, 200))
    movie[4] = rng.integers(0, 16, (40, 1000))
    monkeypatch.setattr(cost_map, "_SLAB_VALUES", 50_000)
    plane, frames = cost_map.maps(movie)
    assert (plane.axes, plane.bits.shape, frames.bits.argmax()) == ((1, 2), (40, 512), 4)
    assert plane.bits[12:18, 260:350].mean() == pytest.approx((5 * 8 + 4) / 6, rel=0.05)
    assert plane.bits[25:].mean() == pytest.approx((5 * 1 + 4) / 6, rel=0.05)


def test_constant_data_has_an_ideal_of_zero():
    report = rcode.report(KINDS["constant"])
    assert (report.ideal_bits, report.unmodelled_bits) == (0, 0)
    assert "values are equal" in str(report)
