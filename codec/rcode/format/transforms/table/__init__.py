"""Text as templates whose blanks are filled from streams of numbers, times and words.

A template spells one cell, and names the stream that chooses the next template. So separators,
quotes, line ends and keys are data in the block, and the reader knows no dialect. A stream is
coded under contexts from the cells before it, or is a part for the models of arrays.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Encode, Model, decode_nested
from rcode.format.transforms import csr, parts
from rcode.format.transforms.parts import damaged
from rcode.format.transforms.table import header
from rcode.format.transforms.text import coordinates

if TYPE_CHECKING:
    from rcode.coders.stream import Stream

ARRAY, TRIPLES, COORDINATES = range(3)  # the kinds of part
MAX_SLOT_BITS = 20
MAX_PARTS = 1024
MAX_TEMPLATES = 2**18
_SPARE_BYTES = 2**12  # a small text's templates may be longer than the text


class StreamPart(NamedTuple):
    """Residuals that another model has coded: one stream's as an array, or a matrix's entries."""

    kind: int
    streams: tuple[int, ...]
    shape: tuple[int, int]  # of an array; or the number of entries, and 1
    coded: bytes


class TablePlan(NamedTuple):
    """Entries come in the order of their streams, and each word ends with `terminator`."""

    streams: np.ndarray
    templates: list[bytes]
    words: list[np.ndarray]
    terminator: int
    parts: list[StreamPart]
    slot_bits: int


def write(
    plan: TablePlan, residuals: np.ndarray, text: np.ndarray, encode_bytes: Encode
) -> Coded | None:
    """Each stream's `cursor` and `stop` bound its residuals.

    Returns None unless the plan spells exactly `text`, within the limits that a reader sets.
    """
    from rcode.coders.stream import MAX_VALUE_BYTES, Stream

    if len(plan.templates) > MAX_TEMPLATES:
        return None
    coded = Stream()
    coded.prepare(text.size // MAX_VALUE_BYTES + 2)
    spelled = _render(plan, residuals, coded, text.size)
    grammar = header.pack_streams(plan.streams) + b"".join(map(wire.sized, plan.templates))
    pieces = [np.frombuffer(grammar, np.uint8), *plan.words]
    sizes = sum(piece.size for piece in pieces), sum(map(_values_in, plan.parts))
    if spelled is None or max(sizes) > _most(text.size) or not np.array_equal(spelled, text):
        return None

    written = [wire.varint(len(plan.parts))]
    for part in plan.parts:
        written += [wire.varint(part.kind, len(part.streams), *part.streams, *part.shape)]
        written += [wire.sized(part.coded)]
    written += [wire.varint(len(plan.words), plan.slot_bits), bytes([plan.terminator])]
    written += [wire.varint(piece.size) + encode_bytes(piece).nested() for piece in pieces]
    return Coded(Model.TABLE, b"".join(written) + coded.finish())


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.coders.stream import Stream

    if out.dtype != np.uint8:
        raise damaged("a block of text has another dtype")
    reader, most = wire.Reader(payload), _most(out.size)
    stream_parts = _read_parts(reader)
    if sum(map(_values_in, stream_parts)) > most:
        raise damaged("a table has more values than its text can hold")
    word_parts, slot_bits = reader.varint(MAX_PARTS), reader.varint(MAX_SLOT_BITS)
    terminator, pieces = reader.byte(), []
    for _ in range(1 + word_parts):
        pieces.append(np.empty(reader.varint(most), np.uint8))
        most -= pieces[-1].size
        decode_nested(reader, pieces[-1])

    grammar = wire.Reader(pieces[0].data)
    templates: list[bytes] = []
    streams = header.read_streams(grammar)
    while grammar.position < pieces[0].size:
        if len(templates) == MAX_TEMPLATES:
            raise damaged("a table has too many templates")
        templates.append(bytes(grammar.sized()))
    plan = TablePlan(streams, templates, pieces[1:], terminator, stream_parts, slot_bits)
    spelled = _render(plan, _decode_parts(stream_parts, streams), Stream(reader.rest()), out.size)
    if spelled is None:
        raise damaged("a table does not spell its text")
    out.reshape(-1)[:] = spelled


def describe(payload: memoryview) -> str:
    """The largest part, if there is one."""
    stream_parts = _read_parts(wire.Reader(payload))
    if not stream_parts:
        return "text by columns"
    part = max(stream_parts, key=lambda part: len(part.coded))
    reader, (rows, columns) = wire.Reader(part.coded), part.shape
    if part.kind == ARRAY:
        return f"text, {rows}×{columns}: {parts.describe_integers(reader)}"
    if part.kind == TRIPLES:
        reader.byte()
        return f"text, {rows} entries: {csr.describe_triples(reader)}"
    return f"text, {coordinates.describe(reader)}"


def _most(size: int) -> int:
    return 2 * size + _SPARE_BYTES


def _values_in(part: StreamPart) -> int:
    return math.prod(part.shape) * len(part.streams)


def _read_parts(reader: wire.Reader) -> list[StreamPart]:
    found = []
    for _ in range(reader.varint(MAX_PARTS)):
        kind = reader.varint(COORDINATES)
        streams = tuple(reader.varint() for _ in range(reader.varint(3)))
        shape = reader.varint(), reader.varint(2**32 if kind == ARRAY else 1)
        if 0 in shape or not streams or (len(streams) == 1) != (kind == ARRAY):
            raise damaged("a table's part has an impossible shape")
        found.append(StreamPart(kind, streams, shape, bytes(reader.sized())))
    return found


def _decode_parts(stream_parts: list[StreamPart], streams: np.ndarray) -> np.ndarray:
    """All the parts' residuals, with each stream pointed at its own."""
    residuals, start = np.empty(sum(map(_values_in, stream_parts)), np.int64), 0
    for part in stream_parts:
        reader, count = wire.Reader(part.coded), math.prod(part.shape)
        columns = residuals[start : start + _values_in(part)].reshape(-1, count)
        if part.kind == ARRAY:
            shape = part.shape if part.shape[1] > 1 else part.shape[:1]
            columns[0] = parts.decode_integers(reader, shape).reshape(-1)
        elif part.kind == TRIPLES:
            values = np.empty(
                count, parts.INTEGER_DTYPES[reader.varint(len(parts.INTEGER_DTYPES) - 1)]
            )
            csr.read_triples(reader, columns[0], columns[1], values)
            columns[2:] = values
        else:
            entries = coordinates.decode(reader, count)
            if entries.size != columns.size:
                raise damaged("a table's matrix has the wrong number of columns")
            columns[:] = entries.reshape(count, -1).T
        for number in part.streams:
            if number >= streams.size:
                raise damaged("a table's part belongs to no stream")
            streams["cursor"][number], streams["stop"][number] = start, start + count
            start += count
    return residuals


