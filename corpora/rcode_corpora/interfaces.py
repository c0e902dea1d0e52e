"""Every way to call rcode, on every kind of array, beside the nearest peer."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zstandard

import rcode
from rcode_corpora import generators, stores, timing
from rcode_corpora.corpus import rcode_job
from rcode_corpora.peers import PEERS, constriction_job, is_installed
from rcode_corpora.stores import on_disk
from rcode_corpora.timing import Job, Row

COMMAND = (sys.executable, "-m", "rcode_cli")
SLICE_VALUES = 10_000
OPEN_API_VALUES = 10**5  # it makes Python calls for each value, so more would add only waiting
TABLE_ROWS, TABLE_COLUMNS = 10**6, 10
LABELS = 16

ARRAYS: dict[str, Callable[[int], np.ndarray]] = {
    "sparse-1d-bool": generators.bernoulli,
    "dense-2d-bool": generators.scan,
    "sparse-3d-bool": generators.volume,
    "dense-1d-uint8": generators.poisson,
    "sparse-1d-int64": lambda size: generators.coverage(size).astype(np.int64),
    "dense-tall-uint32": generators.bulk_reads,
    "sparse-wide-uint16": generators.single_cell,
    "dense-2d-int32": generators.detector_frame,
    "sparse-3d-uint16": generators.spectrum_image,
    "readings-1d-int16": generators.waveform,
    "waits-1d-uint32": generators.geometric,
}

# rcode's job, the peer's name and the peer's job; None if the interface takes no such array.
Race = tuple[Job, str, Job] | None


def _library(values: np.ndarray, folder: Path) -> Race:
    jobs = (
        (name, PEERS[name](values)) for name in ("jbig", "pcodec", "zstd-3") if is_installed(name)
    )
    return next((rcode_job(values), name, job) for name, job in jobs if job)


def _threads(values: np.ndarray, folder: Path) -> Race:
    return rcode_job(values, threads=2), "one thread", rcode_job(values)


def _report(values: np.ndarray, folder: Path) -> Race:
    ours = Job(values, partial(rcode.report, threads=1), None, compiles=True)
    return ours, "numpy.unique", Job(values, partial(np.unique, return_counts=True), None)


def _open(values: np.ndarray, folder: Path) -> Race:
    def stream(opener: Callable, path: Path) -> Job:
        def write(path: Path, values: np.ndarray) -> None:
            with opener(path, "wb") as file:
                np.lib.format.write_array(file, values)

        def read(path: Path) -> np.ndarray:
            with opener(path, "rb") as file:
                return np.lib.format.read_array(file)

        return on_disk(values, path, write, read)

    ours = stream(partial(rcode.open, threads=1), folder / "a.rcd")
    return ours, "zstandard.open", stream(zstandard.open, folder / "a.zst")


def _slice(values: np.ndarray, folder: Path) -> Race:
    import blosc2

    middle = len(values) // 2
    rows = slice(middle, middle + max(1, SLICE_VALUES // values[0].size))

    def save(path: Path, values: np.ndarray) -> None:
        blosc2.asarray(values, urlpath=str(path), mode="w", cparams={"nthreads": 1})

    def load(path: Path) -> np.ndarray:
        return blosc2.open(str(path), mode="r", dparams={"nthreads": 1})[rows]

    def read(path: Path) -> np.ndarray:
        with rcode.ArrayReader(path, threads=1) as reader:
            return reader[rows]

    ours = on_disk(values, folder / "a.rcd", partial(rcode.save, threads=1), read, values[rows])
    return ours, "blosc2", on_disk(values, folder / "a.b2nd", save, load, values[rows])


def _sparse(values: np.ndarray, folder: Path) -> Race:
    from scipy import sparse

    if values.ndim != 2:
        return None
    matrix = sparse.csr_array(values)
    ours = on_disk(
        matrix, folder / "a.rcd", partial(rcode.save, threads=1), partial(rcode.load, threads=1)
    )
    return ours, "save_npz", on_disk(matrix, folder / "a.npz", sparse.save_npz, sparse.load_npz)


def _zarr(values: np.ndarray, folder: Path) -> Race:
    if not stores.takes_pcodec(values):
        return None
    jobs = stores.zarr_jobs(values, folder)
    return jobs["rcode"], "pcodec", jobs["pcodec"]


def _encoder(values: np.ndarray, folder: Path) -> Race:
    if values.dtype != bool:
        return None
    bits = values.reshape(-1)[:OPEN_API_VALUES]

    def encode(bits: np.ndarray) -> bytes:
        encoder = rcode.Encoder(rcode.Forecaster("bernoulli", "jeffreys"))
        encoder.encode(bits)
        return encoder.finish()

    def decode(payload: bytes) -> np.ndarray:
        decoder = rcode.Decoder(rcode.Forecaster("bernoulli", "jeffreys"), payload)
        return np.array(decoder.decode(len(bits)), bool)

    return Job(bits, encode, decode, compiles=True), "constriction", constriction_job(bits)


def _table(values: np.ndarray, folder: Path) -> Race:
    from constriction import stream

    symbols = np.minimum(values.reshape(-1)[:TABLE_ROWS], TABLE_COLUMNS - 1).clip(0).astype("i4")
    table = np.tile(np.bincount(symbols, minlength=TABLE_COLUMNS) + 0.5, (symbols.size, 1))
    model = stream.model.Categorical(perfect=False)

    def encode(symbols: np.ndarray) -> bytes:
        encoder = rcode.Encoder()
        encoder.encode(symbols, probabilities=table)
        return encoder.finish()

    def decode(payload: bytes) -> np.ndarray:
        decoded = rcode.Decoder(None, payload).decode(symbols.size, probabilities=table)
        return np.frombuffer(bytes(decoded), np.uint8).astype(symbols.dtype)

    def encode_directly(symbols: np.ndarray) -> bytes:
        encoder = stream.queue.RangeEncoder()
        encoder.encode(symbols, model, table)
        return encoder.get_compressed().tobytes()

    def decode_directly(payload: bytes) -> np.ndarray:
        return stream.queue.RangeDecoder(np.frombuffer(payload, np.uint32)).decode(model, table)

    return (
        Job(symbols, encode, decode),
        "constriction",
        Job(symbols, encode_directly, decode_directly),
    )


def _contexts(values: np.ndarray, folder: Path) -> Race:
    def under(context: np.ndarray | None) -> Job:
        encode = partial(rcode.compress, family="geometric", context=context)
        return Job(
            np.abs(values), encode, partial(rcode.decompress, context=context), compiles=True
        )

    return under(np.arange(values.shape[-1]) % LABELS), "one context", under(None)


def _command(values: np.ndarray, folder: Path) -> Race:
    if not shutil.which("zstd"):
        raise ModuleNotFoundError("the zstd command is not installed")
    np.save(original := folder / "a.npy", values)

    def filtered(command: tuple[str, ...], target: Path, source: Path) -> Path:
        with target.open("wb") as output:
            subprocess.run([*command, "-T1", "-c", source], stdout=output, check=True)
        return target

    def shell(command: tuple[str, ...], suffix: str) -> Job:
        decode = partial(filtered, (*command, "-d"), folder / "restored.npy")
        encode = partial(filtered, command, folder / f"a{suffix}")
        return Job(original, encode, decode, compiles=True)

    return shell(COMMAND, ".rcd"), "zstd", shell(("zstd",), ".zst")


INTERFACES: dict[str, Callable[[np.ndarray, Path], Race]] = {
    "compress": _library,
    "threads": _threads,
    "report": _report,
    "open": _open,
    "slice": _slice,
    "sparse": _sparse,
    "zarr": _zarr,
    "encoder": _encoder,
    "table": _table,
    "contexts": _contexts,
    "command": _command,
}
_MOST_VALUES = {"encoder": OPEN_API_VALUES, "table": TABLE_ROWS}


def measure(interface: str, array: str, size: int) -> list[Row]:
    values = _generated(array, size)
    with TemporaryDirectory() as folder:
        if not (race := INTERFACES[interface](values, Path(folder))):
            return []
        our_job, peer, peer_job = race
        ours = timing.run(f"{interface}, {array}", our_job)
        theirs = timing.run(f"{peer}, {array}", peer_job)
    row = {
        "interface": interface,
        "array": array,
        "values": min(values.size, _MOST_VALUES.get(interface, values.size)),
        "peer": peer,
        "size_ratio": ours.size / theirs.size if theirs.size else None,
        "encode_ms": 1000 * ours.encode_seconds,
        "encode_speedup": theirs.encode_seconds / ours.encode_seconds,
    }
    if ours.decode_seconds:
        row["decode_ms"] = 1000 * ours.decode_seconds
        row["decode_speedup"] = theirs.decode_seconds / ours.decode_seconds
    return [row]


@lru_cache(maxsize=1)
def _generated(array: str, size: int) -> np.ndarray:
    return ARRAYS[array](size)
