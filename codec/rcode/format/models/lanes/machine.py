"""Runs a recipe over a block: to encode it, to decode it, or to survey it for the encoder."""

from typing import Any, NamedTuple

import numpy as np

from rcode.coders import interleaved, raw_bits
from rcode.coders.interleaved import GROUP, LOWEST_STATE, LaneStream
from rcode.coders.raw_bits import RawBits
from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.models.lanes import (
    bit_mixtures,
    bit_steps,
    contexts,
    layout,
    token_mixtures,
    token_steps,
)
from rcode.format.models.lanes.bit_steps import BitCoder
from rcode.format.models.lanes.contexts import WIDTH, Program, aligned_zeros
from rcode.format.models.lanes.layout import CHUNK, STAGE_PITCH, TILE, LaneLayout, Stage
from rcode.format.models.lanes.recipe import MAX_LANES, LaneRecipe, Tap, Tokens
from rcode.format.models.lanes.step import Lanes, Step
from rcode.format.models.lanes.token_steps import Surveyor, TokenDecoder, TokenEncoder
from rcode.format.models.lanes.tokens import MAX_RAW_BYTES, rule_of
from rcode.kernels.jit import by_first_type, kernel
from rcode.kernels.vector import store

_SPARE_POSITIONS = 2**12  # and three a value: no layout may be mostly padding
_NO_TRACE = np.zeros(0, np.int32)
_NO_TARGET = np.zeros(0, np.uint8)

_take_step = by_first_type(
    {
        BitCoder: bit_steps.code,
        TokenEncoder: token_steps.encode,
        TokenDecoder: token_steps.decode,
        Surveyor: token_steps.survey,
    }
)


class Machine(NamedTuple):
    layout: LaneLayout
    stage: Stage
    program: Program
    lanes: Lanes


class Encoding(NamedTuple):
    data: bytes
    intervals: np.ndarray
    raw_bits: int
    trace: np.ndarray  # if asked for: each position's context and symbol, void ones included


def encode(recipe: LaneRecipe, values: np.ndarray, traced: bool = False) -> Encoding:
    machine = _build(recipe, values)
    steps, lanes = machine.layout.steps, recipe.lanes
    stream = interleaved.for_writing(steps, lanes)
    raw = raw_bits.for_writing(steps * lanes * MAX_RAW_BYTES if recipe.tokens else 0)
    trace = np.empty(2 * steps * lanes, np.int32) if traced else _NO_TRACE
    _run(machine, _coder(recipe, values.dtype, stream, raw, False), False, trace)

    words = interleaved.finish(stream, machine.lanes.state, steps)
    raw_bytes = raw_bits.written(raw)
    raw_size = wire.varint(len(raw_bytes)) if recipe.tokens else b""
    data = b"".join([raw_size, raw_bytes, machine.lanes.state[:lanes].data, words.data])
    return Encoding(data, stream.intervals, int(raw.cursor[0]), trace.reshape(-1, 2))


def decode(recipe: LaneRecipe, reader: wire.Reader, out: np.ndarray) -> None:
    machine, lanes = _build(recipe, out, decoding=True), recipe.lanes
    raw_bytes = reader.sized() if recipe.tokens else memoryview(b"")
    machine.lanes.state[:lanes] = np.frombuffer(reader.take(4 * lanes), np.int32)
    words = reader.rest()
    stream = interleaved.for_reading(words, lanes)
    raw = raw_bits.for_reading(raw_bytes, lanes * MAX_RAW_BYTES)
    if not (
        _run(machine, _coder(recipe, out.dtype, stream, raw, True), True, _NO_TRACE)
        and 2 * stream.cursor[0] == len(words)
        and len(raw_bits.written(raw)) == len(raw_bytes)
        and (machine.lanes.state == LOWEST_STATE).all()
    ):
        raise FormatError("the data is damaged: a block does not end where its values do")


