"""Guesses the layout of a raw dump. Numba is loaded only once the bytes look like numbers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rcode.encoder import floats, plain, records, row_length, sampling, view
from rcode.encoder.choice import Settings, smallest
from rcode.encoder.entropy import entropy_bits
from rcode.encoder.view import View, rows_in
from rcode.format.catalog import Coded
from rcode.format.transforms.view import RecordLayout

HEAD_BYTES = 2**18
SAMPLE_PIECES = 8
PIECE_BYTES = 2048
BLANK_RATIO = 0.05  # a sample that zstd shrinks to this may have missed all that varies
BUSY_PIECE_BYTES = 256
MOST_EDGES = 2.2  # between the bits of a byte; noise has 3.5, and programs and prose about 3
MOST_OF_ZSTD = 1.1  # the estimate knows no contexts, so the real model may win from here
MOST_OF_STORED = 0.97
MOST_NOT_WHOLE = 0.01  # the estimate leaves out what the others cost
TRIAL_BYTES = 2**16
LEAST_TRIAL_ROWS = 8
MOST_CHI_SQUARE = 400  # of the counts of bytes; noise has 255, give or take 23
BETTER = 0.99  # a wider dtype must come under this share of the simpler guess
BITS_BETTER = 0.97  # and bits, which are slower, under this

_DTYPES = tuple(
    map(np.dtype, ["u1", "<u2", ">u2", "<u4", ">u4", "<f4", ">f4", "<u8", ">u8", "<f8", ">f8"])
)


def sample_of(data: np.ndarray) -> np.ndarray:
    """Evenly spaced pieces, each starting at a multiple of eight."""
    if data.size <= SAMPLE_PIECES * PIECE_BYTES:
        return data
    words = data[: data.size // 8 * 8].view(np.uint64)
    return sampling.stretches(words, SAMPLE_PIECES, PIECE_BYTES // 8).flatten().view(np.uint8)


def encode(data: np.ndarray, settings: Settings) -> Coded | None:
    """Code bytes as one array or as records, whichever does better on their head, if any."""
    ways: list[Callable[[np.ndarray, Settings], Coded]] = []
    head_bytes = HEAD_BYTES
    if guess := guess_view(data):
        array = as_bits_or_bytes(data, with_rows(data, guess))
        head_bytes = max(head_bytes, LEAST_TRIAL_ROWS * array.row_bytes)
        ways.append(lambda part, settings: view.encode(part, array, settings))
    ways += [partial(_encode_records, layout) for layout in _guess_records(data, guess)]
    if not ways:
        return None
    if data.size < 2 * head_bytes:
        return smallest(*(way(data, settings) for way in ways))
    sizes = [len(way(data[:head_bytes], Settings()).payload) for way in ways]
    if data.size >= 4 * head_bytes and min(sizes) >= plain.zstd_size(data[:head_bytes]):
        return None
    return ways[sizes.index(min(sizes))](data, settings)


def _guess_records(data: np.ndarray, array: View | None) -> list[RecordLayout]:
    """Layouts that promise to beat zstd, and are more than the array over again."""
    sample = sample_of(data)
    found = [] if _is_noise(sample) else records.guess(data)
    widths = {field.width for layout, _ in found[:1] for field in layout.fields}
    if not widths or (array and widths == {array.dtype.itemsize}):
        return []
    most_bits = 8 * MOST_OF_ZSTD * plain.zstd_size(sample) / sample.size
    return [layout for layout, bits in found if bits < most_bits]


def _encode_records(layout: RecordLayout, data: np.ndarray, settings: Settings) -> Coded:
    stride = (layout.stop - layout.start) // layout.shape[0]
    shape = ((data.size - layout.start) // stride,)
    return view.encode_records(data, layout._replace(shape=shape), settings)


def guess_view(data: np.ndarray) -> View | None:
    """The likeliest dtype of the bytes, or None if none promises to beat zstd."""
    sample = sample_of(data)
    if plain.zstd_size(sample) < BLANK_RATIO * sample.size:
        sample = _busy_sample(data)
    if sample.size < plain.LEAST_BYTES or _is_noise(sample):
        return None
    zstd_size = plain.zstd_size(sample)
    best, least_bits = None, 8 * min(MOST_OF_ZSTD * zstd_size, MOST_OF_STORED * sample.size)
    for dtype in _DTYPES:
        # A header of odd length shows in the size.
        for start in sorted({0, data.size % dtype.itemsize}):
            values = np.frombuffer(sample, dtype, sample.size // dtype.itemsize - 1, start)
            signed = dtype.kind == "u" and records.is_signed(values)
            typed = np.dtype(dtype.str.replace("u", "i")) if signed else dtype
            bits = _estimate_bits(values.view(typed))
            if bits < least_bits:
                best, least_bits = View(typed, start=start), BETTER * bits
    return View(np.dtype(np.uint8)) if best is None and _has_runs_of_bits(sample) else best


def with_rows(data: np.ndarray, layout: View) -> View:
    """`layout` with the row length that suits the data, if it gives no shape at all."""
    if layout.row_shape or layout.rows is not None or layout.dtype.kind not in "biuf":
        return layout
    values = np.frombuffer(data, layout.dtype, rows_in(layout, data.size), layout.start)
    values = sampling.stretches(values, 1, row_length.SAMPLE_VALUES)[0]
    length = row_length.find(floats.as_integers(values) if values.dtype.kind == "f" else values)
    return layout._replace(row_shape=(length,)) if length else layout


def as_bits_or_bytes(data: np.ndarray, layout: View) -> View:
    """`layout`, or the same bytes as packed bits if those code smaller."""
    if not layout.row_shape and layout.dtype.itemsize > 1:
        return layout
    stretch = max(TRIAL_BYTES // layout.row_bytes, LEAST_TRIAL_ROWS) * layout.row_bytes
    rows = data[layout.start :]
    starts = range(0, max(rows.size - stretch, 1), stretch * (rows.size // stretch // 8 + 1))
    trial = max((rows[start : start + stretch] for start in starts), key=plain.zstd_size)

    width = 8 * layout.row_bytes
    if not layout.row_shape and _has_runs_of_bits(trial):
        width = 8 * (row_length.likeliest(rows) or 1)
    as_bits = View(np.dtype(bool), (width,), packed=True)
    as_is, packed = (
        len(view.encode(trial, candidate, Settings()).payload)
        for candidate in (layout._replace(start=0), as_bits)
    )
    return as_bits._replace(start=layout.start) if packed < BITS_BETTER * as_is else layout


def _busy_sample(data: np.ndarray) -> np.ndarray:
    """Evenly spaced pieces among those that are not constant."""
    pieces = data[: data.size // BUSY_PIECE_BYTES * BUSY_PIECE_BYTES].reshape(-1, BUSY_PIECE_BYTES)
    words = pieces.view(np.uint64)
    busy = np.flatnonzero((words != words[:, :1]).any(axis=1))
    wanted = SAMPLE_PIECES * PIECE_BYTES // BUSY_PIECE_BYTES
    return pieces[busy[:: busy.size // wanted + 1]].reshape(-1)


def _is_noise(sample: np.ndarray) -> bool:
    """Whether all bytes are equally common, and so are their changes over each dtype's size."""
    return _is_uniform(sample) and all(
        _is_uniform(sample[size:] - sample[:-size]) for size in records.WIDTHS
    )


def _is_uniform(sample: np.ndarray) -> bool:
    counts = np.bincount(sample)
    return 256 * int(counts @ counts) < sample.size * (sample.size + MOST_CHI_SQUARE)


def _has_runs_of_bits(sample: np.ndarray) -> bool:
    """Whether the bytes look like a packed image, whose worth only its neighbours show."""
    inked = sample[(sample != 0) & (sample != 255)]
    edges = np.bitwise_count((inked ^ (inked >> 1)) & 0x7F)
    return bool(edges.sum() < MOST_EDGES * inked.size)


def _estimate_bits(values: np.ndarray) -> float:
    """The entropy of the values or of their differences, whichever is less."""
    if values.dtype.kind != "f":
        numbers = values.astype(np.int64)
    # Every value counts: a stride could fall on the zero halves of wider floats alone.
    elif floats.share_not_whole(values, values.size) < MOST_NOT_WHOLE:
        numbers = floats.as_integers(values)
    else:
        return np.inf
    return min(entropy_bits(numbers), entropy_bits(np.diff(numbers)))
