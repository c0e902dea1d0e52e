"""Runs a recipe over a block: to encode it, to decode it, or to survey it for the encoder."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rcode import wire
from rcode.coders import interleaved, raw_bits
from rcode.coders.interleaved import GROUP, LOWEST_STATE, SLOTS
from rcode.errors import FormatError
from rcode.jit import inline, kernel
from rcode.models.lanes import bit_mixtures, contexts, layout, steps, token_mixtures
from rcode.models.lanes.contexts import WIDTH, aligned_zeros
from rcode.models.lanes.layout import CHUNK, STAGE_PITCH, TILE, Layout, Stage
from rcode.models.lanes.recipe import MAX_LANES, Recipe, Tap, Tokens
from rcode.models.lanes.steps import Lanes, Step, Streams
from rcode.models.lanes.tokens import MARKER_TOKEN, Rule, rule_of
from rcode.vector import count_ones, load, store

_CERTAIN = (SLOTS - 1) << 16 | 0xFFFF  # the interval of all slots, which costs nothing
_MAX_RAW_BYTES = 5  # for one value: an escaped token and 31 raw bits
_WARM_UP_BITS = 16  # token mixtures thin their learning once more each time the count doubles
_GOLDEN = 0x9E3779B1  # 2**32 / golden ratio: its multiples sample steps evenly, with no period
_MAX_POSITIONS = 2**12  # and three a value: no layout may be mostly padding
_NOTHING = np.zeros(0, np.int32)


class Task(IntEnum):
    ENCODE = 0
    DECODE = 1
    SURVEY = 2


class Notes(NamedTuple):
    """What the encoder or the report wants written down. Either array may be empty."""

    probed: np.ndarray  # float32: a row for each probe, then one of values
    share: int  # of the steps that are probed, in units of 2**-32
    trace: np.ndarray  # int32: each position's context and symbol


class Machine(NamedTuple):
    layout: Layout
    stage: Stage
    program: contexts.Program
    binary: bool
    rule: Rule
    bits: bit_mixtures.BitMixtures
    tokens: token_mixtures.TokenMixtures
    thinning: int
    lanes: Lanes


def _build(recipe: Recipe, block: np.ndarray, probes: tuple[Tap, ...] = ()) -> Machine:
    plan = layout.plan(block.size, recipe.lanes, recipe.walk, recipe.width)
    if plan.steps * plan.lanes > 3 * block.size + _MAX_POSITIONS:
        raise FormatError("the data is damaged: a block's layout does not fit its size")
    fields = len(Lanes._fields)
    scratch = aligned_zeros((fields + TILE) * MAX_LANES + max(plan.lanes, TILE) * STAGE_PITCH)
    rows = scratch[: (fields + TILE) * MAX_LANES].reshape(-1, MAX_LANES)
    lanes = Lanes(*rows[:fields])
    lanes.state[:], lanes.interval[:] = LOWEST_STATE, _CERTAIN
    # One read-only type for every task, so that the kernel compiles once; `store` still writes.
    memory = block.reshape(-1).view(np.uint8)
    memory.flags.writeable = False
    active = np.zeros(CHUNK + 1, np.int64)
    return Machine(
        plan,
        Stage(memory, block.itemsize, scratch[rows.size :], rows[fields:].ravel(), active),
        contexts.assemble(recipe, plan, probes),
        recipe.tokens is None,
        rule_of(recipe.tokens or Tokens(1), block.dtype),
        bit_mixtures.start(recipe),
        token_mixtures.start(recipe),
        recipe.learning.thinning,
        lanes,
    )


_NO_STREAMS = Streams(np.zeros(0, np.uint16), np.zeros(0, np.uint8), _NOTHING)
_NO_NOTES = Notes(np.zeros((0, 0), np.float32), 1, _NOTHING)


class Encoding(NamedTuple):
    data: bytes
    intervals: np.ndarray
    raw_bits: int
    trace: np.ndarray  # if asked for: rows of context and symbol, the void context included


def encode(recipe: Recipe, values: np.ndarray, traced: bool = False) -> Encoding:
    machine = _build(recipe, values)
    steps, lanes = machine.layout.steps, recipe.lanes
    intervals = np.empty((steps, max(lanes, GROUP)), np.int32)
    intervals[:, lanes:] = _CERTAIN
    raw = np.empty(0 if machine.binary else steps * lanes * _MAX_RAW_BYTES + raw_bits.SLACK, "u1")
    trace = np.empty(2 * steps * lanes if traced else 0, np.int32)
    streams = Streams(_NO_STREAMS.words, raw, intervals.ravel())
    _, raw_end = _run(machine, Task.ENCODE.value, streams, _NO_NOTES._replace(trace=trace))

    words = np.empty(steps * lanes + GROUP, np.uint16)
    first_word = interleaved.encode(intervals, machine.lanes.state, words)
    parts = (
        wire.varint((raw_end + 7) // 8),
        raw[: (raw_end + 7) // 8].data,
        machine.lanes.state[:lanes].data,
        words[first_word:].data,
    )
    return Encoding(b"".join(parts), intervals, raw_end, trace.reshape(-1, 2))


def decode(recipe: Recipe, reader: wire.Reader, out: np.ndarray) -> None:
    machine = _build(recipe, out)
    raw, states, words = reader.sized(), reader.take(4 * recipe.lanes), reader.rest()
    machine.lanes.state[: recipe.lanes] = np.frombuffer(states, np.int32)
    streams = Streams(
        _padded(words, 2 * (MAX_LANES + GROUP) + len(words) % 2).view(np.uint16),
        _padded(raw, MAX_LANES * _MAX_RAW_BYTES + raw_bits.SLACK),
        _NOTHING,
    )
    word_end, raw_end = _run(machine, Task.DECODE.value, streams, _NO_NOTES)
    consumed = (2 * word_end, (raw_end + 7) // 8) == (len(words), len(raw))
    if not consumed or (machine.lanes.state != LOWEST_STATE).any():
        raise FormatError("the data is damaged: a block does not end where its values do")


def _padded(data: memoryview, slack: int) -> np.ndarray:
    """A copy with room for one step to read past its end."""
    padded = np.zeros(len(data) + slack, np.uint8)
    padded[: len(data)] = data
    return padded


def survey(recipe: Recipe, values: np.ndarray, probes: tuple[Tap, ...], points: int) -> np.ndarray:
    """A table of about `points` columns: a row for each probe, one of ones, and the values.

    Columns repeat as needed to make their number a multiple of WIDTH.
    """
    machine = _build(recipe, values, probes)
    share = (min(points, values.size) << 32) // values.size
    room = ((machine.layout.steps * share >> 32) + 1) * recipe.lanes + WIDTH + MAX_LANES
    probed = np.empty((len(probes) + 1, room), np.float32)
    found, _ = _run(machine, Task.SURVEY.value, _NO_STREAMS, Notes(probed, share, _NOTHING))
    table = np.ones((len(probes) + 2, found // WIDTH * WIDTH or WIDTH), np.float32)
    if found:
        columns = (
            probed[:, : table.shape[1]] if found >= WIDTH else probed[:, np.arange(WIDTH) % found]
        )
        table[:-2], table[-1] = columns[:-1], columns[-1]
    return table


@inline
def _probe(machine: Machine, notes: Notes, step: Step, active: int, found: int) -> int:
    """Append the step's probes and values; lanes with a marker or no value are left out."""
    program, probed = machine.program, notes.probed
    usable = active
    if machine.rule.marked:
        for lane in range(step.lanes):
            usable &= ~((machine.lanes.symbol[lane] == MARKER_TOKEN) << lane)
    for row in range(program.probes.size + 1):
        at = step.position + (program.probes[row] if row < program.probes.size else program.values)
        column = row * probed.shape[1] + found
        if usable == (1 << step.lanes - 1) * 2 - 1:
            for lane in range(0, step.lanes, GROUP):
                store(probed, column + lane, load(program.history, at + lane, GROUP))
        else:
            for lane in range(step.lanes):
                store(probed, column, load(program.history, at + lane, 1))
                column += usable >> lane & 1
    return found + count_ones(usable)


