"""One integer in every lane: encoded, decoded, or surveyed for the encoder's search."""

from typing import NamedTuple

import numpy as np

from rcode.coders import interleaved, raw_bits
from rcode.coders.interleaved import GROUP, LaneStream
from rcode.coders.raw_bits import RawBits
from rcode.format.models.lanes import token_mixtures, tokens
from rcode.format.models.lanes.contexts import Program
from rcode.format.models.lanes.recipe import MAX_LANES
from rcode.format.models.lanes.step import Lanes, Step, is_present, lot_of, remember
from rcode.format.models.lanes.token_mixtures import TokenMixtures
from rcode.format.models.lanes.tokens import ESCAPED_TOKEN_BITS, MARKER_TOKEN, MAX_RAW_BYTES, Rule
from rcode.kernels.jit import inline
from rcode.kernels.vector import (
    Vector,
    convert,
    count_ones,
    gather,
    load,
    lowest_one,
    rarely,
    store,
    to_bits,
    where,
)

_WARM_UP_BITS = 16  # learning thins once more each time the count of values doubles from here
_ESCAPE_COUNTS = np.full(MAX_LANES, ESCAPED_TOKEN_BITS, np.int32)


class TokenEncoder(NamedTuple):
    rule: Rule
    mixtures: TokenMixtures
    stream: LaneStream
    raw: RawBits


class TokenDecoder(TokenEncoder):
    """The same state as a type of its own, for which `machine` compiles the other step."""

    __slots__ = ()


class Surveyor(NamedTuple):
    rule: Rule
    table: np.ndarray  # float32: a row for each probe, a spare row, and a row of values
    share: int  # of the steps that are probed, in units of 2**-32
    found: np.ndarray  # the number of columns filled


@inline
def _level(program: Program, rule: Rule, step: Step, lane: int) -> Vector:
    return tokens.level_of(rule, program.history, step.position + program.level + lane)


@inline
def _learn(mixtures: TokenMixtures, lanes: Lanes, step: Step, escaped: bool) -> None:
    grown = (step.number * step.lanes) >> _WARM_UP_BITS
    thinning = mixtures.thinning
    while thinning and (grown >> thinning) == 0:
        thinning -= 1
    if escaped or (lot_of(step) >> (32 - thinning)) == 0:
        for lane in range(step.lanes):
            token_mixtures.learn(mixtures, np.uint32(lanes.context[lane]), lanes.symbol[lane])


@inline
def _read_value(
    program: Program, rule: Rule, lanes: Lanes, step: Step, lane: int
) -> tuple[Vector, Vector]:
    """Take a group's values from the block into the history; return them folded, and markers."""
    level, present = _level(program, rule, step, lane), is_present(program, lanes, lane)
    value = tokens.widen(rule, load(step.values, step.value_at + lane, GROUP))
    is_marker = where(present, value, rule.marker + 1) == rule.marker
    if not rule.marked:
        is_marker = is_marker ^ is_marker
    folded = where(present ^ is_marker, tokens.fold(rule, value, level), 0)
    _remember(program, rule, step, lane, level, folded, is_marker)
    return folded, is_marker


@inline
def _remember(
    program: Program,
    rule: Rule,
    step: Step,
    lane: int,
    level: Vector,
    folded: Vector,
    marker: Vector,
) -> Vector:
    """Add a group to the history, with the level in place of a marker; return its values."""
    value = tokens.unfold(rule, folded, level)
    if rule.marked:
        remember(program, step, lane, where(marker, level, convert(value, np.float32)), marker)
        return where(marker, rule.marker, value)
    remember(program, step, lane, convert(value, np.float32), folded != 0)
    return value


def encode(coder: TokenEncoder, program: Program, lanes: Lanes, step: Step) -> bool:
    rule, mixtures, stream, raw = coder
    at, escapes, inexact = stream.cursor[0], 0, 0
    for lane in range(0, step.lanes, GROUP):
        folded, is_marker = _read_value(program, rule, lanes, step, lane)
        token, raw_count, low_bits = tokens.split(rule, folded)
        if rule.marked:
            token = tokens.with_marker(token, is_marker)
        store(lanes.symbol, lane, token)
        store(lanes.raw_count, lane, raw_count)
        store(lanes.raw, lane, low_bits)
        inexact |= to_bits(raw_count > 0) << lane
        row = token_mixtures.row_of(mixtures, load(lanes.context, lane, GROUP))
        store(lanes.lookup, lane, row + where(token < mixtures.escape, token, mixtures.escape))
    for lane in range(0, step.lanes, GROUP):
        interval = token_mixtures.intervals(mixtures, lanes.lookup, lane)
        _, size = interleaved.start_and_size(interval)
        is_late = load(lanes.symbol, lane, GROUP) >= mixtures.escape
        escapes |= to_bits((size == 0) | is_late) << lane
        store(stream.intervals, at + lane, interval)
    stream.cursor[0] = at + max(step.lanes, GROUP)

    if rarely(escapes != 0):
        for lane in range(step.lanes):
            if (escapes >> lane) & 1:
                entry = token_mixtures.row_of(mixtures, lanes.context[lane]) + mixtures.escape
                stream.intervals[at + lane] = token_mixtures.interval(mixtures, entry)
        raw_bits.write(raw, _ESCAPE_COUNTS, lanes.symbol, escapes)
    raw_bits.write(raw, lanes.raw_count, lanes.raw, inexact)
    _learn(mixtures, lanes, step, escapes != 0)
    return True


