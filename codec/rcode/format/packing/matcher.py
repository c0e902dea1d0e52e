"""A hash-chain matcher that predicts the tokens of a deflate stream from its plain bytes.

A token is distance << 16 | length. A literal has the length 1 and the distance 0.
"""

from typing import Any

import numpy as np

from rcode.format.packing.batch import int64
from rcode.format.packing.parameters import (
    BACKWARD,
    GREEDY,
    LAZY,
    LONGEST,
    PRICED_TWICE,
    WINDOW,
    Parameters,
)
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import either, highest_one, load, load_scalar_as, lowest_one, to_bits

LITERAL = 1
LOW = 0xFFFF  # the mask of a token's length, and of a position in the ring of links
_TRIPLE_BITS = 15
_AHEAD = 512  # where every position enters its chain, a tight loop enters this many early
_MOST_ADAPTED = 9  # libdeflate never asks for more of a match
_LOOKAHEAD = 262  # zlib-ng looks at the next match only with more bytes than this left
_MOST_EXTENDED = 256

_REGISTERS = (
    "position",
    "floor",  # the first position that a match may copy
    "inserted",  # the first position that has neither entered its chain nor been passed over
    "held_at",  # a token found by looking ahead starts here; those before it are literals
    "held",
    "missed",  # the prediction at which `follow` stopped, or 0
)
_STATE = np.dtype(
    [(name, np.int64) for name in (*Parameters._fields, *_REGISTERS)]
    + [
        # For each position, the one before it in its chain, or itself; both modulo 2¹⁶.
        ("links", np.uint16, LOW + 1),
        ("heads", np.int32, 1 << 16),
        ("triple_links", np.uint16, LOW + 1),
        ("triple_heads", np.int32, 1 << _TRIPLE_BITS),
    ]
)
Matcher = Any  # a record of _STATE


def new(parameters: Parameters) -> np.ndarray:
    """An array of one matcher."""
    state = np.zeros(1, _STATE)
    state.view(np.int64)[: len(parameters)] = parameters
    return state


@inline
def restart(matcher: Matcher, position: int, floor: int) -> None:
    matcher.position, matcher.floor, matcher.held_at = position, floor + matcher.skips_first, -1


@inline
def _word(plain: np.ndarray, position: int) -> int:
    return int64(load_scalar_as(plain, position, np.uint32))


@inline
def _link(heads: np.ndarray, links: np.ndarray, key: int, position: int) -> None:
    head = int64(heads[key & LOW])
    links[position & LOW] = either(position - head <= WINDOW, head, position)
    heads[key & LOW] = position


@inline
def _insert(matcher: Matcher, plain: np.ndarray, stop: int) -> None:
    bits, multiplier, start = matcher.hash_bits, matcher.multiplier, matcher.inserted
    if multiplier == 0:
        shift, mask = (bits + 2) // 3, (1 << bits) - 1
        for position in range(start, stop):
            word = _word(plain, position)
            key = ((((word & 0xFF) << shift) ^ ((word >> 8) & 0xFF)) << shift) ^ (
                (word >> 16) & 0xFF
            )
            _link(matcher.heads, matcher.links, key & mask, position)
    else:
        for position in range(start, stop):
            key = ((_word(plain, position) * multiplier) & 0xFFFFFFFF) >> (32 - bits)
            _link(matcher.heads, matcher.links, key, position)
    if matcher.triples:
        for position in range(start, stop):
            product = ((_word(plain, position) & 0xFFFFFF) * multiplier) & 0xFFFFFFFF
            key = product >> (32 - _TRIPLE_BITS)
            _link(matcher.triple_heads, matcher.triple_links, key, position)
    matcher.inserted = stop


@inline
def insert_through(matcher: Matcher, plain: np.ndarray, position: int) -> None:
    if matcher.inserted <= position:
        _insert(matcher, plain, position + (_AHEAD if matcher.most_inserted == LONGEST else 1))


@inline
def pass_over(matcher: Matcher, position: int, length: int) -> None:
    """Keep the inside of a long match out of the chains. Its start has entered."""
    after = position + length - matcher.tail
    matcher.inserted = max(matcher.inserted, either(length > matcher.most_inserted, after, 0))


@inline
def common_length(plain: np.ndarray, position: int, distance: int, most: int) -> int:
    length = 0
    while length < most:
        here = position + length
        differing = int64(to_bits(load(plain, here, 32) != load(plain, here - distance, 32)))
        if differing:
            return min(length + lowest_one(differing), most)
        length += 32
    return most


