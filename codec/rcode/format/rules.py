"""The rule by which each model gives its probabilities, in words. No stored byte depends on it."""

from rcode.format import catalog, names, wire
from rcode.format.catalog import Model
from rcode.format.models import codebook
from rcode.format.transforms import csr, entries

_FORGETTING_KT = "Jeffreys (Krichevsky–Trofimov) counts that forget, from a parent context's odds"
_STORED_LAWS = "a stored law for each rate: geometric, or a histogram (in neither paper)"
_RULES = {
    Model.STORED: "none (stored)",
    Model.ZSTD: "none (zstd)",
    Model.LANES: "a Dirichlet mixture whose prior borrows from nearby contexts (in neither paper)",
    Model.MIXING: "a logistic mix of Jeffreys, last-step and other predictors (in neither paper)",
    Model.LAST_STEP: "the last-step minimax rule in each context",
    Model.SUBSETS: "Jeffreys' mixture for the lines' counts, and all subsets of a line alike",
    Model.EDGES: _FORGETTING_KT,
    Model.REGIONS: _FORGETTING_KT,
    Model.STRINGS: "a mix of three orders of context and a match (in neither paper)",
    Model.PRIMED: "its prior's predictor",
}


def rule_of(model: Model, payload: memoryview) -> str:
    """The rule that coded most of a block. It decodes nothing and does not import Numba."""
    found = [(-1, "none (the header says it all)")]

    def note(part: Model, own: memoryview, _: object) -> None:
        found.append((len(own), _rule(part, own)))

    with catalog.watching(note):
        catalog.describe(model, payload)
    return max(each for each in found if each[1])[1]


def _rule(model: Model, payload: memoryview) -> str:
    if model in (Model.CSR, Model.ENTRIES):
        describe = csr.describe if model == Model.CSR else entries.describe
        return _STORED_LAWS if describe(payload).endswith("walk)") else ""
    if model == Model.CODEBOOK:
        return f"{codebook.rule_of(payload)} (chosen by each value's neighbours)"
    if model not in (Model.NAMED, Model.CONDITIONED):
        return _RULES.get(model, "")
    family, predictor = names.read(wire.Reader(payload))
    return f"{predictor}, exactly, for the {family} family"
