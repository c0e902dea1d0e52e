import io
import os
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import rcode
from frames import Pipe, assert_identical, counts, flipped, noise, npy_bytes, small_blocks
from rcode.encoder import arrays
from rcode.encoder.files import excerpts, unmarked


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.rcd"


def test_text_is_written_appended_and_read_by_line(path):
    for mode, line in (("wt", "α,1\n"), ("at", "β,2\n")):
        with rcode.open(path, mode, encoding="utf-8") as file:
            file.write(line)
    with rcode.open(path, "rt", encoding="utf-8") as file:
        assert list(file) == ["α,1\n", "β,2\n"]


def test_many_writes_make_one_frame(path, monkeypatch):
    monkeypatch.setattr(unmarked, "BINARY_BYTES", 800)
    data = noise(5000).tobytes()
    with small_blocks(100), rcode.open(path, "wb") as file:
        for start in range(0, len(data), 70):
            file.write(data[start : start + 70])
        assert file.tell() == len(data)
    [frame] = rcode.info(path).frames
    assert len(frame.blocks) > 1
    assert rcode.decompress(path.read_bytes()) == data


def test_flush_makes_everything_so_far_readable(path):
    with rcode.open(path, "wb") as file:
        file.write(b"early")
        file.flush()
        with pytest.warns(rcode.UnfinishedWarning):
            assert rcode.decompress(path.read_bytes()) == b"early"
        file.write(b" late")
    assert rcode.decompress(path.read_bytes()) == b"early late"


def test_a_file_with_no_writes_is_valid(path):
    rcode.open(path, "wb").close()
    assert rcode.decompress(path.read_bytes()) == b""


def test_seeking_and_pipes():
    data = noise(30_000).tobytes()
    blob = rcode.compress(data[:20_000]) + rcode.compress(data[20_000:])
    with rcode.open(io.BytesIO(blob)) as file:
        for offset, whence, place in ((25_000, 0, 25_000), (7, 0, 7), (-9, 2, 29_991)):
            assert file.seek(offset, whence) == place
            assert file.read(9) == data[place : place + 9]
    assert rcode.open(Pipe(blob)).read() == data
    assert rcode.open(Pipe(rcode.compress(counts(9)) + blob)).read() == npy_bytes(counts(9)) + data


def test_a_damaged_stream_never_seems_to_end():
    with rcode.open(io.BytesIO(flipped(rcode.compress(b"some bytes"), -1))) as file:
        for _ in range(2):
            with pytest.raises(rcode.FormatError):
                file.read()


def test_numpy_and_tarfile_work_through_open(path):
    with rcode.open(path, "wb") as file:
        np.save(file, counts(20, 30))
    with rcode.open(path) as file:
        assert_identical(np.load(file), counts(20, 30))
    assert_identical(rcode.load(path), counts(20, 30))
    with rcode.open(path, "wb") as file, tarfile.open(fileobj=file, mode="w") as archive:
        archive.add(__file__, "name")
    with rcode.open(path) as file, tarfile.open(fileobj=file) as archive:
        assert archive.getnames() == ["name"]


def test_modes_are_checked(path):
    path.write_bytes(b"kept")
    with pytest.raises(FileExistsError):
        rcode.open(path, "x")
    for options in ({"mode": "w+"}, {"mode": "w", "encoding": "ascii"}, {"mode": "w", "level": 9}):
        with pytest.raises(ValueError, match=r"mode|level"):
            rcode.open(path, **options)
    assert path.read_bytes() == b"kept"


def test_a_forgotten_writer_is_closed_at_exit(path):
    script = "import rcode, sys; file = rcode.open(sys.argv[1], 'wt'); file.write('kept')"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert rcode.decompress(path.read_bytes()) == b"kept"


def test_arrays_saved_to_one_open_file_load_in_turn(path):
    with path.open("wb") as file:
        rcode.save(file, counts(4, 5))
        rcode.save(file, [1, 2, 3])
    with path.open("rb") as file:
        assert_identical(rcode.load(file), counts(4, 5))
        assert_identical(rcode.load(file), np.array([1, 2, 3]))
        with pytest.raises(EOFError):
            rcode.load(file)
    with pytest.raises(ValueError, match="several arrays"):
        rcode.load(path)


def test_a_failed_save_keeps_the_old_file(path):
    rcode.save(path, counts(3))
    path.chmod(0o600)
    with pytest.raises(TypeError):
        rcode.save(path, [None])
    assert_identical(rcode.load(path), counts(3))
    rcode.save(str(path), counts(4))
    assert [entry.stat().st_mode & 0o777 for entry in path.parent.iterdir()] == [0o600]


@pytest.mark.parametrize(
    ("data", "cause"), [(b"plain", r"rcode\.open"), (npy_bytes(counts(99))[:-1], "cut short")]
)
def test_load_names_what_is_not_an_array(data, cause):
    with pytest.raises(ValueError, match=cause):
        rcode.load(io.BytesIO(rcode.compress(data)))


def test_utf_16_text_starts_with_its_mark(path):
    with rcode.open(path, "wt", encoding="utf-16") as file:
        file.write("α")
        assert (file.name, file.tell()) == (str(path), 4)
    assert rcode.decompress(path.read_bytes()) == "α".encode("utf-16")


