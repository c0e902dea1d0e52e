"""A plain decoder of the codebook model, written from docs/format/codebook.md.

It is slow, and shares only the table of sizes with the library. It takes sound payloads alone.
"""

import io
from bisect import bisect_right
from itertools import accumulate
from types import SimpleNamespace

import numpy as np
from numpy import float32

from rcode.format.models.codebook import laws

SLOTS, ESCAPE, STORED_LAW = 4096, 255, 5120
ONE, TINY, BITS_OF_ONE = float32(1), float32(2**-20), 127 << 23
HIGHEST_CEILING = 2**30 - 64


def bits(number):
    return int(number.view(np.int32))


def signed(number):
    return (number + 2**31) % 2**32 - 2**31


def at_least(number, limit):
    return number if number > limit else float32(limit)


def at_most(number, limit):
    return number if number < limit else float32(limit)


def real(field):
    return float32((field >> 5) * 2.0 ** ((field & 31) - 20))


class Fields(io.BytesIO):
    def varint(self):
        number, shift = 0, 0
        while (byte := self.read(1)[0]) & 128:
            number, shift = number | ((byte & 127) << shift), shift + 7
        return number | (byte << shift)

    def signed(self):
        number = self.varint()
        return (number >> 1) ^ -(number & 1)

    def row(self, length):
        present = self.varint()
        return [self.signed() if (present >> k) & 1 else 0 for k in range(length)]

    def is_used_up(self):
        return not self.read(1)


