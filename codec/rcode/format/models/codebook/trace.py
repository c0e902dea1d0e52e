"""What a payload says of each position, for reports and tests."""

from typing import NamedTuple

import numpy as np

from rcode.coders.rans import SLOTS
from rcode.format.models.codebook import contexts, laws, tokens, writer
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.contexts import CONTEXTS, COUNT, FIRST, FLAG_CONTEXTS, SHIFT
from rcode.format.models.codebook.plan import MAX_CHANNELS, MAX_LANES
from rcode.kernels.jit import kernel

_STEPS = 2**12  # that are widened at once


class Tally(NamedTuple):
    """The symbols of a block. Each context of flags counts as one more context."""

    counts: np.ndarray  # by context and token
    slots: np.ndarray  # of 2¹² for each of those; an escaped token has the escape's
    raw_bits: int  # that the tokens leave open
    escape_bits: int  # that the escapes' own bytes take beyond those
    parameter_bytes: int


@kernel
def _parameters(data: np.ndarray, plan: np.ndarray, table: np.ndarray, slots: np.ndarray) -> int:
    """Also fills in the slots of the stored laws."""
    end = contexts.unpack_all(data, plan, table, np.empty(tokens.SYMBOLS, np.int32))
    for channel in range(MAX_CHANNELS):
        for context in range(CONTEXTS):
            if table[channel, context] >= laws.LAWS:
                contexts.take_law(
                    data, table[channel, context] - laws.LAWS, slots[channel, context]
                )
    return end


def tally(payload: memoryview, values: np.ndarray) -> Tally:
    """`values` are what the payload decodes to."""
    plan = np.zeros((MAX_CHANNELS + 1, fields.ROW), np.int32)
    table = np.zeros((MAX_CHANNELS, contexts.ROW), np.int32)
    slots = np.ones((MAX_CHANNELS, CONTEXTS + FLAG_CONTEXTS, tokens.SYMBOLS), np.int32)
    parameter_bytes = _parameters(np.frombuffer(payload.toreadonly(), np.uint8), plan, table, slots)
    channels, lanes = plan[0, fields.MORE_CHANNELS] + 1, 1 << plan[0, fields.LANE_BITS]
    memory = np.frombuffer(values.data.toreadonly(), np.uint8)
    kind = -values.itemsize if values.dtype.kind == "i" else values.itemsize
    found = writer.numbers_and_bins(plan[: channels + 1], memory, kind)
    numbers, bins = (each[:-MAX_LANES].reshape(-1, channels, lanes) for each in found)

    slots = slots[:channels]
    counts = np.zeros(slots.shape, np.int64)
    for channel, row in enumerate(table[:channels]):
        named = np.flatnonzero(row[:CONTEXTS] < laws.LAWS)
        slots[channel, named] = laws.codebook()[row[named]]
        marked = row[contexts.MARKER_SLOTS :][:FLAG_CONTEXTS]
        slots[channel, CONTEXTS:, :2] = np.stack([SLOTS - marked, marked], 1)
        for step in range(0, len(bins), _STEPS):
            own = bins[step : step + _STEPS, channel].astype(np.int64)
            is_coded = (own & writer.BIN_MASK) != contexts.VOID_BIN
            context = ((own[is_coded] & writer.BIN_MASK) >> row[SHIFT]) - row[FIRST]
            number = numbers[step : step + _STEPS, channel][is_coded].view(np.uint32)
            token = np.searchsorted(tokens.FIRST_NUMBERS, number, "right") - 1
            np.add.at(counts[channel], (context.clip(0, row[COUNT] - 1), token), 1)
            flags = own[own >= writer.HAS_FLAG]
            around = CONTEXTS + (flags >> writer.FLAG_SHIFT) % FLAG_CONTEXTS
            np.add.at(counts[channel], (around, np.sign(flags & writer.IS_MARKER)), 1)

    raw_bits = (counts * tokens.RAW_BITS).sum()
    escape_bits = (counts * (slots == 0) * (tokens.ESCAPE_BITS - tokens.RAW_BITS)).sum()
    slots = np.where(slots > 0, slots, slots[..., tokens.ESCAPE :])
    flat = counts.reshape(-1, tokens.SYMBOLS), slots.reshape(-1, tokens.SYMBOLS)
    return Tally(*flat, int(raw_bits), int(escape_bits), parameter_bytes)
