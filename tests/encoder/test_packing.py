"""Packed streams from real writers come back to the bit, and their corrections are small."""

import contextlib
import random
import shutil
import sys
import zlib

import imagecodecs
import numpy as np
import pytest

import packed
from packed import WRITERS, by_zlib, byte_offset, cost, deflate_cost, pieces_of, repacked, unpacked
from rcode import FormatError
from rcode.encoder.packing import unpack
from rcode.format.packing import Packing, pack

DEFLATE, LZW, PACKBITS, BYTE_OFFSET = Packing
PLAINS = [make(150_000) for make in (packed.table, packed.image, packed.labels, packed.mixture)]
MIXTURE = PLAINS[-1]


@pytest.mark.parametrize("level", range(10))
def test_zlib_costs_under_a_hundredth_at_every_level(level):
    for plain in PLAINS:
        assert deflate_cost(by_zlib(plain, level), plain) < 0.01


@pytest.mark.parametrize("seed", range(40))
def test_zlib_costs_under_a_hundredth_with_any_settings(seed):
    chance = random.Random(seed)
    flushes = (zlib.Z_NO_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH, zlib.Z_PARTIAL_FLUSH)
    settings = {
        "level": chance.randint(1, 9),
        "window": chance.choice((15, chance.randint(9, 15))),
        "memory": chance.randint(1, 9),
        "strategy": chance.choice((0, chance.randint(1, 4))),
        "flush": chance.choice(flushes),
        "step": chance.choice((3000, 40_000)),
    }
    plain = chance.choice(PLAINS)
    assert deflate_cost(by_zlib(plain, **settings), plain) < 0.01, settings


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gzip"), reason="needs GNU gzip")
@pytest.mark.parametrize(
    ("option", "most"), [(1, 0.01), (3, 0.01), (6, 0.01), (9, 0.01), ("-rsyncable", 0.016)]
)
def test_gnu_gzip_costs_little(option, most):
    """--rsyncable ends a block of labels every 100 packed bytes, and each end must be recorded."""
    for plain in PLAINS:
        assert deflate_cost(packed.by_gzip(plain, option), plain) < most


@pytest.mark.parametrize("level", range(1, 10))
@pytest.mark.parametrize("writer", [packed.by_zlib_ng, packed.by_libdeflate])
def test_zlib_ng_and_libdeflate_cost_little(writer, level):
    for plain in PLAINS:
        assert deflate_cost(writer(plain, level), plain) < 0.01


def test_optimal_parses_round_trip():
    plain = packed.mixture(40_000)
    assert deflate_cost(packed.by_libdeflate(plain, 12), plain) < 0.15
    assert deflate_cost(bytes(imagecodecs.zopfli_encode(plain, 1))[2:-4], plain) < 0.15


@pytest.mark.parametrize("size", [200, 8192])
def test_small_streams_share_their_corrections(size):
    streams = [by_zlib(MIXTURE[at : at + size]) for at in range(0, len(MIXTURE), size)]
    assert cost(DEFLATE, streams, MIXTURE) < 0.01


@pytest.mark.parametrize("plain", [b"", b"a", b"aaaa", bytes(259), bytes(70_000)], ids=len)
def test_the_least_streams_round_trip(plain):
    for level in (0, 1, 6):
        assert deflate_cost(by_zlib(plain, level), plain) <= 1.5


@pytest.mark.parametrize(
    "stream",
    [by_zlib(MIXTURE), by_zlib(MIXTURE, 1, memory=1), packed.by_zlib_ng(MIXTURE, 1)],
    ids=["usual", "small blocks", "one block"],
)
@pytest.mark.parametrize(("most_plain", "most_packed"), [(50_001, 2**30), (2**20, 40_000)])
def test_pieces_are_rebuilt_alone(stream, most_plain, most_packed):
    pieces = list(pieces_of(stream + b"trailer", most_plain, most_packed))
    assert len(pieces) > 1
    assert all(piece.plain_sizes[0] <= most_plain for piece in pieces)
    assert b"".join(piece.plain[piece.history :].tobytes() for piece in pieces) == MIXTURE
    assert b"".join(repacked(DEFLATE, piece, piece.corrections()) for piece in pieces) == stream


