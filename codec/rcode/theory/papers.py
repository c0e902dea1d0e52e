"""The papers' formulas as they are printed, to be read beside them.

TB is Takeuchi and Barron, "Asymptotically minimax regret for exponential families". TW is Takimoto
and Warmuth, "The Last-Step Minimax Algorithm". Lengths are in nats.

Nothing here is quick, safe from overflow or the same on every CPU, and no coded bit depends on it.
`families/` and `predictors/` are all three, and tests/theory/test_papers.py holds them to this.
"""

import itertools
from collections.abc import Callable, Sequence
from math import comb, e, exp, factorial, gamma, lgamma, log, pi, prod, sqrt
from typing import NamedTuple

import numpy as np

Function = Callable[[float], float]
Values = Sequence[float]
Range = tuple[float, float]


def integral(f: Function, low: float, high: float) -> float:
    """∫ f over a finite range, by Gauss and Legendre's rule."""
    nodes, weights = np.polynomial.legendre.leggauss(100)
    half = (high - low) / 2
    return half * sum(w * f(low + half * (1 + z)) for z, w in zip(nodes, weights, strict=True))


# Exponential families


class ExponentialFamily(NamedTuple):
    """TB definition 1; TW section 3.1, where ψ is G."""

    nu: Function  # ν(x), the base measure
    psi: Function  # ψ(θ), the cumulant function
    mean: Function  # TW (5): μ = ψ′(θ)
    theta: Function  # TW (6): its inverse
    fisher: Function  # TB (1): J(θ) = ψ″(θ)

    def p(self, xs: Values, theta: float) -> float:
        """p(xⁿ | θ)."""
        return prod(self.nu(x) * exp(theta * x - self.psi(theta)) for x in xs)

    def dual(self, mu: float) -> float:
        """TW (4): F(μ) = θμ − ψ(θ)."""
        return self.theta(mu) * mu - self.psi(self.theta(mu))


def binomial(m: int) -> ExponentialFamily:
    """TB example 1 is m = 1."""
    return ExponentialFamily(
        nu=lambda x: comb(m, int(x)),
        psi=lambda theta: m * log(1 + exp(theta)),
        mean=lambda theta: m / (1 + exp(-theta)),
        theta=lambda mu: log(mu / (m - mu)),
        fisher=lambda theta: m * exp(theta) / (1 + exp(theta)) ** 2,
    )


def poisson() -> ExponentialFamily:
    """TB example 2."""
    return ExponentialFamily(
        nu=lambda x: 1 / factorial(int(x)), psi=exp, mean=exp, theta=log, fisher=exp
    )


def inverse_gaussian(c: float) -> ExponentialFamily:
    """TB example 3, without its misprints."""
    return ExponentialFamily(
        nu=lambda x: sqrt(c / (2 * pi * x**3)) * exp(-c / (2 * x)),
        psi=lambda theta: -sqrt(-2 * c * theta),
        mean=lambda theta: sqrt(-c / (2 * theta)),
        theta=lambda mu: -c / (2 * mu**2),
        fisher=lambda theta: sqrt(c) * (-2 * theta) ** -1.5,
    )


def gaussian(sigma: float) -> ExponentialFamily:
    """TW section 5.1 is σ = 1."""
    return ExponentialFamily(
        nu=lambda x: exp(-((x / sigma) ** 2) / 2) / (sigma * sqrt(2 * pi)),
        psi=lambda theta: (sigma * theta) ** 2 / 2,
        mean=lambda theta: sigma**2 * theta,
        theta=lambda mu: mu / sigma**2,
        fisher=lambda _: sigma**2,
    )


def exponential() -> ExponentialFamily:
    """TW section 5.2: the gamma distribution of unit shape."""
    return ExponentialFamily(
        nu=lambda _: 1,
        psi=lambda theta: -log(-theta),
        mean=lambda theta: -1 / theta,
        theta=lambda mu: -1 / mu,
        fisher=lambda theta: theta**-2,
    )


def negative_binomial(r: float) -> ExponentialFamily:
    """In neither paper's examples. The geometric is r = 1."""
    return ExponentialFamily(
        nu=lambda x: gamma(x + r) / (gamma(r) * factorial(int(x))),
        psi=lambda theta: -r * log(1 - exp(theta)),
        mean=lambda theta: r / (exp(-theta) - 1),
        theta=lambda mu: log(mu / (mu + r)),
        fisher=lambda theta: r * exp(theta) / (1 - exp(theta)) ** 2,
    )


# Regret


def best_likelihood(family: ExponentialFamily, xs: Values) -> float:
    """p(xⁿ | θ̂), where θ̂ has the values' own mean: TW (8)."""
    return family.p(xs, family.theta(sum(xs) / len(xs)))


def regret(family: ExponentialFamily, xs: Values, q: float) -> float:
    """TB section 1, TW section 2: ln 1/q(xⁿ) − ln 1/p(xⁿ | θ̂)."""
    return log(best_likelihood(family, xs) / q)


def shtarkov_sum(family: ExponentialFamily, n: int, alphabet: Values, means: Range) -> float:
    """Σ p(xⁿ | θ̂) over Xⁿ(G). Its logarithm is the minimax regret of TB section 1."""
    inside = (xs for xs in itertools.product(alphabet, repeat=n) if _is_in(sum(xs) / n, means))
    return sum(best_likelihood(family, xs) for xs in inside)


def _is_in(mu: float, means: Range) -> bool:
    return means[0] <= mu <= means[1]


# Takeuchi and Barron


def jeffreys_integral(family: ExponentialFamily, means: Range) -> float:
    """TB section 2: C_J(G) = ∫ √J(θ) dθ."""
    return integral(lambda theta: sqrt(family.fisher(theta)), *map(family.theta, means))


