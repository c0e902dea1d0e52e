"""A writer may be killed at any moment, and a file may lose its end later."""

import contextlib
import errno
import gc
import io
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import warnings
from unittest import mock

import numpy as np
import pytest

import rcode
import specimens
from frames import Pipe, assert_identical, blocks_of, counts, flipped, noise, small_blocks
from processes import python
from rcode.api import loading
from rcode.format.container import marks, salvage
from rcode.format.container.source import Source

ROWS = noise((4000, 6))
NEW = ROWS[-2:]

pytestmark = pytest.mark.filterwarnings("error::rcode.UnfinishedWarning")
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "night.rcd"


@contextlib.contextmanager
def unwarned():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rcode.UnfinishedWarning)
        yield


def continued(blob, rows=NEW):
    with rcode.ArrayWriter(file := io.BytesIO(blob), "a", threads=1) as writer:
        writer.extend(rows)
    return file.getvalue()


def earlier_run(kind):
    """Four rows from `save`, from ArrayWriter, or from ArrayWriter as it was without marks."""
    if kind == "saved":
        return rcode.compress(ROWS[:4])
    closed = continued(continued(b"", ROWS[:1]), ROWS[1:4])
    unmarked = closed[marks.PROMISE_BYTES :].replace(marks.OPENING, b"").replace(marks.CLOSING, b"")
    return closed if kind == "closed" else unmarked


def recording(earlier, block_values):
    """The file just before and just after the close of a run that flushes twice."""
    file = io.BytesIO(earlier)
    with small_blocks(block_values), rcode.ArrayWriter(file, "a", threads=1) as writer:
        for rows in (ROWS[4:9], ROWS[9:13]):
            writer.extend(rows)
            writer.flush()
        unfinished = file.getvalue()
    return unfinished, file.getvalue()


