"""A matcher's hash chains, and its searches for the longest match at one position.

A token is distance << 16 | length. A literal has the length 1 and the distance 0.
"""

from typing import Any

import numpy as np

from rcode.format.packing.batch import int64
from rcode.format.packing.parameters import (
    GREEDY,
    LONGEST,
    WINDOW,
    MatcherParameters,
)
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import either, load, load_scalar_as, lowest_one, to_bits

LITERAL = 1
LOW = 0xFFFF  # the mask of a token's length, and of a position in the ring of links
_TRIPLE_BITS = 15
_AHEAD = 512  # where every position enters its chain, a tight loop enters this many early
SHALLOW = 4

_REGISTERS = (
    "position",
    "end",  # no match goes past it
    "floor",  # the first position that a match may copy
    "inserted",  # the first position that has neither entered its chain nor been passed over
    "held_at",  # a token found by looking ahead starts here; those before it are literals
    "held",
    "missed",  # the prediction at which `follow` stopped, or 0
)
_STATE = np.dtype(
    [(name, np.int64) for name in (*MatcherParameters._fields, *_REGISTERS)]
    + [
        # For each position, the one before it in its chain, or itself; both modulo 2¹⁶.
        ("links", np.uint16, LOW + 1),
        ("heads", np.int32, 1 << 16),
        ("triple_links", np.uint16, LOW + 1),
        ("triple_heads", np.int32, 1 << _TRIPLE_BITS),
    ]
)
Matcher = Any  # a record of _STATE


def new(parameters: MatcherParameters) -> np.ndarray:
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
def _rolled(plain: np.ndarray, position: int, bits: int) -> int:
    """zlib's hash of three bytes."""
    word, shift = _word(plain, position), (bits + 2) // 3
    key = ((word & 0xFF) << shift) ^ ((word >> 8) & 0xFF)
    return ((key << shift) ^ ((word >> 16) & 0xFF)) & ((1 << bits) - 1)


@inline
def _insert(matcher: Matcher, plain: np.ndarray, stop: int) -> None:
    bits, multiplier, start = matcher.hash_bits, matcher.multiplier, matcher.inserted
    if multiplier == 0:
        for position in range(start, stop):
            _link(matcher.heads, matcher.links, _rolled(plain, position, bits), position)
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
        early = matcher.most_inserted == LONGEST and not matcher.hops
        _insert(matcher, plain, position + (_AHEAD if early else 1))


@inline
def pass_over(matcher: Matcher, position: int, length: int) -> None:
    """Keep the inside of a long match out of the chains. Its start has entered."""
    after = min(position + length - matcher.tail, matcher.end - 2)  # zlib adds two at a flush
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
def _before(matcher: Matcher, position: int) -> int:
    """The position before this one in its chain, or -1."""
    step = (position - matcher.links[position & LOW]) & LOW
    return position - step if step else -1


@helper
def _hopping_search(
    matcher: Matcher, plain: np.ndarray, position: int, most: int, best: int, depth: int
) -> int:
    """A longer match has all the triples of the best, so any one's chain leads to it.

    The walk is along the chain of the triple at `offset`, and `node` is in that chain.
    """
    bits, found = matcher.hash_bits, int64(LITERAL)
    oldest = max(position - matcher.reach, matcher.floor)
    node, offset = _before(matcher, position), 0
    for later in range(1, best - 1):
        head = int64(matcher.heads[_rolled(plain, position + later, bits)])
        if head < node:
            node, offset = head, later
    while depth and node - offset >= oldest:
        source, length = node - offset, 0
        if plain[source + best] == plain[position + best]:
            length = common_length(plain, position, position - source, most)
        if length > best:
            best, found = length, ((position - source) << 16) | length
            if length >= min(matcher.nice, most):
                break
            if length > 3 and source + length < position:
                node, offset = source, 0
                for later in range(length - 2):
                    before = _before(matcher, source + later)
                    if before < node:
                        node, offset = before, later
                        if node - offset < oldest:
                            return found
                head = int64(matcher.heads[_rolled(plain, position + length - 4, bits)])
                if head < node:
                    node, offset = head, length - 4
                continue
        node, depth = _before(matcher, node), depth - 1
    return found


@inline
def search(matcher: Matcher, plain: np.ndarray, position: int, best: int, depth: int) -> int:
    """The first of the longest matches that exceed `best` bytes, or LITERAL."""
    insert_through(matcher, plain, position)
    most, found = min(LONGEST, matcher.end - position), int64(LITERAL)
    if best >= most or depth == 0:
        return found
    if matcher.hops:
        return _hopping_search(matcher, plain, position, most, best, depth)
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
def has_shallow_search(matcher: Matcher) -> bool:
    """Whether the parameters are like those of zlib's level 1."""
    is_plain = matcher.parse == GREEDY and not (
        matcher.multiplier or matcher.triples or matcher.hops
    )
    is_short = matcher.depth == SHALLOW and matcher.nice == 8 and matcher.most_inserted <= SHALLOW
    return is_plain and is_short and matcher.shortest == 3 and matcher.far == WINDOW


@inline
def shallow_search(matcher: Matcher, plain: np.ndarray, position: int) -> int:
    """As `search`, without the branches on which so short a search spends most of its time."""
    bits, inserted, candidate = matcher.hash_bits, matcher.inserted, position
    for back in range(SHALLOW - 1, -1, -1):
        place = position - back
        key = _rolled(plain, place, bits) & LOW
        head, is_new = int64(matcher.heads[key]), place >= inserted
        candidate = either(place - head <= WINDOW, head, place) & LOW
        matcher.links[either(is_new, place, position + 1) & LOW] = candidate
        matcher.heads[key] = either(is_new, place, head)
    matcher.inserted = position + 1
    wanted, reach = load_scalar_as(plain, position, np.int64), position - matcher.floor
    best, found, distance, is_open = 2, 0, 0, True
    for rank in range(SHALLOW):
        further = (position - candidate) & LOW
        is_open &= further > distance
        is_open &= further <= min(matcher.reach + matcher.slack * (rank == 0), reach)
        distance = either(is_open, further, 0)
        length = lowest_one(wanted ^ load_scalar_as(plain, position - distance, np.int64)) >> 3
        is_longer = is_open & (length > best)
        best, found = either(is_longer, length, best), either(is_longer, distance, found)
        candidate = int64(matcher.links[candidate])
    if best == 8:
        best = common_length(plain, position, found, min(LONGEST, matcher.end - position))
    return either(found > 0, (found << 16) | best, LITERAL)
