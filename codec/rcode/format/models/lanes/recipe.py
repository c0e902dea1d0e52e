"""The recipe: all that a block says about its model. One decoder follows any recipe."""

import math
from enum import IntEnum
from typing import NamedTuple

from rcode.errors import FormatError
from rcode.format import wire

MAX_LANE_BITS = 6  # a step's lanes fit one 64-bit mask
MAX_LANES = 1 << MAX_LANE_BITS
MAX_FIELD_BITS = 16
MAX_BIT_CONTEXTS = 2**20
MAX_TOKEN_CONTEXTS = 2**12
MAX_DISTANCE = 2**26
MAX_TERMS_A_LANE = 64  # every step computes every term, so this bounds the time for a value

VALUES = 0  # the plane of the values themselves; node k writes plane k + 1


class Walk(IntEnum):
    """How lanes share the rows of a block."""

    BANDS = 0  # each lane takes its own band of columns, in every row
    WAVEFRONT = 1  # lanes take whole rows in turn, each some way behind the row above


class Curve(IntEnum):
    """What a node does last. The logarithm is base 2, and linear between powers of two."""

    NONE = 0
    ABSOLUTE = 1
    LOG_OF_ONE_PLUS = 2
    EXP_MINUS_ONE = 3


class Tap(NamedTuple):
    """A plane's entry `up` rows above and `left` columns before the value being coded."""

    plane: int
    up: int = 0
    left: int = 0


class Node(NamedTuple):
    """A running estimate: curve((bias + sum of weight * tap) * times / over)."""

    terms: tuple[tuple[Tap, float], ...]
    bias: float = 0.0
    curve: Curve = Curve.NONE
    ratio: tuple[int, ...] = ()  # the planes `times` and `over`, or nothing


class FlagField(NamedTuple):
    """The flags of `bits` neighbours in one row: the one at (up, left) and those before it."""

    up: int
    left: int
    bits: int


class Scale(NamedTuple):
    """A plane cut into `bins` logarithmic steps, starting at step `lowest`.

    A step is the top of a float32: its exponent and `fineness` bits of its mantissa.
    """

    plane: int
    fineness: int
    lowest: int
    bins: int


class Tokens(NamedTuple):
    """How integers become symbols. Without it, a recipe codes single bits."""

    alphabet: int  # tokens with a count of their own; later ones are escaped
    fineness: int = 2  # 2**fineness tokens an octave, and exact ones below 4 * 2**fineness
    origin: int = 0  # subtracted from every value
    marker: int | None = None  # a value, less the origin, that has a token of its own
    level: int = VALUES  # the plane that predicts the value, if any
    threshold: float | None = None  # predictions below it are not subtracted


class Learning(NamedTuple):
    memory: int  # log2 of the count at which a context's counts halve
    borrowing: int  # the counts that a context's tokens borrow from the contexts beside it
    thinning: int  # log2 of the steps for each one that mature contexts learn from


class LaneRecipe(NamedTuple):
    lanes: int
    walk: Walk
    width: int  # values in a row; 0 makes the block one row
    learning: Learning
    nodes: tuple[Node, ...] = ()
    fields: tuple[FlagField, ...] = ()
    scales: tuple[Scale, ...] = ()
    tokens: Tokens | None = None
    is_last_step: bool = False  # the rule for bits, which the model's number tells

    @property
    def contexts(self) -> int:
        bins = math.prod(scale.bins for scale in self.scales)
        return bins << sum(field.bits for field in self.fields)


# A weight is mantissa / 2**exponent, in one number whose low bits are the exponent.
_EXPONENT_BITS = 5
_MAX_EXPONENT = (1 << _EXPONENT_BITS) - 1
_MAX_MANTISSA = 2**31


def rounded(weight: float, bits: int) -> float:
    """The nearest weight that a recipe can hold and that has `bits` significant bits."""
    exponent = min(max(bits - math.frexp(weight)[1], 0), _MAX_EXPONENT)
    mantissa = min(max(round(math.ldexp(weight, exponent)), 1 - _MAX_MANTISSA), _MAX_MANTISSA - 1)
    return math.ldexp(mantissa, -exponent)


def _write_weight(weight: float) -> bytes:
    mantissa, divisor = weight.as_integer_ratio()
    return wire.signed_varint((mantissa << _EXPONENT_BITS) | divisor.bit_length() - 1)


def _read_weight(reader: wire.Reader) -> float:
    packed = reader.signed_varint(_MAX_MANTISSA << _EXPONENT_BITS)
    return math.ldexp(packed >> _EXPONENT_BITS, -(packed & _MAX_EXPONENT))


