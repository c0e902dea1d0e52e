"""The benchmark's suites. Each is a list of named cases, and each case measures some rows."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rcode.encoder.choice import Level
from rcode_corpora import (
    corpus,
    delivered,
    dense,
    families,
    interfaces,
    matrices,
    process,
    samples,
    stores,
)
from rcode_corpora.timing import Row, Tables

Cases = list[tuple[str, Callable[[], list[Row]]]]


class Choices(NamedTuple):
    folder: Path | None
    levels: Sequence[Level]
    peers: Sequence[str]
    sizes: Sequence[int]  # empty for each suite's own


def _samples(choices: Choices, size: int) -> list[samples.Sample]:
    if choices.folder:
        return samples.in_folder(choices.folder)
    return [sample for size in choices.sizes or [size] for sample in samples.simulated(size)]


def _files(choices: Choices) -> Cases:
    found = _samples(choices, 200_000)
    return [(s.name, partial(corpus.measure, s, choices.levels, choices.peers)) for s in found]


def _delivered(choices: Choices) -> Cases:
    if choices.folder:
        paths = sorted(filter(Path.is_file, choices.folder.rglob("*")))
        loads = [(path.relative_to(choices.folder).as_posix(), path.read_bytes) for path in paths]
    else:
        made = product(choices.sizes or [4 * 10**6], delivered.SIMULATED.items())
        loads = [(name, partial(make, size)) for size, (name, make) in made]
    return [(name, partial(delivered.measure, name, load)) for name, load in loads]


def _chunks(choices: Choices) -> Cases:
    # The cuts of one sample follow one another, so that it is loaded once.
    load = lru_cache(1)(lambda sample: sample.load())
    return [
        (f"{cut}/{s.name}", partial(dense.measure, cut, s._replace(load=partial(load, s))))
        for s, cut in product(_samples(choices, 10**6), dense.CUTS)
    ]


def _easy(choices: Choices) -> Cases:
    cases = product(choices.sizes or [6 * 10**6], dense.EASY)
    return [(name, partial(dense.easy, name, size)) for size, name in cases]


def _frame(choices: Choices) -> Cases:
    return [("movie", partial(dense.random_frame, size)) for size in choices.sizes or [400 * 2**16]]


def _threads(choices: Choices) -> Cases:
    cases = product(choices.sizes or [2**22, 2**24], dense.THREADED)
    return [(name, partial(dense.two_threads, name, size)) for size, name in cases]


def _stores(choices: Choices) -> Cases:
    ways: dict[str, Callable[[samples.Sample], list[Row]]] = {
        "hdf5-tiles": partial(stores.hdf5, chunking="tiles"),
        "hdf5-frames": partial(stores.hdf5, chunking="frames"),
        "zarr": stores.zarr,
        "anndata": stores.anndata,
    }
    return [
        (f"{way}/{sample.name}", partial(ways[way], sample))
        for way, sample in product(ways, _samples(choices, 10**6))
    ]


def _sparse(choices: Choices) -> Cases:
    cases = product(choices.sizes or [100, 1000, 10_000], (matrices.SHALLOW, matrices.DEEP))
    return [(f"{cells}/{depth}", partial(matrices.whole, cells, depth)) for cells, depth in cases]


def _cells(choices: Choices) -> Cases:
    sizes = choices.sizes or [10**5, 10**6]
    return [(f"{cells}", partial(matrices.batches, cells, matrices.SHALLOW)) for cells in sizes]


def _families(choices: Choices) -> Cases:
    return [
        (f"{stream}/{predictor}", partial(families.measure, stream, predictor, size))
        for size, (stream, predictor) in product(choices.sizes or [10**6], families.pairs())
    ]


def _interfaces(choices: Choices) -> Cases:
    sizes = choices.sizes or [10**2, 10**4, 10**6, 10**8]
    return [
        (f"{interface}/{array}", partial(interfaces.measure, interface, array, size))
        for size, array, interface in product(sizes, interfaces.ARRAYS, interfaces.INTERFACES)
    ]


def _startup(choices: Choices) -> Cases:
    return [(name, partial(process.start_up, name)) for name in process.STARTS]


def _memory(choices: Choices) -> Cases:
    return [
        (array, partial(process.memory, array, size))
        for array, size in product(interfaces.ARRAYS, choices.sizes or [10**7, 10**8])
    ]


SUITES: dict[str, Callable[[Choices], Cases]] = {
    "files": _files,
    "chunks": _chunks,
    "easy": _easy,
    "frame": _frame,
    "threads": _threads,
    "delivered": _delivered,
    "sparse": _sparse,
    "cells": _cells,
    "families": _families,
    "interfaces": _interfaces,
    "stores": _stores,
    "startup": _startup,
    "memory": _memory,
}
READ_FOLDERS = ("files", "chunks", "delivered", "stores")
SUMMARIES: dict[str, Callable[[list[Row]], Tables]] = {
    "files": corpus.summarize,
    "chunks": dense.summarize,
    "delivered": delivered.summarize,
}