@inline
def _search(
    matcher: Matcher, plain: np.ndarray, position: int, end: int, best: int, depth: int
) -> int:
    """The first of the longest matches that exceed `best` bytes, or LITERAL."""
    insert_through(matcher, plain, position)
    most, found = min(LONGEST, end - position), int64(LITERAL)
    if best >= most or depth == 0:
        return found
    reach = min(matcher.reach, position - matcher.floor)
    if matcher.triples and best < 3:
        distance = (position - matcher.triple_links[position & LOW]) & LOW
        if 0 < distance <= reach:
            differing = _word(plain, position) ^ _word(plain, position - distance)
            if differing & 0xFFFFFF == 0:
                best, found = 3, (distance << 16) | 3
    candidate = int64(matcher.links[position & LOW])
    distance = (position - candidate) & LOW
    if distance == 0 or distance > min(matcher.reach + matcher.slack, position - matcher.floor):
        return found
    nice = min(matcher.nice, most)
    # A longer match must agree on the four bytes that end just past the best.
    probe, mask = position + max(best - 3, 0), either(best < 3, 0xFFFFFF, 0xFFFFFFFF)
    wanted = _word(plain, probe)
    while True:
        if (_word(plain, probe - distance) ^ wanted) & mask == 0:
            length = common_length(plain, position, distance, most)
            if length > best:
                best, found = length, (distance << 16) | length
                if length >= nice:
                    return found
                probe, mask = position + best - 3, 0xFFFFFFFF
                wanted = _word(plain, probe)
        depth -= 1
        candidate = int64(matcher.links[candidate])
        further = (position - candidate) & LOW
        if depth == 0 or further <= distance or further > reach:
            return found
        distance = further


@inline
def _first_search(matcher: Matcher, plain: np.ndarray, position: int, end: int) -> int:
    token = _search(matcher, plain, position, end, matcher.shortest - 1, matcher.depth)
    return either((token & LOW == 3) & ((token >> 16) > matcher.far), LITERAL, token)


@inline
def _is_deferred(matcher: Matcher, plain: np.ndarray, position: int, end: int, token: int) -> bool:
    """Whether a match that starts a byte or two later wins, which is then held."""
    length, parse = token & LOW, matcher.parse
    for step in range(1, 3 if parse == PRICED_TWICE else 2):
        if parse == LAZY:
            best, depth = length, matcher.depth >> (2 if length >= matcher.good else 0)
        else:
            best, depth = length - 1, matcher.depth >> step
        later = _search(matcher, plain, position + step, end, best, depth)
        if later != LITERAL:
            nearer = highest_one(token >> 16) - highest_one(later >> 16)
            if parse == LAZY or 4 * ((later & LOW) - length) + nearer > 4 * step - 2:
                matcher.held_at, matcher.held = position + step, later
                return True
    return False


@inline
def _after_looking_back(
    matcher: Matcher, plain: np.ndarray, position: int, end: int, token: int
) -> int:
    """The token, once the match after it has been extended backward as far as it goes."""
    while end - position > _LOOKAHEAD:
        length = token & LOW
        pass_over(matcher, position, length)
        after = position + length
        later = _first_search(matcher, plain, after, end)
        matcher.held_at, matcher.held = after, later
        if later == LITERAL:
            break
        source, back = after - (later >> 16), 0
        most = min(length, _MOST_EXTENDED - (later & LOW), source - matcher.floor)
        if most < length - 1:
            break
        while back < most and plain[source - back - 1] == plain[after - back - 1]:
            back += 1
        if back < length - 1:
            break
        if back < length:
            matcher.held_at, matcher.held = position + 1, later + back
            return LITERAL
        token, matcher.held_at = later + back, -1
    return token


@inline
def _predict(matcher: Matcher, plain: np.ndarray, position: int, end: int) -> int:
    if matcher.held_at > position:
        return LITERAL
    if matcher.held_at == position:
        token = matcher.held
    else:
        token = _first_search(matcher, plain, position, end)
    if matcher.parse == GREEDY or token == LITERAL:
        return token
    if matcher.parse == BACKWARD:
        return _after_looking_back(matcher, plain, position, end, token)
    if token & LOW < matcher.lazy and _is_deferred(matcher, plain, position, end, token):
        return LITERAL
    return token


@helper
def follow(
    matcher: Matcher, plain: np.ndarray, end: int, tokens: np.ndarray, index: int, stop: int,
    miss: int,
) -> int:  # fmt: skip
    """Predict tokens[index:stop], up to the position `end`. Returns the index reached.

    With a negative `miss` it stops at the first token that differs. Otherwise it fills the
    tokens in, and stops at the index `miss`.
    """
    position, matcher.missed = matcher.position, 0
    while index < stop and position < end:
        token = _predict(matcher, plain, position, end)
        if token != tokens[index] if miss < 0 else index == miss:
            matcher.missed = token
            break
        tokens[index] = token
        pass_over(matcher, position, token & LOW)
        position += token & LOW
        index += 1
    matcher.position = position
    return index


@inline
def correct(matcher: Matcher, token: int) -> None:
    """Go on with `token` in place of the prediction at which `follow` stopped."""
    length, predicted = token & LOW, matcher.missed & LOW
    if matcher.adapts:
        if token != LITERAL:
            matcher.shortest = min(matcher.shortest, length)
        elif predicted < _MOST_ADAPTED:
            matcher.shortest = max(predicted + 1, 3)
    pass_over(matcher, matcher.position, length)
    matcher.position += length
    matcher.held_at = -1
