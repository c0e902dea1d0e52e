"""Model 18 against a plain decoder that is written from its page, and against exact counts."""

import bisect
import itertools
import math

import numpy as np
import pytest

import rcode
from rcode.format import wire
from rcode.format.models import subsets
from rcode.format.models.subsets import SubsetPlan
from rcode_corpora import generators

SLOTS = 2**26
WORDS = [[word for word in range(2**16) if word.bit_count() == ones] for ones in range(17)]


class PlainCoder:
    def __init__(self, data):
        size = len(data) if len(data) <= 8 else (len(data) - 1) % 4 + 5
        self.state = int.from_bytes(data[:size], "little")
        self.words = np.frombuffer(data[size:], "<u4").tolist()

    def take(self, sizes, counts):
        """Group g has counts[g] symbols of sizes[g] slots. Returns a group and a place in it."""
        starts = [0, *itertools.accumulate(map(int.__mul__, sizes, counts))]
        group = bisect.bisect_right(starts, self.state % SLOTS) - 1
        place, offset = divmod(self.state % SLOTS - starts[group], sizes[group])
        self.state = sizes[group] * (self.state >> 26) + offset
        if self.state < 2**31 and self.words:
            self.state = (self.state << 32) | self.words.pop(0)
        return group, place

    def uniform(self, count):
        return self.take([SLOTS // count], [count])[1]


def plain_word(coder, rarer, left):
    if not rarer:
        return 0
    if left == 16:
        return WORDS[rarer][coder.uniform(len(WORDS[rarer]))]
    share = np.float32(rarer) * (np.float32(1) / np.float32(left))
    octave, step = divmod(min((0x3F07FFFF - int(share.view("i4"))) >> 20, 160) + 7, 8)
    one, whole, counts = 15 - step, 16 << octave, list(map(len, WORDS))
    chances = [one**k * (whole - one) ** (16 - k) for k in range(17)]
    sizes = [max((SLOTS - 2**16) * chance // whole**16, 1) for chance in chances]
    sizes[0] = SLOTS - sum(map(int.__mul__, sizes[1:], counts[1:]))
    ones, place = coder.take(sizes, counts)
    return WORDS[ones][place]


def plain_decode(payload, size):
    reader = wire.Reader(payload)
    line, flags = divmod(reader.varint(), 8)
    line, columns = 16 * (line + 1), reader.varint() if flags & 4 else 1
    coder, bits = PlainCoder(bytes(reader.rest())), []
    total = columns * -(-size // columns // 16) * 16
    raw_bits = max((min(line, total) // 2).bit_length() - 3, 0)
    weights = [1] * 2 * (((min(line, total) // 2) >> raw_bits) + 4 * raw_bits + 1)
    while length := min(line, total - len(bits)):
        unit = SLOTS // sum(weights)
        symbol, _ = coder.take([weight * unit for weight in weights], [1] * len(weights))
        weights[symbol] += 2
        if sum(weights) >= 4096:
            weights = [(weight >> 1) | 1 for weight in weights]
        raw_bits = max(symbol // 8 - 1, 0)
        rarer = ((symbol // 2 - 4 * raw_bits) << raw_bits) + coder.uniform(2**raw_bits)
        ones = length - rarer if symbol % 2 else rarer
        for left in range(length, 0, -16):
            word = plain_word(coder, min(ones, left - ones), left) ^ (0xFFFF * (2 * ones > left))
            bits += [(word >> place) & 1 for place in range(16)]
            ones -= word.bit_count()
    assert (coder.state, coder.words) == (0, [])
    back = (total, 1, line)[flags % 4]
    for place in range(back, total):
        bits[place] ^= bits[place - back]
    return np.array(bits, bool).reshape(columns, -1)[:, : size // columns].T.ravel()


@pytest.mark.parametrize("seed", range(40))
def test_both_decoders_restore_any_plan(seed):
    rng = np.random.default_rng(seed)
    height, width = int(rng.choice([16, 17, 50])), int(rng.choice([1, 5, 32, 71]))
    if not seed:
        height = 40_000 // width  # enough lines for the weights to halve
    rates = rng.choice([0, 0.002, 0.1, 0.5, 0.97, 1], (height, 1) if seed % 2 else 1)
    values = rng.random((height, width)) < rates
    line = int(rng.choice([1, 2, 7, 1000])) if seed else 1
    payload = subsets.write(SubsetPlan(width * (seed % 4 > 1), line, seed % 3), values).payload
    subsets.read(memoryview(payload), out := np.empty_like(values))
    assert np.array_equal(out, values)
    assert np.array_equal(plain_decode(payload, values.size), values.ravel())


@pytest.mark.parametrize("rate", [0.0002, 0.01, 0.2, 0.5, 0.999])
def test_independent_bits_cost_their_subset_and_a_few_bytes(rate):
    values = generators.bernoulli(2**16, p=rate)
    (block,) = rcode.info(rcode.compress(values)).blocks
    assert block.payload_bytes < math.log2(math.comb(2**16, int(values.sum()))) / 8 + 16


@pytest.mark.parametrize("axis", [0, 1])
def test_rates_of_rows_or_of_columns_are_used(axis):
    rng = np.random.default_rng(0)
    rates = rng.beta(0.3, 2, (256, 1))
    values = np.moveaxis(rng.random((256, 256)) < rates, 0, axis).copy()
    exact_bits = sum(math.log2(math.comb(256, int(ones))) for ones in values.sum(1 - axis))
    (block,) = rcode.info(rcode.compress(values)).blocks
    assert block.description == f"subsets ({('rows', 'columns')[axis]})"
    assert 8 * block.payload_bytes < exact_bits + 256 * 8


@pytest.mark.parametrize("make", [generators.mask, generators.scan, generators.genotypes])
def test_shapes_and_copies_go_to_slower_models(make):
    values = make(2**16)
    plain = min(len(subsets.write(SubsetPlan(0, 16, flips), values).payload) for flips in range(3))
    assert len(rcode.compress(values)) < 0.8 * plain
