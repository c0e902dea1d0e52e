"""The codebook model against its page, docs/format/codebook.md, and against the papers."""

import hashlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from scipy import stats

import codebook_reference as reference
import rcode
import specimens
from blocks import checked, described
from codebook_specimens import random_block
from rcode import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Model
from rcode.format.models.codebook import laws
from rcode.theory import papers

PAGE = Path(__file__).parents[2] / "docs" / "format" / "codebook.md"
SLOTS, ESCAPE = 4096, 255
# Each symbol's least number, and then 2³².
FIRSTS = np.array([k if k < 128 else (4 + k % 4) << (k // 4 - 27) for k in range(229)])
TOTALS, DEGREES = (
    np.array([0, 0.5, 1.25, 2.5, 5, 10, 24, 100]),
    np.array([1, 2, 3, 4, 6, 10, 20, 100]),
)
STEP, SHAPE = np.divmod(np.arange(2560), 8)
MAGNITUDES = (17 + 2 * (STEP % 8)) * 2.0 ** (STEP // 8 - 14)


def test_the_digest_is_the_pages():
    digest = hashlib.sha256(laws.codebook().astype("<u2").tobytes()).hexdigest()
    assert f"\n    {digest}\n" in PAGE.read_text(encoding="utf-8")


def assert_rounded(sizes, masses):
    """As the page rounds. A mass within a thousandth of a slot of a tie may go either way."""
    assert sizes.sum() == SLOTS
    assert not sizes[228:ESCAPE].any()
    slots, own = SLOTS * masses, sizes[: len(masses)]
    low, high = (
        np.where(m < 0.25, 0, np.maximum(m.round(), 1)) for m in (slots - 1e-3, slots + 1e-3)
    )
    (off,) = np.nonzero((own < low) | (own > high))
    assert len(off) <= 1
    assert (high[off] >= low.max()).all()  # a largest one makes up the sum
    if len(masses) == 228 and own.any():
        assert abs(sizes[ESCAPE] - max(SLOTS - slots[own > 0].sum(), 1)) < 0.51


def test_every_law_for_counts_is_scipys_negative_binomial():
    shapes = (TOTALS[SHAPE] + 0.5)[:, None]
    weights = shapes / MAGNITUDES[:, None]
    masses = np.diff(stats.nbinom.cdf(FIRSTS - 1, shapes, weights / (weights + 1)))
    for sizes, expected in zip(laws.codebook()[:2560], masses, strict=True):
        if SLOTS * expected[128:].sum() < 0.2:
            assert_rounded(sizes, expected)
        else:  # the page allows for quadrature
            errors = np.sort(abs(sizes[:228] / SLOTS - expected))
            assert (errors[-2:] < [0.011, 0.025]).all()  # the last makes up the sum
            assert (abs(sizes[:128] - SLOTS * expected[:128]) > 0.75).sum() <= 1


def test_every_law_for_residuals_is_scipys_t():
    law = stats.t(DEGREES[SHAPE, None], SHAPE[:, None] % 2 / 4, MAGNITUDES[:, None])
    # The numbers below n are the residuals from −⌊(n − 1)/2⌋ to ⌊n/2⌋.
    masses = np.diff(law.cdf(FIRSTS // 2 + 0.5) - law.cdf(-((FIRSTS - 1) // 2) - 0.5))
    for sizes, expected in zip(laws.codebook()[2560:], masses, strict=True):
        assert_rounded(sizes, expected)


@pytest.mark.parametrize("shape", range(8))
def test_the_laws_are_the_papers_predictions(shape):
    for step in np.random.default_rng(shape).integers(50, 104, 2):
        law = 8 * step + shape
        size, total, centre = MAGNITUDES[law], TOTALS[shape], shape % 2 / 4
        counts = [papers.poisson_predictive(x, (total + 0.5) / size, total) for x in range(128)]
        assert_rounded(laws.codebook()[law], np.array(counts))
        middles = (x - centre for k in range(8) for x in (-k, k + 1))
        bins = [papers.student_bin(x - 0.5, x + 0.5, DEGREES[shape], size**2) for x in middles]
        assert_rounded(laws.codebook()[2560 + law], np.array(bins))


@pytest.mark.parametrize("name", [*specimens.frozen("*codebook*")])
def test_the_plain_decoder_reads_the_frozen_files(name):
    with mock.patch.object(catalog, "decode", wraps=catalog.decode) as decode:
        specimens.digest((specimens.FROZEN / f"{name}.rcd").read_bytes())
    ((model, payload, out),) = (call.args for call in decode.call_args_list)
    assert model == Model.CODEBOOK
    assert reference.decode(payload, out.size, out.dtype).tobytes() == out.tobytes()


def test_the_frozen_files_use_every_field():
    layouts, channels, dtypes = [], [], set()
    for blob in specimens.frozen("codebook-*").values():
        (block,), array = rcode.info(blob).blocks, rcode.decompress(blob)
        fields = reference.Fields(blob[-block.payload_bytes + 1 :])
        layouts.append(fields.row(13))
        channels.append(fields.row(16))
        dtypes.add(array.dtype)
    assert np.any(layouts, axis=0).all()
    assert np.any(channels, axis=0).all()
    assert {layout[0] for layout in layouts} == set(range(7))
    assert len(dtypes) == 8


@pytest.mark.parametrize("first", range(100, 580, 60))
def test_writer_reader_and_plain_decoder_agree_on_random_plans(first):
    for seed in range(first, first + 60):
        values, encode = random_block(seed)
        coded = checked(encode(values), values)
        if seed % 7 == 0:
            restored = reference.decode(coded.payload, values.size, values.dtype)
            np.testing.assert_array_equal(restored, values, f"seed {seed}")


def test_a_block_names_its_laws():
    found = {described(encode(values)) for values, encode in map(random_block, range(16))}
    assert (
        "codebook (Jeffreys: negative binomial and Student's t; stored laws, with a marker)"
        in found
    )


def signed(*numbers):
    return wire.varint(*(2 * n if n >= 0 else -2 * n - 1 for n in numbers))


def row(given):
    return wire.varint(sum(1 << k for k in given)) + signed(*map(given.get, sorted(given)))


def payload(layout=(), channel=(), taps=(), contexts=None, escapes=None, states=None, words=b""):
    """Twelve values that all escape from a stored law with no other symbol, which takes no bits."""
    layout, channel = {1: 12, 2: 1} | dict(layout), {10: 32 * 1 + 31} | dict(channel)
    channels, lanes = layout.get(6, 0) + 1, 1 << layout.get(0, 0) % 8
    contexts = contexts or wire.varint(0, 0) + signed(5120) + wire.varint(0)
    escapes = bytes(range(12)) if escapes is None else escapes
    plan = row(layout) + (row(channel) + signed(*taps)) * channels + contexts * channels
    coder = np.array(states or [2**16] * lanes, "<u4").tobytes() + words
    return b"\4" + plan + wire.varint(len(escapes)) + escapes + coder


def read(data, size=12, dtype="u1"):
    catalog.decode(Model.CODEBOOK, memoryview(data), out := np.empty(size, dtype))
    return out.tolist()


def with_laws(first=0, count=1, shift=0, last=5120):
    """The signal is in the first context, so the laws of the others are never used."""
    others = signed(*[0, 0] * (count - 2), last - 5120) + b"\0" * (last == 5120)
    start = wire.varint(first, 3 * (count - 1) + shift) + signed(5120) + b"\0"
    return {"contexts": start + others * (count > 1)}


def with_stored(*sizes):
    start = wire.varint(0, 3) + signed(5120, 0, 0)
    return {"contexts": start + wire.varint(len(sizes), *sizes)}


def with_flags(last):
    """A set flag has one slot where it is used. This state has room for twelve that are not set."""
    state = 2**16
    for _ in range(12):
        state = ((state // 4095) << 12) + state % 4095 + 1
    contexts = with_laws()["contexts"] + wire.varint(*[0] * 7, last - 1)
    return {"layout": {9: 1, 10: 99}, "contexts": contexts, "states": [state]}


def with_tap(left, **layout):
    return {"channel": {0: 1}, "taps": (8 * left, 1), **layout}


def with_escape(last):
    return {"escapes": bytes(range(11)) + last}


# For each rule, a payload that just keeps it and one that just breaks it.
RULES = {
    "most lanes": ({"layout": {0: 6}}, {"layout": {0: 7}}),
    "least lanes": ({"layout": {0: 0}}, {"layout": {0: -8}}),
    "most width": ({"layout": {1: 12}}, {"layout": {1: 13}}),
    "least width": ({"layout": {1: 1, 2: 3}}, {"layout": {1: 0, 2: 3}}),
    "odd pitch": ({"layout": {2: 3}}, {"layout": {2: 2}}),
    "positive pitch": ({"layout": {2: 1}}, {"layout": {2: -1}}),
    "room between rows": ({"layout": {1: 3, 2: 5}}, {"layout": {1: 4, 2: 5}}),
    "most pitch": ({"layout": {2: 16431}}, {"layout": {2: 16433}}),
    "most steps": ({"layout": {1: 6, 2: 16425}}, {"layout": {1: 6, 2: 16427}}),
    "whole pixels": ({"layout": {1: 2, 6: 5}}, {"layout": {1: 2, 6: 4}}),
    "least channels": ({"layout": {6: 0}}, {"layout": {6: -1}}),
    "layout fields": ({"layout": {12: 0}}, {"layout": {13: 0}}),
    "channel fields": ({"channel": {15: 0}}, {"channel": {16: 0}}),
    "most taps": tuple({"channel": {0: n}, "taps": (8, 1) * n} for n in (32, 33)),
    "least taps": ({"channel": {3: 0}}, {"channel": {3: -1}}),
    "least distance": (with_tap(1), with_tap(0)),
    "most distance": (with_tap(44), with_tap(45)),
    "later channel": tuple(with_tap(left, layout={1: 6, 6: 1}) for left in (1, -1)),
    "most contexts": (with_laws(count=32), with_laws(count=33)),
    "last bin": (with_laws(38, 2, 2), with_laws(39, 2, 2)),
    "last law": (with_laws(count=2, last=5119), with_laws(count=2, last=5121)),
    "first law": (with_laws(count=2, last=0), with_laws(count=2, last=-1)),
    "stored symbols": (with_stored(*[1] * 228), with_stored(*[1] * 229)),
    "stored slots": (with_stored(4000, 95), with_stored(4000, 96)),
    "flag slots": (with_flags(4095), with_flags(4096)),
    "varint's size": (with_escape(b"\x8b\x80\x80\x80\0"), with_escape(b"\x8b\x80\x80\x80\x80\0")),
    "varint's value": (with_escape(b"\x8b\x80\x80\x80\x0f"), with_escape(b"\x8b\x80\x80\x80\x10")),
    "missing escape": ({}, with_escape(b"")),
    "unused escape": ({}, with_escape(b"\x0b\0")),
    "least state": ({}, {"states": [1], "words": bytes(2)}),
    "last state": ({}, {"states": [2**16 + 1]}),
    "idle lane's state": ({"layout": {0: 1}}, {"layout": {0: 1}, "states": [2**16, 2**17]}),
    "unused word": ({}, {"words": bytes(2)}),
    "half a word": ({}, {"words": bytes(1)}),
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_is_held_to_its_limit(rule):
    kept, broken = (payload(**changes) for changes in RULES[rule])
    assert read(kept) == reference.decode(kept, 12, "u1").tolist() == list(range(12))
    with pytest.raises(FormatError, match="damaged"):
        read(broken)


def test_a_pixel_has_at_most_sixteen_channels():
    assert read(payload({1: 1, 6: 15}, escapes=bytes(16)), 16) == [0] * 16
    with pytest.raises(FormatError):
        read(payload({1: 1, 6: 16}, escapes=bytes(17)), 17)


@pytest.mark.parametrize("dtype", ["?", "f4", "c16", "S3"])
def test_only_integers_are_read(dtype):
    with pytest.raises(FormatError):
        read(payload(), dtype=dtype)


def test_every_cut_is_refused():
    values, encode = random_block(1)
    whole = encode(values).payload
    for length in range(len(whole)):
        with pytest.raises(FormatError):
            read(whole[:length], values.size, values.dtype)