def _render(
    plan: TablePlan, residuals: np.ndarray, coded: "Stream", size: int
) -> np.ndarray | None:
    from rcode.format.models import nibbles
    from rcode.format.transforms.table import render
    from rcode.format.transforms.table.streams import WEIGHT_SETS, new_history

    # Streams have their entries in turn: first those with templates, then those with words.
    streams = plan.streams.copy()
    order = np.argsort(streams["words"] != 0, kind="stable")
    counts = streams["entries"][order]
    streams["offset"][order] += np.where(counts, np.cumsum(counts) - counts, 0)
    streams["fresh"] = streams["escapes"] == header.FROM_NEWEST
    streams["step"] += 1  # so that the usual step is stored as zero

    code = np.frombuffer(b"".join(plan.templates), np.uint8)
    pool = np.concatenate([code, *plan.words, np.zeros(2 * render.PADDING, np.uint8)])
    word_ends = np.flatnonzero(pool[code.size : -2 * render.PADDING] == plan.terminator)
    starts = np.r_[np.cumsum([0, *map(len, plan.templates)]), code.size + 1 + word_ends]
    entries = render.ColumnEntries(pool, starts, len(plan.templates))

    out = np.empty(size + render.SPARE_BYTES, np.uint8)
    history = new_history(streams.size)
    mixer = nibbles.new_mixer(plan.slot_bits, WEIGHT_SETS * streams.size, coded)
    coded.coder, fits = render.render(coded.coder, mixer, history, streams, entries, residuals, out)
    return out[:size] if fits else None
