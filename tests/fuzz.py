"""A seeded fuzzer. It mutates sound inputs, and any error but a clean refusal is a finding.

    NUMBA_BOUNDSCHECK=1 python tests/fuzz.py --inputs 50000 [TARGET]...

Payloads go straight to their decoders and frames pass any checksum, so nothing is shielded.
"""

import contextlib
import io
import random
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from unittest import mock

import click
import h5py
import numpy as np

import codebook_specimens
import fuzz_layout
import packed
import packing_specimens
import rcode
import specimens
import supplied_specimens
from blocks import checked
from frames import assert_identical, npy_bytes
from rcode import hdf5
from rcode.analysis.readers.reading import read_numbers
from rcode.api import loading, resuming
from rcode.encoder.files.segments import segments
from rcode.format import catalog, supplied, wire
from rcode.format import prior as priors
from rcode.format.catalog import Model
from rcode.format.container import salvage
from rcode.format.container.source import Source
from rcode.format.models import conditioned, named
from rcode.format.packing import Packing, pack
from rcode.format.transforms import parts
from rcode.kernels import jit, vector
from rcode_cli import damage

MOST_SEED_BYTES = 1500
# Some models skip most of their values, and have no smaller specimens.
MOST_SEED_VALUES = {
    Model.LAYOUT: 9000,
    Model.ENTRIES: 9000,
    Model.EDGES: 40_000,
    Model.REGIONS: 5000,
    Model.SPARSE: 100_000,
    Model.CSR: 100_000,
}
USUAL_SEED_VALUES = 2500
ODD_DTYPES = (*parts.DTYPES, *map(np.dtype, ("c8", "S3", "M8[s]", "u1,u2")))
EDGE_NUMBERS = (0, 1, 2, 15, 16, 31, 32, 63, 64, 127, 128, 255, 2**16, 2**26, 2**31, 2**32, 2**63)
SIGNS = [*(bytes([sign]) for sign in b'\n\r\t ,;"#%.-+e09\0'), b"NA", b"9" * 20, b"1e999", b"\n\n"]


def mutated(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 1, 2, 3, 8))):
        # Headers come first, and steer the most.
        at = chance.randrange(min(chance.choice((12, 48, len(data))), len(data)) + 1)
        other = chance.randrange(len(data) + 1)
        match chance.randrange(12):
            case 0 | 1 | 2 if at < len(data):
                data[at] ^= 1 << chance.randrange(8)
            case 3 | 4 if at < len(data):
                data[at] = (data[at] + chance.choice((-1, 1))) % 256
            case 5:
                data[at : at + 1] = wire.varint(chance.choice(EDGE_NUMBERS))
            case 6:
                data[at : at + chance.randrange(2)] = chance.choice(SIGNS)
            case 7:
                del data[at : at + chance.choice((1, 2, 8, len(data)))]
            case 8:
                data[at:at] = data[other : other + chance.randint(1, 16)]
            case 9:
                data[at:] = chance.choice((chance.randbytes(1) * 64, chance.randbytes(64)))
            case _:
                data[at : at + 1] = chance.randbytes(1)
    return bytes(data)


class AnyChecksum(bytes):
    def __ne__(self, other):
        return False


def any_checksum(*_, **__):
    return AnyChecksum(4)


def read_every_way(blob):
    readers = [
        lambda: rcode.decompress(blob, threads=1, max_bytes=2**16),
        lambda: list(loading.restored(Source(blob), threads=1, max_bytes=2**16)),
        lambda: rcode.ArrayReader(io.BytesIO(blob), threads=1, max_bytes=2**16)[...],
        lambda: rcode.info(blob),
        lambda: resuming.find(io.BytesIO(blob)),
        lambda: list(map(damage.describe, salvage.Survey(Source(blob)).losses)),
    ]
    refusals = 0
    for read in readers:
        try:
            read()
        except ValueError as error:
            if not isinstance(error, rcode.FormatError) and "hold an array" not in str(error):
                raise
            refusals += 1
    return refusals


# A target takes the generator of chances and a seed, and says whether its input was accepted.


def decode_payload(model, chance, seed):
    payload, shape, dtype = seed
    if chance.random() < 0.1:
        dtype = chance.choice(ODD_DTYPES)
    elif chance.random() < 0.1:
        shape = tuple(chance.choice((1, 2, 3, 16, 33)) for _ in range(chance.randint(1, 2)))
    payload = memoryview(mutated(chance, payload) if chance.random() < 0.95 else payload)
    with contextlib.suppress(rcode.FormatError):
        catalog.describe(model, payload)
    first, second = np.zeros(shape, dtype), np.ones(shape, dtype)
    try:
        catalog.decode(model, payload, first)
    except rcode.FormatError:
        return False
    catalog.decode(model, payload, second)
    assert first.tobytes() == second.tobytes(), "the result depends on what the memory held"
    return True


