"""The way from any bytes to the models."""

import numpy as np

from rcode.encoder import dump, plain, text, view
from rcode.encoder.choice import Level, Settings, smallest
from rcode.encoder.view import View
from rcode.format.catalog import Coded
from rcode.format.models import stored
from rcode.format.transforms.view import RecordField, RecordLayout
from rcode.format.transforms.view import write as write_view

LEAST_TEXT = 0.995  # the share of printable bytes in a text
LEAST_NUMBER_BYTES = 1 / 8  # the share of digits, spaces and separators in a text
MOST_WIDE = 0.05  # the share of UTF-16 characters beyond Latin-1
HEAD_BYTES = 2**18
CLEAR_WIN = 0.9  # of what the head leads us to expect from plain bytes, which are then not tried

_TEXT_BYTES = bytes([*b"\t\n\v\f\r", *range(0x20, 0x100)])
_NUMBER_BYTES = b"0123456789\t\n\r ,;|.+-e"


def encode_bytes(data: np.ndarray, settings: Settings, layout: View | None = None) -> Coded:
    """Code a non-empty 1-D array of uint8 that holds a part of a file."""
    unnamed = Settings(settings.level)
    if layout is None:
        coded = _encode_text(data, settings) if _is_text(data) else _encode_dump(data, settings)
        if settings.named:
            return coded or settings.named(data)
    elif not view.rows_in(layout, data.size):
        return encode_bytes(data, unnamed)
    elif settings.named and layout.dtype.kind in "biuf":
        return view.encode(data, layout, settings)
    else:
        coded = view.encode(data, dump.with_rows(data, layout), unnamed)
    return _or_plain(coded, data, settings.level)


def _share(sample: np.ndarray, alphabet: bytes) -> float:
    return 1 - len(sample.tobytes().translate(None, alphabet)) / sample.size


def _is_text(data: np.ndarray) -> bool:
    """Whether the bytes are printable, with the spaces and separators that a bright image lacks."""
    sample = dump.sample_of(data)
    return _share(sample, _TEXT_BYTES) >= LEAST_TEXT and (
        _share(sample, _NUMBER_BYTES) > LEAST_NUMBER_BYTES or b"\n" in sample.tobytes()
    )


def _encode_text(data: np.ndarray, settings: Settings) -> Coded | None:
    return text.encode(data, settings) if settings.named or data.size >= plain.LEAST_BYTES else None


def _encode_dump(data: np.ndarray, settings: Settings) -> Coded | None:
    if settings.named:
        return None
    return _encode_utf16(data, settings) or dump.encode(data, settings)


def _encode_utf16(data: np.ndarray, settings: Settings) -> Coded | None:
    """A table as spreadsheets save "Unicode text": its low bytes, and high ones that are zero."""
    halves = dump.sample_of(data)[: data.size // 2 * 2].reshape(-1, 2).T
    high, low = sorted(halves, key=np.count_nonzero)
    if data.size < 2 * plain.LEAST_BYTES or np.count_nonzero(high) > MOST_WIDE * high.size:
        return None
    if not _is_text(low.copy()) or b"\n" not in low.tobytes():
        return None
    layout = RecordLayout(0, (data.size // 2,), [RecordField(data.dtype, 1)] * 2)

    def encode_half(half: np.ndarray) -> tuple[np.dtype, Coded]:
        return half.dtype, _or_plain(_encode_text(half, settings), half, settings.level)

    return write_view(layout, data, encode_half, stored.write)


def _or_plain(coded: Coded | None, data: np.ndarray, level: Level) -> Coded:
    """`coded`, unless the bytes are smaller when no numbers are sought in them."""
    if coded is None:
        return plain.encode(data, level)
    if data.size > HEAD_BYTES:
        head = plain.encode(data[:HEAD_BYTES], level)
        if len(coded.payload) * HEAD_BYTES < CLEAR_WIN * len(head.payload) * data.size:
            # The default level may have gone on to zstd, and `max` must never be larger.
            return coded if level == "default" else smallest(coded, plain.encode_zstd(data))
    return smallest(coded, plain.encode(data, level))
