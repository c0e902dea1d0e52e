"""Files as instruments deliver them: their arrays are found, and every byte comes back."""

import io
import itertools
import os
import random
import re
import sys
import zlib
from functools import partial
from types import SimpleNamespace
from unittest import mock

import h5py
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from scipy import sparse

import delivered
import rcode
from blocks import checked, saved
from delivered import Trickle, frames, gzipped, hdf5, nifti, tar, tiff, zipped
from frames import blocks_of
from rcode.api import stream_writer
from rcode.encoder import arrays
from rcode.encoder.choice import Settings
from rcode.encoder.files import apart, excerpts, joining, layout, locating, stores
from rcode.encoder.files.finds import Chunk, StoredArray
from rcode.encoder.files.segments import segments
from rcode.format.container import salvage
from rcode.format.container.source import Source
from rcode_cli import damage
from rcode_cli.main import rcode as command

FILES = delivered.files()
DENSE = [name for name, (_, array) in FILES.items() if not sparse.issparse(array)]


def compressed(data, **options):
    blob = rcode.compress(data, threads=1, **options)
    assert rcode.decompress(blob) == data
    return blob


def described(blob):
    return [block.description for block in rcode.info(blob).blocks]


def given_to_models(data):
    with mock.patch.object(arrays, "encode", wraps=arrays.encode) as encode:
        for segment in segments(io.BytesIO(data)):
            segment.encode(Settings())
    return [call.args[0] for call in encode.call_args_list]


def short_writes():
    return mock.patch.object(stream_writer, "split", SimpleNamespace(BLOCK_BYTES=2**11))


@pytest.fixture
def small_excerpts(monkeypatch):
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", 2**18)
    monkeypatch.setattr(excerpts, "MARGIN_BYTES", 2**12)
    monkeypatch.setattr(stores, "SPOOL_MEMORY_BYTES", 2**19)


@pytest.mark.parametrize("name", FILES)
def test_a_file_costs_little_more_than_its_array(name):
    data, array = FILES[name]
    assert len(compressed(data)) < 1.05 * len(rcode.compress(array)) + 900


@pytest.mark.parametrize("name", sorted({*DENSE} - {"fits-table", "png-interlaced"}))
def test_the_array_reaches_the_models_whole_and_in_its_shape(name):
    data, array = FILES[name]
    expected = array.T if "nifti" in name or name == "gzip" else array
    assert np.array_equal(given_to_models(data)[0], expected)


@pytest.mark.parametrize("name", ["tiff-tiles", "hdf5-sparse", "zip-of-tiffs", "tar-gz-of-pngs"])
def test_bytes_paths_pipes_and_writes_give_the_same_blocks(name, tmp_path):
    data = FILES[name][0]
    (path := tmp_path / "file").write_bytes(data)
    expected = [block.payload_bytes for block in rcode.info(compressed(data)).blocks]
    with path.open("rb") as file:
        for stream in (file, Trickle(data)):
            assert [len(part.encode(Settings()).payload) for part in segments(stream)] == expected
    with short_writes(), rcode.open(path, "wb") as file:
        for start in range(0, len(data), 999):
            file.write(data[start : start + 999])
    assert rcode.decompress(path.read_bytes()) == data
    assert rcode.info(path).blocks[0].description.startswith(described(compressed(data))[0][:20])


STACK = frames(12, 200, 250)
LONG_FILES = {
    "plain": lambda: tiff(STACK),
    "strips": lambda: tiff(STACK, compression="lzw", predictor=True, rowsperstrip=16),
    "one strip": lambda: tiff(
        STACK.reshape(-1, 250), compression="zlib", predictor=True, rowsperstrip=9999
    ),
    "chunks": lambda: hdf5({"x": STACK}, chunks=(2, 64, 64), compression=1, shuffle=True),
    "gzip": lambda: gzipped(nifti(STACK.T), 1),
    "bgzip": lambda: delivered.bgzipped(nifti(STACK.T), 65280),
    "pieces in pieces": lambda: gzipped(tar({"x.gz": gzipped(nifti(STACK.T), 1)}), 1),
    "chunks in pieces": lambda: gzipped(
        tar(
            {
                f"{at}.tif": tiff(frame, compression="zlib", rowsperstrip=9)
                for at, frame in enumerate(STACK)
            }
        )
    ),
    "members in pieces": lambda: gzipped(
        tar(
            {
                f"{at}.png": delivered.by_pillow(frame, "PNG", compress_level=1)
                for at, frame in enumerate(STACK)
            }
        )
    ),
}


