"""Recipes: the small programs that say what the mixer predicts from.

docs/format/mixing.md defines the language. A payload names a standard recipe or holds its own.
"""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from enum import IntEnum
from importlib import resources
from typing import Any, NamedTuple

from rcode.errors import FormatError

# A recipe's number is its place here, so the list and the recipes' meaning never change.
STANDARD = (
    *("empty", "bytes", "records", "bit-series", "bit-image", "bit-volume", "bit-table", "mask"),
    *("count-series", "count-image", "count-table", "reading-series", "reading-image"),
    *("skewed-series", "skewed-table", "symbols", "periodic", "reading-plane", "label-volume"),
)

_MAX_LINES = {
    **{"mean": 16, "total": 8, "rowtotal": 8, "ratio": 8, "noise": 4, "fit": 4},
    **{"tap": 16, "level": 8, "gap": 8, "context": 32, "select": 8, "expert": 8, "match": 2},
    "set": 64,
}

BUILT_IN_SIGNALS = ("x", "error")
# The first four change at each decision, and the others at each value.
BUILT_IN_FIELDS = (
    *("node", "span", "side0", "side1"),
    *("match0", "match1", "column", "row", "words", "age"),
)


class ValueKind(IntEnum):
    SYMBOLS = 0
    COUNTS = 1
    READINGS = 2


class Signal(IntEnum):
    MEAN = 0
    TOTAL = 1
    ROWTOTAL = 2
    RATIO = 3
    NOISE = 4
    FIT = 5


class FieldKind(IntEnum):
    TAP = 0
    LEVEL = 1
    GAP = 2


class Tuning(NamedTuple):
    """What a `set` line may change. Each is a whole number or a fraction, as its default is."""

    family: int = ValueKind.SYMBOLS.value
    roots: int = 0  # square roots taken of each value before it is averaged
    depth: int = 1  # modelled decisions inside a step of the binarization
    calm: int = 0  # unchanging steps after which one counter codes the value; 0 for never
    memory: int = 1023  # outcomes that a context remembers
    table: int = 19  # log2 of the most records of contexts; a small table stays in the cache
    histories: int = 0  # whether contexts also predict from their last seven outcomes
    sets: int = 1  # the most columns that may each have their own fits
    rung: float = 1.0  # the width of such a step, in spreads
    rate: float = 0.015  # of the mixer's learning
    doubt: float = 8.0  # the precision of the prior on each correction
    links: float = 0.0  # the learning rate of the links between columns; 0 for no links
    rare: int = 1000  # the highest level of the expected value that allows run mode
    ages: int = 4095  # the longest run that run mode's counters tell from shorter ones


_SETTING_LIMITS = {
    "family": 2,
    "roots": 3,
    "depth": 32,
    "memory": 4095,
    "sets": 64,
    "table": 23,
    "ages": 4095,
}
_POSITIVE_SETTINGS = ("ages", "doubt")
_NUMBER_LIMIT = 1 << 20

Offset = tuple[int, int, int]  # planes, rows and values back


class Operand(NamedTuple):
    """A signal as it was at an earlier place."""

    signal: int
    offset: Offset


class Line(NamedTuple):
    """One line that computes a signal or a field."""

    kind: int
    sources: tuple[Operand, ...]
    number: float


class Recipe(NamedTuple):
    settings: Tuning
    averages: list[Line]
    formulas: list[Line]
    fields: list[Line]  # taps first
    contexts: list[dict[int, int]]  # the bits that each takes of each field
    selectors: list[dict[int, int]]
    experts: list[Line]
    matches: list[tuple[int, int]]  # the changes that each hashes, and whether the column too


class _LineSyntax(NamedTuple):
    """What follows a line's verb and name."""

    most: int  # of its number
    sources: str  # a pattern, with n for each source that is read now and p for each past one


_SYNTAX = {
    "mean": _LineSyntax(_NUMBER_LIMIT, "pp"),
    "total": _LineSyntax(_NUMBER_LIMIT, "pp"),
    "rowtotal": _LineSyntax(_NUMBER_LIMIT, "pp"),
    "ratio": _LineSyntax(_NUMBER_LIMIT, "nnn"),
    "noise": _LineSyntax(_NUMBER_LIMIT, "n"),
    "fit": _LineSyntax(_NUMBER_LIMIT, "nn[np]{1,31}"),
    "tap": _LineSyntax(31, "p"),
    "level": _LineSyntax(128, "[np]"),
    "gap": _LineSyntax(128, "[np]"),
    "expert": _LineSyntax(_NUMBER_LIMIT, "[np][np]"),
}
_NUMBER = re.compile(r"\d{1,7}(\.\d{1,7})?")
_SOURCE = re.compile(r"(\w+)(?:@(-?\d{1,7}(?:,-?\d{1,7}){0,2}))?")
_TERM = re.compile(r"(\w+)(?::(\d\d?):(\d\d?))?")