def test_a_file_that_takes_a_little_at_a_time_gets_everything():
    class Trickle(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += bytes(data[:7])
            return len(data[:7])

    saved, streamed = Trickle(), Trickle()
    rcode.save(saved, noise(99))
    with rcode.open(streamed, "wb") as file:
        file.write(noise(99))
    assert_identical(rcode.decompress(saved.taken), noise(99))
    assert rcode.decompress(streamed.taken) == noise(99).tobytes()


def test_an_array_keeps_its_shape_over_many_writes(path, monkeypatch):
    rates = np.random.default_rng(0).gamma(0.5, 9, 37)
    data = npy_bytes(np.random.default_rng(1).poisson(rates, (3000, 37)).astype(np.uint16))
    monkeypatch.setattr(excerpts, "BLOCK_BYTES", 2**14)
    encode = mock.Mock(wraps=arrays.encode)
    monkeypatch.setattr(arrays, "encode", encode)
    with small_blocks(2**12), rcode.open(path, "wb") as file:
        for start in range(0, len(data), 999):
            file.write(data[start : start + 999])
    assert {call.args[0].shape[1:] for call in encode.call_args_list} == {(37,)}
    assert rcode.decompress(path.read_bytes()) == data


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_leaves_its_parents_writers_alone(tmp_path):
    script = """if True:
        import os, sys, rcode
        text, rows, none = rcode.open("text", "wt"), *map(rcode.ArrayWriter, ("rows", "none"))
        text.write("once")
        rows.append(7)
        if not os.fork():
            try:
                rows.append(8)
            except ValueError as error:
                sys.exit(str(error))
        os.wait()
    """
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.stderr == b"this file cannot be continued: another process opened it\n"
    assert rcode.decompress((tmp_path / "text").read_bytes()) == b"once"
    assert [rcode.load(tmp_path / name).tolist() for name in ("rows", "none")] == [[7], []]


def test_load_does_not_swallow_the_rest_of_a_pipe():
    with pytest.raises(ValueError, match="several arrays"):
        rcode.load(Pipe(2 * rcode.compress(counts(3))))


def test_what_is_no_binary_file_is_named(path):
    with pytest.raises(TypeError, match="not ndarray"):
        rcode.save(counts(3), path)
    with pytest.raises(TypeError, match="not StringIO"):
        rcode.load(io.StringIO())


def test_save_spares_a_read_only_file(path, monkeypatch):
    path.write_bytes(b"kept")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to anything
    with pytest.raises(PermissionError):
        rcode.save(path, counts(3))
    assert path.read_bytes() == b"kept"


def test_open_is_like_gzip_on_empty_files_and_pipes(path):
    path.touch()
    assert rcode.open(path).read() == rcode.open(Pipe(b"")).read() == b""
    only_reads = mock.Mock(["read"], read=io.BytesIO(rcode.compress(bytes(range(256)) * 99)).read)
    with rcode.open(only_reads) as file:
        assert (file.seek(20_000), file.read(1), file.tell()) == (20_000, b" ", 20_001)
        with pytest.raises(io.UnsupportedOperation):
            file.seek(0)


def test_fileno_is_that_of_the_compressed_file_and_cannot_spoil_it(path):
    for mode in ("wb", "at", "rb") if sys.platform == "linux" else ("wb", "at"):
        with rcode.open(path, mode) as file:
            assert os.path.samestat(os.fstat(file.fileno()), path.stat())
            with pytest.raises(OSError, match="descriptor"):
                os.write(file.fileno(), b"past the encoder")
    with path.open("ab") as raw, rcode.open(raw, "ab") as file:
        assert os.path.samestat(os.fstat(file.fileno()), path.stat())
        with pytest.raises(OSError, match="descriptor"):
            os.write(file.fileno(), b"past the encoder")
    assert rcode.decompress(path.read_bytes()) == b""


def test_numpy_cannot_take_compressed_bytes_for_values(path):
    path.write_bytes(rcode.compress(data := counts(5000).tobytes()))
    with path.open("rb") as raw:
        for given in (path, raw):
            with rcode.open(given) as file:
                with pytest.raises(OSError, match=r"position|descriptor|fileno"):
                    np.fromfile(file, np.uint16)
                assert file.read() == data


def test_pillow_cannot_write_past_the_encoder_into_a_pipe():
    pixels, (reading, writing) = noise(600).reshape(20, 30), os.pipe()
    with os.fdopen(writing, "wb") as pipe, rcode.open(pipe, "wb") as file:
        Image.fromarray(pixels).save(file, "PPM")
    with os.fdopen(reading, "rb") as pipe, rcode.open(pipe) as file:
        assert file.read() == b"P5\n30 20\n255\n" + pixels.tobytes()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
@pytest.mark.parametrize("buffering", [0, -1])
def test_a_pipe_that_does_not_block_is_waited_for(buffering):
    ends, data = os.pipe(), noise(300_000).tobytes()
    for end in ends:
        os.set_blocking(end, False)

    def write():
        with os.fdopen(ends[1], "wb", buffering) as pipe, rcode.open(pipe, "wb") as file:
            for _ in range(2):
                time.sleep(0.02)
                file.write(data)
                file.flush()

    with ThreadPoolExecutor() as pool, os.fdopen(ends[0], "rb", buffering) as pipe:
        written = pool.submit(write)
        assert rcode.open(pipe).read() == 2 * data
    written.result()


def test_max_bytes_bounds_the_members_of_an_archive():
    np.savez_compressed(archive := io.BytesIO(), zeros=np.zeros(2**22, np.uint8))
    blob = rcode.compress(archive.getvalue())
    with pytest.raises(rcode.FormatError, match="limit"):
        rcode.load(io.BytesIO(blob), max_bytes=2**21)
    assert rcode.load(io.BytesIO(blob), max_bytes=2**23)["zeros"].shape == (2**22,)
    lying = archive.getvalue().replace((2**22 + 128).to_bytes(4, "little"), b"\0\0\1\0")
    with pytest.raises(rcode.FormatError, match="damaged"):
        rcode.load(io.BytesIO(rcode.compress(lying)), max_bytes=2**21)


def test_exact_is_there_after_a_plain_import():
    subprocess.run([sys.executable, "-c", "import rcode; rcode.exact.log"], check=True)
