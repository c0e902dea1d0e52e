"""One step of every lane, for bits and for tokens. Encoder and decoder share each function."""

from typing import NamedTuple

import numpy as np

from rcode.coders import interleaved, raw_bits
from rcode.coders.interleaved import GROUP, SLOTS
from rcode.jit import inline
from rcode.models.lanes import bit_mixtures, token_mixtures, tokens
from rcode.models.lanes.bit_mixtures import MATURE, UNSEEN, BitMixtures
from rcode.models.lanes.contexts import Program
from rcode.models.lanes.token_mixtures import TokenMixtures
from rcode.models.lanes.tokens import ESCAPED_TOKEN_BITS, MARKER_TOKEN, Rule
from rcode.vector import (
    Vector,
    convert,
    load,
    load_as,
    lowest_one,
    store,
    to_bits,
    where,
)


class Lanes(NamedTuple):
    """One int32 a lane for each quantity of a step."""

    state: np.ndarray
    context: np.ndarray
    lookup: np.ndarray  # a bit's mixture state, or the row of a token's table
    slot: np.ndarray
    symbol: np.ndarray
    interval: np.ndarray
    weight: np.ndarray
    raw_count: np.ndarray
    raw: np.ndarray


class Streams(NamedTuple):
    words: np.ndarray  # uint16: what the decoder reads
    raw: np.ndarray  # uint8
    intervals: np.ndarray  # int32: what the encoder writes, a row a step


class Step(NamedTuple):
    """Where one step finds its values, and what it is to do."""

    lanes: int
    decoding: bool
    position: int  # in the history
    values: np.ndarray
    value_at: int
    interval_at: int
    sampled: bool  # mature contexts learn from this step


@inline
def remember(program: Program, step: Step, lane: int, value: Vector, flag: Vector) -> None:
    """Add a group's values and flags to the history."""
    history, position = program.history, step.position + lane
    if program.nodes.size or program.probes.size:
        store(history, position + program.values, value)
    if program.fields.size:
        earlier = load_as(history, position + program.flags - step.lanes, np.int32, GROUP)
        store(history, position + program.flags, earlier + earlier - where(flag, -1, 0))


