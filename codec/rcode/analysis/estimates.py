"""What compressing many files would give, from trials on a sample of them.

Fast zstd on a few probes gives each file a rough size. The rough sizes say where the bits lie, and
so where to try; the trials say how rcode's sizes compare with them.
"""

import itertools
import math
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np
import zstandard

from rcode.encoder import writing
from rcode.encoder.choice import Settings
from rcode.encoder.files.segments import SEGMENT_BYTES, Segment
from rcode.encoder.files.stores import FileStore, Store
from rcode.kernels.compiling import on_compile
from rcode.kernels.pipeline import SizedJob, in_order

if TYPE_CHECKING:
    from rcode.encoder.files.windows import Window

_PROBE_BYTES = 2**13
_BYTES_A_PROBE, _FEW_PROBES, _MANY_PROBES = 2**16, 4, 512
_TRIED_FILES = 64  # shared out among the strata, each of which gets two more
_TRIED_SHARE = 1 / 32  # of a stratum's files, and of a large file's bytes
_MOST_BLOCKS = 16  # of one file; so many need no windows beside them
_FEW_WINDOWS, _WINDOW_BYTES = 4, 2**19
_ALIKE = 1.15  # the most by which two windows of one kind of data differ
_WRAPPERS = (".gz", ".bgz", ".bz2", ".xz", ".zst")
_GOLDEN = (math.sqrt(5) - 1) / 2


class Cost(NamedTuple):
    nbytes: float
    seconds: float  # on one core


class Probed(NamedTuple):
    name: str
    size: int
    rough_size: float

    @property
    def file_type(self) -> str:
        """Such as .tif or .nii.gz."""
        path = PurePath(self.name.lower())
        return PurePath(path.stem).suffix * (path.suffix in _WRAPPERS) + path.suffix


def probed(name: str, file: BinaryIO) -> Probed:
    store = FileStore(file)
    return Probed(name, store.size(), float(_rough_sizes(store).sum()))


def _marks(count: int) -> np.ndarray:
    """One in each equal share of 0 to 1, at uneven steps that keep pace with no file's frames."""
    return (np.arange(count) + np.arange(1, count + 1) * _GOLDEN % 1) / count