def parse_frames(chance, blob):
    with (
        mock.patch("rcode.format.container.block.checksum", any_checksum),
        mock.patch("rcode.format.container.matrices.checksum", any_checksum),
    ):
        return not read_every_way(mutated(chance, blob))


def cut_into_segments(chance, data):
    data = mutated(chance, data)
    assert b"".join(segment.data.data for segment in segments(io.BytesIO(data))) == data
    return True


def read_file(path, chance, data):
    path.write_bytes(mutated(chance, data))
    try:
        values, _ = read_numbers(path, chance.choice((None, None, None, 2, "a")))
    except ValueError:
        return False
    assert values.size
    assert values.dtype.kind in "biuf"
    return True


def round_trip(chance, data):
    data = mutated(chance, data)
    assert rcode.decompress(rcode.compress(data, threads=1), threads=1) == data
    return True


def damage_any_plan(chance, _):
    values, encode = codebook_specimens.random_block(chance.getrandbits(32))
    seed = checked(encode(values), values).payload, values.shape, values.dtype
    return sum(decode_payload(Model.CODEBOOK, chance, seed) for _ in range(20))


def search_any_array(chance, _):
    values = codebook_specimens.random_array(np.random.default_rng(chance.getrandbits(32)))
    return checked(codebook_specimens.by_search(values), values)


def round_trip_array(chance, _):
    values = codebook_specimens.random_array(np.random.default_rng(chance.getrandbits(32)))
    assert_identical(rcode.decompress(rcode.compress(values, threads=1), threads=1), values)
    return True


def rebuild_packed(chance, seed):
    method, plain, plain_sizes, packed_sizes, corrections, history = seed
    if chance.random() < 0.3:
        plain = mutated(chance, plain)[: len(plain)].ljust(len(plain))
    else:
        corrections = mutated(chance, corrections)
    try:
        pack(method, plain, plain_sizes, packed_sizes, corrections, history)
    except rcode.FormatError:
        return False
    return True


def unpack_and_rebuild(chance, seed):
    method, stream = seed[0], mutated(chance, pack(*seed))
    if method == Packing.DEFLATE and chance.random() < 0.5:
        parts = list(packed.pieces_of(stream, chance.randint(300, 3000), chance.randint(100, 2000)))
    else:
        parts = [packed.unpacked(method, [stream], chance.choice((1000, 2**16)))]
    rebuilt = b""
    for part in parts:
        if (corrections := part.corrections()) is None:
            break
        rebuilt += packed.repacked(method, part, corrections)
    assert stream.startswith(rebuilt)
    return bool(rebuilt)


def decode_primed(chance, seed):
    blob, options, values = seed
    payload = blob[-rcode.info(blob).blocks[0].payload_bytes :]
    with supplied.given(None, options["prior"]):
        return decode_payload(Model.PRIMED, chance, (payload, values.shape, values.dtype))


def use_prior(chance, seed):
    """The checksum is made right, and the names stay, since each pair has kernels of its own."""
    _, options, values = seed
    stored = options["prior"].to_bytes()
    body = stored[:4] + mutated(chance, stored[4:-8])
    try:
        prior = rcode.Prior.from_bytes(body + priors._checksum(body))
        blob = rcode.compress(values, prior=prior)
    except ValueError:
        return False
    assert (rcode.decompress(blob, prior=prior) == values).all()
    return True


def payloads_in(blobs):
    """Every small block and part, by its model."""
    found, decode = defaultdict(dict), catalog.decode

    def note(model, payload, out):
        most = MOST_SEED_VALUES.get(model, USUAL_SEED_VALUES)
        if len(payload) <= MOST_SEED_BYTES and out.size <= most:
            found[model][bytes(payload), out.shape, out.dtype] = None
        decode(model, payload, out)

    with mock.patch.object(catalog, "decode", note):
        for blob in blobs:
            specimens.digest(blob)
    return found