def survey(
    recipe: LaneRecipe, values: np.ndarray, probes: tuple[Tap, ...], points: int
) -> np.ndarray:
    """A table of about `points` columns: a row for each probe, one of ones, and the values.

    A few columns come twice, to fill the table; their number is a multiple of WIDTH.
    """
    machine = _build(recipe, values, probes)
    points = min(points, values.size)
    columns = (points + recipe.lanes + GROUP + WIDTH - 1) // WIDTH * WIDTH
    table, found = np.empty((len(probes) + 2, columns), np.float32), np.zeros(1, np.int64)
    rule = rule_of(recipe.tokens or Tokens(1), values.dtype)
    _run(machine, Surveyor(rule, table, (points << 32) // values.size, found), False, _NO_TRACE)
    table[-2], count = 1, int(found[0])
    table[:, count:] = (
        table[:, np.arange(columns - count) * count // (columns - count)] if count else 1
    )
    return table


def _build(
    recipe: LaneRecipe, block: np.ndarray, probes: tuple[Tap, ...] = (), decoding: bool = False
) -> Machine:
    plan = layout.plan(block.size, recipe.lanes, recipe.walk, recipe.width)
    if plan.steps * plan.lanes > 3 * block.size + _SPARE_POSITIONS:
        raise FormatError("the data is damaged: a block's layout does not fit its size")
    fields = len(Lanes._fields)
    scratch = aligned_zeros((fields + TILE) * MAX_LANES + max(plan.lanes, TILE) * STAGE_PITCH)
    rows = scratch[: (fields + TILE) * MAX_LANES].reshape(-1, MAX_LANES)
    lanes = Lanes(*rows[:fields])
    lanes.state[:] = LOWEST_STATE
    source = block.reshape(-1).view(np.uint8)
    target = source.view() if decoding else _NO_TARGET
    source.flags.writeable = False
    active = np.zeros(CHUNK + 1, np.int64)
    tile = rows[fields:].ravel()
    stage = Stage(source, target, block.itemsize, scratch[rows.size :], tile, active)
    return Machine(plan, stage, contexts.assemble(recipe, plan, probes), lanes)


def _coder(
    recipe: LaneRecipe, dtype: np.dtype, stream: LaneStream, raw: RawBits, decoding: bool
) -> Any:
    if recipe.tokens is None:
        return BitCoder(bit_mixtures.start(recipe), stream, decoding)
    mixtures = token_mixtures.start(recipe, recipe.tokens.alphabet, decoding)
    kind = TokenDecoder if decoding else TokenEncoder
    return kind(rule_of(recipe.tokens, dtype), mixtures, stream, raw)


@kernel
def _run(machine: Machine, coder: Any, decoding: bool, trace: np.ndarray) -> bool:
    """Take every step in order; return False if the decoder runs out of data."""
    plan, stage, program, lanes = machine
    position = 0
    for first in range(0, plan.steps, CHUNK):
        position = contexts.make_room(program, position, plan.lanes)
        layout.exchange(plan, stage, first, not decoding, False)
        count = min(CHUNK, plan.steps - first)
        for index in range(count):
            if index % TILE == 0 and not decoding:
                layout.turn_tile(stage, plan.lanes, index, False)
            active = stage.active[index]
            for lane in range(0, plan.lanes, WIDTH):
                contexts.estimate(program, position + lane)
                found = contexts.classify(program, position + lane, active >> lane)
                store(lanes.context, lane, found)
            value_at = index % TILE * MAX_LANES
            step = Step(first + index, plan.lanes, active, position, stage.tile, value_at)
            if not _take_step(coder, program, lanes, step):
                return False
            for lane in range(plan.lanes if trace.size else 0):
                at = 2 * (step.number * plan.lanes + lane)
                trace[at], trace[at + 1] = lanes.context[lane], lanes.symbol[lane]
            position += plan.lanes
            if decoding and (index % TILE == TILE - 1 or index == count - 1):
                layout.turn_tile(stage, plan.lanes, index - index % TILE, True)
        if decoding:
            layout.exchange(plan, stage, first, False, True)
    return True
