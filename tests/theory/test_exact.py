"""The libm-free functions and the quadrature, against libm."""

import math

import numpy as np
import pytest

from rcode import exact
from rcode.kernels import jit
from rcode.theory import quadrature

RNG = np.random.default_rng(0)
POSITIVE = np.exp(RNG.uniform(-700, 700, 200)).tolist() + RNG.uniform(0.01, 40, 200).tolist()


@pytest.mark.parametrize(
    ("ours", "theirs", "arguments"),
    [
        (exact.log, math.log, POSITIVE),
        (exact.exp, math.exp, RNG.uniform(-700, 700, 400)),
        (exact.sin, math.sin, RNG.uniform(-math.pi / 2, math.pi / 2, 100)),
        (exact.sinh, math.sinh, RNG.uniform(-2, 2, 100)),
        (lambda x: exact.log_growth(1.0, x), math.log1p, POSITIVE),
        (lambda x: exact.angle(x, 1.0), math.atan, RNG.exponential(3, 100)),
    ],
)
def test_accuracy(ours, theirs, arguments):
    for x in arguments:
        assert ours(x) == pytest.approx(theirs(x), rel=1e-15, abs=0)


def test_log_gamma():
    for z in [*RNG.uniform(0.001, 40, 200), *range(1, 20)]:
        assert exact.log_gamma(z) == pytest.approx(math.lgamma(z), abs=1e-13)


def test_deviance_does_not_cancel():
    assert exact.deviance(1e15 + 1e3, 1e15) == pytest.approx(5e-10, rel=1e-9, abs=0)


@jit.kernel
def compiled(x):
    return exact.exp(exact.log(x) / 3) + exact.log_gamma_excess(x, 0.3)


def test_kernels_get_the_same_bits_as_python():
    assert [compiled(x) for x in POSITIVE] == [compiled.py_func(x) for x in POSITIVE]


@pytest.mark.parametrize("edge", [-50.0, -1.0, 0.0, 3.0, 30.0])
def test_integral_of_a_bell_from_any_edge(edge):
    found = quadrature.log_integral(lambda _, x: -x * x / 2, None, edge, math.inf, 0.0, 1.0)
    truth = math.log(math.sqrt(math.pi / 2) * math.erfc(edge / math.sqrt(2)))
    assert found == pytest.approx(truth, abs=1e-12)
