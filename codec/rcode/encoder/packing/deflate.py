"""Deflate streams, whole or in pieces, and how best to describe their blocks."""

from functools import partial

import numpy as np

from rcode.encoder.packing import inflate, writers
from rcode.encoder.packing.unpacked import Output, PackedStreams, Unpacked, read_only
from rcode.format import wire
from rcode.format.packing import deflate
from rcode.format.packing.batch import MOST_BYTES, Batch, Rebuilt
from rcode.format.packing.deflate import BLOCK, DeflatePlan, Parse
from rcode.format.packing.huffman import STORED
from rcode.format.packing.parameters import WINDOW
from rcode.format.packing.trees import TREES

_MOST_EXPANSION = 1032  # 258 bytes in two bits
_USUAL_COST = 0.006  # of corrections over packed bytes, at most, once the writer is known
# A batch of more is declined, and a piece ends. The records then take 40 and 87 MB.
_MOST_BLOCKS, _MOST_TREES = 1 << 20, 1 << 17


def unpack(streams: PackedStreams, most_bytes: int) -> Unpacked:
    output, parse, state = _room(streams, most_bytes, history=0)
    inflate.inflate(streams, output, parse, state, 0, False)
    return Unpacked(streams, output, partial(_rebuild, _filled(parse, state)))


class DeflatePieces:
    """Cuts one long stream into pieces of whole bytes, each of which is rebuilt on its own."""

    def __init__(self) -> None:
        self.ended = False
        self._history = np.empty(0, np.uint8)
        self._lead_bits = 0
        self._cut_block: tuple[np.ndarray, np.ndarray] | None = None

    def take(self, data: wire.Bytes | np.ndarray, most_bytes: int) -> Unpacked | None:
        """The next piece, or None. `data` starts where the last piece ended."""
        packed, history = read_only(data)[:MOST_BYTES], len(self._history)
        if self.ended or not len(packed):
            return None
        streams = PackedStreams(packed, np.zeros(1, np.int64), np.full(1, len(packed)))
        output, parse, state = _room(streams, min(most_bytes, MOST_BYTES // 2), history)
        output.plain[:history] = self._history
        marker = 1 << self._lead_bits
        lead = 2 * (marker + int(packed[0]) % marker) + bool(self._cut_block)
        parse = parse._replace(lead=lead)
        if self._cut_block:
            parse.blocks[:1], parse.trees[:1] = self._cut_block
        inflate.inflate(streams, output, parse, state, self._lead_bits, True)
        if not output.packed_sizes[0]:
            return None
        parse = _filled(parse, state)
        unpacked = Unpacked(streams, output, partial(_rebuild, parse), history)
        last = parse.blocks[-1]
        self.ended = bool(last["sequel"] == deflate.FINAL)
        self._history = unpacked.plain[-WINDOW:].copy()
        self._lead_bits = int(state["cursor"][0]) % 8
        self._cut_block = None
        if last["sequel"] >= deflate.CUT_INSIDE:
            self._cut_block = parse.blocks[-1:].copy(), parse.trees[[last["trees"]]]
        return unpacked


def _room(
    streams: PackedStreams, most_bytes: int, history: int
) -> tuple[Output, Parse, np.ndarray]:
    """Arrays for the worst case. The system lends memory only for the part that is filled."""
    packed, spare = streams.total(), 4 * len(streams.starts) + 16
    most_bytes = min(most_bytes, _MOST_EXPANSION * packed)
    parse = Parse(
        np.empty(min(packed // 2, most_bytes, _MOST_BLOCKS) + spare, BLOCK),
        np.empty(min(packed // 12, most_bytes // 16, _MOST_TREES) + spare // 4, TREES),
        np.empty(min(most_bytes, 8 * packed), np.uint32),
        0,
    )
    state = np.zeros(1, inflate.STATE)
    state["position"] = history
    return Output.empty(streams, history + most_bytes), parse, state


def _filled(parse: Parse, state: np.ndarray) -> Parse:
    blocks, trees, tokens = (int(state[name][0]) for name in ("blocks", "trees", "tokens"))
    return Parse(parse.blocks[:blocks], parse.trees[: trees + 1], parse.tokens[:tokens], parse.lead)


def _described(blocks: np.ndarray, batch: Batch) -> np.ndarray:
    """The blocks with the extents that repeat best, and with full flushes marked."""
    blocks = blocks.copy()
    ends = blocks["end"]
    edges = np.append(batch.plain_edges[0], ends)
    sizes = np.diff(edges)
    is_last = blocks["sequel"] != deflate.MORE
    stream_ends = batch.plain_edges[1 + np.cumsum(is_last) - is_last]
    # A flush leaves an empty block, or else shows as blocks of one size in bytes but not in tokens.
    alike = (sizes[1:] == sizes[:-1]) & (np.diff(blocks["tokens"]) != 0)
    alike = np.append(alike, False) | np.append(False, alike)
    flushed = np.append(sizes[1:] == 0, False) | (alike & (blocks["kind"] != STORED))
    blocks["extent"] = np.select(
        [sizes == 0, ends == stream_ends, flushed],
        [deflate.EMPTY, deflate.TO_THE_END, deflate.FLUSHED],
        deflate.COUNTED,
    )
    earliest = np.minimum.accumulate(blocks["forgets"][::-1])[::-1]
    blocks["forgets"] = (earliest >= edges[:-1]) & np.append(False, sizes[:-1] == 0)
    return blocks


def _rebuild(parse: Parse, batch: Batch) -> Rebuilt | None:
    parse = parse._replace(blocks=_described(parse.blocks, batch)) if len(parse.blocks) else parse
    chosen, fits = writers.likeliest(parse, batch, sampling=True)
    rebuilt = deflate.write(DeflatePlan(chosen, parse), batch)
    if not rebuilt or len(rebuilt.corrections) <= _USUAL_COST * len(rebuilt.packed) + 8:
        return rebuilt
    plans = []
    # The sample may not have told two writers apart.
    if fits and (better := writers.likeliest(parse, batch, sampling=False)[0]) != chosen:
        plans.append(DeflatePlan(better, parse))
    # gzip --rsyncable pads with empty blocks as a flush does, but looks past them.
    if (is_flushed := parse.blocks["extent"] == deflate.FLUSHED).any():
        counted = parse.blocks.copy()
        counted["extent"][is_flushed] = deflate.COUNTED
        plans.append(DeflatePlan(chosen, parse._replace(blocks=counted)))
    others = filter(None, (deflate.write(plan, batch) for plan in plans))
    return min([rebuilt, *others], key=lambda option: len(option.corrections))