@kernel
def _run(machine: Machine, task: int, streams: Streams, notes: Notes) -> tuple[int, int]:
    """Return the words read (or the points surveyed), and the raw bits read or written."""
    plan, stage, program, lanes = machine.layout, machine.stage, machine.program, machine.lanes
    rule, decoding = machine.rule, task == Task.DECODE.value
    position = word_at = raw_at = 0
    for first in range(0, plan.steps, CHUNK):
        position = contexts.make_room(program, position, plan.lanes)
        layout.exchange(plan, stage, first, not decoding, False)
        thinning = machine.thinning
        while (
            not machine.binary and thinning and first * plan.lanes >> _WARM_UP_BITS + thinning == 0
        ):
            thinning -= 1
        count = min(CHUNK, plan.steps - first)
        for index in range(count):
            if index % TILE == 0 and not decoding:
                layout.turn_tile(stage, plan.lanes, index, False)
            number, active = first + index, stage.active[index]
            lot = number * _GOLDEN & 0xFFFFFFFF
            sampled = lot >> 32 - thinning == 0
            value_at, interval_at = index % TILE * MAX_LANES, number * max(plan.lanes, GROUP)
            step = Step(plan.lanes, decoding, position, stage.tile, value_at, interval_at, sampled)
            for lane in range(0, plan.lanes, WIDTH):
                contexts.estimate(program, position + lane)
                store(
                    lanes.context, lane, contexts.classify(program, position + lane, active >> lane)
                )

            if machine.binary:
                word_at = steps.code_bits(
                    program, machine.bits, lanes, streams, step, word_at, thinning
                )
            else:
                escaped = False
                if decoding:
                    word_at, raw_at, escaped = steps.decode_tokens(
                        program, rule, machine.tokens, lanes, streams, step, word_at, raw_at
                    )
                else:
                    any_raw = steps.tokenize(program, rule, lanes, step)
                    if task == Task.ENCODE.value:
                        raw_at, escaped = steps.encode_tokens(
                            machine.tokens, lanes, streams, step, raw_at, any_raw
                        )
                    elif lot < notes.share and word_at + MAX_LANES <= notes.probed.shape[1]:
                        word_at = _probe(machine, notes, step, active, word_at)
                if (sampled or escaped) and task != Task.SURVEY.value:
                    for lane in range(plan.lanes):
                        context = np.uint32(lanes.context[lane])
                        token_mixtures.learn(machine.tokens, context, lanes.symbol[lane])

            if notes.trace.size:
                for lane in range(plan.lanes):
                    at = 2 * (number * plan.lanes + lane)
                    symbol = stage.tile[value_at + lane] if machine.binary else lanes.symbol[lane]
                    notes.trace[at], notes.trace[at + 1] = lanes.context[lane], symbol
            position += plan.lanes
            if decoding:
                overrun = word_at + MAX_LANES + GROUP > streams.words.size
                if overrun or (raw_at >> 3) + MAX_LANES * _MAX_RAW_BYTES + 8 > streams.raw.size:
                    return -1, -1
                if index % TILE == TILE - 1 or index == count - 1:
                    layout.turn_tile(stage, plan.lanes, index - index % TILE, True)
        if decoding:
            layout.exchange(plan, stage, first, False, True)
    return word_at, raw_at