def whole_rows(blob, length):
    ends = [block.end for block in blocks_of(blob) if block.payload_end <= length]
    return max(end // 6 for end in ends if end % 6 == 0)


@pytest.mark.parametrize("block_values", [4, 12])
@pytest.mark.parametrize("kind", ["saved", "closed", "unmarked"])
def test_a_kill_at_every_byte_of_an_append(kind, block_values):
    earlier = earlier_run(kind)
    unfinished, finished = recording(earlier, block_values)
    killed = unfinished + marks.CLOSING
    for length in range(len(earlier) + 1, len(killed)):
        blob, kept = killed[:length], ROWS[: whole_rows(finished, length)]
        # A few bytes after a file without a promise could be the start of any frame.
        if kind == "closed" or length >= len(earlier) + len(marks.OPENING):
            reader = rcode.ArrayReader(io.BytesIO(blob))
            assert not reader.is_finished
            assert not rcode.info(blob).is_finished
            assert_identical(reader[:], kept)
            for source in (io.BytesIO(blob), Pipe(blob)):
                with pytest.warns(rcode.UnfinishedWarning, match="unfinished"):
                    assert_identical(rcode.load(source), kept)
        is_plainly_a_kill = kind == "closed" or length >= len(earlier) + marks.PROMISE_BYTES
        with contextlib.nullcontext() if is_plainly_a_kill else unwarned():
            assert_identical(rcode.decompress(continued(blob)), np.r_[kept, NEW])


def test_a_kill_at_every_byte_of_a_first_run():
    unfinished, finished = recording(b"", 4)
    for length in range(marks.PROMISE_BYTES, len(unfinished)):
        kept = rcode.ArrayReader(io.BytesIO(unfinished[:length]))[:].reshape(-1, 6)
        assert np.array_equal(kept, ROWS[4 : 4 + len(kept)])
        restored = rcode.decompress(continued(unfinished[:length]))
        assert np.array_equal(restored, np.r_[kept, NEW])
    assert len(kept) == 9
    assert rcode.info(finished).compressed_bytes == len(finished)


@pytest.mark.parametrize("kind", ["saved", "closed", "unmarked"])
def test_a_cut_at_every_byte_of_a_finished_append(kind):
    earlier = earlier_run(kind)
    _, finished = recording(earlier, 12)
    assert rcode.info(finished).is_finished
    first = len(earlier) + (0 if kind == "closed" else marks.PROMISE_BYTES)
    for length in range(first, len(finished)):
        blob, kept = finished[:length], ROWS[: whole_rows(finished, length)]
        for read in (rcode.load, rcode.ArrayReader, rcode.info, lambda f: rcode.open(f).read()):
            with pytest.raises(rcode.FormatError, match=f"cut short: it had {len(finished)} "):
                read(io.BytesIO(blob))
        found = salvage.Survey(source := Source(blob))
        assert found.losses
        salvaged = b"".join(salvage.recovered(source, found.items, 1))
        assert_identical(np.load(io.BytesIO(salvaged)), kept)
        with pytest.warns(rcode.UnfinishedWarning, match="cut short"):
            assert_identical(rcode.decompress(continued(blob)), np.r_[kept, NEW])


def test_a_kill_at_every_byte_of_a_stream():
    with rcode.open(file := io.BytesIO(), "wt") as text:
        text.write("closed\n")
    start, flushed = file.tell(), {}
    with small_blocks(2), rcode.open(file, "at", threads=1) as text:
        for line in ("flushed\n", "a line that fills more than two blocks\n"):
            text.write(line)
            text.flush()
            flushed[file.tell()] = line
        unfinished = file.getvalue()
    whole = "closed\n" + "".join(flushed.values())
    for length in range(start + 1, len(unfinished) + 1):
        source = Pipe if length >= start + len(marks.OPENING) else io.BytesIO
        with pytest.warns(rcode.UnfinishedWarning):
            kept = rcode.open(source(unfinished[:length]), "rt").read()
        assert whole.startswith(kept)
        assert kept.startswith("closed\n" + "".join(flushed[at] for at in flushed if at <= length))
        with rcode.open(file := io.BytesIO(unfinished[:length]), "at") as text:
            text.write("more")
        assert rcode.decompress(file.getvalue()).decode() == kept + "more"


@pytest.mark.parametrize("kind", ["closed", "unmarked"])
def test_appending_never_cuts_off_what_follows_damage(kind):
    unfinished, _ = recording(earlier_run("closed"), 12)
    blob = unfinished if kind == "closed" else earlier_run(kind)
    last_but_one = [block for block in blocks_of(blob) if block.size][-2]
    for byte in range(marks.PROMISE_BYTES if kind == "closed" else 0, last_but_one.payload_end):
        for bit in range(8):
            damaged = flipped(blob, byte, bit)
            with contextlib.suppress(ValueError), unwarned():
                rcode.open(file := io.BytesIO(damaged), "ab").close()
            assert file.getvalue()[byte:].startswith(damaged[byte:])


def test_zeros_that_a_power_cut_left_are_dropped():
    unfinished, _ = recording(earlier_run("closed"), 12)
    assert_identical(rcode.decompress(continued(unfinished + bytes(99))), np.r_[ROWS[:13], NEW])
    end = [block for block in blocks_of(unfinished) if block.size][-1].payload_end
    with pytest.warns(rcode.UnfinishedWarning, match="damaged"):
        restored = rcode.decompress(continued(unfinished[: end - 5] + bytes(99)))
    assert_identical(restored, np.r_[ROWS[:11], NEW])


@pytest.mark.parametrize(
    "blob", [b"plain text", rcode.compress(ROWS[:9])[:-1], rcode.compress(b"a") + b"junk"]
)
def test_what_cannot_be_continued_is_left_as_it_is(path, blob):
    path.write_bytes(blob)
    for opener in (rcode.open, rcode.ArrayWriter):
        with pytest.raises(rcode.FormatError):
            opener(path, "a")
    assert path.read_bytes() == blob


def test_files_of_the_first_release_can_be_continued(path):
    for name in ("frame-rows", "frame-blocks"):
        blob = specimens.frozen(name)[name]
        old = rcode.decompress(blob)
        path.write_bytes(blob)
        rcode.ArrayWriter(path, "a").close()
        assert path.read_bytes() == blob
        with rcode.ArrayWriter(path, "a") as writer:
            writer.extend(old[:2])
        assert_identical(rcode.load(path), np.r_[old, old[:2]])


def test_joined_files_keep_their_marks():
    unfinished, finished = recording(b"", 12)
    file = io.BytesIO(finished + finished + b"a trailer")
    for _ in range(2):
        assert_identical(rcode.load(file), ROWS[4:13])
    assert file.read() == b"a trailer"
    assert not rcode.info(unfinished + finished).is_finished
    with pytest.raises(rcode.FormatError, match="cut short"):
        rcode.info(finished[: len(unfinished)] + finished)


def test_what_went_into_a_pipe_is_unfinished_or_refused_when_cut():
    sink = mock.Mock(["write", "flush"])
    with small_blocks(12), rcode.ArrayWriter(sink, threads=1) as writer:
        writer.extend(ROWS[:5])
    blob = b"".join(call.args[0] for call in sink.write.call_args_list)
    assert_identical(rcode.decompress(blob), ROWS[:5])
    assert not rcode.info(blob[: -len(marks.CLOSING)]).is_finished
    for length in range(len(blob) - len(marks.CLOSING)):
        with pytest.raises(rcode.FormatError, match="cut short"):
            rcode.decompress(blob[:length])


def record_until_killed(path, seed, flushed):
    chance = random.Random(seed)
    with rcode.ArrayWriter(path, "a", threads=1 + seed % 3) as writer:
        while len(writer) < len(ROWS):
            writer.extend(ROWS[len(writer) : len(writer) + chance.randint(1, 9)])
            if chance.random() < 0.2:
                writer.flush()
                flushed.value = len(writer)
        time.sleep(600)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@forks
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_real_kills_lose_no_flushed_row(path):
    context, kept = multiprocessing.get_context("fork"), ROWS[:1]
    rcode.save(path, kept)
    flushed = context.RawValue("q", 1)
    for seed in range(16):
        chance, size = random.Random(seed), path.stat().st_size
        with small_blocks(chance.choice([4, 24])):
            child = context.Process(target=record_until_killed, args=(path, seed, flushed))
            child.start()
        goal = size + chance.randrange(400)
        wait_until(lambda: path.stat().st_size > goal or flushed.value > 3000)  # noqa: B023
        live = rcode.ArrayReader(path)[:]
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        reader = rcode.ArrayReader(path)
        assert not reader.is_finished
        assert len(reader) >= max(flushed.value, len(kept), len(live))
        assert_identical(kept := reader[:], ROWS[: len(reader)])
    rcode.ArrayWriter(path, "a").close()
    assert_identical(rcode.load(path), kept)


@pytest.mark.parametrize("threads", [1, 16])
def test_a_full_block_reaches_the_file_by_itself(path, threads):
    rcode.save(path, counts(3))
    with small_blocks(12), rcode.ArrayWriter(path, threads=threads) as writer:
        for stop in (2, 4, 6):
            writer.extend(ROWS[stop - 2 : stop])
            wait_until(lambda: rcode.ArrayReader(path).shape == (stop, 6))  # noqa: B023
    assert_identical(rcode.load(path), ROWS[:6])


def test_a_failure_on_a_thread_is_raised_by_the_next_call():
    class Full(io.BytesIO):
        def write(self, data):
            if threading.current_thread() is not threading.main_thread():
                raise OSError("the disk is full")
            return super().write(data)

    with small_blocks(12), rcode.ArrayWriter(file := Full(), threads=4) as writer:
        writer.extend(ROWS[:2])
        with pytest.raises(OSError, match="full"):
            wait_until(lambda: writer.extend(ROWS[:0]))
    assert not rcode.info(file.getvalue()).is_finished


@pytest.mark.parametrize("opener", [rcode.ArrayWriter, lambda path: rcode.open(path, "wt")])
def test_an_error_before_any_data_keeps_the_old_file(path, opener):
    rcode.save(path, ROWS[:3])
    with pytest.raises(ZeroDivisionError), opener(path):
        raise ZeroDivisionError
    opener(path)
    gc.collect()
    with pytest.raises(LookupError):
        rcode.open(path, "wt", encoding="unheard of")
    gc.collect()
    assert_identical(rcode.load(path), ROWS[:3])
    assert list(path.parent.iterdir()) == [path]
    opener(path).close()
    assert not len(rcode.decompress(path.read_bytes()))


def test_a_script_that_fails_before_any_data_keeps_the_old_files(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path in paths:
        path.write_bytes(b"old")
    script = """if True:
        import sys, rcode
        kept = rcode.ArrayWriter(sys.argv[1]), rcode.open(sys.argv[2], "w")
        rcode.ArrayWriter(sys.argv[3])
        sys.exit()
    """
    python("-c", script, *paths)
    assert [path.read_bytes() for path in paths] == [b"old"] * 3


def by_rows(path):
    with rcode.ArrayWriter(path) as writer:
        writer.extend(NEW)


def by_stream(path):
    with rcode.open(path, "wb") as file:
        np.save(file, NEW)


@pytest.mark.parametrize("write", [by_rows, by_stream, lambda path: rcode.save(path, NEW)])
def test_a_new_file_is_synced_while_the_old_one_stands(path, write):
    path.write_bytes(b"old")
    path.chmod(0o640)
    synced = []
    with mock.patch("os.fsync", lambda file: synced.append((os.fstat(file), path.read_bytes()))):
        write(path)
    status, old = synced[0]
    assert (status.st_ino, old) == (path.stat().st_ino, b"old")
    assert status.st_size > NEW.nbytes
    assert path.stat().st_mode & 0o777 == 0o640
    assert_identical(rcode.load(path), NEW)


@pytest.mark.parametrize("mode", ["w", "a", "a+b", "ab"])
def test_a_second_writer_is_refused(path, mode):
    rcode.save(path, ROWS[:2])
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(path.open(mode)) if "b" in mode else path
        writer = stack.enter_context(rcode.ArrayWriter(file, mode[0]))
        for _ in range(2):
            for second in (
                lambda: rcode.ArrayWriter(path, "a"),
                lambda: rcode.ArrayWriter(path, "w"),
                lambda: rcode.open(path, "at"),
                lambda: rcode.save(path, NEW),
            ):
                with pytest.raises(BlockingIOError, match="another writer"):
                    second()
            writer.extend(ROWS[len(writer) : len(writer) + 2])
            writer.flush()
            assert len(rcode.ArrayReader(path)) == len(writer)
    assert_identical(rcode.load(path), ROWS[: len(writer)])
    with pytest.raises(rcode.FormatError, match="when it was closed"):
        rcode.decompress(path.read_bytes()[:-4])
    by_rows(path)


@forks
def test_a_forked_child_does_not_keep_its_dead_parents_lock(path):
    script = """if True:
        import os, sys, rcode
        ready, go = os.pipe(), os.pipe()
        if not (parent := os.fork()):
            writer = rcode.ArrayWriter(sys.argv[1])
            if not os.fork():
                os.close(go[1])
                os.write(ready[1], b"!")
            os.read(go[0], 1)
            os._exit(0)
        os.read(ready[0], 1)
        os.kill(parent, 9)
        os.wait()
        rcode.ArrayWriter(sys.argv[1], "a").close()
    """
    python("-c", script, path)
    assert rcode.info(path).is_finished


def test_on_windows_a_byte_past_the_data_is_locked_and_no_open_file_is_renamed(path):
    from rcode.api import locking

    locks = {}

    def lock(descriptor, mode, size):
        key = os.fstat(descriptor).st_ino
        assert os.lseek(descriptor, 0, os.SEEK_CUR) > 2**30
        if mode == "unlock":
            del locks[key]
        elif locks.setdefault(key, descriptor) != descriptor:
            raise PermissionError(13, "Permission denied")

    def replace(old, new):
        assert not locks
        os.rename(old, new)  # noqa: PTH104

    path.write_bytes(b"old")
    msvcrt = mock.Mock(locking=lock, LK_NBLCK="lock", LK_UNLCK="unlock")
    with (
        mock.patch.dict(sys.modules, msvcrt=msvcrt),
        mock.patch.multiple(locking, sys=mock.Mock(platform="win32"), _LOCKED_BYTE=2**31),
        mock.patch("pathlib.Path.replace", replace),
        rcode.ArrayWriter(path) as writer,
    ):
        for row in NEW:
            with pytest.raises(BlockingIOError):
                rcode.ArrayWriter(path, "a")
            writer.append(row)
            writer.flush()
    assert not locks
    assert_identical(rcode.load(path), NEW)


def test_a_reader_sees_a_file_that_is_closed_while_it_opens_it(path):
    writer = rcode.ArrayWriter(path)
    with path.open("rb", buffering=0) as file, rcode.api.files.open_source(file) as source:
        writer.extend(NEW)
        writer.close()
        assert b"".join(loading.restored(source, 1, None)).endswith(NEW.tobytes())


def test_a_file_that_cannot_be_renamed_is_rewritten(path):
    path.write_bytes(b"old" * 99)
    with mock.patch("pathlib.Path.replace", side_effect=OSError(errno.EBUSY, "a mount point")):
        by_rows(path)
    assert_identical(rcode.load(path), NEW)
    assert list(path.parent.iterdir()) == [path]
