"""The papers' code lengths and constants, against values found by high-precision quadrature."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import rcode
from rcode.analysis.bounds import theorem_2_slope
from rcode.theory.families import minimax
from rcode.theory.families.catalog import FAMILIES
from rcode.theory.predictors.jeffreys import Endpoint, Jeffreys, Tilted
from rcode.theory.predictors.last_step import Forward, LastStep
from rcode.theory.predictors.nml import Nml
from rcode.theory.predictors.snml import Snml, hindsight_weight
from rcode.theory.predictors.xie_barron import XieBarron

GOLDEN = json.loads(Path(__file__).with_name("theory-values.json").read_text())


def family_of(case):
    name = case["family"].replace("_", "-")
    return FAMILIES[name](**{} if name == "geometric" else case["family_parameters"])


def predictor_of(case):
    name, given = case["predictor"], case["predictor_parameters"]
    low, high = given.get("mean_range", (None, None))
    if name == "tilted":  # on symbols the golden tilt is the schedule's, which is thus tested
        return Tilted(low, high, alpha=given["alpha"] if "mean_range" in given else None)
    if name == "endpoint_mixture":
        return Endpoint(low, high, epsilon=given["epsilon"])
    if name.endswith("last_step"):
        return LastStep(given.get("A"), given.get("B"), given.get("q"))
    if name == "forward":
        return Forward(given["a"])
    if "jeffreys" in name:
        return Jeffreys(low, high)
    return {"xie_barron": XieBarron(), "nml": Nml()}.get(name, Snml())


@pytest.mark.parametrize("case", GOLDEN["cases"], ids=lambda c: f"{c['family']}-{c['predictor']}")
def test_code_length(case):
    family = family_of(case)
    whole = family.discrete or "binned_ideal_bits" in case
    values = np.array(case["sequence"], int if whole else float)
    report = rcode.report(values, family=family, predictor=predictor_of(case))
    assert report.model_bits == pytest.approx(case["code_length_bits"], abs=1e-9)
    ideal = case.get("binned_ideal_bits", case["ideal_bits"])
    assert report.ideal_bits == pytest.approx(ideal, abs=1e-9)


@pytest.mark.parametrize("case", GOLDEN["family_constants"], ids=lambda case: case["family"])
def test_jeffreys_integral_and_theorem_2_slope(case):
    family = family_of(case).core(whole=False)
    integral = math.exp(minimax.log_jeffreys_integral(family, *case["mean_range"]))
    assert integral == pytest.approx(case["jeffreys_integral"], abs=1e-12)
    slope = theorem_2_slope(family, *case["mean_range"])
    assert slope == pytest.approx(case["theorem_2_slope"], abs=1e-10)


@pytest.mark.parametrize("case", GOLDEN["bernoulli_last_step_predictions"])
def test_last_step_prediction(case):
    ones, zeros = map(hindsight_weight, (case["ones"], case["t"] - 1 - case["ones"]))
    assert ones == pytest.approx(case["w_of_ones"], rel=1e-15)
    assert ones / (ones + zeros) == pytest.approx(case["probability_of_one"], rel=1e-15)


@pytest.mark.parametrize("case", GOLDEN["shtarkov"])
def test_shtarkov_sum(case):
    bits = minimax.log_symbols_sum(case["symbols"], case["n"]) / math.log(2)
    assert bits == pytest.approx(case["regret_bits"], abs=1e-10)


@pytest.mark.parametrize("case", GOLDEN["bernoulli_worst_case_regret_bits"], ids=lambda c: c["n"])
@pytest.mark.parametrize(
    ("column", "predictor"),
    [
        ("nml", "nml"),
        ("jeffreys", "jeffreys"),
        ("tilted", "tilted"),
        ("xie_barron", "xie-barron"),
        ("last_step", "last-step"),
        ("two_last_step", "last-step:q=2"),
    ],
)
def test_worst_case_on_bits(case, column, predictor):
    (row,) = rcode.regret("bernoulli", predictor, [case["n"]])
    assert row.worst_bits == pytest.approx(case[column], abs=1e-6)
    if column == "last_step":
        assert row.bound_bits == pytest.approx(case["theorem_1_bound"], abs=1e-6)


@pytest.mark.parametrize("case", GOLDEN["categorical_worst_case_regret_bits"])
@pytest.mark.parametrize("predictor", ["nml", "jeffreys", "tilted", "snml"])
def test_worst_case_on_symbols(case, predictor):
    (row,) = rcode.regret(rcode.Categorical(case["symbols"]), predictor, [case["n"]])
    assert row.worst_bits == pytest.approx(case[predictor], abs=1e-6)
