"""Dense arrays, the chunks that stores cut arrays into, and easy data, beside pcodec."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import default_rng

import rcode
from rcode_corpora import generators, timing
from rcode_corpora.corpus import rcode_job
from rcode_corpora.samples import Sample
from rcode_corpora.timing import Job, Row, Tables

LEAST_VALUES = 250_000
CHUNKS = 8  # they take turns, since one chunk over and over would keep its tables in cache
# Each way to cut arrays: the kind of array that it takes, and the side of a square chunk.
CUTS: dict[str, tuple[str, int | None]] = {
    "whole": ("dense", None),
    "65536": ("dense", 256),
    "4096": ("dense", 64),
    "sparse": ("sparse", 256),
    "bits": ("bits", 256),
}
FRAME_SHAPE = (256, 256)
FRAMES_READ = 20
_MEANS = ("size_ratio", "encode_speedup", "decode_speedup")


def kind_of(array: np.ndarray) -> str:
    if array.dtype == bool:
        return "bits"
    return "dense" if np.count_nonzero(array) > array.size / 4 else "sparse"


def chunks_of(array: np.ndarray, side: int) -> list[np.ndarray]:
    """Chunks of about side² values from all over the array: squares, or else whole rows."""
    is_colour = array.ndim == 3 and array.shape[-1] <= 4
    table = array.reshape(len(array), -1) if is_colour else array.reshape(-1, array.shape[-1])
    rows, columns = table.shape
    width = min(columns, max(side, side * side // rows))
    height = min(rows, side * side // width)
    places = (np.arange(CHUNKS) + 0.5) / CHUNKS
    corners = zip(places * (rows - height), places * 3 % 1 * (columns - width), strict=True)
    chunks = [table[int(y) :, int(x) :][:height, :width].copy() for y, x in corners]
    return chunks if array.ndim > 1 else [chunk[0] for chunk in chunks]


def _pcodec_job(array: np.ndarray) -> Job:
    """It gets what a store would give it: the chunk in its own dtype, and bits as bytes."""
    from pcodec import ChunkConfig, standalone

    kind = {"b": "u", "M": "i", "m": "i"}.get(array.dtype.kind, array.dtype.kind)
    values = array.astype(f"{kind}{array.itemsize}").ravel()
    encode = partial(standalone.simple_compress, config=ChunkConfig(enable_8_bit=True))
    return Job(values, encode, standalone.simple_decompress)


def _beside_pcodec(name: str, arrays: list[np.ndarray]) -> Row:
    ours = timing.run_in_turn(name, [rcode_job(array) for array in arrays])
    theirs = timing.run_in_turn(f"{name}, pcodec", [_pcodec_job(array) for array in arrays])
    return {
        "array": name,
        "values": arrays[0].size,
        **ours.speeds(sum(array.size for array in arrays)),
        **_ratios(ours, theirs),
    }


def _ratios(ours: timing.Timing, theirs: timing.Timing) -> Row:
    return {
        "size_ratio": ours.size / theirs.size,
        "encode_speedup": theirs.encode_seconds / ours.encode_seconds,
        "decode_speedup": theirs.decode_seconds / ours.decode_seconds,
    }


def measure(cut: str, sample: Sample) -> list[Row]:
    """A row, if the sample is a large array of the kind that the cut takes."""
    (kind, side), array = CUTS[cut], sample.load()
    if isinstance(array, bytes) or array.dtype.kind not in "biu" or array.size < LEAST_VALUES:
        return []
    if kind_of(array) != kind:
        return []
    return [{"cut": cut} | _beside_pcodec(sample.name, chunks_of(array, side) if side else [array])]


def summarize(rows: list[Row]) -> Tables:
    by_cut = defaultdict(list)
    for row in rows:
        by_cut[row["cut"]].append(row)
    means = [
        {"cut": cut, "arrays": len(rows)}
        | {name: statistics.geometric_mean(row[name] for row in rows) for name in _MEANS}
        | {"worst_size_ratio": max(row["size_ratio"] for row in rows)}
        for cut, rows in by_cut.items()
    ]
    return {"chunks": rows, "means": means}


def _ticks(size: int) -> np.ndarray:
    """A clock in milliseconds that is read once a second, a little late."""
    return 1_700_000_000_000 + 1000 * np.arange(size) + default_rng(0).integers(30, size=size)


EASY: dict[str, Callable[[int], np.ndarray]] = {
    "ramp": np.arange,
    "ramp-int32": partial(np.arange, dtype=np.int32),
    "sawtooth": lambda size: (np.arange(size) % 1000).astype(np.uint16),
    "seconds": lambda size: np.datetime64("2020", "ns") + np.arange(size).astype("m8[s]"),
    "ticks": _ticks,
    "events": lambda size: 2**50 + generators.geometric(size, mean=1000).cumsum(dtype=np.int64),
}


def easy(name: str, size: int) -> list[Row]:
    return [_beside_pcodec(name, [EASY[name](size)])]


def movie(size: int) -> np.ndarray:
    """Photon counts of a scene that stands still."""
    rng = default_rng(0)
    scene = rng.gamma(9, 20, FRAME_SHAPE)
    frames = max(1, size // math.prod(FRAME_SHAPE))
    return np.stack([rng.poisson(scene).astype(np.uint16) for _ in range(frames)])


def random_frame(size: int) -> list[Row]:
    """The median time to read one frame of a saved movie, and pcodec's for that frame alone."""
    frames, seconds = movie(size), []
    theirs = timing.run("a frame, pcodec", _pcodec_job(frames[0]))
    with TemporaryDirectory() as folder:
        rcode.save(path := Path(folder, "movie.rcd"), frames)
        for index in default_rng(0).integers(len(frames), size=FRAMES_READ).tolist():
            # A reader of its own, which has no block at hand.
            with rcode.ArrayReader(path, threads=1) as reader:
                frame, taken = timing.once(partial(reader.__getitem__, index))
            timing.check(f"frame {index}", frame, frames[index])
            seconds.append(taken)
        size_ratio = path.stat().st_size / (len(frames) * theirs.size)
    median = statistics.median(seconds)
    times = {"frame_ms": 1000 * median, "time_over_pcodec": median / theirs.decode_seconds}
    return [{"frames": len(frames), "size_ratio": size_ratio, **times}]


THREADED: dict[str, Callable[[int], np.ndarray]] = {
    "series": generators.waveform,
    "image": generators.camera,
    "movie": movie,
}


def two_threads(name: str, size: int) -> list[Row]:
    array = THREADED[name](size)
    one, two = (timing.run(name, rcode_job(array, threads)) for threads in (1, 2))
    return [{"array": name, "values": array.size, **two.speeds(array.size), **_ratios(two, one)}]