def filter_chunk(chance, seed):
    """A chunk must be refused, or have the size that HDF5 will read."""
    words, chunk = seed
    words, chunk = chance.choice([(mutated(chance, words), chunk), (words, mutated(chance, chunk))])
    try:
        restored = hdf5._filter(h5py.h5z.FLAG_REVERSE, words[: len(words) // 4 * 4], chunk)
    except OSError:
        return False
    parameters, _ = hdf5._parameters(words[: len(words) // 4 * 4])
    assert not parameters.arrival or memoryview(restored).nbytes in (0, parameters.chunk_size)
    return True


def hdf5_chunks():
    with h5py.File(specimens.FROZEN / "filter.h5") as file:
        for dataset in file.values():
            words = dataset.id.get_create_plist().get_filter_by_id(hdf5.FILTER_ID)[1]
            _, chunk = dataset.id.read_direct_chunk((0,) * dataset.ndim)
            yield np.uintc(words).tobytes(), chunk[: -4 if dataset.fletcher32 else None]


def targets(folder, blobs):
    """Each target by name, with its seeds."""
    inputs = [*specimens.inputs().values(), npy_bytes(np.eye(20, dtype="u2"))]
    frames = [blob for blob in blobs if len(blob) < 300 and rcode.info(blob).original_bytes < 2500]
    packings = [case for case, _ in packing_specimens.frozen().values() if len(case[1]) < 10_000]
    primed = [supplied_specimens.frozen(f"prior-{name}") for name in ("symbols", "widened")]
    return {
        **{
            model.name.lower(): (partial(decode_payload, model), list(seeds))
            for model, seeds in sorted(payloads_in(blobs).items())
        },
        "codebook_plans": (damage_any_plan, [None]),
        "codebook_search": (search_any_array, [None]),
        "pack": (rebuild_packed, packings),
        "unpack": (unpack_and_rebuild, packings),
        "primed": (decode_primed, primed),
        "prior": (use_prior, primed),
        **fuzz_layout.targets(mutated, blobs),
        "hdf5": (filter_chunk, list(hdf5_chunks())),
        "frames": (parse_frames, frames),
        "segments": (cut_into_segments, inputs),
        "read_numbers": (partial(read_file, Path(folder, "input")), inputs),
        "round_trip": (round_trip, inputs),
        "round_trip_arrays": (round_trip_array, [None]),
    }


@contextlib.contextmanager
def only_pairs_of(blobs):
    """Refuse the other named pairs, each of which would compile kernels of its own."""
    payloads = payloads_in(blobs)
    with contextlib.ExitStack() as patches:
        for model, module in ((Model.NAMED, named), (Model.CONDITIONED, conditioned)):
            known = {seed[0][:1] for seed in payloads[model]}

            def decode_known(payload, out, known=known, decode=module.read):
                decode(payload if bytes(payload[:1]) in known else payload[:0], out)

            patches.enter_context(mock.patch.object(module, "read", decode_known))
        yield


@jit.inline
def _read_inlined(array, way):
    if way == 0:
        return array[len(array)]
    return vector.lane(vector.load(array, len(array) - 7 if way == 1 else -1, 8), 0)


@jit.helper
def _read_in_helper(array, way):
    return array[len(array)] if way == 3 else _read_inlined(array, way)


@jit.kernel
def _read_outside(array, way):
    return _read_in_helper(array, way)


def require_bounds_checks():
    """A stray index must surface from helpers, from inlined functions and from vector loads."""
    for way in range(4):
        with contextlib.suppress(IndexError):
            _read_outside(np.zeros(32, np.int32)[8:24], way)
            raise click.ClickException("indexes are not checked: set NUMBA_BOUNDSCHECK=1")


def run(name, target, seeds, numbers):
    """Print the counts, and each different error with the number of its input."""
    outcomes, places, slowest = Counter(), set(), (0.0, 0)
    for number in numbers:
        chance, start = random.Random(number), time.process_time()
        try:
            outcomes["accepted" if target(chance, chance.choice(seeds)) else "refused"] += 1
        except Exception as error:
            outcomes["failed"] += 1
            if (place := traceback.extract_tb(error.__traceback__)[-1][:2]) not in places:
                places.add(place)
                click.echo(f"{name}, input {number}: {traceback.format_exc(-3)}")
        slowest = max(slowest, (time.process_time() - start, number))
    counts = ", ".join(f"{outcomes[word]} {word}" for word in ("accepted", "refused", "failed"))
    click.echo(f"{name}: {counts}; input {slowest[1]} took longest, {slowest[0]:.3f} s")
    return outcomes["failed"]


@click.command(help=__doc__)
@click.argument("names", metavar="[TARGET]...", nargs=-1)
@click.option("--inputs", default=1000, help="For each target.")
@click.option("--first", default=0, help="The first input's number, which is its seed.")
@click.option("--quick", is_flag=True, help="Compile less: one named pair, and few searches.")
def main(names, inputs, first, quick):
    require_bounds_checks()
    frozen = specimens.frozen()
    blobs = [blob for name, blob in frozen.items() if not (quick and "named-" in name)]
    with tempfile.TemporaryDirectory() as folder, only_pairs_of(blobs):
        known = targets(folder, blobs)
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", rcode.UnfinishedWarning)
        names = names or [name for name in known if not (quick and name.startswith("round_trip"))]
        failures = sum(run(name, *known[name], range(first, first + inputs)) for name in names)
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
