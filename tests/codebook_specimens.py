"""Blocks for the codebook model: random plans, and what its search makes of each kind of data."""

import math
from functools import partial

import numpy as np

from rcode.encoder import routes
from rcode.encoder.codebook import matching, search
from rcode.encoder.profile import Profile
from rcode.encoder.summary import bytes_of, kind_of
from rcode.format import wire
from rcode.format.models.codebook import contexts, laws, tokens, writer
from rcode.format.models.codebook import plan as fields
from rcode_corpora import generators as make

DTYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")
FROZEN_PLANS = 16


def any_int32(rng, size=None):
    return rng.integers(-(2**31), 2**31, size) >> rng.integers(32, size=size)


def random_layout(rng, plan):
    """Returns the number of pixels and of steps."""
    lane_bits, most = rng.integers(7), 1000 // (len(plan) - 1)
    lanes, width = 1 << lane_bits, int(min(2 ** rng.uniform(0, 8), most))
    rows = max(min(int(lanes * 2 ** rng.uniform(-2, 2.5)), most // width), 1)
    pixels = max(rows * width - rng.integers(width) * rng.integers(2), width)
    pitch = rng.integers(rng.choice([2, 4, 2 * lanes, 4 * lanes]))
    pitch = min(pitch, (2**14 - width * lanes) // rows)
    pitch = max(pitch, (width + 2 + rng.integers(3)) * (rows > lanes)) | 1
    plan[0, [fields.LANE_BITS, fields.WIDTH, fields.PITCH]] = lane_bits, width, pitch
    plan[0, [fields.MORE_CHANNELS, fields.HEIGHT]] = len(plan) - 2, rng.integers(rows + 1)
    plan[0, [fields.PRECISION, fields.GROWTH]] = rng.integers(4, 12), rng.integers(7)
    plan[0, fields.OPENING_ROWS] = rng.choice([-1, 0, 1, 2, rows // 2, rows + 5])
    plan[0, [fields.IS_MARKED, fields.IS_LOGARITHMIC]] = rng.integers(2, size=2)
    return pixels, (rows - 1) * pitch // lanes + width


def random_place(rng, plan, channel, steps):
    lanes, channels = 1 << int(plan[0, fields.LANE_BITS]), len(plan) - 1
    while True:
        up, is_far = rng.integers(4) * rng.integers(2), rng.random() < 0.2
        left = rng.integers(-2 * channels, rng.choice([3, 3, steps + 32]) * channels)
        right, source = divmod(channel - left, channels)
        rows_up = up + is_far * (int(plan[0, fields.HEIGHT]) - 1)
        distance = rows_up * int(plan[0, fields.PITCH]) - right * lanes
        if lanes * (source >= channel) <= distance <= (steps + 32) * lanes:
            return 8 * left + 4 * is_far + up


def random_channel(rng, plan, channel, steps, scale):
    row = plan[channel + 1]
    for which in range(fields.SUMS):
        row[which] = taps = rng.choice([0, 1, 2, 3, fields.MAX_TAPS], p=[0.2, 0.3, 0.3, 0.18, 0.02])
        unit = 64 if which in (fields.SPREAD, fields.MEAN) else 1 << plan[0, fields.PRECISION]
        for tap in range(taps):
            at = fields.tap_at(which, tap)
            row[at] = random_place(rng, plan, channel, steps)
            row[at + 1] = unit * rng.normal(1, 0.4) / taps
    row[[fields.START, fields.CEILING]] = scale * rng.uniform(-0.5, 1.5, 2)
    sizes = dict.fromkeys((fields.SPREAD_START, fields.COUNTED, fields.GAIN_FLOOR), scale)
    sizes |= dict.fromkeys((fields.BIAS, fields.OPENING_BIAS), scale * rng.uniform(-0.3, 0.3))
    for field, size in (sizes | {fields.SIGNAL_WEIGHT: 1, fields.LEVEL_WEIGHT: 1}).items():
        row[field] = fields.field_of(size * rng.uniform(0, 2) * (rng.random() < 0.8), 8)
    row[[fields.SPREAD_RATE, fields.MEAN_RATE]] = rng.integers(1025, size=2)
    row[fields.GAIN_RATE] = rng.integers(1025) * rng.integers(2)


def random_contexts(rng, channels):
    """Laws that have nothing to do with the values, so that many of those escape."""
    table, stored = np.zeros((channels, contexts.ROW), np.int32), b""
    for row in table:
        row[contexts.SHIFT] = shift = rng.integers(3)
        row[contexts.COUNT] = count = rng.integers(contexts.CONTEXTS) + 1
        row[contexts.FIRST] = rng.integers((contexts.BINS >> shift) - count + 1)
        row[:count] = rng.integers(laws.LAWS, size=count)
        row[contexts.MARKER_SLOTS :][:8] = rng.choice([1, 4095, *rng.integers(1, 4096, 6)], 8)
        for context in rng.integers(count, size=rng.integers(3)):
            used = rng.choice([0, 1, 5, 140, tokens.TOKENS])
            sizes = rng.multinomial(4095, rng.dirichlet(np.ones(used + 1)))[:used]
            row[context] = laws.LAWS + len(stored)
            stored += wire.varint(int(used), *sizes.tolist())
    return table, np.frombuffer(bytearray(stored), np.uint8)


def random_block(seed):
    """Values, and what codes them under a random plan. One plan in four has floats overflow."""
    rng, dtype = np.random.default_rng(seed), np.dtype(DTYPES[seed % len(DTYPES)])
    channels = rng.choice([1, 1, 1, 2, 3, 5, fields.MAX_CHANNELS])
    plan = np.zeros((channels + 1, fields.ROW), np.int32)
    pixels, steps = random_layout(rng, plan)
    scale = 2 ** rng.uniform(-2, min(8 * dtype.itemsize - 2, 29))
    for channel in range(channels):
        random_channel(rng, plan, channel, steps, scale)
    if rng.random() < 0.25:
        wild = plan[1:, fields.SUMS : fields.FIELDS], plan[1:, fields.FIELDS + 1 :: 2]
        for numbers in (*wild, plan[0, fields.GROWTH :][:1], plan[0, fields.PRECISION :][:1]):
            chosen = rng.random(numbers.shape) < 0.4
            numbers[chosen] = any_int32(rng, chosen.sum())

    size = pixels * channels
    origin, marker, flip = (rng.choice([0, -1, any_int32(rng)]) for _ in range(3))
    numbers = rng.poisson(scale * rng.gamma(4, 0.25, size))
    numbers = np.where(rng.random(size) < 0.02, any_int32(rng, size), numbers)
    values = ((numbers + origin) ^ flip).astype(np.int32).astype(dtype)
    if plan[0, fields.IS_MARKED]:
        values[rng.random(size) < rng.random()] = values[0]
        marker = ((values[:1].astype(np.int32) ^ flip) - origin).astype(np.int32)[0]
    plan[0, [fields.ORIGIN, fields.MARKER, fields.FLIP]] = origin, marker, flip
    return values, partial(by_plan, plan, random_contexts(rng, channels) if seed % 3 else None)


def by_plan(plan, laws_given, values):
    found = writer.numbers_and_bins(plan, bytes_of(values), kind_of(values))
    table, stored = (
        laws_given or matching.match(plan, *found, values.size, 0.0, matching.costs())[:2]
    )
    return writer.write(plan, table, stored, *found)


def random_shape(rng):
    sides = np.exp(rng.uniform(0, math.log(601), rng.integers(1, 6))).astype(int)
    while sides.prod() > 100_000:
        sides[rng.choice(np.flatnonzero(sides > 1))] //= 2
    return tuple(sides.tolist())


def random_array(rng, shape=None):
    """Integers that fit int32 once viewed as signed, of a kind that steers the search somewhere."""
    shape, dtype = shape or random_shape(rng), rng.choice(DTYPES)
    scale, axis = 2 ** rng.uniform(-6, rng.choice([4, 10, 31])), rng.integers(len(shape))
    along = tuple(side if each == axis else 1 for each, side in enumerate(shape))
    match rng.integers(7):
        case 0:
            values = rng.poisson(scale, shape)
        case 1:
            values = rng.poisson(scale * rng.lognormal(0, 2, along), shape)
        case 2:
            values = rng.normal(0, scale, shape).cumsum(axis)
        case 3:
            values = rng.gamma(2, scale, shape[1:]) + rng.poisson(2, shape)
        case 4:
            values = rng.choice(any_int32(rng, rng.integers(1, 5)), shape)
        case 5:
            values = np.arange(math.prod(shape)).reshape(shape) * scale
        case _:
            values = any_int32(rng, shape)
    edges = [0, 0, 0, -1, 255, 2**16 - 1, 2**31 - 1, -(2**31), any_int32(rng)]
    values = values.astype(np.int64) * rng.choice([1, 1, 1, -1]) + rng.choice(edges)
    if rng.random() < 0.4:  # a marker: scattered, or in whole slabs
        is_marked = rng.random(shape if rng.random() < 0.5 else along) < rng.choice(
            [0.01, 0.5, 0.98]
        )
        values = np.where(is_marked, rng.choice(edges), values)
    return np.ascontiguousarray(values.astype(np.int32), dtype)


def by_search(values):
    return search.encode(Profile(values), routes.DEFAULT)


def of_codebook(by_model):
    for seed in range(FROZEN_PLANS):
        values, encode = random_block(seed)
        yield f"codebook-plan-{seed}", values, partial(by_model, encode)
    grey, noise = make.camera(768) // 4, make.poisson(768 * 8, mean=1)
    scene = make.poisson(768, mean=900).reshape(grey.shape) * 7
    for name, values in {
        "colour": grey[..., None] + noise[: 768 * 3].reshape(*grey.shape, 3),
        "frames": np.tile(scene, (1, 2)) + noise.reshape(4, len(grey), -1),
        "long-rows": make.waveform(1100) + noise[:2200].reshape(2, -1),
        "marker": np.where(make.mask(2500, seed=1), -1, make.detector_frame(2500)),
        "flipped": 255 - make.poisson(1000, mean=0.5),
        "symbols": np.array([0, 1, 5], "u1")[make.poisson(2000) % 3],
        "table": make.bulk_reads(800),
        "all-lanes": make.camera(20_000),
    }.items():
        yield f"codebook-{name}", values, partial(by_model, by_search)
