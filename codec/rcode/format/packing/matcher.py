"""Predicts the tokens of a deflate stream from its plain bytes, as its writer chose them."""

import numpy as np

from rcode.format.packing.batch import int64
from rcode.format.packing.chains import (
    LITERAL,
    LOW,
    SHALLOW,
    Matcher,
    has_shallow_search,
    pass_over,
    search,
    shallow_search,
)
from rcode.format.packing.parameters import (
    BACKWARD,
    GREEDY,
    LAZY,
    PRICED_TWICE,
)
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import either, highest_one, load_scalar_as

_MOST_ADAPTED = 9  # libdeflate never asks for more of a match
_LOOKAHEAD = 262  # zlib-ng looks at the next match only with more bytes than this left
_MOST_EXTENDED = 256


@inline
def _first_search(matcher: Matcher, plain: np.ndarray, position: int) -> int:
    token = search(matcher, plain, position, matcher.shortest - 1, matcher.depth)
    return either((token & LOW == 3) & ((token >> 16) > matcher.far), LITERAL, token)


@inline
def _is_deferred(matcher: Matcher, plain: np.ndarray, position: int, token: int) -> bool:
    """Whether a match that starts a byte or two later wins, which is then held."""
    length, parse = token & LOW, matcher.parse
    for step in range(1, 3 if parse == PRICED_TWICE else 2):
        if parse == LAZY:
            best, depth = length, matcher.depth >> (2 if length >= matcher.good else 0)
        else:
            best, depth = length - 1, matcher.depth >> step
        later = search(matcher, plain, position + step, best, depth)
        if later != LITERAL:
            nearer = highest_one(token >> 16) - highest_one(later >> 16)
            if parse == LAZY or 4 * ((later & LOW) - length) + nearer > 4 * step - 2:
                matcher.held_at, matcher.held = position + step, later
                return True
    return False


@inline
def _after_looking_back(matcher: Matcher, plain: np.ndarray, position: int, token: int) -> int:
    """The token, once the match after it has been extended backward as far as it goes."""
    while matcher.end - position > _LOOKAHEAD:
        length = token & LOW
        pass_over(matcher, position, length)
        after = position + length
        later = _first_search(matcher, plain, after)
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
def _predict(matcher: Matcher, plain: np.ndarray, position: int) -> int:
    if matcher.held_at > position:
        return LITERAL
    is_held = matcher.held_at == position
    token = matcher.held if is_held else _first_search(matcher, plain, position)
    if matcher.parse == GREEDY or token == LITERAL:
        return token
    if matcher.parse == BACKWARD:
        return _after_looking_back(matcher, plain, position, token)
    if token & LOW < matcher.lazy and _is_deferred(matcher, plain, position, token):
        return LITERAL
    return token


@helper
def follow(
    matcher: Matcher, plain: np.ndarray, tokens: np.ndarray, index: int, stop: int, miss: int
) -> int:
    """Predict tokens[index:stop], up to `matcher.end`. Returns the index reached.

    With a negative `miss` it stops at the first token that differs. Otherwise it fills the
    tokens in, and stops at the index `miss`.
    """
    position, matcher.missed, is_shallow = matcher.position, 0, has_shallow_search(matcher)
    while index < stop and position < matcher.end:
        is_inside = SHALLOW <= position < matcher.end - 8
        if is_shallow and is_inside and 0 <= position - matcher.inserted < SHALLOW:
            token = shallow_search(matcher, plain, position)
        else:
            token = _predict(matcher, plain, position)
        if token != tokens[index] if miss < 0 else index == miss:
            matcher.missed = token
            break
        if miss >= 0:
            tokens[index] = token
        # Loaded anew, so that where tokens are known the next search need not wait for this one.
        length = int64(load_scalar_as(tokens, index, np.uint16))
        pass_over(matcher, position, length)
        position += length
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
