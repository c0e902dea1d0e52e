"""Raw deflate streams, or a piece of one, from their plain bytes."""

from typing import NamedTuple

import numpy as np

from rcode.coders import binary
from rcode.format import wire
from rcode.format.packing import chains, parameters
from rcode.format.packing import corrections as coding
from rcode.format.packing.batch import Batch, Rebuilt, int64
from rcode.format.packing.bits import count_symbols, put, put_tokens
from rcode.format.packing.corrections import NUMBER, Corrections, contexts, expected, flag, number
from rcode.format.packing.huffman import (
    DYNAMIC,
    END_OF_BLOCK,
    FIXED_LENGTHS,
    LITERAL_SYMBOLS,
    STORED,
    SYMBOLS,
    assign_codes,
)
from rcode.format.packing.tokens import code_tokens
from rcode.format.packing.trees import CONTEXTS as _TREE_CONTEXTS
from rcode.format.packing.trees import SCRATCH, TREES, Scratch, Trees, code_trees, put_trees
from rcode.kernels.jit import inline, kernel

# How a block's end is given.
TO_THE_END = 0  # of the stream's plain bytes
COUNTED = 1  # by its tokens, or a stored block's bytes
FLUSHED = 2  # by the bytes since the last such end; no match looks past it
EMPTY = 3
# What follows a block that leaves no plain bytes.
MORE, FINAL, CUT_AFTER, CUT_INSIDE, CUT_INSIDE_FINAL = range(5)
_MOST_STORED = 0xFFFF

BLOCK = np.dtype(
    [
        (name, np.int32)
        for name in (
            *("kind", "extent", "sequel"),
            "end",  # in the plain bytes
            "first_token",
            "tokens",  # how many; for a stored block, its bytes
            "trees",  # the index of a dynamic block's header
            "forgets",  # whether no later match copies from before this block
            "padding",  # the bits before a stored block's length
            "last_padding",  # the bits after a final block
        )
    ]
)

(_, _LEAD, _KIND, _EXTENT, _SIZE, _FORGETS, _SEQUEL, _PADDING, _CONTEXTS) = contexts(
    _TREE_CONTEXTS, NUMBER, 12 * NUMBER, 36 * NUMBER, 3 * (NUMBER + 1), 1, 4 * NUMBER, NUMBER
)


class Parse(NamedTuple):
    """All that the streams hold besides their plain bytes."""

    blocks: np.ndarray
    trees: np.ndarray
    tokens: np.ndarray
    # For a piece that follows another: 1, then the bits of its first byte that the other wrote,
    # then whether that one was cut inside a block.
    lead: int


class DeflatePlan(NamedTuple):
    parameters: parameters.MatcherParameters
    parse: Parse


def write(plan: DeflatePlan, batch: Batch) -> Rebuilt | None:
    state = chains.new(plan.parameters), np.zeros(1, SCRATCH)
    rebuilt = coding.write(_rebuild, _CONTEXTS, batch, plan.parse, *state)
    if rebuilt is None:
        return None
    return Rebuilt(parameters.write(plan.parameters) + rebuilt.corrections, rebuilt.packed)


def read(corrections: wire.Bytes, batch: Batch) -> np.ndarray:
    reader = wire.Reader(corrections)
    state = chains.new(parameters.read(reader)), np.zeros(1, SCRATCH)
    # A token has a byte or more, and a bit or more.
    most = min(np.diff(batch.plain_edges).max(initial=0), 8 * batch.packed_edges[-1] + 8)
    blank = Parse(np.zeros(1, BLOCK), np.zeros(1, TREES), np.empty(most, np.uint32), 0)
    return coding.read(_rebuild, _CONTEXTS, reader.rest(), batch, blank, *state)


@inline
def _align(corrections: Corrections, packed: np.ndarray, cursor: int, padding: int) -> int:
    bits = -cursor & 7
    padding = number(corrections, _PADDING, int64(padding))
    return put(packed, cursor, padding & ((1 << bits) - 1), bits)


@inline
def _put_stored(packed: np.ndarray, cursor: int, plain: np.ndarray) -> int:
    cursor = put(packed, cursor, len(plain) | ((len(plain) ^ _MOST_STORED) << 16), int64(32))
    target = packed[cursor >> 3 :]
    for index in range(len(plain)):
        target[index] = plain[index]
    return cursor + 8 * len(plain)


@inline
def _prepare_codes(kind: int, trees: Trees, scratch: Scratch) -> None:
    """Leave a block's code lengths in `scratch.usual`, and its codes in `scratch.codes`."""
    for symbol in range(SYMBOLS):
        scratch.usual[symbol] = trees.lengths[symbol] if kind == DYNAMIC else FIXED_LENGTHS[symbol]
    for start, stop in ((0, LITERAL_SYMBOLS), (LITERAL_SYMBOLS, SYMBOLS)):
        assign_codes(scratch.usual[start:stop], scratch.codes[start:stop], scratch.work)