def read_layout(fields, size):
    row = fields.row(13)
    plan = SimpleNamespace(lanes=1 << row[0], width=row[1], pitch=row[2], origin=row[3])
    plan.precision, plan.opening, plan.channels = row[4] % 32, row[5], row[6] + 1
    plan.growth, plan.height = float32(1 << (row[7] % 32)), row[8]
    plan.marker = row[10] if row[9] else None
    plan.logarithmic, plan.flip = row[11], row[12]
    plan.pixels = size // plan.channels
    plan.rows = -(-plan.pixels // plan.width)
    plan.steps = (plan.rows - 1) * plan.pitch // plan.lanes + plan.width
    plan.is_image = plan.pitch >= 2 * plan.lanes
    return plan


def read_channel(fields, plan, index):
    def tap(scale):
        place, weight = fields.signed(), fields.signed()
        up = (place & 3) + (plan.height - 1 if place & 4 else 0)
        right, source = divmod(index - (place >> 3), plan.channels)
        return source, up * plan.pitch - right * plan.lanes, float32(weight / scale)

    row, unit = fields.row(16), 1 << plan.precision
    scales = zip(row, (unit, 64, 64, unit), strict=False)
    own = SimpleNamespace()
    own.level_taps, own.spread_taps, own.mean_taps, own.opening_taps = (
        [tap(scale) for _ in range(count)] for count, scale in scales
    )
    own.bias, own.opening_bias, own.counted = real(row[6]), real(row[8]), real(row[10])
    own.signal_weight, own.level_weight, own.gain_floor = (real(row[k]) for k in (11, 12, 15))
    own.spread_rate, own.mean_rate, own.gain_rate = (float32(row[k] / 1024) for k in (7, 13, 14))
    own.ceiling = float32(row[9] if 0 < row[9] < HIGHEST_CEILING else HIGHEST_CEILING)
    own.before = {"V": float32(row[4]), "M": float32(row[4]), "E": real(row[5]), "F": 0}
    own.planes = {name: {} for name in own.before}
    own.gains = [(own.gain_floor, own.gain_floor)] * plan.lanes
    return own


def read_contexts(fields, plan, own):
    own.first = fields.varint()
    last, own.shift = divmod(fields.varint(), 3)
    own.laws, number = [], 0
    for _ in range(last + 1):
        number += fields.signed()
        if number == STORED_LAW:
            sizes = [fields.varint() for _ in range(fields.varint())]
            sizes += [0] * (ESCAPE - len(sizes)) + [SLOTS - sum(sizes)]
        else:
            sizes = laws.codebook().reshape(-1, 256)[number].tolist()
        own.laws.append(sizes)
    if plan.marker is not None:
        own.flags = [fields.varint() + 1 for _ in range(8)]


class Coder:
    def __init__(self, fields, lanes):
        self.escapes = Fields(fields.read(fields.varint()))
        self.states = np.frombuffer(fields.read(4 * lanes), "<u4").tolist()
        self.words = np.frombuffer(fields.read(), "<u2").tolist()[::-1]

    def _keep(self, lane, state):
        self.states[lane] = state if state >= 2**16 else (state << 16) | self.words.pop()

    def symbol(self, lane, sizes):
        high, slot = divmod(self.states[lane], SLOTS)
        firsts = [0, *accumulate(sizes)]
        symbol = bisect_right(firsts, slot) - 1
        self._keep(lane, sizes[symbol] * high + slot - firsts[symbol])
        return symbol

    def raw(self, lane, count):
        state, taken = divmod(self.states[lane], 1 << count)
        self._keep(lane, state)
        return taken

    def numbers(self, laws_by_lane):
        """Stages 2 to 5."""
        numbers = {lane: self.symbol(lane, sizes) for lane, sizes in laws_by_lane.items()}
        widths = {}
        for lane, symbol in numbers.items():
            if symbol == ESCAPE:
                numbers[lane] = self.escapes.varint()
            elif symbol >= 128:
                numbers[lane], widths[lane] = 4 + symbol % 4, symbol // 4 - 27
        for _ in range(2):
            for lane, width in widths.items():
                count = min(width, 16)
                numbers[lane] = (numbers[lane] << count) | self.raw(lane, count)
                widths[lane] -= count
        return numbers


def pixel_at(plan, position):
    """The number of the pixel at a position, or else the kind of void."""
    step, lane = divmod(position, plan.lanes)
    first_row = next(y for y in range(plan.lanes) if y * plan.pitch % plan.lanes == lane)
    if step < first_row * plan.pitch // plan.lanes:
        return "front"
    for row in range(first_row, plan.rows, plan.lanes):
        column = step - row * plan.pitch // plan.lanes
        if column < 0:
            return "front" if column >= -2 else "after"
        if column < min(plan.width, plan.pixels - row * plan.width):
            return row * plan.width + column
    return "after"


def entry(own, plane, position):
    return own.before[plane] if position < 0 else own.planes[plane][position]


def predict(plan, channels, own, position, pixel):
    def total(first, plane, taps):
        for source, distance, weight in taps:
            first = first + entry(channels[source], plane, position - distance) * weight
        return first

    at = SimpleNamespace(position=position, pixel=pixel, is_void=isinstance(pixel, str))
    at.is_opening = not at.is_void and pixel // plan.width < plan.opening
    at.signal = at.spread = total(TINY, "E", own.spread_taps)
    level = total(own.bias, "V", own.level_taps)
    if own.mean_taps:
        gained = at.mean = total(TINY, "M", own.mean_taps)
        if own.gain_rate:
            seen, expected = own.gains[position % plan.lanes]
            gained = gained * (seen / expected)
        if plan.logarithmic:
            fixed = int(at_most(at_least(gained, 0), 32) * float32(2**23))
            gained = np.int32(fixed + BITS_OF_ONE).view(float32) - ONE
        at.signal = at.signal + gained * own.signal_weight
        level = level + gained * own.level_weight
    if at.is_opening:
        level = total(own.opening_bias, "V", own.opening_taps)
    at.level = at_most(at_least(level, 0), own.ceiling)
    return at


def is_flagged(plan, own, coder, position):
    distances = [plan.lanes, plan.pitch, plan.pitch + plan.lanes][: 3 if plan.is_image else 1]
    size = own.flags[sum(entry(own, "F", position - d) << k for k, d in enumerate(distances))]
    return coder.symbol(position % plan.lanes, [size, SLOTS - size]) == 0


def law_of(own, signal):
    signal_bin = (bits(at_least(signal, 2**-10)) >> 21) - 468
    return own.laws[min(max((signal_bin >> own.shift) - own.first, 0), len(own.laws) - 1)]


def value_of(own, at, number):
    if own.counted and at.signal < own.counted:
        return signed(number)
    doubled, residual = int(at.level + at.level), (number >> 1) ^ -(number % 2)
    return signed(((doubled + 1) >> 1) + (residual if doubled % 2 else -residual))


def write_void(plan, own, at):
    distance = plan.pitch - plan.lanes if at.pixel == "front" and plan.is_image else plan.lanes
    own.planes["F"][at.position], own.planes["E"][at.position] = 0, at.spread
    for plane in "VM":
        own.planes[plane][at.position] = entry(own, plane, at.position - distance)


def write_pixel(plan, own, at, x):
    def move(old, new, rate):
        return old * (ONE - rate) + at_most(new, (old + ONE) * plan.growth) * rate

    is_marker = x == plan.marker
    value, error = (at.level, at.spread) if is_marker else (float32(x), abs(float32(x) - at.level))
    new = {"F": int(is_marker), "V": value, "M": own.before["M"]}
    new["E"] = move(at.spread, error, own.spread_rate)
    if own.mean_taps:
        if plan.logarithmic:
            value = float32(bits(at_least(value, 0) + ONE) - BITS_OF_ONE) * float32(2**-23)
        new["M"] = value if at.is_opening else move(at.mean, value, own.mean_rate)
        if rate := own.gain_rate:
            lane = at.position % plan.lanes
            own.gains[lane] = [
                (old * (ONE - rate) + own.gain_floor * rate) + term
                for old, term in zip(own.gains[lane], (value, at.mean), strict=True)
            ]
    for plane, number in new.items():
        own.planes[plane][at.position] = number


@np.errstate(all="ignore")
def decode(payload, size, dtype):
    """The block's values, flat."""
    fields = Fields(payload[1:])
    plan = read_layout(fields, size)
    channels = [read_channel(fields, plan, index) for index in range(plan.channels)]
    for own in channels:
        read_contexts(fields, plan, own)
    coder, out = Coder(fields, plan.lanes), np.zeros((plan.pixels, plan.channels), np.int64)

    for step in range(plan.steps):
        pixels = {p: pixel_at(plan, p) for p in range(step * plan.lanes, (step + 1) * plan.lanes)}
        for index, own in enumerate(channels):
            lanes = [predict(plan, channels, own, *place) for place in pixels.items()]
            wanted = {
                lane: law_of(own, at.signal)
                for lane, at in enumerate(lanes)
                if not at.is_void
                and not (plan.marker is not None and is_flagged(plan, own, coder, at.position))
            }
            numbers = coder.numbers(wanted)
            for lane, at in enumerate(lanes):
                if at.is_void:
                    write_void(plan, own, at)
                    continue
                x = value_of(own, at, numbers[lane]) if lane in numbers else plan.marker
                out[at.pixel, index] = signed(x + plan.origin) ^ plan.flip
                write_pixel(plan, own, at, x)

    assert coder.states == [2**16] * plan.lanes
    assert not coder.words
    assert coder.escapes.is_used_up()
    return out.ravel().astype(dtype)
