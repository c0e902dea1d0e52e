"""The names of the families and predictors. A file stores a name's position, so only append."""

FAMILIES = (
    "bernoulli",
    "binomial",
    "categorical",
    "poisson",
    "geometric",
    "negative-binomial",
    "gaussian",
    "exponential",
    "inverse-gaussian",
)
PREDICTORS = (
    "jeffreys",
    "tilted",
    "xie-barron",
    "endpoint",
    "last-step",
    "forward",
    "snml",
    "nml",
)
