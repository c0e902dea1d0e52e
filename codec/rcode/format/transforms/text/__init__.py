"""Text as a table of its numbers and a skeleton of everything else.

In the skeleton each number has given way to a slot: a byte that the text does not use, and whose
style says how the number was spelled. No dialect is parsed, so an odd one costs bits but never
correctness. A skeleton that still holds many numbers is parted once more.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import decode_nested
from rcode.format.transforms import parts
from rcode.format.transforms.text import table
from rcode.format.transforms.text.spelling import (
    MAX_MISSING_BYTES,
    STYLE_BYTES,
    Spelling,
)

MAX_LAYERS = 2


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype != np.uint8:
        raise parts.damaged("a block of text has another dtype")
    _decode_layer(wire.Reader(payload), out.reshape(-1), MAX_LAYERS)


def describe(payload: memoryview) -> str:
    return f"text, {table.describe(wire.Reader(payload))}"


def _decode_layer(reader: wire.Reader, out: np.ndarray, layers: int) -> None:
    from rcode.format.transforms.text import render

    longest = 2 * out.size + 1  # of a skeleton: each slot but an empty cell's prints something
    values = table.decode(reader, most_values=longest)
    missing = np.array(reader.take(reader.varint(MAX_MISSING_BYTES)), np.uint8)
    spelling = Spelling(np.zeros((256, STYLE_BYTES), np.int8), missing, reader.signed_varint(2**62))
    for _ in range(reader.varint(256)):
        slot = reader.byte()
        spelling.styles[slot] = np.frombuffer(reader.take(STYLE_BYTES), np.int8)

    repeats = reader.varint(longest)
    run = bytes(reader.take(3)) if repeats else b""
    skeleton = np.empty(reader.varint(longest - 1) + 1, np.uint8)
    if reader.varint(most=int(layers > 1)):
        _decode_layer(reader, skeleton, layers - 1)
    else:
        decode_nested(reader, skeleton)
    if repeats:
        folded = skeleton.tobytes()
        if len(folded) + folded.count(run[0]) * (2 * repeats - 1) > longest:
            raise parts.damaged("a text's skeleton is longer than the text")
        skeleton = np.frombuffer(folded.replace(run[:1], run[1:] * repeats), np.uint8)

    skeleton.flags.writeable = False  # one signature for the kernel
    cell = np.empty(render.CELL_BYTES, np.uint8)
    if render.render(skeleton, values, spelling, cell, out) != out.size:
        raise parts.damaged("a text has the wrong length")
