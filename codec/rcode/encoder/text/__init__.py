"""The search for the text transform."""

import numpy as np

from rcode.encoder import plain
from rcode.encoder.choice import Settings
from rcode.encoder.text import table
from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.transforms.text import MAX_LAYERS
from rcode.format.transforms.text.spelling import DIGITS, ZERO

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


def _encode_layer(text: np.ndarray, settings: Settings, layers: int) -> bytes | None:
    from rcode.encoder.text import extraction

    parted = extraction.part_text(text, plain_integers=settings.named is not None)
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