@functools.lru_cache(len(STANDARD))
def load(name: str, amendment: bytes = b"") -> Recipe:
    """A standard recipe with some lines added."""
    text = resources.files(__package__).joinpath("recipes", f"{name}.txt").read_bytes()
    return parse(text + amendment)


def parse(text: bytes) -> Recipe:
    try:
        lines = (line.partition(b"#")[0].split() for line in text.split(b"\n"))
        return _parse([[word.decode("ascii") for word in line] for line in lines if line])
    except (ValueError, KeyError):
        raise FormatError("the data is damaged: a recipe is invalid or over a limit") from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _parse(lines: list[list[str]]) -> Recipe:
    verbs = Counter(verb for verb, *_ in lines)
    _require(all(count <= _MAX_LINES[verb] for verb, count in verbs.items()))

    def lines_of(*wanted: str) -> list[list[str]]:
        return [line for line in lines if line[0] in wanted]

    averages, formulas = lines_of("mean", "total", "rowtotal"), lines_of("ratio", "noise", "fit")
    fields = lines_of("tap") + lines_of("level", "gap")
    signal = [*BUILT_IN_SIGNALS, *(name for _, name, *_ in averages + formulas)].index
    field = [*BUILT_IN_FIELDS, *(name for _, name, *_ in fields)].index
    recipe = Recipe(
        Tuning()._replace(**{name: _setting(name, word) for _, name, word in lines_of("set")}),
        [_step(Signal[verb.upper()], verb, rest, signal) for verb, _, *rest in averages],
        [_step(Signal[verb.upper()], verb, rest, signal) for verb, _, *rest in formulas],
        [_step(FieldKind[verb.upper()], verb, rest, signal) for verb, _, *rest in fields],
        [_masks(terms, field) for _, *terms in lines_of("context")],
        [_masks(terms, field) for _, *terms in lines_of("select")],
        [_step(0, verb, rest, signal) for verb, *rest in lines_of("expert")],
        [(int(_number(n, 32)), int(_number(anchor, 1))) for _, n, anchor in lines_of("match")],
    )
    _check_causality(recipe)
    return recipe


def _check_causality(recipe: Recipe) -> None:
    """Nothing may read a signal before it is known."""

    def require_known(sources: Iterable[Operand], stop: int) -> None:
        known = range(len(BUILT_IN_SIGNALS), stop)
        _require(all(any(source.offset) or source.signal in known for source in sources))

    count = len(BUILT_IN_SIGNALS) + len(recipe.averages)
    for step in recipe.formulas:
        # A fit's target is read only once the value is known.
        require_known(step.sources[step.kind == Signal.FIT :], count)
        count += 1
    for step in recipe.fields + recipe.experts:
        require_known(step.sources, count)
    _require(
        all(step.sources[0].signal == 0 for step in recipe.fields if step.kind == FieldKind.TAP)
    )
    if recipe.experts:
        _require(not any(any(source.offset) for source in recipe.experts[0].sources))
    else:
        _require(recipe.settings.family == ValueKind.SYMBOLS and count == len(BUILT_IN_SIGNALS))


def _number(word: str, most: int = _NUMBER_LIMIT) -> float:
    _require(_NUMBER.fullmatch(word) and float(word) <= most)
    return float(word)


def _setting(name: str, word: str) -> Any:
    kind = type(Tuning._field_defaults[name])
    number = kind(_number(word, _SETTING_LIMITS.get(name, _NUMBER_LIMIT)))
    _require(number or name not in _POSITIVE_SETTINGS)
    return number


def _groups(pattern: re.Pattern[str], word: str) -> tuple[str, ...]:
    found = pattern.fullmatch(word)
    if found is None:
        raise ValueError
    return found.groups("")


def _step(kind: int, verb: str, words: list[str], signal: Callable[[str], int]) -> Line:
    number, *operands = words
    sources = []
    for word in operands:
        name, offset = _groups(_SOURCE, word)
        *_, planes, rows, values = 0, 0, *map(int, (offset or "0").split(","))
        sources.append(Operand(signal(name), (planes, rows, values)))
    times = "".join("p" if any(source.offset) else "n" for source in sources)
    _require(re.fullmatch(_SYNTAX[verb].sources, times))
    return Line(kind, tuple(sources), _number(number, _SYNTAX[verb].most))


def _masks(terms: list[str], field: Callable[[str], int]) -> dict[int, int]:
    masks: dict[int, int] = {}
    for term in terms:
        name, low, high = _groups(_TERM, term)
        start, stop = int(low or 0), int(high or 32)
        _require(start < stop <= 32)
        masks[field(name)] = masks.get(field(name), 0) | (1 << stop) - (1 << start)
    return masks
