"""A family with a predictor: naming one, checking data against it and fitting it."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from rcode.format.models.named import OutsideModel
from rcode.theory import parameters
from rcode.theory.families.base import Family
from rcode.theory.families.catalog import FAMILIES
from rcode.theory.families.sample import Sample
from rcode.theory.predictors.base import Strategy, SymbolRule
from rcode.theory.predictors.catalog import PREDICTORS
from rcode.theory.predictors.numbers import NumberRun
from rcode.theory.predictors.symbols import SymbolRun

Run = NumberRun | SymbolRun

# The default where the length is known, and where it is not. Other families take jeffreys.
_DEFAULTS = {
    "bernoulli": ("tilted", "last-step"),
    "binomial": ("tilted", "jeffreys"),
    "categorical": ("tilted", "snml"),
}
_WORDS = {"true": True, "false": False}


def names() -> list[tuple[str, str]]:
    """Every family with every predictor that applies to it."""
    return [
        (family, predictor)
        for family, family_class in FAMILIES.items()
        for predictor, strategy in PREDICTORS.items()
        if strategy.applies_to(family_class)
    ]


def spelled(choice: Family | Strategy) -> str:
    """The text that `parse` turns back into `choice`, such as "gaussian:sigma=2"."""
    settings = ",".join(
        f"{name}={'true' if value is True else repr(float(value)).removesuffix('.0')}"
        for name, value in dataclasses.asdict(choice).items()
        if value is not None and value is not False
    )
    return f"{choice.name}:{settings}" if settings else choice.name


def parse(choice: Any, kind: str, catalog: dict[str, Any]) -> Any:
    """A family or a predictor from its object, its class, or its name with any parameters."""
    if type(choice) in catalog.values():
        return choice
    if isinstance(choice, type) and choice in catalog.values():
        return choice()
    name, _, settings = str(choice).lower().partition(":")
    chosen = catalog.get(name.strip().replace("_", "-"))
    if chosen is None:
        raise ValueError(f"{choice!r} is not a {kind}: choose from {', '.join(catalog)}")
    known = [field.name for field in dataclasses.fields(chosen)]
    given = {}
    for setting in filter(None, settings.replace(" ", "").split(",")):
        key, _, text = setting.partition("=")
        if key not in known:
            raise ValueError(f"{chosen.name} takes {', '.join(known) or 'nothing'}, not {key!r}")
        try:
            given[key] = _WORDS[text] if text in _WORDS else float(text)
        except ValueError:
            raise ValueError(f"{key} needs a value, as in {key}=1, not {text!r}") from None
    return chosen(**given)


def run_of(rule: Any, whole: bool) -> Run:
    return SymbolRun(rule) if isinstance(rule, SymbolRule) else NumberRun(rule, whole)


class Pair(NamedTuple):
    family: Family
    predictor: Strategy

    @classmethod
    def of(cls, family: Any, predictor: Any, length_is_known: bool = True) -> "Pair":
        if family is None:
            raise ValueError(f"a predictor needs a family too: choose from {', '.join(FAMILIES)}")
        family = parse(family, "family", FAMILIES)
        if predictor is None:
            predictor = _DEFAULTS.get(family.name, ("jeffreys",) * 2)[not length_is_known]
        predictor = parse(predictor, "predictor", PREDICTORS)
        if not predictor.applies_to(type(family)):
            others = ", ".join(other for name, other in names() if name == family.name)
            raise ValueError(
                f"{predictor.name} does not apply to the {family.name} family, which takes {others}"
            )
        return cls(family, predictor)

    def __str__(self) -> str:
        return f"{spelled(self.family)}, {spelled(self.predictor)}"

    def left_out(self) -> list[str]:
        """The family's parameters that only data can supply."""
        return [name for name, value in dataclasses.asdict(self.family).items() if value is None]

    def fitted(self, values: np.ndarray, sample: Sample) -> "Pair":
        """This pair with nothing left out. It raises OutsideModel if a value does not suit it."""
        extremes = values.min(), values.max()
        _check_start(self.family, values, extremes, sample.whole)
        pair = self._replace(family=self.family.fitted(sample))
        pair.check(values, extremes, sample.whole)
        return pair._replace(
            predictor=self.predictor.fitted(pair.family.core(sample.whole), sample)
        )

    def check(self, values: np.ndarray, extremes: tuple[Any, Any], whole: bool) -> None:
        """Raise OutsideModel unless the family and the predictor take all of `values`."""
        family = self.family
        _check_start(family, values, extremes, whole)
        reason = (
            f"is above {family.highest():.0f}, the most that {spelled(family)} takes:"
            " use a wider categorical or binomial family, or poisson"
        )
        _refuse(values, extremes, -math.inf, family.highest(), reason)
        low, high = self.predictor.value_range(family.core(whole))
        reason = (
            f"is outside [{low:g}, {high:g}], the range of {self.predictor.name}: widen it to"
            f" [{min(low, extremes[0])}, {max(high, extremes[1])}], or leave it to be fitted"
        )
        _refuse(values, extremes, low, high, reason)


def _check_start(
    family: Family, values: np.ndarray, extremes: tuple[Any, Any], whole: bool
) -> None:
    """The checks that need no fitted parameter."""
    reason = "is not a number of a size that any family takes: leave it out"
    _refuse(values, extremes, -parameters.LARGEST, parameters.LARGEST, reason)
    if family.lowest < 0:
        reason = "is above 2⁶³ − 1, the most that gaussian takes: use geometric"
        _refuse(values, extremes, -math.inf, (1 << 63) - 1 if whole else math.inf, reason)
    elif family.discrete or (whole and family.core(whole).discrete):
        reason = f"is negative, and {family.name} starts at 0: use gaussian"
        _refuse(values, extremes, 0, math.inf, reason)
    else:
        reason = (
            f"is not positive, as {family.name} requires: use gaussian, or geometric for counts"
        )
        _refuse(values, extremes, parameters.SMALLEST, math.inf, reason)


def _refuse(
    values: np.ndarray, extremes: tuple[Any, Any], low: float, high: float, reason: str
) -> None:
    if not (low <= extremes[0].item() and extremes[1].item() <= high):
        flat = values.reshape(-1)
        flat = flat.astype(np.float64) if flat.dtype.kind in "bf" else flat
        position = int(np.argmin((low <= flat) & (flat <= high)))
        raise OutsideModel(values.flat[position].item(), position, reason)
