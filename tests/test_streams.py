import io
import subprocess
import sys
import tarfile

import numpy as np
import pytest

import rcode
from frames import Pipe, assert_identical, counts, flipped, noise, npy_bytes, small_blocks


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.rcd"


def test_text_is_written_appended_and_read_by_line(path):
    for mode, line in (("wt", "α,1\n"), ("at", "β,2\n")):
        with rcode.open(path, mode, encoding="utf-8") as file:
            file.write(line)
    with rcode.open(path, "rt", encoding="utf-8") as file:
        assert list(file) == ["α,1\n", "β,2\n"]


def test_many_writes_make_one_frame(path):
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
