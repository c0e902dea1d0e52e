import contextlib
import io
import re

import numpy as np
import pytest

import rcode
import specimens
from frames import blocks_of, counts, flipped, in_blocks, noise, npy_bytes, small_blocks
from processes import python
from rcode.api import loading
from rcode.format.catalog import Model
from rcode.format.container import marks, salvage
from rcode.format.container.source import Source


def appended():
    file = io.BytesIO()
    with small_blocks(8), rcode.ArrayWriter(file) as writer:
        writer.extend(counts(6, 4))
    return file.getvalue()


def restore(blob):
    return b"".join(loading.restored(Source(blob), threads=1, max_bytes=None))


FRAMES = {
    "no bytes": lambda: rcode.compress(b""),
    "bytes": lambda: rcode.compress(b"ab" * 200),
    "no values": lambda: rcode.compress(np.zeros((0, 4), bool)),
    "scalar": lambda: rcode.compress(np.array(7, ">u2")),
    "structure": lambda: rcode.compress(np.ones(2, [("a", "u1"), ("b", ">f4")])),
    "blocks": lambda: in_blocks(counts(6, 4)),
    "fortran": lambda: in_blocks(counts(4, 4).T),
    "npy": lambda: in_blocks(npy_bytes(counts(4, 4)) + b"more"),
    "rows": appended,
}


@pytest.mark.parametrize("name", FRAMES)
def test_every_truncation_is_refused(name):
    blob = FRAMES[name]()
    for length in range(len(blob)):
        for read in (rcode.decompress, restore):
            with pytest.raises(rcode.FormatError):
                read(blob[:length])


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.filterwarnings("ignore::rcode.UnfinishedWarning")
def test_every_flipped_bit_is_refused_or_harmless(name):
    blob = FRAMES[name]()
    expected = restore(blob)
    for bit in range(8 * len(blob)):
        damaged = flipped(blob, *divmod(bit, 8))
        with contextlib.suppress(rcode.FormatError):
            assert restore(damaged) == expected
        with contextlib.suppress(rcode.FormatError):
            restored = rcode.decompress(damaged, threads=1)
            assert (restored if type(restored) is bytes else npy_bytes(restored)) == expected


def frozen_file_of(model):
    """The one that is named for the model, or else the smallest that it coded."""
    name = f"model-{model.name.lower()}"
    files = sorted(specimens.frozen().items(), key=lambda file: (file[0] != name, len(file[1])))
    return next(
        blob
        for _, blob in files
        if [b.model for b in rcode.info(blob).blocks] == [model.name.lower()]
    )


# A primed block does not decode without its prior.
@pytest.mark.parametrize(
    "model", sorted(set(Model) - {Model.PRIMED}), ids=lambda model: model.name.lower()
)
def test_no_cut_or_flip_of_a_model_gives_wrong_data(model):
    blob = frozen_file_of(model)
    expected = restore(blob)
    for length in range(len(blob)):
        with pytest.raises(rcode.FormatError):
            restore(blob[:length])
    for bit in range(8 * len(blob)):
        with contextlib.suppress(rcode.FormatError):
            assert restore(flipped(blob, *divmod(bit, 8))) == expected


@pytest.mark.parametrize("order", [(0, 2, 1, 3), (0, 1, 3), (0, 1, 1, 2, 3), (0, 1, 2)])
def test_swapped_dropped_and_repeated_blocks_are_refused(order):
    blob = in_blocks(counts(32))
    ends = [0, *(block.payload_end for block in blocks_of(blob))]
    with pytest.raises(rcode.FormatError):
        rcode.decompress(b"".join(blob[ends[number] : ends[number + 1]] for number in order))


@pytest.mark.parametrize(
    ("byte", "value", "cause"),
    [(0, 0x1F, "not rcode"), (2, 2, "upgrade"), (3, 0xF1, "upgrade"), (5, 0x9F, "upgrade")],
)
def test_foreign_and_newer_data_is_named(byte, value, cause):
    blob = bytearray(rcode.compress(counts(5)))
    blob[byte] = value
    with pytest.raises(rcode.FormatError, match=cause):
        rcode.decompress(blob)


def test_bytes_after_the_last_frame_are_refused():
    with pytest.raises(rcode.FormatError, match="followed by"):
        rcode.decompress(rcode.compress(counts(5)) + b"junk")


def salvaged(blob):
    source = Source(blob)
    found = salvage.Survey(source)
    return b"".join(salvage.recovered(source, found.items, threads=1)), found.losses


def test_salvage_loses_only_the_block_that_holds_a_damaged_byte():
    array = counts(8, 4) + 1
    blob = in_blocks(array)
    blocks = blocks_of(blob)
    for byte in range(len(blocks[0].header.pack()), len(blob)):
        number = sum(block.payload_end <= byte for block in blocks)
        for bit in (0, 7):
            data, losses = salvaged(flipped(blob, byte, bit))
            expected = array.copy()
            if losses:
                expected[2 * number : 2 * number + 2] = 0
                [loss] = losses
                assert (loss.number, loss.start, loss.stop) == (
                    number + 1,
                    16 * number,
                    16 * number + 16,
                )
            assert data == npy_bytes(expected)


def test_salvage_names_neighbouring_blocks_apart():
    blob = in_blocks(noise(400), 100)
    for block in blocks_of(blob)[1:3]:
        blob = flipped(blob, block.payload_start)
    assert [(loss.number, loss.start, loss.stop) for loss in salvaged(blob)[1]] == [
        (2, 100, 200),
        (3, 200, 300),
    ]


def test_salvage_keeps_the_rows_of_a_writer_that_died():
    data, [loss] = salvaged(appended()[: blocks_of(appended())[2].payload_end - 3])
    assert data == npy_bytes(counts(6, 4)[:4])
    assert (loss.number, loss.start, loss.stop) == (3, 32, None)


def test_salvage_finds_the_frames_around_a_lost_one():
    first, second, third = (rcode.compress(part) for part in (b"first", b"second", b"third"))
    data, [loss] = salvaged(first + flipped(second, 0) + third)
    assert data == b"firstthird"
    assert (loss.header, loss.offset) == (None, len(first))


def test_salvage_of_sound_data_loses_nothing():
    blob = b"".join(make() for make in FRAMES.values())
    assert salvaged(blob) == (restore(blob), [])


def test_salvage_guesses_the_header_of_a_stream(monkeypatch):
    monkeypatch.setattr("rcode.encoder.files.unmarked.BINARY_BYTES", 64)
    file = io.BytesIO()
    with small_blocks(8), rcode.open(file, "wb") as writer:
        writer.write(noise(128))
    data, [loss] = salvaged(flipped(file.getvalue(), marks.PROMISE_BYTES + 2))
    assert data == bytes(64) + noise(128)[64:].tobytes()
    assert (loss.start, loss.stop) == (0, 64)


@pytest.mark.recompiles
def test_a_short_run_of_the_fuzzer_finds_nothing():
    report = python("fuzz.py", "--quick", "--inputs", "1500", NUMBA_BOUNDSCHECK="1").decode()
    accepted = dict(re.findall(r"^(\w+): (\d+) accepted, \d+ refused, 0 failed", report, re.M))
    assert set(accepted) > {"frames", *(model.name.lower() for model in Model)}
    assert "0" not in accepted.values()