@inline
def code_bits(
    program: Program,
    mixtures: BitMixtures,
    lanes: Lanes,
    streams: Streams,
    step: Step,
    word_at: int,
    thinning: int,
) -> int:
    """Code one bit in each lane; return the position of the decoder's next word."""
    for first in range(0, step.lanes, GROUP):
        for lane in range(GROUP):
            context = np.uint32(lanes.context[np.uint64(first + lane)])
            if mixtures.states[context] == UNSEEN:
                bit_mixtures.inherit(mixtures, context)
            lanes.lookup[np.uint64(first + lane)] = mixtures.states[context]

    pupils = 0
    for lane in range(0, step.lanes, GROUP):
        state = load(lanes.lookup, lane, GROUP)
        present = load(lanes.context, lane, GROUP) < program.void
        last_zero = where(present, state & SLOTS - 1, SLOTS) - 1
        if step.decoding:
            one = interleaved.slots_of(lanes.state, lane) > last_zero
        else:
            one = (load(step.values, step.value_at + lane, GROUP) > 0) & present
        before, last = where(one, last_zero, -1), where(one, SLOTS - 1, last_zero)
        interval = interleaved.interval_of(before, last)
        if step.decoding:
            word_at = interleaved.advance(lanes.state, lane, interval, streams.words, word_at)
        else:
            store(streams.intervals, step.interval_at + lane, interval)
        bit = where(one, 1, 0)
        store(step.values, step.value_at + lane, bit)
        remember(program, step, lane, convert(bit, np.float32), one)
        routine = (state >= MATURE) & (last - before > SLOTS // 2)
        weight = where(routine, step.sampled << thinning, 1)
        store(lanes.weight, lane, weight)
        pupils |= to_bits((weight > 0) & present) << lane

    while pupils:
        lane = lowest_one(pupils)
        pupils &= pupils - 1
        bit = step.values[np.uint64(step.value_at + lane)]
        bit_mixtures.learn(mixtures, np.uint32(lanes.context[lane]), bit & 1, lanes.weight[lane])
    return word_at


@inline
def remember_number(
    program: Program, rule: Rule, step: Step, lane: int, value: Vector, token: Vector
) -> None:
    """A marker's flag is set, and the level stands in for it. With no marker, tokens above 0."""
    number, flag = convert(value, np.float32), token > 0
    if rule.marked:
        flag = token == MARKER_TOKEN
        level = tokens.level_of(rule, program.history, step.position + program.level + lane)
        number = where(flag, level, number)
    remember(program, step, lane, number, flag)


@inline
def tokenize(program: Program, rule: Rule, lanes: Lanes, step: Step) -> bool:
    """Fill each lane's symbol and raw bits from its value; say whether any has raw bits."""
    any_raw = 0
    for lane in range(0, step.lanes, GROUP):
        level = tokens.level_of(rule, program.history, step.position + program.level + lane)
        present = load(lanes.context, lane, GROUP) < program.void
        value = tokens.widen(rule, load(step.values, step.value_at + lane, GROUP))
        folded = where(present, tokens.fold(rule, value, level), 0)
        if rule.marked:
            folded = where(value == rule.marker, 0, folded)
        token, raw_count, raw = tokens.split(rule, folded)
        if rule.marked:
            token = tokens.with_marker(token, (value == rule.marker) & present)
        store(lanes.symbol, lane, token)
        store(lanes.raw_count, lane, raw_count)
        store(lanes.raw, lane, raw)
        any_raw |= to_bits(raw_count > 0)
        remember_number(program, rule, step, lane, tokens.unfold(rule, folded, level), token)
    return any_raw != 0


@inline
def encode_tokens(
    mixtures: TokenMixtures, lanes: Lanes, streams: Streams, step: Step, raw_at: int, any_raw: bool
) -> tuple[int, bool]:
    """Write each lane's interval and raw bits; return the raw position, and if any escaped."""
    escaped = False
    for lane in range(step.lanes):
        row, token = token_mixtures.row_of(mixtures, lanes.context[lane]), lanes.symbol[lane]
        interval = token_mixtures.interval(mixtures, row, min(token, mixtures.escape))
        if token >= mixtures.escape or np.int16(interval) == interval >> 16:
            interval = token_mixtures.interval(mixtures, row, mixtures.escape)
            raw_at = raw_bits.write(streams.raw, raw_at, ESCAPED_TOKEN_BITS, token)
            escaped = True
        streams.intervals[np.uint64(step.interval_at + lane)] = interval
    if any_raw:
        for lane in range(step.lanes):
            raw_at = raw_bits.write(streams.raw, raw_at, lanes.raw_count[lane], lanes.raw[lane])
    return raw_at, escaped


@inline
def decode_tokens(
    program: Program,
    rule: Rule,
    mixtures: TokenMixtures,
    lanes: Lanes,
    streams: Streams,
    step: Step,
    word_at: int,
    raw_at: int,
) -> tuple[int, int, bool]:
    """Decode each lane's value; return the word and raw positions, and if any escaped."""
    for lane in range(0, step.lanes, GROUP):
        store(lanes.slot, lane, interleaved.slots_of(lanes.state, lane))
        store(lanes.lookup, lane, token_mixtures.row_of(mixtures, load(lanes.context, lane, GROUP)))
    for lane in range(step.lanes):
        row = lanes.lookup[lane]
        symbol = token_mixtures.find(mixtures, row, np.int16(lanes.slot[lane]))
        lanes.symbol[lane] = symbol
        lanes.interval[lane] = token_mixtures.interval(mixtures, row, symbol)

    escapes = inexact = 0
    for lane in range(0, step.lanes, GROUP):
        interval, symbol = load(lanes.interval, lane, GROUP), load(lanes.symbol, lane, GROUP)
        word_at = interleaved.advance(lanes.state, lane, interval, streams.words, word_at)
        escapes |= to_bits(symbol == mixtures.escape) << lane
        inexact |= to_bits(symbol >= 4 << rule.fineness)
    escaped = escapes != 0
    while escapes:
        lanes.symbol[lowest_one(escapes)] = raw_bits.read(streams.raw, raw_at, ESCAPED_TOKEN_BITS)
        raw_at += ESCAPED_TOKEN_BITS
        escapes &= escapes - 1

    any_raw = escaped or inexact != 0
    if any_raw:
        for lane in range(0, step.lanes, GROUP):
            token = load(lanes.symbol, lane, GROUP)
            least, raw_count = tokens.join(
                rule, tokens.without_marker(token) if rule.marked else token
            )
            store(lanes.raw, lane, least)
            store(lanes.raw_count, lane, raw_count)
        for lane in range(step.lanes):
            lanes.raw[lane] |= raw_bits.read(streams.raw, raw_at, lanes.raw_count[lane])
            raw_at += lanes.raw_count[lane]

    for lane in range(0, step.lanes, GROUP):
        folded = token = load(lanes.symbol, lane, GROUP)
        if any_raw:
            folded = load(lanes.raw, lane, GROUP)
        elif rule.marked:
            folded = tokens.without_marker(token)
        level = tokens.level_of(rule, program.history, step.position + program.level + lane)
        value = tokens.unfold(rule, folded, level)
        remember_number(program, rule, step, lane, value, token)
        if rule.marked:
            value = where(token == MARKER_TOKEN, rule.marker, value)
        store(step.values, step.value_at + lane, value + rule.origin)
    return word_at, raw_at, escaped
