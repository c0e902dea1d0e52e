"""Every family, by name. Modules with kernels import this, so that their cache follows each."""

from rcode.theory.families.base import Family
from rcode.theory.families.bernoulli import Bernoulli
from rcode.theory.families.binomial import Binomial
from rcode.theory.families.categorical import Categorical
from rcode.theory.families.exponential import Exponential
from rcode.theory.families.gaussian import Gaussian
from rcode.theory.families.geometric import Geometric
from rcode.theory.families.inverse_gaussian import InverseGaussian
from rcode.theory.families.negative_binomial import NegativeBinomial
from rcode.theory.families.poisson import Poisson

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        Bernoulli,
        Binomial,
        Categorical,
        Poisson,
        Geometric,
        NegativeBinomial,
        Gaussian,
        Exponential,
        InverseGaussian,
    )
}
