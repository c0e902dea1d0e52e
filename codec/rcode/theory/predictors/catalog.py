"""Every predictor, by name. Modules with kernels import this, so that their cache follows each."""

from rcode.theory.predictors.base import Strategy
from rcode.theory.predictors.jeffreys import Endpoint, Jeffreys, Tilted
from rcode.theory.predictors.last_step import Forward, LastStep
from rcode.theory.predictors.nml import Nml
from rcode.theory.predictors.snml import Snml
from rcode.theory.predictors.xie_barron import XieBarron

PREDICTORS: dict[str, type[Strategy]] = {
    strategy.name: strategy
    for strategy in (Jeffreys, Tilted, XieBarron, Endpoint, LastStep, Forward, Snml, Nml)
}