@pytest.mark.usefixtures("small_excerpts")
@pytest.mark.parametrize("name", LONG_FILES)
def test_a_long_file_is_cut_into_bounded_blocks_at_little_cost(name):
    data = LONG_FILES[name]()
    cut = [(segment.data.size, segment.weight) for segment in segments(Trickle(data))]
    assert len(cut) >= 3
    assert max(weight for _, weight in cut) < 3 * excerpts.BLOCK_BYTES
    blob = compressed(data)
    assert [block.original_bytes for block in rcode.info(blob).blocks] == [size for size, _ in cut]
    # Each piece of a stream repeats up to 96 KB of the one before, which tells in such short ones.
    repeated = 1.55 if "pieces" in name else 1.2 if name in ("gzip", "one strip") else 1.05
    assert len(blob) < repeated * len(rcode.compress(STACK))


@pytest.mark.usefixtures("small_excerpts")
@pytest.mark.parametrize("wrap", [bytes, gzipped], ids=["tar", "tar.gz"])
def test_a_piped_archive_is_not_read_ahead(wrap):
    frame = saved(np.save, np.random.default_rng(0).integers(0, 99, 2**17, "u1"))
    pipe = Trickle(wrap(tar({f"{number}.npy": frame for number in range(40)})))
    next(segments(pipe))
    assert len(b"".join(iter(lambda: pipe.read(777), b""))) > 20 * 2**16


def test_like_members_of_a_tar_share_a_model():
    stack = np.random.default_rng(0).poisson(
        np.random.default_rng(1).gamma(2, 9, (24, 24)), (200, 24, 24)
    )
    archive = tar(delivered.each(lambda frame: saved(np.save, frame), stack.astype("u2"), ".npy"))
    assert np.array_equal(*given_to_models(archive), stack)


def test_equal_arrays_are_stored_once():
    image = frames(200, 200)
    twice = compressed(hdf5({"raw": image, "kept": image, "more": np.arange(70_000)}))
    assert len(twice) < 1.1 * len(rcode.compress(image))


def test_scattered_chunks_and_unknown_filters_are_restored():
    def write(target):
        with h5py.File(target, "w") as file:
            holes = file.create_dataset("holes", (300, 300), "u2", chunks=(30, 30), compression=4)
            for at in range(0, 300, 30):
                holes[at : at + 30, 270 - at : 300 - at] = frames(30, 30, seed=at)
            holes.id.write_direct_chunk((0, 0), frames(30, 30).tobytes(), filter_mask=1)
            holes.id.write_direct_chunk((30, 30), b"no zlib at all")
            file.create_dataset("lzf", data=frames(50, 50), compression="lzf")
            file["names"] = [f"gene{number}" for number in range(500)]

    assert "uint16 11×30×30" in described(compressed(saved(write)))[0]


