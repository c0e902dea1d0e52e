"""Decodes a block in one compiled call."""

import itertools

import numpy as np

from rcode.coders import rans
from rcode.coders.rans import LOWEST_STATE, SLOTS, WORD_BITS
from rcode.errors import FormatError
from rcode.format.models.codebook import contexts, laws, tokens
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook import walk as walking
from rcode.format.models.codebook.contexts import CONTEXTS, COUNT, FIRST, SHIFT
from rcode.format.models.codebook.layout import fetch_ahead, layout_of, to_block
from rcode.format.models.codebook.plan import MAX_CHANNELS, MAX_LANES, take_varint
from rcode.format.models.codebook.walk import SCRATCH
from rcode.kernels.jit import helper, kernel
from rcode.kernels.vector import (
    convert,
    full,
    gather,
    load,
    load_scalar_as,
    lowest_one,
    rarely,
    store,
    to_bits,
    where,
)
from rcode.kernels.vector.bounds import any_negative, at_most
from rcode.kernels.vector.shuffles import look_up

_DONE, _DAMAGED = -1, -2  # any other result is a law whose table has yet to be built
_SPARE_TABLES = 1024  # for places that racing threads draw and leave
_STEP_WORDS = 5 * MAX_LANES  # more than one step of a channel reads

# Tables are built when a block first names their law, and kept. Untouched ones take no memory.
_tables = np.empty((laws.LAWS + _SPARE_TABLES) * SLOTS, np.int32)
_tables[:SLOTS] = rans.slot_table(np.array([SLOTS]))  # for void positions
_places = np.full(laws.LAWS + 1, -1, np.int32)
_places[laws.CERTAIN] = 0
_given: dict[int, int] = {}
_free = itertools.count(1)


def read(payload: memoryview, out: np.ndarray) -> None:
    data, memory = np.frombuffer(payload.toreadonly(), np.uint8), out.ravel().view(np.uint8)
    while (law := _decode(data, memory, out.itemsize, _tables, _places)) != _DONE:
        if law == _DAMAGED:
            raise FormatError("the data is damaged: a block's codebook stream is unsound")
        # No lock, which a fork could inherit: two threads at worst write the same table twice.
        place = _given[law] if law in _given else _given.setdefault(law, next(_free))
        _tables[place * SLOTS : (place + 1) * SLOTS] = rans.slot_table(laws.sizes_of(law, 1)[0])
        _places[law] = place * SLOTS


@helper
def _take_escapes(work: np.ndarray, escaped: int, escapes: np.ndarray, at: int) -> int:
    while escaped:
        lane = lowest_one(escaped)
        number, at = take_varint(escapes, at)
        work[SCRATCH + lane] = number
        escaped &= escaped - 1
    return at


@kernel
def _decode(
    data: np.ndarray, memory: np.ndarray, itemsize: int, tables: np.ndarray, places: np.ndarray
) -> int:
    plan = np.empty((MAX_CHANNELS + 1, fields.ROW), np.int32)
    at = fields.unpack(data, 1, plan)
    if at > data.size:
        return _DAMAGED
    layout = layout_of(plan, memory.size // itemsize)
    table = np.empty((layout.channels, contexts.ROW), np.int32)
    starts = np.empty((layout.channels, CONTEXTS), np.int32)  # of tables, as `look_up` wants
    for channel in range(layout.channels):
        row = table[channel]
        at = contexts.unpack(data, at, plan[0, fields.IS_MARKED] != 0, row)
        if at > data.size:
            return _DAMAGED
        for context in range(row[COUNT]):
            law = row[context]
            if places[law] < 0:
                return law
            turned = ((contexts.FIRST_BIN >> row[SHIFT]) + row[FIRST] + context) % CONTEXTS
            starts[channel, turned] = places[law]
    escape_bytes, at = take_varint(data, at)
    escapes, states = data[at : at + escape_bytes], at + escape_bytes
    first_word = states + 4 * layout.lanes
    if first_word > data.size or (data.size - first_word) & 1 or not layout.steps:
        return _DAMAGED
    walk = walking.start(plan, layout)
    if not walk.past.size:
        return _DAMAGED

    work, count = walk.work, (data.size - first_word) // 2
    words = np.empty(count + _STEP_WORDS, np.uint16)
    for word in range(count):
        words[np.uint64(word)] = load_scalar_as(data, first_word + 2 * word, np.uint16)
    store(work, SCRATCH, full(MAX_LANES, np.int32(LOWEST_STATE)))
    for lane in range(layout.lanes):
        work[SCRATCH + lane] = load_scalar_as(data, states + 4 * lane, np.int32)
    state = load(work, SCRATCH, MAX_LANES)

    at, escapes_at, origin, flip = 0, 0, plan[0, fields.ORIGIN], plan[0, fields.FLIP]
    for first in range(0, layout.steps, layout.tile_steps):
        tile_at = 0
        for step in range(first, min(first + layout.tile_steps, layout.steps)):
            fetch_ahead(walk.tile, step, memory, itemsize)
            kinds = walking.kinds_at(walk, step)
            for channel in range(layout.channels):
                if rarely(at > count):
                    return _DAMAGED
                signal, own = walking.signal_of(walk, channel, step), np.uint64(channel)
                least, stop = table[own, FIRST], table[own, FIRST] + table[own, COUNT]
                bins = contexts.bins_between(signal, least, stop, table[own, SHIFT])
                start = look_up(load(starts, CONTEXTS * channel, CONTEXTS), bins)
                marks = token_kinds = kinds
                if walk.is_marked:
                    flags = walking.flags_around(walk, channel, step)
                    slots = walking.unless_void(
                        kinds, contexts.marker_slots(table, channel, flags), 0
                    )
                    past, state, at = rans.take_flags(state, slots, words, at)
                    marks = convert(past >> 31, np.int8)
                    token_kinds = kinds | marks
                slot = state & (SLOTS - 1)
                store(work, SCRATCH, walking.unless_void(token_kinds, start | slot, slot))
                level = walking.level_of(walk, channel, step)
                entry = gather(tables, work, SCRATCH, MAX_LANES)
                number, state, at = rans.take_symbols(state, entry, words, at)
                if any_negative(entry):  # some token is not exact
                    escaped = to_bits(number == tokens.ESCAPE)
                    number, raw_bits = tokens.parts_of(number)
                    if escaped:
                        store(work, SCRATCH, number)
                        escapes_at = _take_escapes(work, escaped, escapes, escapes_at)
                        number = load(work, SCRATCH, MAX_LANES)
                        raw_bits = where(raw_bits > 32, 0, raw_bits)
                    while any_negative(0 - raw_bits):
                        taken = at_most(raw_bits, WORD_BITS)
                        number, state, at = rans.take_bits(state, number, taken, words, at)
                        raw_bits -= taken
                value = walking.value_of(walk, channel, level, number)
                if walk.is_marked:
                    value = where(marks < 0, plan[0, fields.MARKER], value)
                walking.learn(walk, channel, step, kinds, level, value)
                store(walk.tile.by_step, tile_at, (value + origin) ^ flip)
                tile_at += MAX_LANES
        to_block(layout, walk.tile, first, memory, itemsize)
    is_whole = at == count and escapes_at == escapes.size
    return _DONE if is_whole and not to_bits(state != LOWEST_STATE) else _DAMAGED
