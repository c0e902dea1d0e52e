"""A plain decoder of the `lanes` model, written from docs/format/lanes.md alone.

It shares no code with rcode, takes one value at a time, and trusts its input.
"""

import struct
from collections import defaultdict

import numpy as np

F32 = np.float32
ONE = 0x3F800000  # the bits of 1.0
SLOTS = 2**15


def bits(number):
    return struct.unpack("<i", struct.pack("<f", number))[0]


def at_least(number, least):
    return number if number > least else F32(least)


def signed(number):
    return (number + 2**31) % 2**32 - 2**31


def is_sampled(step, depth):
    return step * 0x9E3779B1 % 2**32 < 2 ** (32 - depth)


def last_step_weight(count):
    k = int(count)
    return F32((k + 1) ** (k + 1) / k**k / np.e) if count < 128 else count


class Payload:
    def __init__(self, data):
        self.data, self.at = bytes(data), 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def byte(self):
        return self.take(1)[0]

    def varint(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def signed(self):
        folded = self.varint()
        return -(folded + 1) // 2 if folded % 2 else folded // 2

    def weight(self):
        mantissa, exponent = divmod(self.signed(), 32)
        return F32(mantissa / 2**exponent)

    def place(self):
        """Its nibble, and (up, left)."""
        left, rest = divmod(self.signed(), 32)
        return rest % 16, (self.varint() if rest >= 16 else 0, left)

    def node(self):
        head = self.byte()
        ratio, bias = self.take(2 if head & 4 else 0), self.weight()
        return head % 4, ratio, bias, [(*self.place(), self.weight()) for _ in range(head // 8)]

    def scale(self):
        return *divmod(self.varint(), 16), self.varint(), self.varint() + 1


class Decoder:
    def __init__(self, data, size, is_last_step):
        self.is_last_step = is_last_step
        self.payload = payload = Payload(data)
        first, second, pace, self.borrowing = payload.take(4)
        self.lanes, self.is_wavefront = 2 ** (first % 8), bool(first & 8)
        self.memory, self.thinning = divmod(pace, 8)
        self.size, self.width = size, min(payload.varint(), size) or size
        self.period = self.width | 1 if self.is_wavefront else -(-self.width // self.lanes)
        self.nodes = [payload.node() for _ in range(first // 16)]
        self.fields = [payload.place() for _ in range(second // 8)]
        self.scales = [payload.scale() for _ in range(second // 2 % 4)]
        self.has_tokens = bool(second % 2)
        if self.has_tokens:
            head, self.alphabet, self.origin = payload.byte(), payload.byte(), payload.signed()
            self.level, self.fineness = head // 16, head % 4
            self.marker = payload.signed() if head & 4 else None
            self.threshold = payload.weight() if head & 8 else None
            self.raw = int.from_bytes(payload.take(payload.varint()), "little")
        self.states = list(struct.unpack(f"<{self.lanes}I", payload.take(4 * self.lanes)))
        self.planes = [defaultdict(F32) for _ in range(len(self.nodes) + 1)]
        self.flags = defaultdict(int)
        self.mixtures = defaultdict(self.new_mixture)

    def position(self, index):
        row, column = divmod(index, self.width)
        if self.is_wavefront:
            return row * self.period + self.lanes * column
        return self.lanes * (row * self.period + column % self.period) + column // self.period

    def before(self, position, place):
        up, left = place
        row = self.period if self.is_wavefront else self.lanes * self.period
        return position - up * row - self.lanes * left

    def context(self, position):
        planes = self.planes
        for own, (curve, ratio, value, terms) in enumerate(self.nodes, 1):
            for plane, place, weight in terms:
                value = value + planes[plane][self.before(position, place)] * weight
            if ratio:
                value = value * planes[ratio[0]][position] / planes[ratio[1]][position]
            if curve == 1:
                value = abs(value)
            elif curve == 2:
                value = F32(bits(at_least(value, 0) + 1) - ONE) * F32(2**-23)
            elif curve == 3:
                value = np.int32(int(min(at_least(value, 0), 32) * 2**23) + ONE).view(F32) - 1
            planes[own][position] = value
        context = 0
        for nibble, place in self.fields:
            count = 2 ** (nibble + 1)
            context = context * count + self.flags[self.before(position, place)] % count
        for fineness, plane, lowest, bins in self.scales:
            step = (bits(at_least(planes[plane][position], 0)) >> (23 - fineness)) - lowest
            context = context * bins + min(max(step, 0), bins - 1)
        return context

    def new_mixture(self):
        if not self.has_tokens:
            return {"counts": [F32(0.5)] * 2, "last": [2**14 - 1, SLOTS - 1], "mature": False}
        symbols = self.alphabet + 1
        last = [SLOTS * (token + 1) // symbols - 1 for token in range(symbols)]
        return {"counts": [0] * symbols, "last": last, "due": 1}

    def symbol(self, lane, last):
        """The symbol that owns the lane's slot, and how many slots it has."""
        high, slot = divmod(self.states[lane], SLOTS)
        symbol = next(symbol for symbol, end in enumerate(last) if slot <= end)
        start = last[symbol - 1] + 1 if symbol else 0
        size = last[symbol] + 1 - start
        state = size * high + slot - start
        if state < 2**16:
            state = state * 2**16 + int.from_bytes(self.payload.take(2), "little")
        self.states[lane] = state
        return symbol, size

    def raw_bits(self, count):
        self.raw, taken = divmod(self.raw, 2**count)
        return taken

    def record(self, position, entry, flag):
        self.planes[0][position] = F32(entry)
        self.flags[position] = (2 * self.flags[position - self.lanes] + flag) % 2**32

    def decode(self):
        """The block's values, as bits or as signed 32-bit integers."""
        indexes = {self.position(index): index for index in range(self.size)}
        values = [0] * self.size
        for step in range(max(indexes) // self.lanes + 1):
            positions = range(step * self.lanes, (step + 1) * self.lanes)
            contexts = [self.context(position) for position in positions]
            live = {lane: contexts[lane] for lane, at in enumerate(positions) if at in indexes}
            symbols = [
                self.symbol(
                    lane, self.mixtures[live[lane]]["last"] if lane in live else [SLOTS - 1]
                )
                for lane in range(self.lanes)
            ]
            take = self.take_tokens if self.has_tokens else self.take_bits
            for position, value in zip(
                positions, take(step, positions, live, symbols), strict=True
            ):
                if position in indexes:
                    values[indexes[position]] = value
        assert set(self.states) == {2**16}
        assert self.payload.at == len(self.payload.data)
        return values

    def take_bits(self, step, positions, live, symbols):
        for position, (bit, _) in zip(positions, symbols, strict=True):
            self.record(position, bit, bit)
        routine = [
            lane
            for lane in live
            if self.mixtures[live[lane]]["mature"] and symbols[lane][1] > 2**14
        ]
        lessons = [(lane, 1) for lane in live if lane not in routine]
        if is_sampled(step, self.thinning):
            lessons += [(lane, 2**self.thinning) for lane in routine]
        for lane, weight in lessons:
            mixture = self.mixtures[live[lane]]
            counts = mixture["counts"]
            counts[symbols[lane][0]] += F32(weight)
            if min(counts) > 2**self.memory:
                counts[:] = counts[0] / 2, counts[1] / 2
            zeros, ones = map(last_step_weight, counts) if self.is_last_step else counts
            mixture["last"][0] = int(zeros / (zeros + ones) * 32766 + 1.5) - 1
            mixture["mature"] = counts[0] + counts[1] > 32 * 2**self.thinning
        return [bit for bit, _ in symbols]

    def take_tokens(self, step, positions, live, symbols):
        escaped = [symbol == self.alphabet for symbol, _ in symbols]
        tokens = [self.raw_bits(8) if symbol == self.alphabet else symbol for symbol, _ in symbols]
        values = [self.value(*each) for each in zip(positions, tokens, strict=True)]
        depth = self.thinning
        while depth and self.lanes * step < 2 ** (16 + depth):
            depth -= 1
        if is_sampled(step, depth) or any(escaped):
            for lane, context in live.items():
                mixture = self.mixtures[context]
                mixture["counts"][min(tokens[lane], self.alphabet)] += 1
                mixture["due"] -= 1
                if not mixture["due"]:
                    self.refresh(context)
        return values

    def value(self, position, token):
        is_marker = self.marker is not None and token == 1
        number = token - (self.marker is not None and token >= 1)
        if number >= 4 * 2**self.fineness:
            count = min((number >> self.fineness) - 2, 31)
            number = ((number - (count + 1) * 2**self.fineness) << count) | self.raw_bits(count)
        value = number = number % 2**32
        expected = F32(0)
        if self.level:
            expected = min(
                at_least(self.planes[self.level][position], 128 - 2**31), F32(2**31 - 128)
            )
            if self.threshold is None or expected >= self.threshold:
                value = (number >> 1) ^ -(number % 2)
                value += int(expected + F32(0.5 if expected >= 0 else -0.5))
        flag = number != 0 if self.marker is None else is_marker
        self.record(position, expected if is_marker else signed(value), int(flag))
        return signed((self.marker if is_marker else value) + self.origin)

    def refresh(self, context):
        mixture = self.mixtures[context]
        own, total = mixture["counts"], sum(mixture["counts"])
        lower, upper = (self.mixtures[context + side]["counts"] for side in (-1, 1))
        beside = sum(lower) + sum(upper)
        beta, sigma = self.borrowing / (beside + 4), 4 / (total + 4) / 2
        unit = 32767 * 2**14 / (total + beta * beside + sigma * 2 * total + 1)
        reached = int(own[0] * sigma * unit) - 2**13
        for token in range(self.alphabet):
            borrowed = (F32(lower[token]) + F32(upper[token])) * F32(beta)
            smoothed = (F32(own[token - 1] if token else 0) + F32(own[token + 1])) * F32(sigma)
            weight = (F32(own[token]) + F32(1 / (self.alphabet + 1))) + (borrowed + smoothed)
            reached += int(weight * F32(unit))
            mixture["last"][token] = min(reached >> 14, 32766)
        if total >= max(2**self.memory, 256):
            own[:] = [(count + 1) >> 1 for count in own]
        mixture["due"] = total // 3 + 2


def decode(payload, size, dtype, is_last_step=False):
    with np.errstate(all="ignore"):
        return np.array(Decoder(payload, size, is_last_step).decode(), np.int64).astype(dtype)
