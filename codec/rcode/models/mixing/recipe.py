"""Recipes: the small programs that say what the mixer predicts from.

docs/format/mixing.md defines the language. A payload names a standard recipe or holds its own.
"""

import functools
import re
from collections.abc import Callable
from enum import IntEnum
from importlib import resources
from typing import NamedTuple

from rcode.errors import FormatError

# A recipe's number is its place here, so the list and the recipes' meaning never change.
STANDARD = (
    *("empty", "bytes", "records", "bit-series", "bit-image", "bit-volume", "bit-table", "mask"),
    *("count-series", "count-image", "count-table", "reading-series", "reading-image"),
    *("skewed-series", "skewed-table", "symbols"),
)

MAX_AMENDMENT_BYTES = 8192
MAX_OPERANDS = 32  # of one line, and so the regressors of one fit
MAX_LINES = {"signal": 64, "field": 32, "context": 32, "select": 8, "expert": 8, "match": 2}
MAX_FITS = 4

BUILT_IN_SIGNALS = ("x", "error")
# The first four change at each decision, and the others at each value.
BUILT_IN_FIELDS = ("node", "span", "side0", "side1", "match0", "match1", "column", "row")


class Family(IntEnum):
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


class Field(IntEnum):
    TAP = 0
    LEVEL = 1
    GAP = 2
    WORD = 3


class Settings(NamedTuple):
    """What a `set` line may change. Each is a whole number or a fraction, as its default is."""

    family: int = Family.SYMBOLS.value
    roots: int = 0  # square roots taken of each value before it is averaged
    depth: int = 2  # modelled decisions inside a rung of the ladder
    calm: int = 0  # unchanging steps after which one counter codes the value; 0 for never
    memory: int = 1023  # outcomes that a context remembers
    histories: int = 0  # whether contexts also predict from their last seven outcomes
    sets: int = 1  # the most columns that may each have their own fits
    rung: float = 1.0  # the width of a rung, in spreads
    rate: float = 0.02  # of the mixer's learning
    patience: float = 1.0  # squared gradient that a weight is deemed to have seen at first
    fatigue: float = 1000.0  # squared gradient past which a weight's rate falls no further
    trust: float = 0.2  # the first weight of each context's own prediction
    boost: float = 0.2  # the first weight of each context's correction
    doubt: float = 2.0  # the precision of the prior on each correction
    links: float = 0.0  # the learning rate of the links between columns; 0 for no links
    ridge: float = 4.0
    a: float = 0.0
    b: float = 0.0
    c: float = 0.0


_SETTING_LIMITS = {"family": 2, "roots": 3, "depth": 32, "memory": 4095, "sets": 64}
_NUMBER_LIMIT = 1 << 20

Offset = tuple[int, int, int]  # planes, rows and values back


class Source(NamedTuple):
    """A signal as it was at an earlier place."""

    signal: int
    offset: Offset


class Step(NamedTuple):
    """One line that computes a signal or a field."""

    kind: int
    sources: tuple[Source, ...]
    number: float


class Recipe(NamedTuple):
    settings: Settings
    signals: list[Step]
    fields: list[Step]
    contexts: list[dict[int, int]]  # the bits that each takes of each field
    selectors: list[dict[int, int]]
    experts: list[Step]
    matches: list[tuple[int, int]]  # the changes that each hashes, and whether the column too


# The least and most sources that follow a line's name and number.
_SOURCES = {
    "mean": (2, 2), "total": (2, 2), "rowtotal": (1, 1), "ratio": (3, 3), "noise": (1, 1),
    "fit": (2, MAX_OPERANDS), "tap": (1, 1), "level": (1, 1), "gap": (1, 1), "word": (0, 0),
    "expert": (2, 2),
}  # fmt: skip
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
    def lines_of(*verbs: str, limit: int) -> list[list[str]]:
        found = [line for line in lines if line[0].upper() in verbs]
        _require(len(found) <= limit and all(line[0].islower() for line in found))
        return found

    signals = lines_of(*Signal.__members__, limit=MAX_LINES["signal"])
    fields = lines_of(*Field.__members__, limit=MAX_LINES["field"])
    contexts, selectors, experts, matches = (
        lines_of(verb.upper(), limit=MAX_LINES[verb])
        for verb in ("context", "select", "expert", "match")
    )
    settings = lines_of("SET", limit=len(lines))
    lines_of("FIT", limit=MAX_FITS)
    groups = (signals, fields, contexts, selectors, experts, matches, settings)
    _require(sum(map(len, groups)) == len(lines))

    signal = [*BUILT_IN_SIGNALS, *(name for _, name, *_ in signals)].index
    field = [*BUILT_IN_FIELDS, *(name for _, name, *_ in fields)].index
    recipe = Recipe(
        Settings()._replace(**{name: _setting(name, word) for _, name, word in settings}),
        [_step(Signal[verb.upper()], verb, rest, signal) for verb, _, *rest in signals],
        [_step(Field[verb.upper()], verb, rest, signal) for verb, _, *rest in fields],
        [_masks(terms, field) for _, *terms in contexts],
        [_masks(terms, field) for _, *terms in selectors],
        [_step(0, verb, rest, signal) for verb, *rest in experts],
        [(int(_number(changes, 32)), int(_number(anchor, 1))) for _, changes, anchor in matches],
    )
    _require(recipe.experts or recipe.settings.family == Family.SYMBOLS)
    return recipe


def _number(word: str, most: int = _NUMBER_LIMIT) -> float:
    _require(_NUMBER.fullmatch(word) and float(word) <= most)
    return float(word)


def _setting(name: str, word: str) -> float:
    kind = type(Settings._field_defaults[name])
    return kind(_number(word, _SETTING_LIMITS.get(name, _NUMBER_LIMIT)))


def _groups(pattern: re.Pattern[str], word: str) -> tuple[str, ...]:
    found = pattern.fullmatch(word)
    if found is None:
        raise ValueError
    return found.groups("")


def _step(kind: int, verb: str, words: list[str], signal: Callable[[str], int]) -> Step:
    number, *operands = words
    least, most = _SOURCES[verb]
    _require(least <= len(operands) <= most)
    sources = []
    for word in operands:
        name, offset = _groups(_SOURCE, word)
        *_, planes, rows, values = 0, 0, *map(int, (offset or "0").split(","))
        sources.append(Source(signal(name), (planes, rows, values)))
    return Step(kind, tuple(sources), _number(number))


def _masks(terms: list[str], field: Callable[[str], int]) -> dict[int, int]:
    masks: dict[int, int] = {}
    for term in terms:
        name, low, high = _groups(_TERM, term)
        start, stop = int(low or 0), int(high or 32)
        _require(start < stop <= 32)
        masks[field(name)] = masks.get(field(name), 0) | (1 << stop) - (1 << start)
    return masks
