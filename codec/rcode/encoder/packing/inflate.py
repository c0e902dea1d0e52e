"""Parses raw deflate into plain bytes, tokens, blocks and Huffman headers."""

from typing import Any

import numpy as np

from rcode.encoder.packing.unpacked import Output, PackedStreams
from rcode.format.packing.batch import PADDING, int64
from rcode.format.packing.chains import LITERAL
from rcode.format.packing.deflate import CUT_AFTER, CUT_INSIDE, CUT_INSIDE_FINAL, FINAL, MORE, Parse
from rcode.format.packing.huffman import (
    DYNAMIC,
    END_OF_BLOCK,
    FIXED,
    FIXED_LENGTHS,
    LENGTH_BASES,
    LENGTH_EXTRA_BITS,
    LITERAL_SYMBOLS,
    LONGEST_CODE,
    STORED,
    SYMBOLS,
    assign_codes,
)
from rcode.format.packing.parameters import LONGEST
from rcode.format.packing.trees import FEW_ZEROS, MANY_ZEROS, REPEATS, RUN_SYMBOL_ORDER, Trees
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import either, load, load_scalar_as, rarely, store

# A table entry is symbol << 4 | length. The long codes that share their first bits have a table
# of their own, and in the main one an entry of its place and no length.
_MAIN_BITS = 10
_MAIN, _SUB = 1 << _MAIN_BITS, 1 << (LONGEST_CODE - _MAIN_BITS)
_NO_SYMBOL = (1023 << 4) | 1
_TABLE = _MAIN + LITERAL_SYMBOLS * _SUB

_REGISTERS = (
    *("cursor", "end"),  # in the packed bits
    *("position", "floor", "limit"),  # in the plain bytes
    "earliest",  # the first position that the block has copied from
    *("tokens", "blocks", "trees"),  # how many are filled
    "has_fixed",  # whether the tables hold the fixed code
)
STATE = np.dtype(
    [(name, np.int64) for name in _REGISTERS]
    + [
        ("codes", np.int64, SYMBOLS),
        ("work", np.int64, LONGEST_CODE + 1),
        ("literal_table", np.int32, _TABLE),
        ("distance_table", np.int32, _TABLE),
        ("lengths", np.uint8, SYMBOLS),
    ]
)
State = Any  # a record of STATE


@inline
def _peek(data: np.ndarray, cursor: int) -> int:
    """The next 56 bits or more, with zeros past the data."""
    place = cursor >> 3
    if rarely(place + 8 > len(data)):
        bits = 0
        for index in range(len(data) - 1, place - 1, -1):
            bits = (bits << 8) | data[index]
        return bits >> (cursor & 7)
    return load_scalar_as(data, place, np.int64) >> (cursor & 7)


@inline
def _take(state: State, data: np.ndarray, bits: int) -> int:
    state.cursor += bits
    return _peek(data, state.cursor - bits) & ((1 << bits) - 1)


@helper
def _fill_table(state: State, lengths: np.ndarray, table: np.ndarray) -> bool:
    if not assign_codes(lengths, state.codes[:], state.work):
        return False
    table[:_MAIN] = _NO_SYMBOL
    free = _MAIN
    for symbol, length in enumerate(lengths):
        code, entry = state.codes[symbol], (symbol << 4) | length
        if length > _MAIN_BITS:
            if table[code & (_MAIN - 1)] == _NO_SYMBOL:
                table[code & (_MAIN - 1)] = free << 4
                table[free : free + _SUB] = _NO_SYMBOL
                free += _SUB
            start = table[code & (_MAIN - 1)] >> 4
            for index in range(code >> _MAIN_BITS, _SUB, 1 << (length - _MAIN_BITS)):
                table[start + index] = entry
        elif length:
            for index in range(code, _MAIN, 1 << length):
                table[index] = entry
    return True


@inline
def _look_up(table: np.ndarray, bits: int) -> tuple[int, int]:
    entry = int64(table[bits & (_MAIN - 1)])
    if rarely(entry & 15 == 0):
        entry = int64(table[(entry >> 4) + ((bits >> _MAIN_BITS) & (_SUB - 1))])
    return entry >> 4, entry & 15