def decode(coder: TokenDecoder, program: Program, lanes: Lanes, step: Step) -> bool:
    rule, mixtures, stream, raw = coder
    _find_symbols(mixtures, lanes, step)
    at, escapes, large = stream.cursor[0], 0, 0
    for lane in range(0, step.lanes, GROUP):
        start, size = interleaved.start_and_size(load(lanes.interval, lane, GROUP))
        at = interleaved.advance(lanes.state, lane, start, size, stream.words, at)
        symbol = load(lanes.symbol, lane, GROUP)
        escapes |= to_bits(symbol == mixtures.escape) << lane
        large |= to_bits(symbol >= (4 << rule.fineness))
    stream.cursor[0] = at
    if rarely(escapes != 0):
        for lane in range(step.lanes):
            if (escapes >> lane) & 1:
                lanes.symbol[lane] = 0
        raw_bits.read(raw, _ESCAPE_COUNTS, lanes.symbol, escapes)

    has_raw = escapes | large != 0
    if has_raw:
        inexact = 0
        for lane in range(0, step.lanes, GROUP):
            token = tokens.without_marker(rule, load(lanes.symbol, lane, GROUP))
            least, raw_count = tokens.join(rule, token)
            store(lanes.raw, lane, least)
            store(lanes.raw_count, lane, raw_count)
            inexact |= to_bits(raw_count > 0) << lane
        raw_bits.read(raw, lanes.raw_count, lanes.raw, inexact)
    for lane in range(0, step.lanes, GROUP):
        token, level = load(lanes.symbol, lane, GROUP), _level(program, rule, step, lane)
        folded = load(lanes.raw, lane, GROUP) if has_raw else tokens.without_marker(rule, token)
        value = _remember(program, rule, step, lane, level, folded, token == MARKER_TOKEN)
        store(step.values, step.value_at + lane, value + rule.origin)
    _learn(mixtures, lanes, step, escapes != 0)
    has_raw_bits = raw_bits.has(raw, step.lanes * MAX_RAW_BYTES)
    return has_raw_bits and interleaved.has_words(stream, step.lanes)


@inline
def _find_symbols(mixtures: TokenMixtures, lanes: Lanes, step: Step) -> None:
    """Fill each lane's symbol and interval from its slot: guess for all, then mend the few."""
    for lane in range(0, step.lanes, GROUP):
        context, slot = load(lanes.context, lane, GROUP), interleaved.slots_of(lanes.state, lane)
        store(lanes.lookup, lane, token_mixtures.guess_of(context, slot))
    for lane in range(0, step.lanes, GROUP):
        symbol = convert(gather(mixtures.guesses, lanes.lookup, lane, GROUP), np.int32)
        row = token_mixtures.row_of(mixtures, load(lanes.context, lane, GROUP))
        store(lanes.symbol, lane, symbol)
        store(lanes.lookup, lane, row + symbol)
    short = 0
    for lane in range(0, step.lanes, GROUP):
        interval = token_mixtures.intervals(mixtures, lanes.lookup, lane)
        store(lanes.interval, lane, interval)
        short |= to_bits(interleaved.slots_of(lanes.state, lane) > (interval >> 16)) << lane
    while short:
        lane = lowest_one(np.uint64(short))
        short &= short - 1
        passed = token_mixtures.passed(mixtures, lanes.lookup[lane], lanes.state[lane])
        lanes.symbol[lane] += passed
        lanes.interval[lane] = token_mixtures.interval(mixtures, lanes.lookup[lane] + passed)


def survey(coder: Surveyor, program: Program, lanes: Lanes, step: Step) -> bool:
    """Append a column for each lane that has a value other than the marker."""
    rule, table, share, found = coder
    usable = step.active
    for lane in range(0, step.lanes, GROUP):
        usable &= ~(to_bits(_read_value(program, rule, lanes, step, lane)[1]) << lane)
    rows, columns = table.shape
    if lot_of(step) < share and found[0] + step.lanes + GROUP <= columns:
        for row in range(program.probes.size + 1):
            is_probe = row < program.probes.size
            source = step.position + (program.probes[row] if is_probe else program.values)
            target = (row if is_probe else rows - 1) * columns + found[0]
            for lane in range(0, step.lanes, GROUP):
                mask = (usable >> lane) & (1 << GROUP) - 1
                store(
                    table,
                    target,
                    interleaved.packed(load(program.history, source + lane, GROUP), mask),
                )
                target += count_ones(mask)
        found[0] += count_ones(usable)
    return True
