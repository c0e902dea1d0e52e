"""The layout's filters against plain readings of their page, and its limits."""

import itertools

import numpy as np
import pytest

import rcode
from blocks import as_array
from rcode.format import catalog
from rcode.format.catalog import Coded, Model
from rcode.format.models import stored
from rcode.format.transforms import layout
from rcode.format.transforms.layout import filters, steps
from rcode.format.transforms.layout.steps import PackingStep, StepKind
from rcode.format.transforms.layout.table import Placement, Table

RNG = np.random.default_rng(0)
BYTE = np.dtype("u1")


def check(rule, plain, packed, corrections=b""):
    plain = as_array(plain.tobytes())
    assert rule.pack(plain, corrections).tobytes() == bytes(packed)
    found, found_corrections = rule.unpack(as_array(bytes(packed)))
    assert (found.tobytes(), found_corrections) == (plain.tobytes(), corrections)


@pytest.mark.parametrize(("item", "span"), [(2, 10), (4, 11), (8, 16), (3, 3)])
def test_shuffle(item, span):
    plain, whole = RNG.integers(0, 256, (3, span), BYTE), span // item * item
    packed = [
        [*itertools.chain(*(unit[at:whole:item] for at in range(item))), *unit[whole:]]
        for unit in plain
    ]
    check(filters.Shuffle(item, span), plain, list(itertools.chain(*packed)))


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", ">u4", "<u8"])
def test_predictor(dtype):
    plain = np.frombuffer(RNG.bytes(30 * np.dtype(dtype).itemsize), dtype).reshape(2, 5, 3)
    packed = np.diff(plain, axis=1, prepend=np.zeros((2, 1, 3), dtype)).astype(dtype)
    check(filters.RowDifferences(plain.itemsize, ">" in dtype, 3, 5), plain, packed.tobytes())


@pytest.mark.parametrize("pixel", [1, 3, 8])
def test_png_filters(pixel):
    images, types, packed = RNG.integers(0, 256, (2, 10, 24), BYTE), bytes([4, 3, 2, 1, 0] * 4), []
    for kind, (image, y) in zip(types, itertools.product(images.tolist(), range(10)), strict=True):
        packed.append(kind)
        for x, byte in enumerate(image[y]):
            a, b, c = (
                image[row][at] if min(row, at) >= 0 else 0
                for row, at in [(y, x - pixel), (y - 1, x), (y - 1, x - pixel)]
            )
            nearest = sorted((a, b, c), key=lambda guess, goal=a + b - c: abs(goal - guess))[0]
            packed.append((byte - [0, a, b, (a + b) // 2, nearest][kind]) % 256)
    check(filters.PngFilters(pixel, 24, 10), images, packed, types)


@pytest.mark.parametrize("bits", [1, 2, 7, 12, 17, 24, 31, 32])
@pytest.mark.parametrize("is_signed", [0, 1])
def test_packed_samples(bits, is_signed):
    is_signed &= bits > 1
    rule = filters.PackedSamples(bits, 5, is_signed)
    samples = RNG.integers(0, 2**bits, (3, 5)) - is_signed * 2 ** (bits - 1)
    texts = ("".join(f"{sample % 2**bits:0{bits}b}" for sample in row) for row in samples.tolist())
    padding = "1" * (-5 * bits % 8)
    packed = b"".join(int(text + padding, 2).to_bytes(rule.units[1]) for text in texts)
    check(
        rule, samples.astype(rule.dtype), packed, bytes([2 ** len(padding) - 1] * 3 * bool(padding))
    )


def test_little_endian_samples():
    check(
        filters.PackedSamples(24, 1, 1, 1), np.array([-2, 0x010203], "<i4"), b"\xfe\xff\xff\3\2\1"
    )
    check(filters.PackedSamples(1, 8, 0, 1), np.array([1, 1, 0, 0, 0, 0, 0, 0], BYTE), b"\3")


def test_tiles():
    # 1 2 3 a
    # 4 5 6 b
    # 7 8 9 c
    # d e f g
    check(filters.Tiles(1, (3, 3), (2, 2)), as_array(b"123456789defgabc"), b"12453a6b78de9cfg")


def decoded(size, table, *parts):
    coded = layout.write(table, "", [stored.write(as_array(part)) for part in parts], stored.write)
    catalog.decode(coded.model, memoryview(coded.payload), out := np.empty(size, BYTE))
    return out.tobytes()


def test_parts_copies_steps_and_the_rest_fill_a_block():
    step = steps.of_filter(filters.Shuffle(2, 4), (0, 4), [(7, 9), (0, 2)], b"")
    part = Placement(np.dtype(">u2"), (1,), [(3, 5), (11, 13)])
    assert decoded(9, Table(4, [step], [part]), b"BA", b"-+=xy") == b"yB-AB+=xA"


SHUFFLE = steps.of_filter(filters.Shuffle(2, 4), (0, 4), [(0, 4)], b"")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (Table(0, [], [Placement(BYTE, (2,), [(0, 2), (1, 3)])]), "overlap"),
        (Table(0, [], [Placement(BYTE, (2,), [(3, 5)])]), "outside"),
        (Table(0, [], [Placement(BYTE, (2,), [(-1, 1)])]), "outside"),
        (Table(0, [], [Placement(BYTE, (2,), [(0, 3)])]), "does not fit"),
        (Table(3, [SHUFFLE], []), "does not fit its steps"),
        (Table(4 * 2**14 + 1, [SHUFFLE], []), "over the limit"),
        (Table(4, [SHUFFLE._replace(parameters=(0, 4))], []), "out of range"),
        (Table(4, [SHUFFLE._replace(parameters=(2,))], []), "number of parameters"),
        (Table(4, [SHUFFLE._replace(kind=99)], []), "upgrade"),
        (Table(4, [PackingStep(StepKind.DEFLATE, (1,), (0, 4), [(0, 4)])], []), "too far"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) else "",
)
def test_a_table_that_breaks_a_rule_is_refused(table, words):
    with pytest.raises(rcode.FormatError, match=words):
        decoded(4, table, bytes(4))


def test_a_layout_is_no_part_of_another_model():
    inner = layout.write(Table(0, [], []), "", [Coded(Model.STORED, bytes(4))], stored.write)
    outer = layout.write(Table(0, [], []), "", [inner], stored.write)
    with pytest.raises(rcode.FormatError, match="within another"):
        catalog.decode(outer.model, memoryview(outer.payload), np.empty(4, BYTE))


@pytest.mark.parametrize("order", ["00 02 01 02", "01 03", "00 00 00 03"])
def test_the_pieces_of_a_reordered_frame_must_make_up_a_file(order):
    field = bytes.fromhex(order)
    with pytest.raises(rcode.FormatError, match="do not make up a file"):
        rcode.decompress(bytes.fromhex("c19d01c1") + bytes([len(field)]) + field)