@inline
def _read_trees(state: State, data: np.ndarray, trees: Trees) -> bool:
    sizes = _take(state, data, int64(14))
    literals, distances = 257 + (sizes & 31), 1 + ((sizes >> 5) & 31)
    trees.literals, trees.distances, trees.run_symbols = literals, distances, 4 + (sizes >> 10)
    trees.run_lengths[:] = 0
    trees.lengths[:] = 0
    for symbol in RUN_SYMBOL_ORDER[: trees.run_symbols]:
        trees.run_lengths[symbol] = _take(state, data, int64(3))
    state.has_fixed = False
    if not _fill_table(state, trees.run_lengths[:], state.literal_table):
        return False
    place = length = 0
    while place < literals + distances:
        symbol, width = _look_up(state.literal_table, _peek(data, state.cursor))
        state.cursor += width
        if symbol < 16:
            run, size, length = 0, 1, symbol
        elif symbol == 16 and place:
            run = REPEATS + _take(state, data, int64(2))
            size = run - REPEATS + 3
        elif 17 <= symbol <= 18:
            run = FEW_ZEROS if symbol == 17 else MANY_ZEROS
            run += _take(state, data, int64(3 if symbol == 17 else 7))
            size, length = run - FEW_ZEROS + 3, 0
        else:
            return False
        if place + size > literals + distances:
            return False
        trees.runs[place] = run
        for index in range(place, place + size):
            trees.lengths[index + (LITERAL_SYMBOLS - literals) * (index >= literals)] = length
        place += size
    return state.cursor <= state.end


@inline
def _fill_tables(state: State, kind: int, trees: Trees) -> bool:
    if kind == FIXED and state.has_fixed:
        return True
    state.has_fixed = kind == FIXED
    lengths = state.lengths
    for symbol in range(SYMBOLS):
        lengths[symbol] = FIXED_LENGTHS[symbol] if kind == FIXED else trees.lengths[symbol]
    return _fill_table(state, lengths[:LITERAL_SYMBOLS], state.literal_table) and _fill_table(
        state, lengths[LITERAL_SYMBOLS:], state.distance_table
    )


@inline
def _copy_match(plain: np.ndarray, position: int, distance: int, length: int) -> None:
    """May write up to 31 bytes too many."""
    end = position + length
    while True:
        store(plain, position, load(plain, position - distance, 32))
        position += min(distance, 32)
        if position >= end:
            return
        distance = either(distance < 32, 2 * distance, distance)


@helper
def _read_tokens(state: State, data: np.ndarray, plain: np.ndarray, tokens: np.ndarray) -> bool:
    """Whether the block's end was reached. Otherwise the state is that before the bad token."""
    cursor, position, count, earliest = state.cursor, state.position, state.tokens, state.earliest
    end, floor, limit, ended = state.end, state.floor, state.limit, False
    while True:
        bits = _peek(data, cursor)
        symbol, used = _look_up(state.literal_table, bits)
        if symbol < END_OF_BLOCK:
            if rarely((cursor + used > end) | (position >= limit)):
                break
            store(plain, position, np.uint8(symbol))
            token, length = LITERAL, 1
        else:
            index = symbol - END_OF_BLOCK - 1
            if rarely(not 0 <= index < len(LENGTH_BASES)):
                ended = symbol == END_OF_BLOCK and cursor + used <= end
                cursor += used * ended
                break
            extra = LENGTH_EXTRA_BITS[index]
            length = LENGTH_BASES[index] + ((bits >> used) & ((1 << extra) - 1))
            used += extra
            code, width = _look_up(state.distance_table, bits >> used)
            # The longest match has a second spelling, which no writer uses and `format` lacks.
            if rarely((code >= 30) | ((length == LONGEST) & (extra > 0))):
                break
            used += width
            extra = max((code >> 1) - 1, 0)
            distance = 1 + ((code - 2 * extra) << extra) + ((bits >> used) & ((1 << extra) - 1))
            used += extra
            source = position - distance
            if rarely((cursor + used > end) | (position + length > limit) | (source < floor)):
                break
            _copy_match(plain, position, distance, length)
            token, earliest = (distance << 16) | length, min(earliest, source)
        store(tokens, count, np.uint32(token))
        cursor, position, count = cursor + used, position + length, count + 1
    state.cursor, state.position, state.tokens, state.earliest = cursor, position, count, earliest
    return ended