@pytest.mark.parametrize("name", FILES)
def test_a_cut_or_damaged_file_is_restored_without_a_word(name, capfd, recwarn):
    data, chance = FILES[name][0], np.random.default_rng(0)
    damaged = np.frombuffer(data, np.uint8).copy()
    damaged[chance.integers(8, [400, len(data)], (2, 2)) % len(data)] ^= 0x55
    for variant in (
        data[:200],
        data[: len(data) // 2],
        data[:-1],
        data + b"more",
        damaged.tobytes(),
    ):
        compressed(variant)
    assert (capfd.readouterr().err, recwarn.list) == ("", [])


def test_a_wrong_checksum_is_restored():
    data = bytearray(FILES["tiff-colour"][0])
    data[-1] ^= 1
    assert "(deflate, predictor)" in described(compressed(data))[0]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_no_other_file_is_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    secret, own = frames(40, 40, seed=1), frames(40, 40, seed=2)
    (tmp_path / "other.h5").write_bytes(hdf5({"x": secret}))
    (tmp_path / "other.raw").write_bytes(secret.tobytes())
    with h5py.File("linked.h5", "w") as file:
        file["own"], file["link"] = own, h5py.ExternalLink("other.h5", "x")
        file.create_dataset("external", secret.shape, "u2", external="other.raw")
        virtual = h5py.VirtualLayout(secret.shape, "u2")
        virtual[:] = h5py.VirtualSource("other.h5", "x", secret.shape)
        file.create_virtual_dataset("virtual", virtual)
    description = tifffile.TiffFile(io.BytesIO(tiff(own, ome=True))).ome_metadata.replace(
        'PlaneCount="1"/>', 'PlaneCount="1"><UUID FileName="other.raw">urn:uuid:1</UUID></TiffData>'
    )
    assert "other.raw" in description
    linked = [
        (tmp_path / "linked.h5").read_bytes(),
        tiff(own, description=description, metadata=None),
    ]
    for name in ("other.h5", "other.raw"):  # opening one of these would wait for ever
        os.mkfifo(tmp_path / "pipe")
        (tmp_path / "pipe").replace(name)
    monkeypatch.setattr(apart, "_idle", [])
    for data in linked:
        assert np.array_equal(*given_to_models(data), own)
    apart._end_all()


def test_a_label_volume_is_within_the_limit_on_expansion():
    volume = np.zeros((40, 300, 300), "u1")
    volume[10:20, 100:200, 50:99] = 7
    data = gzipped(tar({"mask.nii.gz": gzipped(nifti(volume.T))}))
    assert volume.nbytes > 4000 * len(data)
    assert np.array_equal(*given_to_models(gzipped(nifti(volume.T))), volume)
    compressed(data)


def test_a_bomb_is_not_followed(monkeypatch):
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", 2**20)
    monkeypatch.setattr(excerpts, "MAX_WHOLE_BYTES", 2**22)
    bomb = gzipped(gzipped(gzipped(bytes(2**22)) * 999))
    assert sum(segment.weight for segment in segments(io.BytesIO(bomb))) < 2**24
    compressed(bomb)


def test_nesting_is_limited():
    data = saved(np.save, frames(60, 60))
    found = []
    for _ in range(5):
        data = zipped({"inner": data + bytes(range(256))})
        found.append(len(given_to_models(data)))
        compressed(data)
    assert found == [1, 1, 1, 0, 0]


def test_noise_stays_packed():
    data = gzipped(np.random.default_rng(0).bytes(50_000))
    assert described(compressed(data)) in (["stored"], ["zstd"])


def test_packed_text_costs_what_the_text_does():
    text = saved(np.savetxt, frames(900, 20), "%d", ",")
    assert len(compressed(zlib.compress(text))) < len(rcode.compress(text)) + 150


def test_a_missing_library_is_named_and_costs_only_bits(monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    monkeypatch.setattr(locating, "on_missing", [told := mock.Mock()])
    compressed(FILES["gzip"][0])
    told.assert_called_once_with("NIfTI", "nibabel")


def test_a_failed_read_is_not_taken_for_damage():
    data, reads = FILES["tiff-imagej"][0], itertools.count()

    class Failing(Trickle):
        def read(self, size):
            if next(reads) == 9:
                raise OSError("the disk went away")
            return super().read(size)

    with pytest.raises(OSError, match="went away"):
        list(segments(Failing(data)))


def test_a_library_that_crashes_costs_only_bits(tmp_path, monkeypatch):
    (tmp_path / "h5py.py").write_text("import os; os.kill(os.getpid(), 9)")
    data = FILES["hdf5-latest"][0]
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        patch.setattr(apart, "_idle", [])
        assert not described(compressed(data))[0].startswith("HDF5")
    assert described(compressed(data))[0].startswith("HDF5")


@pytest.mark.parametrize(
    "options", [{}, {"chunks": True}, {"chunks": True, "compression": 1, "shuffle": True}], ids=str
)
def test_a_matrix_that_spans_blocks_is_still_one_matrix(options, monkeypatch, tmp_path):
    counts = delivered.cells(400, 3000)
    counts.indices = counts.indices.astype("i8")
    scales = np.repeat(np.random.default_rng(0).gamma(9, 0.1, 400), np.diff(counts.indptr))
    counts.data = np.log1p(counts.data * scales).astype("f4")
    data = hdf5({"before": frames(50, 50), "X": counts, "after": frames(60, 60)}, **options)
    in_one_block = compressed(data)
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", 2**20)
    monkeypatch.setattr(excerpts, "MAX_WHOLE_PACKED_BYTES", 2**20)
    blob = compressed(data)
    assert rcode.info(blob).frames[0].kind == "reordered"
    assert len(blob) < 1.1 * len(in_one_block)
    with short_writes(), rcode.open(tmp_path / "file", "wb") as file:
        file.write(data)
    assert rcode.info(tmp_path / "file").frames[0].kind == "reordered"
    with rcode.open(tmp_path / "file") as file:
        assert file.read() == data
    assert rcode.decompress(blob + blob) == data + data


def test_salvage_puts_a_reordered_file_back_in_order(monkeypatch):
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", 2**13)
    blob = bytearray(compressed(data := hdf5({"X": delivered.cells()})))
    blob[blocks_of(blob)[2].payload_end - 9] ^= 1
    survey = salvage.Survey(source := Source(blob))
    expected = bytearray(data)
    lost = re.findall(r"bytes ([\d,]+) to ([\d,]+)", damage.describe(*survey.losses))
    for first, last in ([int(end.replace(",", "")) for end in span] for span in lost):
        expected[first : last + 1] = bytes(last + 1 - first)
    assert len(lost) == 2
    assert b"".join(salvage.recovered(source, survey.items, 1)) == expected


def test_a_large_dense_image_is_shared_among_threads():
    noisy = np.random.default_rng(0).integers(0, 99, (2000, 2000), "u1")
    assert [image.shape for image in given_to_models(tiff(noisy))] == [(1015, 2000), (985, 2000)]
    assert len(list(segments(io.BytesIO(tiff(noisy // 98))))) == 1
    assert len(list(segments(io.BytesIO(tiff(noisy)), settings=Settings("max")))) == 1


def test_tables_in_a_tar_are_joined_by_their_headers():
    tables = {
        name: [
            saved(np.savetxt, frames(300, width, seed=seed), "%d", ",", header=name)
            for seed in range(12)
        ]
        for name, width in {"a,b,c": 3, "d,e,f,g,h": 5}.items()
    }
    members = {
        f"{run}/{name[0]}.csv": texts[run] for run in range(12) for name, texts in tables.items()
    }
    apart = sum(len(rcode.compress(b"".join(texts))) for texts in tables.values())
    assert len(compressed(tar(members))) < apart + 700


@pytest.mark.parametrize("seed", range(6))
def test_any_nesting_is_restored_and_found_at_any_block_size(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", chance.choice((2**15, 2**16, 2**18)))
    monkeypatch.setattr(excerpts, "MARGIN_BYTES", 2**11)
    dense = [FILES[name][0] for name in DENSE if not name.startswith(("tar", "zip"))]
    wrappers = [bytes, partial(gzipped, level=chance.choice((0, 1, 6))), delivered.bgzipped]

    def archive(members):
        named = {f"member{at}": chance.choice(wrappers[:2])(one) for at, one in enumerate(members)}
        return chance.choice((tar, zipped, partial(zipped, compression=0)))(named)

    members = [*chance.choices(dense, k=25), chance.randbytes(70_000), bytes(300_000)]
    chance.shuffle(members)
    data = chance.choice(wrappers)(archive([*members, FILES["mrc"][0]]))
    cut = list(segments(Trickle(data)))
    for segment in cut:
        checked(segment.encode(Settings()), segment.data)
    assert b"".join(segment.data.data for segment in cut) == data
    assert "MRC" in " ".join(layout._note(segment.units) for segment in cut[-3:])


def test_a_stream_that_fits_a_block_is_inflated_once():
    volume = nifti(STACK[:4].T)
    with mock.patch.object(excerpts, "Inflater", side_effect=AssertionError):
        for data in gzipped(volume, 1), zipped({"x": volume}), zlib.compress(volume, 1) + b"more":
            assert "uint16 4×200×250" in described(compressed(data))[0]
    in_two_members = gzipped(volume[:200_000], 1) + gzipped(volume[200_000:], 1)
    assert "uint16 4×200×250" in described(compressed(in_two_members))[0]


def test_the_command_says_once_what_to_install_and_info_what_was_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "nibabel", None)
    monkeypatch.setattr(locating, "on_missing", [])
    for name, kind in {"a": "nifti", "b": "gzip", "c": "tiff-lzw"}.items():
        (tmp_path / name).write_bytes(FILES[kind][0])
    result = CliRunner().invoke(command, ["compress", "a", "b", "c"])
    assert (result.exit_code, result.stderr.count("pip install 'rcode-codec[formats]'")) == (0, 1)
    assert (
        "TIFF (lzw, predictor); uint16 5×45×53"
        in CliRunner().invoke(command, ["info", "c.rcd"]).stdout
    )


def test_chunks_that_overlap_are_joined_without_what_they_repeat():
    array = StoredArray(stores.Origin(), np.dtype("u2"), (50,))
    pieces = [Chunk(0, 60, 0, 60, array), Chunk(200, 250, 50, 50, array)]
    assert joining.stretches(pieces) == [(array, 0, [(0, 60), (210, 250)])]


def test_a_named_family_gets_the_data_and_not_its_axes():
    data = hdf5({"counts": frames(80, 80), "angles": np.linspace(-1, 1, 80)}, compression=1)
    assert "poisson" in described(compressed(data, family="poisson", predictor="jeffreys"))[0]
