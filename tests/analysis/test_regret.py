"""The results of the two papers, as `rcode regret` reproduces them."""

import itertools
import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

import rcode
from rcode.analysis import plots
from rcode_cli.main import rcode as command


def row(family, predictor, n, *means):
    return rcode.regret(family, predictor, [n], *means)[0]


@pytest.mark.parametrize(
    ("predictor", "constant"),
    [
        ("nml", math.log(math.pi / 2) / 2),
        ("last-step", 0.4605),
        ("jeffreys", math.log(math.pi) / 2),
    ],
)
def test_bernoulli_constants(predictor, constant):
    assert row("bernoulli", predictor, 10**6).constant_nats == pytest.approx(constant, abs=1e-3)


def test_variants_close_the_gap_at_the_boundary():
    plain = row("bernoulli", "jeffreys", 10_000)
    assert plain.worst_mean in (0, 1)
    assert plain.worst_bits - plain.minimax_bits > 0.49
    assert row("bernoulli", "tilted", 10_000).worst_bits - plain.minimax_bits < 0.07
    assert row("bernoulli", "xie-barron", 10_000).worst_bits - plain.minimax_bits < 0.02


@pytest.mark.parametrize(("n", "excess"), [(100, 0.31), (10**4, 0.045), (10**6, 0.005)])
def test_enlarging_the_range_removes_the_loss_at_its_edge(n, excess):
    plain, enlarged = (row("poisson", f"jeffreys:enlarge={x}", n, 1, 4) for x in ("false", "true"))
    assert plain.worst_bits - plain.asymptote_bits == pytest.approx(1, abs=0.05)
    assert enlarged.worst_bits - enlarged.asymptote_bits == pytest.approx(excess, abs=0.006)


@pytest.mark.parametrize(
    "family", ["bernoulli", "categorical", "poisson", "gaussian", "exponential"]
)
def test_expected_regret_has_the_2_pi_e_form(family):
    found = row(family, "jeffreys", 10_000)
    gap = 0.72135 * (3 if family == "categorical" else 1)
    assert found.asymptote_bits - found.expected_asymptote_bits == pytest.approx(gap, abs=1e-4)
    assert found.expected_bits == pytest.approx(found.expected_asymptote_bits, abs=1e-3)


@pytest.mark.parametrize(
    ("family", "predictor", "symbols"),
    [("bernoulli", "last-step", 2), ("categorical:symbols=3", "tilted", 3)],
)
def test_expected_regret_by_enumeration(family, predictor, symbols):
    sequences = map(np.array, itertools.product(range(symbols), repeat=5))
    lengths = [rcode.report(x, family=family, predictor=predictor).model_bits for x in sequences]
    expected = np.mean(lengths) - 5 * math.log2(symbols)
    assert row(family, predictor, 5).expected_bits == pytest.approx(expected)


@pytest.mark.parametrize(("family", "slope"), [("gaussian", 9 / 8), ("exponential", 9 / 32)])
def test_theorem_2_slope(family, slope):
    short, long = rcode.regret(family, "last-step", [200, 2000], 1, 4)
    assert (long.worst_bits - short.worst_bits) / math.log2(10) == pytest.approx(slope, rel=0.01)
    assert (
        (long.bound_bits or long.leading_bits) - (short.bound_bits or short.leading_bits)
    ) / math.log2(10) == pytest.approx(slope)


@pytest.mark.parametrize(("n", "excess"), [(10, 0.71), (100, 0.31), (10**4, 0.04)])
def test_the_endpoint_mass_bounds_the_inverse_gaussian(n, excess):
    bounded = row("inverse-gaussian", "endpoint:enlarge=true", n)
    assert bounded.worst_bits - bounded.asymptote_bits == pytest.approx(excess, abs=0.006)
    assert row("inverse-gaussian", "jeffreys", n).worst_bits == math.inf


def test_a_leading_term_is_not_shown_as_a_bound():
    found = row("exponential", "last-step", 10)
    assert found.bound_bits is None
    assert found.worst_bits > found.leading_bits
    said = CliRunner().invoke(command, "regret --family exponential -n 10").stdout
    table = next(each for each in said.split("\n\n") if "last-step" in each)
    assert "leading term" in table
    assert "bound" not in table
    assert "exponential, jeffreys:low=1,high=4,enlarge=true" in said


def test_an_unbounded_regret_is_not_drawn(tmp_path):
    tables = [
        rcode.regret("inverse-gaussian", name, [10, 100]) for name in ("jeffreys", "endpoint")
    ]
    figure = plots.new_figure()
    plots.draw_regrets(figure, tables, tmp_path / "regret.svg")
    unbounded, bounded, _ = figure.axes[0].lines
    assert "unbounded" in unbounded.get_label()
    assert (len(unbounded.get_ydata()), len(bounded.get_ydata())) == (0, 2)
    assert not row("poisson", "nml:low=2,high=3", 10, 1, 4).is_bounded


def test_the_command_prints_and_plots(tmp_path):
    plot = tmp_path / "regret.svg"
    run = CliRunner().invoke(command, ["regret", "-n", "10", "-n", "100", "--plot", str(plot)])
    assert "bernoulli, xie-barron" in run.stdout
    assert "4.1495" in run.stdout
    assert plot.stat().st_size
    assert "exists" in CliRunner().invoke(command, ["regret", "--plot", str(plot)]).stderr


def test_json_has_no_infinity():
    arguments = "regret --family inverse-gaussian --predictor endpoint -n 10 --json"
    (found,) = json.loads(CliRunner().invoke(command, arguments).stdout)
    assert found["mean_range"] == [1, None]


def test_an_unbounded_range_is_refused():
    with pytest.raises(ValueError, match="narrow the range"):
        row("poisson", "jeffreys", 10, 0, math.inf)