@inline
def _read_stored(state: State, data: np.ndarray, plain: np.ndarray) -> int:
    """The block's size, or -1."""
    sizes = _take(state, data, int64(32))
    size = sizes & 0xFFFF
    fits = state.cursor + 8 * size <= state.end and state.position + size <= state.limit
    if (sizes >> 16) != size ^ 0xFFFF or not fits:
        return -1
    source, target = data[state.cursor >> 3 :], plain[state.position :]
    for index in range(size):
        target[index] = source[index]
    state.cursor += 8 * size
    state.position += size
    return size


@inline
def _read_block(
    state: State, data: np.ndarray, plain: np.ndarray, parse: Parse, resumed: bool
) -> bool:
    """Fill the next block, which may be cut inside. A resumed one has its header there already."""
    if state.blocks == len(parse.blocks) or state.trees == len(parse.trees):
        return False
    block, trees = parse.blocks[state.blocks], parse.trees[state.trees]
    if resumed:
        final = block.sequel == CUT_INSIDE_FINAL
    else:
        start = _take(state, data, int64(3))
        final, block.kind = start & 1 == 1, start >> 1
        if block.kind > DYNAMIC or state.cursor > state.end:
            return False
        if block.kind == DYNAMIC and not _read_trees(state, data, trees):
            return False
    block.first_token, block.trees, state.earliest = state.tokens, state.trees, state.position
    block.sequel = FINAL if final else MORE
    if block.kind == STORED:
        block.padding = _take(state, data, -state.cursor & 7)
        block.tokens = _read_stored(state, data, plain)
        if block.tokens < 0:
            return False
        if block.tokens:  # one token of no distance, so that the tokens' lengths add up
            parse.tokens[state.tokens] = block.tokens
            state.tokens += 1
    else:
        if not _fill_tables(state, block.kind, trees):
            return False
        if not _read_tokens(state, data, plain, parse.tokens):
            block.sequel = CUT_INSIDE_FINAL if final else CUT_INSIDE
        block.tokens = state.tokens - block.first_token
    if block.sequel == FINAL:
        block.last_padding = _take(state, data, -state.cursor & 7)
    block.end, block.forgets = state.position, state.earliest
    state.blocks += 1
    state.trees += block.kind == DYNAMIC
    return True


@kernel
def inflate(
    streams: PackedStreams,
    output: Output,
    parse: Parse,
    states: np.ndarray,
    lead_bits: int,
    piece: bool,
) -> None:
    """A piece ends where the data, the room or the sound part does; other streams must be whole.

    Each block's `forgets` is left as the first position that it copies from.
    """
    state, resumed = states[0], parse.lead & 1 == 1
    state.limit = len(output.plain) - PADDING
    for stream in range(len(streams.starts)):
        state.cursor, state.end = 8 * streams.starts[stream] + lead_bits, 8 * streams.ends[stream]
        state.floor = 0 if piece else state.position
        before = (state.position, state.tokens, state.blocks, state.trees)
        sequel = MORE
        while sequel == MORE:
            cursor = state.cursor
            if not _read_block(state, streams.data, output.plain, parse, resumed):
                state.cursor, sequel = cursor, CUT_AFTER
            else:
                sequel, resumed = parse.blocks[state.blocks - 1].sequel, False
        if sequel == FINAL or (piece and state.position > before[0]):
            parse.blocks[state.blocks - 1].sequel = sequel
            output.plain_sizes[stream] = state.position - before[0]
            output.packed_sizes[stream] = (state.cursor >> 3) - streams.starts[stream]
        else:
            state.limit -= state.position - before[0]
            state.position, state.tokens, state.blocks, state.trees = before
