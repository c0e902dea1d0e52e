"""The filters' loops. Their callers have checked every size."""

import numpy as np

from rcode.kernels.jit import inline, kernel

_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4


@kernel
def transpose(data: np.ndarray, out: np.ndarray, span: int, rows: int, columns: int) -> None:
    """Transpose the matrix at the start of each span."""
    for start in range(0, len(data), span):
        source, target = data[start:], out[start:]
        if rows < columns:
            for row in range(rows):
                for column in range(columns):
                    target[np.uint64(column * rows + row)] = source[
                        np.uint64(row * columns + column)
                    ]
        else:
            for column in range(columns):
                for row in range(rows):
                    target[np.uint64(column * rows + row)] = source[
                        np.uint64(row * columns + column)
                    ]


@inline
def _prediction(kind: int, left: np.int32, up: np.int32, corner: np.int32) -> np.int32:
    if kind == _PAETH:
        to_left, to_up = np.int32(abs(up - corner)), np.int32(abs(left - corner))
        to_corner = np.int32(abs(left + up - 2 * corner))
        other = up if to_up <= to_corner else corner
        return left if to_left <= min(to_up, to_corner) else other
    if kind == _AVERAGE:
        return np.int32((left + up) >> 1)
    return left if kind == _SUB else up if kind == _UP else np.int32(0)


@kernel
def filter_rows(plain: np.ndarray, out: np.ndarray, pixel: int, image_rows: int) -> None:
    """Fill each row of `out` after its first byte, which gives the filter's type."""
    above = np.zeros(pixel + plain.shape[1], np.uint8)
    row = np.zeros_like(above)
    for number in range(len(plain)):
        if number % image_rows == 0:
            above.fill(0)
        kind, source, target = out[number, 0], plain[number], out[number, 1:]
        here, up = row[pixel:], above[pixel:]
        for at in range(len(source)):
            here[at] = source[at]
        for at in range(len(source)):
            guess = _prediction(kind, np.int32(row[at]), np.int32(up[at]), np.int32(above[at]))
            target[at] = source[at] - guess
        above, row = row, above


@kernel
def unfilter_rows(packed: np.ndarray, out: np.ndarray, pixel: int, image_rows: int) -> None:
    above = np.zeros(pixel + out.shape[1], np.uint8)
    row = np.zeros_like(above)
    for number in range(len(out)):
        if number % image_rows == 0:
            above.fill(0)
        kind, source, target = packed[number, 0], packed[number, 1:], out[number]
        here, up = row[pixel:], above[pixel:]
        for at in range(len(source)):
            guess = _prediction(kind, np.int32(row[at]), np.int32(up[at]), np.int32(above[at]))
            here[at] = target[at] = source[at] + guess
        above, row = row, above


@kernel
def pack_samples(samples: np.ndarray, out: np.ndarray, bits: int, is_little_endian: bool) -> None:
    mask = (1 << bits) - 1
    for row in range(len(samples)):
        held, count = np.int64(0), 0
        at = np.uint64(0)
        for column in range(samples.shape[1]):
            sample = np.int64(samples[row, column]) & mask
            held = sample if is_little_endian else (held << bits) | sample
            count += bits
            while count >= 8:
                count -= 8
                out[row, at] = held >> (bits - 8 - count if is_little_endian else count)
                at += np.uint64(1)
        if count:
            out[row, at] = held << (8 - count)


@kernel
def unpack_samples(
    packed: np.ndarray, out: np.ndarray, bits: int, is_little_endian: bool, sign: int
) -> None:
    mask = (1 << bits) - 1
    for row in range(len(out)):
        held, count = np.int64(0), 0
        at = np.uint64(0)
        for column in range(out.shape[1]):
            held = np.int64(0) if is_little_endian else held
            while count < bits:
                byte = np.int64(packed[row, at])
                held = held | (byte << count) if is_little_endian else (held << 8) | byte
                count += 8
                at += np.uint64(1)
            count -= bits
            out[row, column] = (((held >> count) & mask) ^ sign) - sign


@kernel
def pack_three_bytes(samples: np.ndarray, out: np.ndarray, is_little_endian: bool) -> None:
    """`pack_samples` for 24 bits, as in most recordings, and several times faster."""
    low, high = (0, 16) if is_little_endian else (16, 0)
    for at in range(len(samples)):
        sample = samples[at]
        out[3 * at], out[3 * at + 1], out[3 * at + 2] = sample >> low, sample >> 8, sample >> high


@kernel
def unpack_three_bytes(
    packed: np.ndarray, out: np.ndarray, is_little_endian: bool, sign: int
) -> None:
    low, high = (0, 16) if is_little_endian else (16, 0)
    for at in range(len(out)):
        first, second, third = packed[3 * at], packed[3 * at + 1], packed[3 * at + 2]
        sample = (np.int64(first) << low) | (np.int64(second) << 8) | (np.int64(third) << high)
        out[at] = (sample ^ sign) - sign
