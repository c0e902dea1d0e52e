"""Every family, by name. Modules with kernels import this, so that their cache follows each."""

from rcode.families.base import Family
from rcode.families.bernoulli import Bernoulli
from rcode.families.binomial import Binomial
from rcode.families.categorical import Categorical
from rcode.families.exponential import Exponential
from rcode.families.gaussian import Gaussian
from rcode.families.geometric import Geometric
from rcode.families.inverse_gaussian import InverseGaussian
from rcode.families.negative_binomial import NegativeBinomial
from rcode.families.poisson import Poisson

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
