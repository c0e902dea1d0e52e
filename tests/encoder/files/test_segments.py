import io
import subprocess
import sys
import tarfile

import numpy as np
import pytest

from blocks import as_array, checked, code_array, code_bytes, described, recorder, saved
from delivered import Trickle
from rcode.encoder.choice import Settings
from rcode.encoder.files import excerpts, unmarked
from rcode.encoder.files import segments as cutting
from rcode.encoder.files.raw import RawLayout
from rcode.encoder.files.segments import segments
from rcode.format.models import zstd

RNG = np.random.default_rng(6)
COUNTS = RNG.poisson(RNG.gamma(0.7, 40, 101), (200, 101)).astype(np.uint16)
BITS = COUNTS > 20


def tar(file, *members):
    with tarfile.open(fileobj=file, mode="w") as archive:
        for member in members:
            entry = tarfile.TarInfo("member")
            entry.size = len(member)
            archive.addfile(entry, io.BytesIO(member))


def given_to_family(data, raw=None):
    named, seen = recorder()
    for segment in segments(io.BytesIO(data), raw):
        checked(segment.encode(named), segment.data)
    return seen


PBM = b"P4\n# scan\n101 200\n" + np.packbits(BITS, axis=1).tobytes()
PGM = b"P5 101 200 65535\n" + COUNTS.astype(">u2").tobytes()
NPZ = saved(np.savez, a=COUNTS, b=np.asfortranarray(COUNTS.astype(">f4")), c=np.array(["name"]))
FILES = {
    "pbm": (PBM, None, [BITS]),
    "two pgm": (PGM * 2, None, [[COUNTS, COUNTS]]),
    "npz": (NPZ, None, [COUNTS, COUNTS.T]),
    "tar": (saved(tar, b"words " * 3000, saved(np.save, COUNTS)), None, [COUNTS]),
    "tar of images": (saved(tar, PGM, b"words " * 9000, PGM), None, [[COUNTS, COUNTS]]),
    "raw": (COUNTS.tobytes() + b"!", RawLayout(np.dtype("u2"), (-1, 101)), [COUNTS]),
    "bit stream": (np.packbits(BITS).tobytes(), RawLayout(bits=True), [BITS.ravel()]),
    "padded bits": (PBM[18:], RawLayout(None, (200, 101), True), [BITS]),
    "unpadded bits": (
        np.packbits(BITS).tobytes(),
        RawLayout(None, (200, 101), True),
        [BITS.reshape(-1, 8, 101)],
    ),
    "cut short": (PGM[:2100], None, [COUNTS[:10], COUNTS[10, :31]]),
    "lying header": (b"P5 999999999 999999999 255\n" + bytes(999), None, [np.zeros(999)]),
}


@pytest.mark.parametrize("name", FILES)
def test_the_arrays_in_a_file_reach_the_models(name):
    data, raw, arrays = FILES[name]
    seen = given_to_family(data, raw)
    assert len(seen) == len(arrays)
    assert all(map(np.array_equal, seen, arrays))


@pytest.fixture
def small_segments(monkeypatch):
    for name in ("SEGMENT_BYTES", "SEGMENT_VALUES", "HEAD_BYTES"):
        monkeypatch.setattr(cutting, name, 9000)
    for name in ("BINARY_BYTES", "TEXT_BYTES", "WIDE_TEXT_BYTES", "HEAD_BYTES"):
        monkeypatch.setattr(unmarked, name, 9000)
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", 9000)


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize("name", FILES)
def test_cuts_are_bounded_and_do_not_depend_on_the_reads(name):
    data, raw, _ = FILES[name]
    cut = list(segments(io.BytesIO(data), raw))
    assert b"".join(segment.data for segment in cut) == data
    assert [piece.data.size for piece in segments(Trickle(data), raw)] == [p.data.size for p in cut]
    for segment in cut:
        assert 0 < segment.data.size <= 9000 + 3 * cutting.MARGIN_BYTES
        checked(segment.encode(Settings()), segment.data)


@pytest.mark.usefixtures("small_segments")
def test_text_is_cut_at_line_ends():
    cut = list(segments(Trickle(saved(np.savetxt, COUNTS, "%d"))))
    assert len(cut) > 5
    assert all(segment.data[-1] == ord("\n") for segment in cut)


def test_the_tables_in_a_tar_are_coded_as_tables():
    table, words = saved(np.savetxt, COUNTS, "%d", ","), b"some 2 words, " * 9000
    (segment,) = segments(io.BytesIO(saved(tar, words, table, b"1,2", words)))
    coded = checked(segment.encode(Settings()), segment.data)
    assert len(coded.payload) < len(code_bytes(table).payload) + 400


def test_padding_bits_that_are_set_are_restored():
    assert np.array_equal(given_to_family(PBM[:-1] + b"\xff")[0][:-1], BITS[:-1])


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "<i4", ">i4", "<f4", "<i8", ">f8"])
@pytest.mark.parametrize("head", [b"", b"abc"])
def test_a_dump_shows_its_dtype_and_row_length(dtype, head):
    values = COUNTS.clip(max=255).astype(int) - 9 * ("i" in dtype)
    coded = code_bytes(head + values.astype(dtype).tobytes())
    assert described(coded).startswith(np.dtype(dtype).name)
    assert len(coded.payload) < 1.06 * len(code_array(values.astype(np.int16)).payload) + 40


@pytest.mark.parametrize(
    "data",
    [RNG.bytes(50_000), bytes(50_000), RNG.bytes(999) * 50, saved(np.savez_compressed, a=COUNTS)],
    ids=["noise", "constant", "repeats", "deflated"],
)
def test_bytes_without_numbers_are_no_worse_than_zstd(data):
    (segment,) = segments(io.BytesIO(data))
    assert len(checked(segment.encode(Settings()), segment.data).payload) <= len(
        zstd.write(as_array(data)).payload
    )


@pytest.mark.parametrize(("dtype", "stride"), [("u1", 40), ("<u2", 4000), (">u4", 2**27)])
def test_a_counter_that_wraps_is_not_taken_for_noise(dtype, stride):
    counter = np.cumsum(np.random.default_rng(0).integers(0, stride, 20_000)).astype(dtype)
    assert len(code_bytes(counter.tobytes()).payload) < 0.9 * counter.nbytes


def test_a_dump_of_long_rows_is_tried_on_enough_of_them():
    values = RNG.poisson(RNG.gamma(0.3, 9, 2**15), (33, 2**15)).astype("<f8")
    assert len(code_bytes(values.tobytes()).payload) < 1.02 * len(code_array(values).payload)


def test_a_dump_of_packed_bits_is_coded_as_an_image():
    disc = np.hypot(*np.ogrid[-200:200, -320:320]) + RNG.normal(0, 0.5, (400, 640))
    rings = disc % 50 < 20
    assert len(code_bytes(np.packbits(rings)).payload) < 1.02 * len(code_array(rings).payload)


def test_prose_and_noise_do_not_load_numba():
    program = """
import argparse, inspect, random, sys, rcode
for data in inspect.getsource(argparse).encode(), random.Random(0).randbytes(99999):
    assert rcode.decompress(rcode.compress(data)) == data
sys.exit("numba" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