def _rough_sizes(store: Store) -> np.ndarray:
    """Of equal shares of the bytes."""
    size, zstd = store.size(), zstandard.ZstdCompressor(level=1)
    count = min(max(size // _BYTES_A_PROBE, _FEW_PROBES), _MANY_PROBES, size // _PROBE_BYTES + 1)
    starts = (_marks(count) * max(size - _PROBE_BYTES, 0)).astype(np.int64) // 8 * 8
    sizes = [len(zstd.compress(store.read(start, _PROBE_BYTES))) for start in starts.tolist()]
    return np.array(sizes) * max(size / _PROBE_BYTES, 1) / count


def _drawn(weights: np.ndarray, count: int) -> np.ndarray:
    """Indices in proportion to their weights, one from each equal share of the total."""
    return np.searchsorted(np.cumsum(weights), _marks(count) * weights.sum())


class Stratum(NamedTuple):
    """Files of one type, of like size and like rough size."""

    files: list[Probed]
    draws: Counter[Probed]  # those to try, and how often each was drawn

    def costs(self, tried: Mapping[str, Cost]) -> Iterator[tuple[Probed, Cost]]:
        """Of every file, given those of the files tried. Nothing if none of them could be."""
        known = [file for file in self.draws.elements() if file.name in tried]
        if known:
            ratio = statistics.fmean(tried[file.name].nbytes / file.rough_size for file in known)
            pace = statistics.median(tried[file.name].seconds / file.rough_size for file in known)
            for file in self.files:
                usual = Cost(ratio * file.rough_size, pace * file.rough_size)
                yield file, tried.get(file.name, usual)


def strata(files: Sequence[Probed]) -> list[Stratum]:
    groups: dict[Hashable, list[Probed]] = defaultdict(list)
    for file in files:
        half_octaves = round(2 * math.log2(file.rough_size / max(file.size, 1)))
        groups[file.file_type, file.size.bit_length() // 2, half_octaves].append(file)
    total, found = sum(file.rough_size for file in files), []
    for group in groups.values():
        weights = np.array([file.rough_size for file in group])
        count = 2 + int(max(_TRIED_FILES * weights.sum() / total, _TRIED_SHARE * len(group)))
        drawn = range(len(group)) if count >= len(group) else _drawn(weights, count)
        found.append(Stratum(group, Counter(group[index] for index in drawn)))
    return found


def busy_threads(files: Sequence[Probed], threads: int) -> int:
    return max(min(threads, sum(file.size // SEGMENT_BYTES + 1 for file in files)), 1)


def trial(file: BinaryIO, settings: Settings, threads: int | None) -> Cost:
    """A file of one block is compressed, and a larger one sampled."""
    store = FileStore(file)
    if store.size() <= SEGMENT_BYTES:
        return _timed(partial(_compressed_size, file, settings), is_cheap=True)
    rough = _rough_sizes(store)
    rates = _sampled_rates(store, rough, settings, threads)
    return Cost(rates.nbytes * rough.sum(), rates.seconds * rough.sum())


def _sampled_rates(
    store: Store, rough: np.ndarray, settings: Settings, threads: int | None
) -> Cost:
    """Only a whole block shows what its frames gain from one another, but few are affordable.

    So small windows, in the blocks and all over the file, show how typical each block is.
    """
    from rcode.encoder.files.windows import windows  # late, since `rcode --help` loads no Numba

    shares = store.size() * _TRIED_SHARE / SEGMENT_BYTES
    places = _places(store, rough, min(max(int(shares), 1), _MOST_BLOCKS), SEGMENT_BYTES)
    inner: list[list[int]] = []  # for each block, the places of its windows

    def block_jobs() -> Iterator[SizedJob[Cost]]:
        for block in windows(store, places, SEGMENT_BYTES):
            is_cut = not block.is_in_stream and block.size > 2 * _WINDOW_BYTES
            inner.append([block.start + block.size * at // 4 for at in (1, 3) if is_cut])
            yield _job(block, settings)

    blocks = list(in_order(block_jobs(), threads))
    ratios = [block.nbytes for block in blocks]
    if all(inner) and len(blocks) < _MOST_BLOCKS:
        count = _FEW_WINDOWS + int(2 * _FEW_WINDOWS * shares)
        places = [*itertools.chain(*inner), *_places(store, rough, count, _WINDOW_BYTES)]
        taken = _within(windows(store, places, _WINDOW_BYTES), len(places) * _WINDOW_BYTES)
        small = [cost.nbytes for cost in in_order((_job(one, settings) for one in taken), threads)]
        pairs = [small[2 * at : 2 * at + 2] for at in range(len(blocks))]
        if elsewhere := small[2 * len(blocks) :]:
            typical = statistics.fmean([*map(statistics.fmean, pairs), *elsewhere])
            for at, pair in enumerate(pairs):
                if max(pair) < _ALIKE * min(pair):  # otherwise the block is a mixture itself
                    ratios[at] *= typical / statistics.fmean(pair)
    return Cost(statistics.fmean(ratios), statistics.median(block.seconds for block in blocks))


def _places(store: Store, rough: np.ndarray, count: int, size: int) -> list[int]:
    """Where windows start. The first few are spread out too, in case the rest are not reached."""
    middles = (_drawn(rough, count) + 0.5) * store.size() / len(rough)
    places = np.clip(middles - size / 2, 0, store.size() - size).astype(np.int64)
    return places[np.argsort((np.arange(count) - count // 2) * _GOLDEN % 1)].tolist()


def _within(taken: Iterator["Window"], budget: int) -> Iterator["Window"]:
    """Chunks that cannot be cut make windows larger, and so fewer."""
    for window in taken:
        budget -= window.size
        if budget < -_WINDOW_BYTES:
            return
        yield window


def _job(window: "Window", settings: Settings) -> SizedJob[Cost]:
    weight = sum(segment.weight for segment in window.segments)
    return SizedJob(partial(_rates, window.segments, settings), weight)


def _compressed_size(file: BinaryIO, settings: Settings) -> int:
    sizes: list[int] = []
    file.seek(0)
    writing.write_file(file, lambda part: sizes.append(len(part)), settings, 1, None)
    return sum(sizes)


def _rates(window: list[Segment], settings: Settings) -> Cost:
    """For each byte of the window's rough size."""
    rough_size = sum(_rough_sizes(Store(part.data.data)).sum() for part in window)
    cost = _timed(lambda: sum(len(part.encode(settings).payload) for part in window))
    return Cost(cost.nbytes / rough_size, cost.seconds / rough_size)


def _timed(compress: Callable[[], int], is_cheap: bool = False) -> Cost:
    """Once more after compiling, or after imports if it is cheap: neither grows with the data."""
    while True:
        compiled: list[None] = []
        listener = partial(compiled.append, None)
        on_compile.append(listener)
        try:
            modules, began = len(sys.modules), time.thread_time()
            cost = Cost(compress(), time.thread_time() - began)
        finally:
            on_compile.remove(listener)
        if not compiled and not (is_cheap and len(sys.modules) > modules):
            return cost
