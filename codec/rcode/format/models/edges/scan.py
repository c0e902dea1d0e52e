"""The pass over an image, which the encoder and the decoder share.

The encoder knows every pixel, so it lists their decisions eight at a time and writes them later.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rcode.coders import decisions
from rcode.coders.decisions import Interval
from rcode.errors import FormatError
from rcode.format.models.edges import mixtures, runs
from rcode.format.models.edges.mixtures import Mixtures, Trace
from rcode.format.models.edges.template import Template
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import (
    Vector,
    from_bits,
    full,
    is_read_only,
    load,
    load_scalar_as,
    lowest_one,
    permute,
    prefetch,
    store,
    to_bits,
    where,
)

SEGMENT = 64  # bytes whose flatness one mask describes; no run leaves its segment
_PAD = 16  # zero bytes between rows, which the farthest strip stays within
_CONVERTED = 32  # pixels packed or unpacked at a time
_PIXELS = np.arange(8, dtype=np.uint32)
_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")
_LISTED = 2**11  # decisions, from which they are written; a segment adds fewer than as many
# A strip is a row of int32: how far to rotate for each of a byte's pixels, and then these.
_MASK, _BACK, _STRIP = 8, 9, 16


class BitImage(NamedTuple):
    pixels: np.ndarray  # a byte each
    packed: np.ndarray  # a bit each, low bit first, after enough blank rows for any strip
    first: int  # where row 0 starts in `packed`
    pitch: int
    strips: np.ndarray
    watched: np.ndarray  # as bytes back
    recent_mask: int
    margin: int
    first_run_context: int
    listed: np.ndarray  # scratch: the writer's decisions; the strips' part of a reader's contexts


@lru_cache(16)
def _offsets(template: Template, rows: int, pitch: int) -> tuple[int, np.ndarray, np.ndarray]:
    """Where row 0 starts, the strips and the watched rows. An array's chunks share these."""
    strips, place = np.zeros((len(template.strips), _STRIP), np.int32), template.recent
    for strip, (up, left, span) in zip(strips, template.strips, strict=True):
        back, turn = min(up, rows) * pitch - (-left >> 3), place - (-left & 7)
        strip[: _BACK + 1] = *((turn - n) & 31 for n in range(8)), ((1 << span) - 1) << place, back
        place += span
    watched = np.array([min(up, rows) * pitch for up in template.watched], np.int64)
    first = int(max(watched.max(initial=0), strips[:, _BACK].max(initial=0))) + _PAD
    return first, strips.view(np.uint32).reshape(-1), watched


