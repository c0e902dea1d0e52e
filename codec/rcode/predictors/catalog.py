"""Every predictor, by name. Modules with kernels import this, so that their cache follows each."""

from rcode.predictors.base import Strategy
from rcode.predictors.jeffreys import Endpoint, Jeffreys, Tilted
from rcode.predictors.last_step import Forward, LastStep
from rcode.predictors.nml import Nml
from rcode.predictors.snml import Snml
from rcode.predictors.xie_barron import XieBarron

PREDICTORS: dict[str, type[Strategy]] = {
    strategy.name: strategy
    for strategy in (Jeffreys, Tilted, XieBarron, Endpoint, LastStep, Forward, Snml, Nml)
}
