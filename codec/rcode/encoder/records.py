"""Finds the stride and the fields of a dump of records. It needs neither Numba nor libm."""

from operator import itemgetter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rcode.encoder import sampling
from rcode.format.transforms.view import RecordField, RecordLayout

MAX_STRIDE = 256
LEAST_RECORDS = 64
STRETCHES = 4
STRETCH_BYTES = 512  # that are compared at every stride
SAMPLE_BYTES, STRETCH_RECORDS = 2**14, 16  # in which fields are sought
FAR = 24  # bytes that differ by more are simply unlike
DIP = 0.9  # distance at the stride, over the typical distance
NEARLY_BEST = 0.12  # of the dip's depth; the stride's multiples dip as well
FIELD_BITS = 0.5  # a record, that each further field must save
CLOSE_BITS = 1.0  # a record
WIDTHS = 1, 2, 3, 4, 8

_WORD = 8
_FLOAT_ONE, _FLOAT_BIT = 127 << 23, 1 << 23
_SPELLING = 1.44  # bits that a non-zero change takes beyond its length
_ORDINARY_FLOATS = 2.0**-40, 2.0**40


def guess(data: np.ndarray) -> list[tuple[RecordLayout, float]]:
    """The likeliest layout, and the other byte order's if it is close, with bits for each byte."""
    stride = _stride(data)
    if stride is None:
        return []
    words = _words(data, stride)
    best, other = sorted((_in_order(words, order, data.size) for order in "<>"), key=itemgetter(1))
    is_close = other[0] != best[0] and (other[1] - best[1]) * stride < CLOSE_BITS
    return [best, other] if is_close else [best]


def _in_order(words: np.ndarray, order: str, size: int) -> tuple[RecordLayout, float]:
    stride = words.shape[1]
    costs = {width: _costs(words, width, order) for width in WIDTHS if width <= stride}
    # Behind a header, the first byte may lie inside a field.
    found = (_cheapest(costs, start, stride) for start in range(min(stride, _WORD)))
    bits, places = min(found, key=lambda entry: round(entry[0], 2))
    fields = [_field(words[:, at], width, order, costs[width][1][at]) for at, width in places]
    if len(set(fields)) == 1:
        fields = [fields[0]._replace(repeats=len(fields))]
    start = places[0][0]
    return RecordLayout(start, ((size - start) // stride,), fields), bits / stride


def _stride(data: np.ndarray) -> int | None:
    """The shortest lag at which bytes are about as alike as at any."""
    longest = min(MAX_STRIDE, data.size // LEAST_RECORDS)
    if longest < 8:
        return None
    distances = np.zeros(longest, np.int64)
    for stretch in sampling.stretches(
        data, STRETCHES, min(STRETCH_BYTES, max(data.size // 256, 128)) + longest
    ):
        windows = sliding_window_view(stretch, stretch.size - longest)
        changes = np.abs((windows[1:] - windows[0]).view(np.int8)).view(np.uint8)
        distances += np.minimum(changes, FAR, out=changes).sum(axis=1, dtype=np.uint16)
    least, typical = int(distances.min()), int(np.sort(distances)[longest * 3 // 4])
    stride = 1 + int(np.argmax(distances <= least + NEARLY_BEST * (typical - least)))
    return stride if least < DIP * typical and stride > 2 else None


def _words(data: np.ndarray, stride: int) -> np.ndarray:
    """For stretches of records, the eight bytes from each offset, as little-endian numbers.

    The jumps from one stretch to the next show which slow byte belongs to which quick one.
    """
    records, count = (data.size - _WORD) // stride, np.clip(SAMPLE_BYTES // stride, 128, 1024)
    words = np.ndarray((records, stride), "<u8", data, strides=(stride, 1))
    stretches = max(min(count, records) // STRETCH_RECORDS, 1)
    starts = np.arange(stretches) * (records // stretches)
    return words[(starts[:, None] + np.arange(STRETCH_RECORDS)).reshape(-1)]


def _top_aligned(words: np.ndarray, width: int, order: str) -> np.ndarray:
    """A field in the top bytes, where its differences wrap as they should."""
    spare = np.uint64(8 * (_WORD - width))
    return ((words.byteswap() >> spare if order == ">" else words) << spare).view(np.int64)


def _change_bits(changes: np.ndarray) -> np.ndarray:
    """The mean cost at each offset. A float's bits are its logarithm, within a tenth of a bit."""
    lengths = (2 * np.abs(changes) + 1).astype(np.float32).view(np.int32) - _FLOAT_ONE
    bits = lengths.sum(axis=0, dtype=np.int64) / _FLOAT_BIT
    return (bits + _SPELLING * np.count_nonzero(changes, axis=0)) / len(changes)


def _costs(words: np.ndarray, width: int, order: str) -> tuple[list[float], list[bool]]:
    """At each offset, the bits that such a field would take, and whether it holds floats."""
    aligned = _top_aligned(words, width, order)
    bits = _change_bits(np.diff(aligned, axis=0) / 256.0 ** (_WORD - width))
    if width < 4:
        return bits.tolist(), [False] * bits.size
    with np.errstate(invalid="ignore"):
        numbers = (aligned >> (8 * (_WORD - width))).astype(f"i{width}").view(f"f{width}")
        sizes = np.abs(numbers)
        is_ordinary = (_ORDINARY_FLOATS[0] < sizes) & (sizes < _ORDINARY_FLOATS[1])
        is_float = (is_ordinary | (sizes == 0)).all(axis=0) & is_ordinary.any(axis=0)
    numbers = np.where(is_float, numbers, 0)
    is_whole = is_float & (np.rint(numbers) == numbers).all(axis=0)
    whole_bits = _change_bits(np.diff(numbers, axis=0))
    return np.where(is_whole, np.minimum(whole_bits, bits), bits).tolist(), is_float.tolist()


def _cheapest(
    costs: dict[int, tuple[list[float], list[bool]]], start: int, stride: int
) -> tuple[float, list[tuple[int, int]]]:
    """The bits of the best fields from `start` on, and each one's offset and width."""
    best: list[tuple[float, list[tuple[int, int]]]] = [(0.0, [])]
    for stop in range(1, stride + 1):
        bits, width = min(
            (best[stop - width][0] + costs[width][0][(start + stop - width) % stride], width)
            for width in costs
            if width <= stop
        )
        place = (start + stop - width) % stride, width
        best.append((bits + FIELD_BITS, [*best[stop - width][1], place]))
    return best[-1]


def _field(words: np.ndarray, width: int, order: str, is_float: bool) -> RecordField:
    is_mid_range = is_signed(_top_aligned(words, width, order) ^ np.int64(-(2**63)))
    kind = "f" if is_float else "u" if is_mid_range or width == 1 else "i"
    return RecordField(np.dtype(f"{order}{kind}{4 if width == 3 else width}"), 1, width == 3)


def is_signed(values: np.ndarray) -> bool:
    """Whether integers crowd around zero from both sides, more than around half their range."""
    top_bits = (values.reshape(-1) >> (8 * values.itemsize - 2)).astype(np.uint8) & 3
    quarters = np.bincount(top_bits, minlength=4)
    return bool(quarters[3] > quarters[2] and quarters[0] > quarters[1])