def _write_place(nibble: int, up: int, left: int) -> bytes:
    """A neighbour and four more bits; the nearest in the row take one byte in all."""
    return wire.signed_varint((left << 5) | (bool(up) << 4) | nibble) + (
        wire.varint(up) if up else b""
    )


def _read_place(reader: wire.Reader) -> tuple[int, int, int]:
    packed = reader.signed_varint(MAX_DISTANCE << 5)
    return packed & 15, reader.varint(MAX_DISTANCE) if packed & 16 else 0, packed >> 5


def _write_node(node: Node) -> bytes:
    head = bytes([(len(node.terms) << 3) | (bool(node.ratio) << 2) | node.curve, *node.ratio])
    terms = (_write_place(*tap) + _write_weight(weight) for tap, weight in node.terms)
    return head + _write_weight(node.bias) + b"".join(terms)


def _read_node(reader: wire.Reader) -> Node:
    head = reader.byte()
    ratio, bias = tuple(reader.take(2 if head & 4 else 0)), _read_weight(reader)
    terms = tuple((Tap(*_read_place(reader)), _read_weight(reader)) for _ in range(head >> 3))
    return Node(terms, bias, Curve(head & 3), ratio)


def _write_tokens(tokens: Tokens) -> bytes:
    marked, limited = tokens.marker is not None, tokens.threshold is not None
    head = (tokens.level << 4) | (limited << 3) | (marked << 2) | tokens.fineness
    written = bytes([head, tokens.alphabet]) + wire.signed_varint(tokens.origin)
    if tokens.marker is not None:
        written += wire.signed_varint(tokens.marker)
    if tokens.threshold is not None:
        written += _write_weight(tokens.threshold)
    return written


def _read_tokens(reader: wire.Reader) -> Tokens:
    head, alphabet = reader.take(2)
    origin = reader.signed_varint(2**31)
    marker = reader.signed_varint(2**31) if head & 4 else None
    threshold = _read_weight(reader) if head & 8 else None
    return Tokens(alphabet, head & 3, origin, marker, head >> 4, threshold)


def write(recipe: LaneRecipe) -> bytes:
    memory, borrowing, thinning = recipe.learning
    lane_bits = recipe.lanes.bit_length() - 1
    head = [
        (len(recipe.nodes) << 4) | (recipe.walk << 3) | lane_bits,
        (len(recipe.fields) << 3) | (len(recipe.scales) << 1) | (recipe.tokens is not None),
        (memory << 3) | thinning,
        borrowing,
    ]
    parts = [bytes(head), wire.varint(recipe.width)]
    parts += map(_write_node, recipe.nodes)
    parts += (_write_place(bits - 1, up, left) for up, left, bits in recipe.fields)
    parts += (
        wire.varint((scale.fineness << 4) | scale.plane, scale.lowest, scale.bins - 1)
        for scale in recipe.scales
    )
    if recipe.tokens is not None:
        parts.append(_write_tokens(recipe.tokens))
    return b"".join(parts)


def read(reader: wire.Reader) -> LaneRecipe:
    layout, sizes, pace, borrowing = reader.take(4)
    width = reader.varint(MAX_DISTANCE)
    nodes = tuple(_read_node(reader) for _ in range(layout >> 4))
    places = [_read_place(reader) for _ in range(sizes >> 3)]
    fields = tuple(FlagField(up, left, nibble + 1) for nibble, up, left in places)
    scales = []
    for _ in range((sizes >> 1) & 3):
        fineness, plane = divmod(reader.varint(0x7F), 16)
        lowest = reader.varint(0xFF << fineness)
        scales.append(Scale(plane, fineness, lowest, reader.varint(MAX_TOKEN_CONTEXTS) + 1))
    tokens = _read_tokens(reader) if sizes & 1 else None
    learning = Learning(pace >> 3, borrowing, pace & 7)
    walk = Walk((layout >> 3) & 1)
    recipe = LaneRecipe(
        1 << (layout & 7), walk, width, learning, nodes, fields, tuple(scales), tokens
    )
    _check(recipe)
    return recipe


def _check(recipe: LaneRecipe) -> None:
    planes = range(1, len(recipe.nodes) + 1)
    tokens = recipe.tokens
    if not (
        recipe.lanes <= MAX_LANES
        and sum(len(node.terms) for node in recipe.nodes) <= MAX_TERMS_A_LANE * recipe.lanes
        and recipe.contexts <= (MAX_TOKEN_CONTEXTS if tokens else MAX_BIT_CONTEXTS)
        and all(scale.plane in planes for scale in recipe.scales)
        and (not tokens or tokens.alphabet)
        and (not tokens or tokens.level == VALUES or tokens.level in planes)
    ):
        raise FormatError("the data is damaged: a block's recipe is out of range")
