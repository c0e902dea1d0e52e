"""From what a user types to a family and a predictor."""

import dataclasses
from typing import Any

from rcode.theory import pair
from rcode.theory.families.catalog import FAMILIES
from rcode.theory.pair import Pair
from rcode.theory.predictors.catalog import PREDICTORS

# The default where the length is known, and where it is not. Other families take jeffreys.
_DEFAULTS = {
    "bernoulli": ("tilted", "last-step"),
    "binomial": ("tilted", "jeffreys"),
    "categorical": ("tilted", "snml"),
}
_WORDS = {"true": True, "false": False}


def pair_of(
    family: Any,
    predictor: Any,
    length_is_known: bool = True,
    *,
    order: int | None = None,
    discount: float | None = None,
    has_labels: bool = False,
) -> Pair:
    """Each is an object or a name. A predictor of None is the family's default."""
    options: dict[str, Any] = {"order": order, "discount": discount}
    options = {name: value for name, value in options.items() if value is not None}
    if family is None:
        what = "a context" if has_labels else next(iter(options), "a predictor")
        raise ValueError(f"{what} needs a family too: choose from {', '.join(FAMILIES)}")
    family = _parse(family, "family", FAMILIES)
    if predictor is None and (order or discount not in (None, 1)):
        predictor = "jeffreys"  # the others are tuned to a length, which no context here has
    elif predictor is None:
        predictor = _DEFAULTS.get(family.name, ("jeffreys",) * 2)[not length_is_known]
    predictor = _parse(predictor, "predictor", PREDICTORS)
    if options:
        predictor = dataclasses.replace(predictor, **options)
    if has_labels and predictor.order:
        raise ValueError("give either a context or an order, and not both")
    if predictor.name == "nml" and (has_labels or predictor.order):
        raise ValueError("nml is not sequential, so it takes no contexts: use snml or tilted")
    if not predictor.applies_to(type(family)):
        others = ", ".join(other for name, other in pair.names() if name == family.name)
        raise ValueError(
            f"{predictor.name} does not apply to the {family.name} family, which takes {others}"
        )
    return Pair(family, predictor)


def _parse(choice: Any, kind: str, catalog: dict[str, Any]) -> Any:
    """A family or a predictor from its object, its class, or its name with any parameters."""
    if type(choice) in catalog.values():
        return choice
    if isinstance(choice, type) and choice in catalog.values():
        return choice()
    if hasattr(choice, "predict"):
        raise ValueError("a file names a built-in predictor; code with your own by rcode.Encoder")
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
