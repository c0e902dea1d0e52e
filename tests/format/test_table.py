"""The table format's spellings and its mixer, against plain versions written from its page."""

import datetime

import numpy as np
import pytest

from blocks import as_array
from rcode.format import wire
from rcode.format.models import stored, strings
from rcode.format.models.strings.plan import StringsPlan
from rcode.format.transforms import table
from rcode.format.transforms.table import header
from rcode.format.transforms.table import templates as t

ONE = 127 << 23
F4 = np.float32


def spells(text, instruction, value, rest):
    """Whether one template, whose stream 1 is always `value`, reads as `text`."""
    streams = np.zeros(2, header.STREAM)
    streams["entries"][0], streams["offset"][1] = 1, value
    template = bytes([instruction, 1, 0, *(byte % 256 for byte in rest), t.NEXT, 0, 0])
    plan = table.TablePlan(streams, [template], [], 0, [], 0)
    return table.write(plan, np.zeros(0, np.int64), as_array(text), stored.write) is not None


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (7, [0, 2, 0, 0, 0, 0, 0, 0], b"007"),
        (-250, [2, 0, 0, 5, 4, 0, 0, 0], b" -2,5"),
        (19, [0, 0, 0, 0, 24, 0, 0, 0], b"1.9E1"),
        (12, [7, 0, 3, 0, 40, 1, 0, -1], b"1.200e-06"),
        (0, [3, 0, 1, -6, 2, 0, 0, 0], b"-0.0  "),
        (2**63 - 1, [127, 0, 0, 0, 1, 0, 0, 0], b"+9.223372036854775807"),
    ],
)
def test_styles_spell_as_the_format_says(value, style, text):
    assert spells(text, t.NUMBER, value, style)
    assert not spells(text[:-1] + b"x", t.NUMBER, value, style)


def test_times_follow_the_calendar():
    rest = [3, *(byte for part in range(8) for byte in (t.TIME_PART, part, 3, ord(" ")))]
    for milliseconds in np.random.default_rng(0).integers(-6e13, 25e13, 200).tolist():
        time = datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=milliseconds)
        numbers = *time.timetuple()[:6], time.microsecond // 1000
        text = "".join(f"{number:03} " for number in numbers) + f"{time:%b} "
        assert spells(text.encode(), t.TIME, milliseconds, rest)


def hashed(seed, value):
    return (((seed * 0x2545F4914F6CDD1D + value) * 0x2545F4914F6CDD1D) >> 32) % 2**32


class PlainMixer:
    def __init__(self, slot_bits, coded):
        self.counts = np.zeros((2**slot_bits, 16), np.int64)
        self.weights = np.full((18, 4, 8), 0.3, F4)
        self.low, self.width = int.from_bytes(coded[:7]), 2**56
        self.rest = coded[7:] + bytes(16)

    def symbol(self, slots, weight_set, coded):
        slots = np.array(slots) % len(self.counts)
        counts = self.counts[slots]
        classes = np.searchsorted([1, 2, 3, 4, 6, 9, 13], (counts > 0).sum(axis=1), "right")
        weights = self.weights[weight_set, range(4), classes]
        logs = ((8 * counts + 1).astype(F4).view(np.int32) - ONE).astype(F4)
        a, b, c, d = logs * weights[:, None]
        sums = powers = (((a + b) + (c + d)).astype(np.int32) + ONE).view(F4)
        for distance in (1, 2, 4, 8):
            sums = sums + np.r_[np.zeros(distance, F4), sums[:-distance]]
        inverse, step = 1 / sums[15], self.width >> 20
        stops = (sums * (inverse * (2**20 - 34))).astype(int) + 2 * np.arange(1, 17)
        symbol = min(int((stops <= self.low // step).sum()), 15)
        edges = [0, *(step * stop for stop in stops[:15].tolist()), self.width]
        self.low, self.width = self.low - edges[symbol], edges[symbol + 1] - edges[symbol]
        while self.width < 2**40:
            self.low = (self.low << 16) + int.from_bytes(self.rest[:2])
            self.width, self.rest = self.width << 16, self.rest[2:]

        chosen = np.arange(16) == symbol
        for slot, row in zip(slots, counts, strict=True):
            self.counts[slot] = row - (row // 4) * (row.max() == 255) + chosen
        if coded < 1024 or coded % 256 < 64:
            rate = (F4(0.002) + 2 / F4(coded + 64)) * F4(2**-23)
            terms = logs * ((chosen.astype(F4) - powers * inverse) * rate)
            for half in (8, 4, 2, 1):
                terms = terms[:, :half] + terms[:, half:]
            self.weights[weight_set, range(4), classes] = (weights + terms[:, 0]).clip(-0.25, 2.5)
        return symbol


def plain_strings(payload, size):
    reader = wire.Reader(payload)
    terminator, slot_bits, *orders = reader.take(6)
    alphabet = bytes(reader.take(reader.byte() + 1))
    mixer, direct = (
        PlainMixer(slot_bits, bytes(reader.rest())),
        min((256 - len(alphabet)) // 15, 16),
    )
    paths = [16 * rank if rank < direct else 15 * direct + rank for rank in range(len(alphabet))]
    out, latest = bytearray(), {}
    history = match = length = misses = start = 0
    for i in range(size):
        expected = paths[alphabet.index(out[match])] if i else 0
        grade = (length + 3) // 4
        state = 256 * (1 + 4 * grade + misses)
        contexts = np.array([hashed(k + 1, history % 2 ** orders[k]) for k in range(3)])
        high, low = mixer.symbol([state + expected // 16, *contexts], 2 * grade, i // 2), 0
        if high >= direct:
            agrees = high == expected // 16
            slot = state + 16 + expected % 16 if agrees else high + 1
            low = mixer.symbol([slot, *(contexts + high + 1)], 2 * grade * agrees + 1, i // 2)
        path = 16 * high + low
        out.append(alphabet[paths.index(path)])
        history = (history << len(alphabet).bit_length()) | (paths.index(path) + 1)
        length = min(length + 1, 31) if path == expected else 0
        misses, match = (2 * misses + (path != expected)) % 4, match + (i > 0)
        place = hashed(4, history % 2 ** orders[3]) % 2**slot_bits
        candidate, latest[place] = latest.get(place, 0), i + 1
        if length < 15 and candidate != match:
            most = min(candidate, 31)
            common = next((n for n in range(most) if out[candidate - 1 - n] != out[i - n]), most)
            if common > length + 1:
                match, length = candidate, common
        if out[i] == terminator:
            if length <= i - start:
                match, length = start, 0
            history, start = 0, i + 1
    return bytes(out)


def test_strings_are_read_as_the_format_says():
    rng = np.random.default_rng(0)
    words = [bytes(64 + rng.geometric(0.15, size).astype("u1")) for size in rng.integers(2, 40, 60)]
    text = b"".join(words[a] + words[b] + b"\n" for a, b in rng.integers(60, size=(70, 2)))
    plan = StringsPlan(ord("\n"), 10, (6, 12, 18, 24), bytes(sorted(set(text))))
    coded = strings.write(plan, as_array(text))
    assert plain_strings(coded.payload, len(text)) == text
