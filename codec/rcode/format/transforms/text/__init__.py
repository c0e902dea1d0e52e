"""Text as a table of its numbers and a skeleton of everything else.

In the skeleton each number has given way to a slot: a byte that the text does not use, and whose
style says how the number was spelled. No dialect is parsed, so an odd one costs bits but never
correctness. A skeleton that still holds many numbers is parted once more.
"""

import numpy as np

from rcode.encoder import plain
from rcode.encoder.choice import Settings
from rcode.format import wire
from rcode.format.catalog import Coded, Model, decode_nested
from rcode.format.transforms import parts
from rcode.format.transforms.text import table
from rcode.format.transforms.text.spelling import (
    DIGITS,
    MAX_MISSING_BYTES,
    STYLE_BYTES,
    ZERO,
    Spelling,
)

MAX_LAYERS = 2
LEAST_DIGITS = 128  # fewer in a skeleton do not pay for a second layer
# Mixing is slow, so it is spent only on a skeleton that is small or a fair share of the block.
_SMALL_SKELETON_BYTES = 2**16
_FAIR_SHARE = 1 / 100


def count_digits(data: np.ndarray) -> int:
    return int(np.count_nonzero(data - np.uint8(ZERO) < 10))


def encode(data: np.ndarray, settings: Settings) -> Coded | None:
    """Code bytes as text, or return None if they hold no numbers or leave no byte for slots."""
    payload = _encode_layer(data, settings, MAX_LAYERS)
    return None if payload is None else Coded(Model.TEXT, payload)


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype != np.uint8:
        raise parts.damaged("a block of text has another dtype")
    _decode_layer(wire.Reader(payload), out.reshape(-1), MAX_LAYERS)


def describe(payload: memoryview) -> str:
    return f"text, {table.describe(wire.Reader(payload))}"


def _encode_layer(text: np.ndarray, settings: Settings, layers: int) -> bytes | None:
    from rcode.format.transforms.text import parting

    parted = parting.part_text(text, plain_integers=settings.named is not None)
    if parted is None:
        return None
    styles, missing, hole = parted.spelling
    slots = np.flatnonzero(styles[:, DIGITS])
    written = table.encode(parted.values, settings)
    written += wire.sized(missing.tobytes()) + wire.signed_varint(hole) + wire.varint(slots.size)
    written += b"".join(bytes([slot]) + styles[slot].tobytes() for slot in slots)

    skeleton, run = parted.skeleton, parted.run
    written += wire.varint(len(run) // 2) + (bytes([parted.marker]) + run[:2] if run else b"")
    written += wire.varint(skeleton.size - 1)
    rest = plain.encode(skeleton, "default")
    matters = len(rest.payload) > _FAIR_SHARE * len(written)
    if settings.level == "max" and (matters or skeleton.size < _SMALL_SKELETON_BYTES):
        rest = plain.encode(skeleton, "max")
    endings = [b"\0" + rest.nested()]
    deeper = layers > 1 and matters and count_digits(skeleton) >= LEAST_DIGITS
    if deeper and (layer := _encode_layer(skeleton, Settings(settings.level), layers - 1)):
        endings.append(b"\1" + layer)
    return written + min(endings, key=len)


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
