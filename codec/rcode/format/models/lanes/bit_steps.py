"""One bit in every lane. The encoder and the decoder take the same path."""

from typing import NamedTuple

import numpy as np

from rcode.coders import interleaved
from rcode.coders.interleaved import GROUP, SLOTS, LaneStream
from rcode.format.models.lanes import bit_mixtures
from rcode.format.models.lanes.bit_mixtures import MATURE, BitMixtures
from rcode.format.models.lanes.contexts import Program
from rcode.format.models.lanes.step import Lanes, Step, is_present, lot_of, remember
from rcode.kernels.jit import inline
from rcode.kernels.vector import convert, gather, load, lowest_one, store, to_bits, where


class BitCoder(NamedTuple):
    mixtures: BitMixtures
    stream: LaneStream
    decoding: bool


def code(coder: BitCoder, program: Program, lanes: Lanes, step: Step) -> bool:
    mixtures, stream = coder.mixtures, coder.stream
    at, routines = stream.cursor[0], 0
    for lane in range(0, step.lanes, GROUP):
        state = convert(gather(mixtures.states, lanes.context, lane, GROUP), np.int32)
        last_zero = (state - 1) & (SLOTS - 1)
        if coder.decoding:
            one = interleaved.slots_of(lanes.state, lane) > last_zero
            size = where(one, SLOTS - 1 - last_zero, last_zero + 1)
            start = where(one, last_zero + 1, 0)
            at = interleaved.advance(lanes.state, lane, start, size, stream.words, at)
        else:
            one = (load(step.values, step.value_at + lane, GROUP) > 0) & is_present(
                program, lanes, lane
            )
            before, last = where(one, last_zero, -1), where(one, SLOTS - 1, last_zero)
            size = last - before
            store(stream.intervals, at, interleaved.interval_of(before, last))
            at += GROUP
        bit = where(one, 1, 0)
        store(lanes.symbol, lane, bit)
        store(step.values, step.value_at + lane, bit)
        remember(program, step, lane, convert(bit, np.float32), one)
        routines |= to_bits((state >= MATURE) & (size > SLOTS // 2)) << lane
    stream.cursor[0] = at

    _learn(mixtures, lanes, step.active & ~routines, np.float32(1))
    if (lot_of(step) >> (32 - mixtures.thinning)) == 0:
        _learn(mixtures, lanes, step.active & routines, np.float32(1 << mixtures.thinning))
    return not coder.decoding or interleaved.has_words(stream, step.lanes)


@inline
def _learn(mixtures: BitMixtures, lanes: Lanes, pupils: int, weight: float) -> None:
    while pupils:
        lane = lowest_one(np.uint64(pupils))
        pupils &= pupils - 1
        context, bit = np.uint32(lanes.context[lane]), np.uint32(lanes.symbol[lane])
        bit_mixtures.learn(mixtures, context, bit, weight)