def test_a_cut_stream_keeps_its_sound_pieces():
    stream = by_zlib(PLAINS[0])[:30_000]
    rebuilt = b"".join(repacked(DEFLATE, p, p.corrections()) for p in pieces_of(stream, 50_000))
    assert stream.startswith(rebuilt)
    assert len(rebuilt) > len(stream) - 8


def test_a_damaged_stream_leaves_the_others_of_its_batch():
    sound = by_zlib(MIXTURE[:5000])
    found = unpacked(DEFLATE, [sound + b"more", sound[:-9], b"", b"\xff" * 9, sound])
    assert found.packed_sizes.tolist() == [len(sound), 0, 0, 0, len(sound)]
    assert found.plain.tobytes() == 2 * MIXTURE[:5000]
    assert repacked(DEFLATE, found, found.corrections()) == 2 * sound


@pytest.mark.parametrize("method", Packing)
def test_streams_past_the_limit_are_declined(method):
    stream = WRITERS[method](bytes(4000))
    assert unpacked(method, [stream] * 4, 9000).plain_sizes.tolist() == [4000, 4000, 0, 0]
    nothing = unpacked(method, [stream], 3999)
    assert repacked(method, nothing, nothing.corrections()) == b""


@pytest.mark.parametrize(("method", "name"), [(LZW, "tiff_lzw"), (PACKBITS, "packbits")])
def test_tiff_packings_cost_little(method, name):
    for plain in PLAINS:
        assert cost(method, [WRITERS[method](plain)], plain) < 0.01
        assert cost(method, packed.by_libtiff(plain, name), plain) < 0.01


@pytest.mark.parametrize("method", Packing)
def test_a_batch_may_be_empty(method):
    nothing = unpack(method, b"", [], [], 0)
    assert repacked(method, nothing, nothing.corrections()) == b""


def test_the_example_of_the_tiff_specification_round_trips():
    stream = bytes.fromhex("FEAA 0280002A FDAA 0380002A22 F7AA")
    plain = bytes.fromhex("AAAAAA 80002A AAAAAAAA 80002A22" + "AA" * 10)
    assert cost(PACKBITS, [stream], plain) < 0.5


def test_lzw_that_is_not_greedy_has_no_corrections():
    bits = "".join(f"{code:09b}" for code in (256, 7, 7, 7, 7, 257)) + "00"
    found = unpacked(LZW, [int(bits, 2).to_bytes(7)])
    assert found.plain.tolist() == [7] * 4
    assert found.corrections() is None


@pytest.mark.parametrize(
    "values",
    [
        [0, 127, 0, -127, 1, -127, 32640, -128, -1, 2**31 - 2],
        [5, -(2**31), 2**31 - 1, -(2**31), 0],
        [5, 2**32 - 1, 0, 2**31],
    ],
)
def test_byte_offset_round_trips(values):
    plain = np.array(values).astype("<i4").tobytes()
    assert cost(BYTE_OFFSET, [byte_offset(values)] * 2, plain * 2) < 0.05


@pytest.mark.parametrize("method", Packing)
def test_whatever_is_unpacked_comes_back_and_damage_is_refused(method):
    chance, accepted = random.Random(method), 0
    stream = WRITERS[method](packed.mixture(2000))
    for _ in range(300):
        changed = bytearray(stream)
        changed[chance.randrange(len(stream))] ^= 1 << chance.randrange(8)
        found = unpack(method, changed, [0], [len(changed)], 2**16)
        if (corrections := found.corrections()) is None or not found.packed_sizes[0]:
            continue
        accepted += 1
        assert repacked(method, found, corrections) == changed[: found.packed_sizes[0]]
        if method == DEFLATE:
            with contextlib.suppress(zlib.error):  # zlib refuses incomplete codes
                assert found.plain.tobytes() == zlib.decompressobj(-15).decompress(changed)
        with pytest.raises(FormatError):
            pack(method, found.plain, found.plain_sizes, found.packed_sizes + 9, corrections)
    assert accepted > 10