def _image(template: Template, values: np.ndarray, decoding: bool = False) -> BitImage:
    if values.dtype != bool or values.size % template.width:
        raise FormatError("the data is damaged: an image's rows do not fill its block")
    pixels = values.reshape(-1, template.width).view(np.uint8)
    pixels.flags.writeable = decoding
    rows, pitch = len(pixels), -(-template.width // 8) + _PAD
    first, strips, watched = _offsets(template, rows, pitch)
    return BitImage(
        pixels,
        np.zeros(first + rows * pitch + SEGMENT, np.uint8),
        first,
        pitch,
        strips,
        watched,
        (1 << template.recent) - 1,
        template.margin,
        1 << template.bits,
        np.zeros(8 if decoding else 2 * _LISTED, np.uint32),
    )


def _start(template: Template, stream: np.ndarray) -> Mixtures:
    contexts = (1 << template.bits) + runs.CONTEXTS + 1
    return mixtures.start(contexts, template.parent_mask, template.memory, stream)


def encode(template: Template, values: np.ndarray, trace: Trace = None) -> bytes | None:
    """None if the image needs more than a bit a pixel."""
    interval, stream = decisions.for_writing(values.size // 8)
    end = _scan(_image(template, values), _start(template, stream), interval, trace)
    return decisions.finish(end, stream) if end.position <= len(stream) else None


def decode(template: Template, payload: memoryview, out: np.ndarray) -> None:
    interval, stream = decisions.for_reading(payload)
    end = _scan(_image(template, out, decoding=True), _start(template, stream), interval, None)
    if end.position != len(stream) - 1:
        raise FormatError("the data is damaged: an image does not end where its pixels do")


@helper
def _convert(image: BitImage, row: int, at: int, unpacking: bool) -> None:
    """Copy a row between `pixels` and `packed`. The last copy overlaps the one before."""
    width = image.pixels.shape[1]
    for start in range(0, width, _CONVERTED):
        column = min(start, width - _CONVERTED)
        if unpacking:
            bits = load_scalar_as(image.packed, at + (column >> 3), np.int64) >> (column & 7)
            ones = where(from_bits(bits, _CONVERTED), full(_CONVERTED, np.uint8(1)), 0)
            store(image.pixels, row * width + column, ones)
        else:
            bits = to_bits(load(image.pixels, row * width + column, _CONVERTED) != 0)
            store(image.packed, at + (start >> 3), np.uint32(bits >> (start - column)))


@inline
def _flat_bytes(image: BitImage, at: int) -> tuple[int, int]:
    """A bit for each byte of a segment whose watched neighbours are all 0, and all 1."""
    on_left, on_right = 0xFF00 >> image.margin, (1 << image.margin) - 1
    some, lacking = full(SEGMENT, np.uint8(0)), full(SEGMENT, np.uint8(0))
    for back in image.watched:
        left = load(image.packed, at - back - 1, SEGMENT) & on_left
        middle = load(image.packed, at - back, SEGMENT)
        right = load(image.packed, at - back + 1, SEGMENT) & on_right
        some = some | left | middle | right
        lacking = lacking | (left ^ on_left) | (middle ^ 0xFF) | (right ^ on_right)
    return to_bits(some == 0), to_bits(lacking == 0)


@inline
def _above(image: BitImage, at: int) -> Vector:
    """The strips' part of the contexts of a byte's eight pixels."""
    contexts, strips = full(8, np.uint32(0)), image.strips
    for strip in range(0, strips.size, _STRIP):
        back = load_scalar_as(strips, strip + _BACK, np.int32)
        pixels = full(8, load_scalar_as(image.packed, at - back, np.uint32))
        turns = load(strips, strip, 8)
        turned = (pixels << (turns & 31)) | (pixels >> ((0 - turns) & 31))
        contexts = contexts | (turned & load_scalar_as(strips, strip + _MASK, np.uint32))
    return contexts


@inline
def _list_pixels(image: BitImage, at: int, known: int, recent: int, count: int) -> int:
    """List a byte's decisions from pixel `known` on, and return the latest pixels after them."""
    recent = (recent << (8 - known)) | (_REVERSED[image.packed[np.uint64(at)]] & (0xFF >> known))
    pixels = load(_PIXELS, 0, 8)
    latest = (full(8, np.uint32(recent)) >> (7 - pixels)) & (2 * image.recent_mask + 1)
    store(image.listed, count, permute((_above(image, at) << 1) | latest, (pixels + known) & 7))
    return recent


@inline
def _first_unlike(packed: np.ndarray, at: int, filled: int) -> int:
    """The first pixel from byte `at` on that is not the colour; at least 8 * SEGMENT if none."""
    alike = lowest_one(to_bits(load(packed, at, SEGMENT) != filled))
    return 8 * alike + lowest_one((packed[at + alike] ^ filled) & 0xFF | 0x100)


@inline
def _extended(recent: int, filled: int, count: int) -> int:
    """The latest pixels, newest in the lowest bit, after `count` more of one colour."""
    return filled if count > 32 else ((recent ^ filled) << count) ^ filled


@kernel
def _scan(image: BitImage, states: Mixtures, interval: Interval, trace: Trace) -> Interval:
    packed, listed, row_bytes = image.packed, image.listed, image.pitch - _PAD
    reading = is_read_only(states.stream)
    breaks, count, even = 0, 0, states.states.size - 1
    for row in range(len(image.pixels)):
        row_at, recent = image.first + row * image.pitch, 0
        if not reading:
            _convert(image, row, row_at, False)
        for segment in range(row_at, row_at + row_bytes, SEGMENT):
            flat_zeros, flat_ones = _flat_bytes(image, segment)
            at, end = segment, min(segment + SEGMENT, row_at + row_bytes)
            while at < end:
                colour, known = recent & 1, 0
                filled, flat = -colour, (flat_ones if colour else flat_zeros) >> (at - segment)
                if flat & 1 and (recent ^ filled) & (1 << image.margin) - 1 == 0:
                    length = 8 * min(lowest_one(~flat), end - at)
                    context = image.first_run_context + colour
                    if reading:
                        interval, kept, breaks = runs.code(
                            states, interval, context, breaks, 0, length, None
                        )
                    else:
                        kept = min(_first_unlike(packed, at, filled), length)
                        count, breaks = runs.note(
                            listed, count, context, even, breaks, kept, length
                        )
                    for index in range(kept >> 3 if reading and colour else 0):
                        packed[np.uint64(at + index)] = 0xFF
                    at, recent = at + (kept >> 3), _extended(recent, filled, kept)
                    if kept == length:
                        continue
                    known, recent = (kept & 7) + 1, (recent << 1) | 1 - colour

                if reading:
                    store(listed, 0, _above(image, at))
                    for pixel in range(8):
                        prefetch(states.states, listed[pixel])
                    for pixel in range(known, 8):
                        context = listed[np.uint64(pixel)] | (recent & image.recent_mask)
                        interval, bit = mixtures.code(states, interval, context, False, None)
                        recent = (recent << 1) | bit
                    packed[np.uint64(at)] = _REVERSED[recent & 0xFF]
                else:
                    recent, count = _list_pixels(image, at, known, recent, count), count + 8 - known
                at += 1
            if count >= _LISTED:
                interval, count = mixtures.write_listed(states, interval, listed, count, trace), 0
        if reading:
            _convert(image, row, row_at, True)
    return interval if reading else mixtures.write_listed(states, interval, listed, count, trace)
