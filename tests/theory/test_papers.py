"""The tuned families and predictors, held to the papers' formulas as they are printed."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import rcode
from rcode.analysis import bounds
from rcode.theory import papers
from rcode.theory.families import minimax

FAMILIES = {
    rcode.Binomial(9): papers.binomial(9),
    rcode.Poisson(): papers.poisson(),
    rcode.NegativeBinomial(2.5): papers.negative_binomial(2.5),
    rcode.Gaussian(1.5): papers.gaussian(1.5),
    rcode.Exponential(): papers.exponential(),
    rcode.InverseGaussian(2): papers.inverse_gaussian(2),
}
VALUES = [3, 1, 4, 1, 5, 2, 6]
MEANS = 1, 6
BITS = [1, 1, 0, 1, 0, 0, 0, 1, 1, 1]
SYMBOLS = [0, 2, 2, 1, 0, 2, 2]

each_family = pytest.mark.parametrize(
    ("family", "plain"), FAMILIES.items(), ids=list(map(str, FAMILIES))
)


def q(family, predictor, values):
    forecaster = rcode.Forecaster(family, predictor, length=len(values), real=True)
    forecaster.update(values)
    return 2**-forecaster.model_bits


def close(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def steps(values):
    return [(values[:at], x) for at, x in enumerate(values)]


@each_family
def test_the_ideal_and_the_regret(family, plain):
    forecaster = rcode.Forecaster(family, rcode.Jeffreys(*MEANS), real=True)
    forecaster.update(VALUES)
    assert 2**-forecaster.ideal_bits == close(papers.best_likelihood(plain, VALUES))
    regret = papers.regret(plain, VALUES, papers.mixture(plain, VALUES, MEANS))
    assert forecaster.regret_bits * math.log(2) == close(regret)


@each_family
def test_the_tilted_mixture(family, plain):
    tilted = papers.mixture(plain, VALUES, MEANS, alpha=0.2)
    assert q(family, rcode.Tilted(*MEANS, alpha=0.2), VALUES) == close(tilted)


@each_family
def test_the_limits_and_the_enlarged_range(family, plain):
    c_j = papers.jeffreys_integral(plain, MEANS)
    assert minimax.asymptote(family, 1000, *MEANS) == close(papers.minimax_regret(1, 1000, c_j))
    wider = papers.jeffreys_integral(plain, rcode.Jeffreys(*MEANS, True).support(family, 1000))
    assert wider == close(c_j + 2 * papers.enlargement(1000))
    slope = papers.theorem_2_slope(plain, *MEANS)
    assert bounds.theorem_2_slope(family, *MEANS) == pytest.approx(slope, rel=1e-6)


@each_family
def test_last_step_and_forward(family, plain):
    last_step, forward = (
        way.rule(family, None) for way in (rcode.LastStep(*MEANS), rcode.Forward(2))
    )
    for past, x in steps(VALUES):
        theta = papers.last_step(plain, past, *MEANS)
        assert last_step.next_mean(len(past), sum(past)) == close(plain.mean(theta))
        assert family.log_member(plain.mean(theta), x) == close(math.log(plain.p([x], theta)))
        assert forward.next_mean(len(past), sum(past)) == close(papers.forward(past, 2))


def test_the_expected_limit():
    (row,) = rcode.regret("bernoulli", "nml", [100])
    limit = papers.minimax_expected_regret(1, 100, math.pi)
    assert row.expected_asymptote_bits * math.log(2) == close(limit)


def test_shtarkovs_sum():
    total = papers.shtarkov_sum(papers.poisson(), 3, range(13), (1, 4))
    assert minimax.log_sum(rcode.Poisson(), 3, 1, 4) == close(math.log(total))


def test_the_endpoint_mass():
    tuned = q(rcode.InverseGaussian(2), rcode.Endpoint(low=1, epsilon=0.1), VALUES)
    assert tuned == close(papers.endpoint_mixture(2, VALUES, 1, 0.1))


def test_mixtures_on_symbols():
    counts, family = np.bincount(SYMBOLS).tolist(), rcode.Categorical(3)
    assert q(family, "jeffreys", SYMBOLS) == close(papers.dirichlet_mixture(counts))
    assert q(family, "tilted:alpha=0.3", SYMBOLS) == close(papers.dirichlet_mixture(counts, 0.3))
    epsilon, eta = 1 / (2 + 12 * math.sqrt(7) / 27), 1 / 28
    faces = papers.xie_barron_mixture(counts, epsilon, eta)
    assert q(family, "xie-barron", SYMBOLS) == close(faces)


def test_equation_14():
    ones = [(papers.last_step_bernoulli(sum(past), len(past) + 1), x) for past, x in steps(BITS)]
    assert q("bernoulli", "last-step", BITS) == close(math.prod(p if x else 1 - p for p, x in ones))


@pytest.mark.parametrize(
    ("family", "predictor", "values", "ahead"),
    [("bernoulli", "last-step:q=3", BITS, 3), ("categorical:symbols=3", "snml", SYMBOLS, 1)],
)
def test_looking_ahead(family, predictor, values, ahead):
    chances = (
        papers.q_last_step([past.count(j) for j in sorted(set(values))], x, ahead)
        for past, x in steps(values)
    )
    assert q(family, predictor, values) == close(math.prod(chances))


def test_poissons_predictive_law():
    forecaster = rcode.Forecaster("poisson", "jeffreys")
    forecaster.update(VALUES)
    for x in range(20):
        chance = papers.poisson_predictive(x, len(VALUES), sum(VALUES))
        assert chance == close(forecaster.probability(x))
        assert chance == close(stats.nbinom.pmf(x, sum(VALUES) + 0.5, 7 / 8))


def test_students_t_is_the_jeffreys_mixture_over_a_variance():
    def mixed(values):
        return integrate.quad(
            lambda s: stats.norm.pdf(values, 0, s).prod() / s, 0.1, 200, epsabs=0
        )[0]

    mean_square = np.mean(np.square(VALUES))
    density = papers.student_predictive(-2.5, len(VALUES), mean_square)
    assert density == pytest.approx(mixed([*VALUES, -2.5]) / mixed(VALUES))
    for low, high, count in [(-0.5, 0.5, 1.5), (3.5, 4000.5, 1.5), (-900, 900, 7), (0.5, 1.5, 200)]:
        mass = np.diff(stats.t.cdf([low, high], count, scale=0.3)).item()
        assert papers.student_bin(low, high, count, 0.09) == pytest.approx(mass)