def minimax_regret(d: int, n: int, c_j: float) -> float:
    """TB (2) and (3), TW (2): what the minimax regret tends to."""
    return d / 2 * log(n / (2 * pi)) + log(c_j)


def minimax_expected_regret(d: int, n: int, c_j: float) -> float:
    """TB section 6."""
    return d / 2 * log(n / (2 * pi * e)) + log(c_j)


def mixture(family: ExponentialFamily, xs: Values, means: Range, alpha: float = 0) -> float:
    """TB section 2: m_G(xⁿ), under the Jeffreys prior. Section 4.2 tilts that to J^((1−α)/2)."""

    def prior(theta: float) -> float:
        return family.fisher(theta) ** ((1 - alpha) / 2)

    low, high = map(family.theta, means)
    mass = integral(prior, low, high)
    return integral(lambda theta: family.p(xs, theta) * prior(theta) / mass, low, high)


def enlargement(n: int) -> float:
    """TB (3) mixes over a Gₙ that shrinks slowly to G. Ours adds this much C_J at each end."""
    return sqrt(log(n) / n)


def endpoint_mixture(c: float, xs: Values, low: float, epsilon: float) -> float:
    """TB section 4.2: (1 − ε) m_G + ε δ at θ = 0, for inverse Gaussian means from `low` up."""
    family, edge = inverse_gaussian(c), sqrt(c / low)
    # √J has a pole at θ = 0, but the prior is flat in u = (−2cθ)^¼.
    spread = integral(lambda u: family.p(xs, -(u**4) / (2 * c)), 0, edge) / edge
    return (1 - epsilon) * spread + epsilon * family.p(xs, 0)


def dirichlet_mixture(counts: Sequence[int], alpha: float = 0) -> float:
    """`mixture` for symbols, over the whole simplex. α = 0 is Krichevsky and Trofimov's."""
    a, m = (1 - alpha) / 2, len(counts)
    return gamma(m * a) / gamma(sum(counts) + m * a) * prod(gamma(k + a) / gamma(a) for k in counts)


def xie_barron_mixture(counts: Sequence[int], epsilon: float, eta: float) -> float:
    """TB's reference 12: a mass ε is shared among faces that hold one symbol at probability η."""
    faces = [
        eta**k * (1 - eta) ** (sum(counts) - k) * dirichlet_mixture([*counts[:i], *counts[i + 1 :]])
        for i, k in enumerate(counts)
    ]
    return (1 - epsilon) * dirichlet_mixture(counts) + epsilon * sum(faces) / len(faces)


# The Jeffreys mixture's law of the next value, m(xⁿ⁺¹)/m(xⁿ), over all of the parameter space


def poisson_predictive(x: int, weight: float, total: float) -> float:
    """After counts of this weight and sum: negative binomial, of shape S + ½ and p = w/(w + 1)."""
    shape, p = total + 1 / 2, weight / (weight + 1)
    ways = lgamma(x + shape) - lgamma(shape) - lgamma(x + 1)
    return exp(ways + shape * log(p) + x * log(1 - p))


def student_predictive(x: float, count: float, mean_square: float) -> float:
    """For a Gaussian of mean 0 and unknown variance, after ν values of mean square s².

    The prior is dσ/σ, and the density is Student's t with ν degrees of freedom and scale s.
    """
    peak = exp(lgamma((count + 1) / 2) - lgamma(count / 2)) / sqrt(count * pi * mean_square)
    return peak * (1 + x**2 / (count * mean_square)) ** (-(count + 1) / 2)


def student_bin(low: float, high: float, count: float, mean_square: float) -> float:
    """The mass of `student_predictive` from `low` to `high`."""
    s = sqrt(mean_square)  # x = s·sinh u spreads the peak and draws the tails in
    ends = np.arcsinh([low / s, high / s])
    return integral(
        lambda u: student_predictive(s * np.sinh(u), count, mean_square) * s * np.cosh(u), *ends
    )


# Takimoto and Warmuth


def last_step(family: ExponentialFamily, past: Values, a: float, b: float) -> float:
    """TW (11): θ_t, for values in [A, B]."""
    t = len(past) + 1
    alpha = sum(past) / t
    return t / (b - a) * (family.dual(alpha + b / t) - family.dual(alpha + a / t))


def last_step_bernoulli(k: int, t: int) -> float:
    """TW (14), as the mean μ_t, after k ones in t − 1 trials."""
    one = (k + 1) ** (k + 1) * (t - k - 1) ** (t - k - 1)
    return one / (k**k * (t - k) ** (t - k) + one)


def q_last_step(counts: Sequence[int], symbol: int, q: int = 1) -> float:
    """TW open problem 4: NML as if q trials remained. For q = 1 this is sequential NML."""

    def worth(rest: tuple[int, ...]) -> int:
        ends = [k + rest.count(j) for j, k in enumerate(counts)]
        return prod(k**k for k in ends)

    rests = list(itertools.product(range(len(counts)), repeat=q))
    return sum(worth(rest) for rest in rests if rest[0] == symbol) / sum(map(worth, rests))


def forward(past: Values, a: float) -> float:
    """TW section 1: the Forward algorithm's mean μ_t."""
    return (a + sum(past)) / (len(past) + 1)


def theorem_1(n: int) -> float:
    """TW (1): the most regret that last-step has on n bits."""
    return log(n + 1) / 2 + 1 / 2


def theorem_2_slope(family: ExponentialFamily, a: float, b: float) -> float:
    """TW theorem 2: the M of M ln n + O(1). F″ is 1/J."""
    means = np.linspace(a, b, 10_001).tolist()
    return max((mu - a) * (b - mu) / (2 * family.fisher(family.theta(mu))) for mu in means)
