"""A deflate block's tokens, coded as runs that the matcher predicts and the misses between them."""

import numpy as np

from rcode.coders import binary
from rcode.format.packing.batch import int64
from rcode.format.packing.chains import LITERAL, LOW, Matcher, common_length
from rcode.format.packing.corrections import NUMBER, Corrections, contexts, flag, number
from rcode.format.packing.matcher import correct, follow
from rcode.format.packing.parameters import LONGEST, WINDOW
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import highest_one

_LEAST_WALK = 32
_ALWAYS_OFFERED = 8  # later candidates are offered only if they are the longest so far
_NO_MISS = int64(1 << 40)

(_MISSES, _RUN, _IS_LITERAL, _IS_THIS, _SHORTFALL, _DISTANCE, _SPELT_SHORTFALL, CONTEXTS) = (
    contexts(2, 4 * NUMBER, 8, 128, 16 * NUMBER, NUMBER, NUMBER)
)


@inline
def _code_match(corrections: Corrections, matcher: Matcher, plain: np.ndarray, token: int) -> int:
    """A match that was not predicted: one of the chain's candidates, or spelt out. 0 if invalid."""
    position, predicted = matcher.position, matcher.missed
    most, reach = min(LONGEST, matcher.end - position), min(WINDOW, position - matcher.floor)
    distance, best, offered, records = 0, 2, 0, 0
    for _ in range(max(2 * matcher.depth, _LEAST_WALK)):
        further = (position - matcher.links[(position - distance) & LOW]) & LOW
        if further <= distance or further > reach:
            break
        distance = further
        if (
            offered >= _ALWAYS_OFFERED
            and plain[position + best] != plain[position + best - distance]
        ):
            continue
        length = common_length(plain, position, distance, most)
        if length < 3 or (offered >= _ALWAYS_OFFERED and length <= best):
            continue
        if predicted == LITERAL:
            standing = 0
        elif distance == (predicted >> 16):
            standing = 1
        else:
            standing = 2 if length < predicted & LOW else 3
        gain = min(highest_one(length - best) + 1, 3) if length > best else 0
        context = 32 * standing + 8 * gain + 2 * min(records, 3) + (length == 3)
        if flag(corrections, _IS_THIS + context, distance == (token >> 16)):
            context = _SHORTFALL + NUMBER * (4 * standing + gain)
            length -= number(corrections, context, length - (token & LOW))
            return (distance << 16) | length if length >= 3 else 0
        offered, records, best = offered + 1, records + (length > best), max(best, length)
    distance = 1 + number(corrections, _DISTANCE, (token >> 16) - 1)
    if distance > min(WINDOW, position):
        return 0
    length = common_length(plain, position, distance, most)
    length -= number(corrections, _SPELT_SHORTFALL, length - (token & LOW))
    return (distance << 16) | length if length >= 3 else 0


@helper
def code_tokens(
    corrections: Corrections, matcher: Matcher, plain: np.ndarray, tokens: np.ndarray
) -> int:
    """Code tokens until the array is full or `matcher.end` is reached. Returns how many, or -1."""
    reading, index, any_missed, pace = corrections.coder.reading, int64(0), 0, 0
    while True:
        reached = index
        if not reading:
            reached = follow(matcher, plain, tokens, index, len(tokens), -_NO_MISS)
        misses = flag(corrections, _MISSES + any_missed, matcher.missed != 0)
        run = number(corrections, _RUN + NUMBER * pace, reached - index) if misses else _NO_MISS
        if reading:
            reached = follow(matcher, plain, tokens, index, len(tokens), index + run)
        if not misses:
            return reached
        if matcher.missed == 0 or binary.overran(corrections.coder):
            return -1
        token = int64(tokens[reached])
        context = _IS_LITERAL + 2 * min(highest_one(max((matcher.missed & LOW) - 2, 1)), 3)
        if matcher.missed != LITERAL and flag(corrections, context + (run == 0), token == LITERAL):
            token = LITERAL
        else:
            token = _code_match(corrections, matcher, plain, token)
            if token == 0:
                return -1
        tokens[reached] = token
        correct(matcher, token)
        index, any_missed, pace = reached + 1, 1, min((highest_one(run + 1) + 1) // 2, 3)