@kernel
def _rebuild(
    corrections: Corrections, batch: Batch, packed: np.ndarray, parse: Parse,
    matchers: np.ndarray, scratches: np.ndarray,
) -> bool:  # fmt: skip
    matcher, scratch, plain = matchers[0], scratches[0], batch.plain
    reading, index, cursor = corrections.coder.reading, 0, int64(0)
    sizes = np.zeros(3, np.int64)  # the last of a counted block, a flushed one and a stored one
    for stream in range(len(batch.plain_edges) - 1):
        position, end = batch.plain_edges[stream], batch.plain_edges[stream + 1]
        packed_end, flushed_at = batch.packed_edges[stream + 1], position
        chains.restart(matcher, position, position if stream else 0)
        resumed = False
        if stream == 0 and position > 0:
            lead = number(corrections, _LEAD, parse.lead)
            if not 2 <= lead < 512:
                return False
            bits = 0
            while lead >> (bits + 2):
                bits += 1
            cursor, resumed = put(packed, cursor, (lead >> 1) - (1 << bits), bits), lead & 1 == 1

        kind, extent, sequel = int64(STORED), int64(TO_THE_END), int64(MORE)
        while sequel == MORE:
            block = parse.blocks[index]
            index += not reading
            before = 4 * kind + extent
            kind = number(corrections, _KIND + NUMBER * before, int64(block.kind))
            if kind > DYNAMIC or (resumed and kind == STORED):
                return False
            if extent == EMPTY and flag(corrections, _FORGETS, block.forgets != 0):
                chains.restart(matcher, position, position)
            context = _EXTENT + NUMBER * (3 * before + kind)
            extent = number(corrections, context, int64(block.extent))
            stop, count = position if extent == EMPTY else end, end - position
            if extent == COUNTED:
                slot = 2 if kind == STORED else 0
                context = _SIZE + (NUMBER + 1) * slot
                count = sizes[slot] = expected(
                    corrections, context, int64(block.tokens), sizes[slot]
                )
            elif extent == FLUSHED:
                sizes[1] = expected(
                    corrections, _SIZE + NUMBER + 1, block.end - flushed_at, sizes[1]
                )
                stop = flushed_at = flushed_at + sizes[1]
            if extent > EMPTY or not position <= stop <= end or count > end - position:
                return False

            start, tokens, trees = (
                position,
                parse.tokens[block.first_token :],
                parse.trees[block.trees],
            )
            if kind == STORED:
                position = min(stop, position + count)
                matcher.position, matcher.held_at = position, -1
            elif extent == EMPTY:
                count, matcher.held_at = 0, -1
            else:
                if extent == FLUSHED:
                    matcher.held_at = -1
                room = tokens[: count if reading else block.tokens]
                matcher.end = stop
                coded = code_tokens(corrections, matcher, plain, room)
                position = matcher.position
                if coded < 0 or (coded != count if extent == COUNTED else position != stop):
                    return False
                count = coded
            if position == end:
                sequel = number(corrections, _SEQUEL + NUMBER * extent, int64(block.sequel))

            if not resumed:
                final = sequel in (FINAL, CUT_INSIDE_FINAL)
                cursor = put(packed, cursor, final + 2 * kind, int64(3))
            if kind == STORED:
                if position - start > min(_MOST_STORED, packed_end - (cursor >> 3)):
                    return False
                cursor = _align(corrections, packed, cursor, block.padding)
                cursor = _put_stored(packed, cursor, plain[start:position])
            else:
                if kind == DYNAMIC:
                    count_symbols(plain[start:], tokens[:count], scratch.counts)
                    if not code_trees(corrections, trees, scratch):
                        return False
                    if not resumed:
                        cursor = put_trees(packed, cursor, trees, scratch)
                _prepare_codes(kind, trees, scratch)
                lengths, codes = scratch.usual, scratch.codes
                cursor = put_tokens(
                    packed, cursor, packed_end, plain[start:], tokens[:count], lengths, codes
                )
                if sequel < CUT_INSIDE:
                    cursor = put(packed, cursor, codes[END_OF_BLOCK], int64(lengths[END_OF_BLOCK]))
            resumed = False
            if (cursor >> 3) > packed_end or binary.overran(corrections.coder):
                return False
        if sequel == FINAL:
            cursor = _align(corrections, packed, cursor, block.last_padding)
        if sequel > CUT_INSIDE_FINAL or (cursor >> 3) != packed_end:
            return False
        cursor = 8 * packed_end
    return True
