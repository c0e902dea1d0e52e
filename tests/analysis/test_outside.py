"""A predictor that the user wrote, in the report and in the regret."""

import math

import numpy as np
import pytest

import rcode

BITS = np.random.default_rng(0).random(400) < 0.2


class Additive:
    def __init__(self, symbols=2, constant=0.5):
        self.counts = [constant] * symbols

    def predict(self):
        return [count / sum(self.counts) for count in self.counts]

    def update(self, value):
        self.counts[value] += 1


class Stubborn(Additive):
    def predict(self):
        return [1.0, 0.0]


@pytest.mark.parametrize("context", [None, np.arange(400) % 3])
def test_the_report_is_that_of_the_same_built_in_rule(context):
    own = Additive()
    found, built_in = (
        rcode.report(BITS, family="bernoulli", predictor=predictor, context=context)
        for predictor in (own, "jeffreys")
    )
    for name in ("ideal_bits", "model_bits", "regret_bits", "minimax_bits"):
        assert getattr(found, name) == pytest.approx(getattr(built_in, name))
    assert 0 < found.coded_bits - found.model_bits < 70
    assert "bernoulli, Additive" in str(found)
    assert own.counts == [0.5, 0.5]


@pytest.mark.parametrize(("family", "symbols"), [("bernoulli", 2), ("categorical:symbols=3", 3)])
def test_the_worst_case_is_that_of_the_same_built_in_rule(family, symbols):
    rows = (rcode.regret(family, each, [1, 7, 20]) for each in (Additive(symbols), "jeffreys"))
    for found, built_in in zip(*rows, strict=True):
        assert found.is_exhaustive
        for name in ("worst_bits", "minimax_bits", "expected_bits", "worst_expected_bits"):
            assert getattr(found, name) == pytest.approx(getattr(built_in, name))


def test_a_long_search_says_that_it_is_partial():
    (row,) = rcode.regret("bernoulli", Additive(constant=1), [2000])
    assert not row.is_exhaustive
    assert row.worst_bits == pytest.approx(math.log2(2001))  # Laplace's rule, on all zeros


def test_a_value_without_a_chance_makes_the_regret_unbounded():
    assert not rcode.regret("bernoulli", Stubborn(), [3])[0].is_bounded
    assert "no chance" in str(rcode.report(BITS, family="bernoulli", predictor=Stubborn()))
