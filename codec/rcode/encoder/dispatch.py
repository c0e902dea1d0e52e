"""The way from any bytes to the models."""

from collections.abc import Callable

import numpy as np

from rcode.encoder import dump, plain, text, view
from rcode.encoder.choice import Level, Settings, smallest
from rcode.encoder.view import View
from rcode.format.catalog import Coded

LEAST_TEXT = 0.995  # the share of printable bytes in a text
LEAST_NUMBER_BYTES = 1 / 8  # the share of digits, spaces and separators in a text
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
    guess = None if settings.named else dump.guess_view(data)
    if guess is None:
        return None
    layout = dump.as_bits_or_bytes(data, dump.with_rows(data, guess))
    size = max(HEAD_BYTES, dump.LEAST_TRIAL_ROWS * layout.row_bytes)
    if not _head_gains(data, size, lambda head: view.encode(head, layout, Settings())):
        return None
    return view.encode(data, layout, settings)


def _head_gains(data: np.ndarray, size: int, encode: Callable[[np.ndarray], Coded | None]) -> bool:
    """Whether a model beats zstd on the head of a large block. A small one is simply tried."""
    if data.size < 4 * size:
        return True
    coded = encode(data[:size])
    return coded is not None and len(coded.payload) < plain.zstd_size(data[:size])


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
