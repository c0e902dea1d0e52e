"""Decodes a block in one compiled call."""

import itertools

import numpy as np

from rcode.coders import rans
from rcode.coders.rans import LOWEST_STATE, SLOTS, WORD_BITS
from rcode.errors import FormatError
from rcode.format.models.codebook import contexts, laws, tiles, tokens
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook import step as steps
from rcode.format.models.codebook.contexts import CONTEXTS, COUNT, FIRST, SHIFT
from rcode.format.models.codebook.plan import MAX_CHANNELS, MAX_LANES, take_varint
from rcode.format.models.codebook.wavefront import wavefront_of
from rcode.format.models.codebook.workspace import (
    CHANNEL_SIZE,
    FIRST_CHANNEL,
    MARKS,
    SCRATCH,
    Workspace,
    workspace_for,
)
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import (
    Vector,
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
_STEP_WORDS = 5 * MAX_LANES  # more than one step of a channel reads
_SPARE_TABLES = 1024  # for places that racing threads draw and leave

# Tables are built when a block first names their law, and kept. Untouched ones take no memory.
_tables = np.empty((laws.LAWS + _SPARE_TABLES) * SLOTS, np.int32)
_tables[:SLOTS] = np.arange(SLOTS) | ((SLOTS - 1) << rans.SLOT_BITS)  # where token 0 is certain
_starts = np.zeros(laws.LAWS, np.int32)
_places: dict[int, int] = {}
_free = itertools.count(1)


def read(payload: memoryview, out: np.ndarray) -> None:
    data, memory = np.frombuffer(payload.toreadonly(), np.uint8), np.frombuffer(out.data, np.uint8)
    while (law := _decode(data, memory, out.itemsize, _tables, _starts)) != _DONE:
        if law == _DAMAGED:
            raise FormatError("the data is damaged: a block's codebook stream is unsound")
        # No lock, which a fork could inherit: two threads at worst write the same table twice.
        start = SLOTS * (_places.get(law) or _places.setdefault(law, next(_free)))
        _build(laws.sizes_of(law, 1)[0], _tables, start)
        _starts[law] = start


@kernel
def _build(sizes: np.ndarray, tables: np.ndarray, start: int) -> None:
    rans.fill_slots(sizes, tables, start)


@helper
def _find_tables(
    table: np.ndarray,
    starts: np.ndarray,
    shared: np.ndarray,
    own: np.ndarray,
    data: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Put the start of each law's table where `look_up` wants it. Returns a law without one, or −1.

    One load reaches one array. So a block with stored laws has its `own`, with copies of the rest.
    """
    _copy_table(shared, 0, own, 0)
    free = SLOTS
    for channel in range(len(table)):
        first = (contexts.FIRST_BIN >> table[channel, SHIFT]) + table[channel, FIRST]
        for context in range(table[channel, COUNT]):
            law, start = table[channel, context], free
            if law >= laws.LAWS:
                contexts.take_law(data, law - laws.LAWS, sizes)
                rans.fill_slots(sizes, own, free)
            elif not starts[law]:
                return law
            elif len(own):
                _copy_table(shared, starts[law], own, free)
            else:
                start = starts[law]
            table[channel, contexts.TURNED + (first + context) % CONTEXTS] = start
            free += SLOTS
    return -1


@inline
def _copy_table(shared: np.ndarray, start: int, own: np.ndarray, free: int) -> None:
    for slot in range(0, SLOTS if len(own) else 0, MAX_LANES):
        store(own, free + slot, load(shared, start + slot, MAX_LANES))


@helper
def _take_escapes(work: np.ndarray, escaped: int, escapes: np.ndarray, at: int) -> int:
    while escaped:
        work[SCRATCH + lowest_one(escaped)], at = take_varint(escapes, at)
        escaped &= escaped - 1
    return at


@inline
def _tables_for(table: np.ndarray, channel: int, signal: Vector) -> Vector:
    """Where each lane's table starts."""
    row = channel * contexts.ROW
    first, shift = (
        load_scalar_as(table, row + FIRST, np.int32),
        load_scalar_as(table, row + SHIFT, np.int32),
    )
    stop = first + load_scalar_as(table, row + COUNT, np.int32)
    bins = contexts.bins_between(signal, first, stop, shift)
    return look_up(load(table, row + contexts.TURNED, CONTEXTS), bins)


@helper
def _run(
    space: Workspace,
    plan: np.ndarray,
    table: np.ndarray,
    tables: np.ndarray,
    words: np.ndarray,
    escapes: np.ndarray,
    memory: np.ndarray,
    itemsize: int,
) -> bool:
    """From the states in the scratch row. Returns whether the streams end as they should."""
    work, front, count = space.work, space.front, len(words) - _STEP_WORDS
    origin, flip = plan[0, fields.ORIGIN], plan[0, fields.FLIP]
    state, at, escapes_at, phase = load(work, SCRATCH, MAX_LANES), 0, 0, 0
    for first in range(0, front.steps, space.tile_steps):
        tile = space.tile
        for step in range(first, min(first + space.tile_steps, front.steps)):
            tiles.fetch_ahead(space, step, memory, itemsize)
            kinds, phase = steps.kinds_at(space, step, phase)
            position = step << front.lane_bits
            for channel in range(front.channels):
                if rarely(at > count):
                    return False
                own = FIRST_CHANNEL + channel * CHANNEL_SIZE
                start = _tables_for(table, channel, steps.signal_of(space, own, position))
                start = where(kinds == 0, start, 0)
                if space.is_marked:
                    slots = contexts.marker_slots(
                        table, channel, steps.flags_around(space, own, position)
                    )
                    past, state, at = rans.take_flags(state, where(kinds == 0, slots, 0), words, at)
                    start = where(past < 0, 0, start)
                    store(work, MARKS, past)
                store(work, SCRATCH, start | (state & (SLOTS - 1)))
                level = steps.level_of(space, own, step, position)
                entry = gather(tables, work, SCRATCH, MAX_LANES)
                number, state, at = rans.take_symbols(state, entry, words, at)
                if any_negative(entry):  # some token is not exact
                    escaped = to_bits(number == tokens.ESCAPE)
                    number, raw_bits = tokens.parts_of(number)
                    if rarely(escaped != 0):
                        store(work, SCRATCH, number)
                        escapes_at = _take_escapes(work, escaped, escapes, escapes_at)
                        number = load(work, SCRATCH, MAX_LANES)
                        raw_bits = where(raw_bits > 32, 0, raw_bits)
                    while any_negative(0 - raw_bits):
                        taken = at_most(raw_bits, WORD_BITS)
                        number, state, at = rans.take_bits(state, number, taken, words, at)
                        raw_bits -= taken
                value = steps.value_of(space, own, level, number)
                if space.is_marked:
                    value = where(load(work, MARKS, MAX_LANES) < 0, space.marker, value)
                steps.learn(space, own, step, kinds, level, value)
                store(work, tile, (value + origin) ^ flip)
                tile += MAX_LANES
        tiles.move(space, first, memory, itemsize)
    return at == count and escapes_at == len(escapes) and not to_bits(state != LOWEST_STATE)


@kernel
def _decode(
    data: np.ndarray, memory: np.ndarray, itemsize: int, tables: np.ndarray, starts: np.ndarray
) -> int:
    plan = np.empty((MAX_CHANNELS + 1, fields.ROW), np.int32)
    rows = np.empty((MAX_CHANNELS, contexts.ROW), np.int32)
    sizes = np.empty(tokens.SYMBOLS, np.int32)
    escape_bytes, at = take_varint(data, contexts.unpack_all(data, plan, rows, sizes))
    states = at + escape_bytes
    if states > len(data):
        return _DAMAGED
    front = wavefront_of(plan, len(memory) // itemsize)
    first_word, table = states + 4 * front.lanes, rows[: front.channels]
    if first_word > len(data) or (len(data) - first_word) % 2 or not front.steps:
        return _DAMAGED
    used, is_stored = 1, False
    for channel in range(front.channels):
        for context in range(table[channel, COUNT]):
            used, is_stored = used + 1, is_stored or table[channel, context] >= laws.LAWS
    own = np.empty(used * SLOTS * is_stored, np.int32)
    law = _find_tables(table, starts, tables, own, data, sizes)
    if law >= 0:
        return law
    space = workspace_for(plan, front)
    if not len(space.work):
        return _DAMAGED

    words = np.empty((len(data) - first_word) // 2 + _STEP_WORDS, np.uint16)
    for word in range(len(words) - _STEP_WORDS):
        store(words, word, load_scalar_as(data, first_word + 2 * word, np.uint16))
    store(space.work, SCRATCH, full(MAX_LANES, np.int32(LOWEST_STATE)))
    for lane in range(front.lanes):
        space.work[SCRATCH + lane] = load_scalar_as(data, states + 4 * lane, np.int32)
        if not space.work[SCRATCH + lane] >> WORD_BITS:
            return _DAMAGED
    is_whole = _run(
        space, plan, table, own if is_stored else tables, words, data[at:states], memory, itemsize
    )
    return _DONE if is_whole else _DAMAGED
