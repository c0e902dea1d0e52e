"""What the files in frozen/ are made from: small inputs that reach every part of the format.

`python tests/specimens.py` freezes the specimens that have no file yet, and never replaces one.
"""

import hashlib
import io
import json
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import layout_specimens
import rcode
import table_specimens
from blocks import saved
from codebook_specimens import by_search, of_codebook
from frames import in_blocks, npy_bytes
from rcode.api import loading, saving
from rcode.encoder import edges, regions, routes, writing
from rcode.encoder.choice import Settings
from rcode.encoder.files.raw import RawLayout
from rcode.encoder.lanes import search as lanes
from rcode.encoder.profile import Profile
from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.container import reading
from rcode.format.container.dtypes import WITH_METADATA
from rcode.format.container.header import Header, Kind
from rcode.format.container.source import Source
from rcode.format.models import mixing as mixed
from rcode.format.models import stored, zstd
from rcode.format.models.mixing import recipe
from rcode.format.models.mixing.header import MixingHeader, MixingPlan
from rcode.format.transforms import (
    copies,
    differences,
    lattice,
    palette,
    reshaped,
    scaled,
    symmetric,
    transposed,
)
from rcode.format.transforms import sorted as sorting
from rcode.format.transforms.channels import Channels
from rcode.format.transforms.parts import DTYPES
from rcode.format.transforms.reshaped import Reshaping
from rcode.theory import pair
from rcode_corpora import generators as make
from sparse_specimens import of_bits, of_matrices

FROZEN = Path(__file__).with_name("frozen")
DIGESTS = FROZEN / "digests.json"


def frozen(pattern="*"):
    """The sound files whose names match, by name."""
    return {path.stem: path.read_bytes() for path in sorted(FROZEN.glob(f"{pattern}.rcd"))}


def digest(blob, threads=1):
    """Of what `rcode decompress` writes, but of a sparse matrix's arrays and not their archive."""
    is_sparse = next(reading.headers(Source(blob))).is_sparse
    if not is_sparse and blob[3] >> 4 != Kind.MAPPING and blob[3] & 15 != WITH_METADATA:
        parts = loading.restored(Source(blob), threads, max_bytes=None)
        return hashlib.sha256(b"".join(parts)).hexdigest()
    return digest_of(rcode.decompress(blob, threads=threads))


def digest_of(data):
    if isinstance(data, dict):
        data = repr({name: digest_of(entry) for name, entry in data.items()}).encode()
    if isinstance(data, np.ndarray) and data.dtype.metadata:
        data = repr(dict(data.dtype.metadata)).encode() + npy_bytes(data.view(data.dtype.str))
    if sparse.issparse(data):
        indices = data.coords if data.format == "coo" else (data.indices, data.indptr)
        lists = map(npy_bytes, (data.data, *indices))
        data = f"{type(data).__name__}{data.shape}".encode() + b"".join(lists)
    return hashlib.sha256(data if isinstance(data, bytes) else npy_bytes(data)).hexdigest()


# Ways to write


def by_model(encode, values, **options):
    """A frame whose block is coded by `encode`, whatever the encoder would choose."""
    parts = []
    saving.write_data(values, parts.append, Settings(named=partial(encode, **options)), 1)
    return b"".join(parts)


def on_route(route, values):
    return route(Profile(values), routes.DEFAULT)


def by_route(route):
    return partial(on_route, route)


def by_plan(values, plan):
    return mixed.write(MixingHeader(plan, int(values.max())), values)


def in_rows(array):
    file = io.BytesIO()
    with rcode.ArrayWriter(file) as writer:
        writer.extend(array[:3])
        writer.flush()
        writer.extend(array[3:])
    return file.getvalue()


def in_two_runs(data):
    file = io.BytesIO()
    for part in (data[:11], data[11:]):
        with rcode.open(file, "ab") as stream:
            stream.write(part)
    return file.getvalue()


def as_raw(data, layout):
    parts = []
    writing.write_file(io.BytesIO(data), parts.append, Settings(), 1, layout)
    return b"".join(parts)


def labels(masks, size):
    return sum(masks(size, seed).astype("u1") << seed for seed in range(4))


def text_of(table, separator=",", form="%d", **options):
    return saved(np.savetxt, table, form, separator, **options)


# The specimens: a name, the data and the way to write it


def of_models():
    """One tiny file for each model."""
    counts, inner = make.poisson(96), {"encode_part": routes.DEFAULT}
    multiples = counts.astype("i4") * 1000 - 5
    for name, values, encode, options in [
        ("stored", make.noise(12), stored.write, {}),
        ("zstd", np.tile(make.noise(9), 20), zstd.write, {}),
        ("codebook", make.poisson(200), by_search, {}),
        ("lanes-bits", make.bernoulli(400), by_route(lanes.encode), {}),
        ("mixing", counts, routes.MAX, {}),
        ("transposed", counts.reshape(-1, 3), transposed.write, inner),
        (
            "reshaped",
            counts.reshape(4, 8, 3),
            partial(reshaped.write, Reshaping((5, 7), (8, 3, 1))),
            inner,
        ),
        ("symmetric", make.contacts(17 * 17) // 16, symmetric.write, inner),
        ("palette", multiples, partial(palette.write, np.unique(multiples)), inner),
        ("scaled", multiples, partial(scaled.write, -5, 1000), inner),
        ("differences", counts.cumsum() + 2**60, differences.write, inner),
        ("edges", make.mask(20_000, seed=1), by_route(edges.encode), {}),
        ("regions", labels(make.mask, 4900), by_route(regions.encode), {}),
        ("sorted", make.genotypes(400), partial(sorting.write, 2), inner),
    ]:
        yield f"model-{name}", values, partial(by_model, encode, **options)
    families = np.tile(make.noise(96).reshape(2, 48), (16, 1)) + make.bernoulli(1536).reshape(
        32, 48
    )
    yield "model-copies", families, rcode.compress
    yield "model-copies-bits", make.genotypes(3000), rcode.compress
    table = make.poisson(1200, mean=9).reshape(4, -1).astype("i2")
    gains = np.c_[[3, 5, 7, 12]].astype("i2")
    for name, values in {
        "lattice": table * np.float32(0.195),
        "lattice-divided": np.r_[table[0] / 100, np.nan, -0.0],
        "lattice-table": (table * np.float32(0.01) + np.float32(273.15)).ravel(),
        "lattice-channels": np.ascontiguousarray((table * np.sqrt(gains, dtype="f8")).T),
        "lattice-integers": np.r_[table[0] * 10, 3].astype("i2"),
        "ranks": np.sqrt(np.tile(table % 5, 2) * gains + 1, dtype="f4"),
    }.items():
        yield f"model-{name}", values, rcode.compress
    words = gains * 2, gains
    shared = lattice.Lattice(Channels(4, 300), *words, table=table[:, :5].copy(), table_start=7)
    write = partial(lattice.write, shared, table, encode_part=stored.write)
    yield "model-lattice-shared", table * gains, partial(by_model, write)
    runs = partial(copies.write_runs, encode_part=stored.write)
    yield "model-copies-runs", counts[:9].repeat(3), partial(by_model, runs)
    yield "model-named", counts, partial(rcode.compress, family="poisson")
    yield "model-conditioned", counts, partial(rcode.compress, family="categorical", order=1)
    yield "model-whole", np.r_[counts, np.nan, -0.0].astype("f4"), rcode.compress
    yield "model-view", b"P5 20 20 255\n" + make.poisson(400).tobytes(), rcode.compress
    yield "model-table", text_of(make.poisson(200).reshape(-1, 4)), rcode.compress


def of_generators():
    """What the searches of both levels make of each kind of data."""
    for name, generator in make.GENERATORS.items():
        size = 30_000 if generator in make.CLASSES["bits"] else 3000 if name == "noise" else 6000
        yield f"default-{name}", generator(size), rcode.compress
        yield f"max-{name}", generator(size // 3), partial(rcode.compress, level="max")
    sparse_table = make.words(400_000) * make.bernoulli(400_000, p=0.02).reshape(200, -1)
    for name, values in {
        "gaps": sparse_table,
        "gaps-bits": make.bernoulli(100_000, p=0.001),
        "large-scan": make.scan(300_000),
        "large-volume": make.volume(300_000),
        "large-photons": make.photons(150_000),
        "halves": make.geometric(300, mean=1e15),
        "constant": np.full((300, 300), -7, "i2"),
        "label-volume": labels(make.volume, 40_000).astype("i4"),
        "channels": np.stack([make.photons(2500, seed) for seed in range(3)], axis=-1),
        "labels": np.where(make.mask(20_000), 255, 3).astype("u1"),
    }.items():
        yield f"default-{name}", values, rcode.compress
    yield (
        "default-all-lanes",
        make.bernoulli(2**21, p=0.003),
        partial(by_model, by_route(lanes.encode)),
    )


def of_recipes():
    for name in recipe.STANDARD:
        values = make.volume(800) if name.startswith("bit") else make.spectrum_image(500)
        yield f"recipe-{name}", values, partial(by_model, by_plan, plan=MixingPlan(name))
    amendment = b"set links 0.1\ntap far 3 x@2,1\ncontext node far\n"
    plan = MixingPlan("count-image", (1, 0), (7, 49), amendment)
    yield "recipe-amended", make.photons(600), partial(by_model, by_plan, plan=plan)
    yield "recipe-padded", make.bernoulli(2**21, p=1e-6), partial(by_model, routes.MAX)
    markers = np.where(make.bernoulli(2000), -9999, make.poisson(2000).astype("i2"))
    yield "recipe-markers", markers, partial(by_model, routes.MAX)


def of_pairs():
    draws = {
        "bernoulli": make.bernoulli(600),
        "categorical": make.poisson(200) % 3,
        "geometric": make.geometric(200, mean=300),
        "gaussian": make.waveform(200),
        "exponential": make.geometric(200, mean=30),
        "inverse-gaussian": make.intervals(200),
    }
    on_ranges = [("bernoulli", "jeffreys:low=0.01,high=0.5"), ("poisson", "jeffreys:low=2,high=4")]
    for family, predictor in pair.names() + on_ranges:
        write = partial(rcode.compress, family=family, predictor=predictor)
        name = predictor.replace(":low", "-range=").partition("=")[0]
        yield f"named-{family}-{name}", draws.get(family, make.poisson(200)), write
    counts, readings = make.poisson(200).astype("i8"), make.waveform(200).astype("i8")
    for name, values, family, predictor in [
        ("huge-total", np.array([1, 2**52 + 1]), "poisson", "nml"),
        ("huge-mean", readings * 1000 + 10**18, "gaussian", None),
        ("outlier", np.r_[counts, 10**15, counts], "poisson", None),
        ("enlarged", counts, "poisson", "jeffreys:low=3,high=4,enlarge=true"),
        ("parameter", draws["bernoulli"], "bernoulli", "last-step:q=4"),
    ]:
        yield f"named-{name}", values, partial(rcode.compress, family=family, predictor=predictor)
    for name, values, family, predictor in [
        ("markov-bits", draws["bernoulli"], "bernoulli", "last-step:order=5"),
        ("markov-faces", draws["categorical"], "categorical", "xie-barron:order=2"),
        ("markov-counts", counts, "poisson", "jeffreys:order=1"),
        ("discount-counts", counts, "poisson", "jeffreys:discount=0.9"),
        ("discount-symbols", counts, "categorical", "jeffreys:order=1,discount=0.5"),
        ("discount-binomial", np.repeat([2, 7, 0], 300), "binomial", "jeffreys:discount=0.3"),
    ]:
        yield f"named-{name}", values, partial(rcode.compress, family=family, predictor=predictor)


def of_frames():
    table = make.poisson(240).reshape(-1, 8)
    for name, data in {
        "empty-bytes": b"",
        "empty-array": np.zeros((0, 4), bool),
        "scalar": np.array(7, ">u2"),
        "fortran": table.T,
        "npy": npy_bytes(table),
        "npy-fortran": npy_bytes(table.T),
        "npy-cut": npy_bytes(table)[:-9],
        "npy-own-header": npy_bytes(table).replace(b"'", b'"', 8) + b"more",
        "odd-booleans": table.view(bool),
        "mapping": {"counts": table, "π": table[0]},
        "metadata": table.astype(np.dtype("u1", metadata={"enum": {"none": 0}})),
        "zstd-twice": bytes(range(256)) * 2**13,
    }.items():
        yield f"frame-{name}", data, rcode.compress
    yield "frame-blocks", table, partial(in_blocks, values=64)
    yield "frame-rows", table, in_rows
    yield "frame-marks", table, in_rows
    yield "frame-marks-bytes", b"first run, second run", in_two_runs
    yield "frame-chained", np.tile(make.noise(1500), 3), partial(in_blocks, values=1500)
    repeated_bits = np.tile(make.bernoulli(8000, p=0.5), 2)
    yield "frame-chained-bits", repeated_bits, partial(in_blocks, values=8000)
    for dtype in (*DTYPES, *map(np.dtype, (">i4", ">f8", "c8", "M8[s]", ">U2", "S3"))):
        name = dtype.name.partition("[")[0] + "-big" * (dtype.byteorder == ">")
        yield f"dtype-{name}", make.poisson(400).astype(dtype), rcode.compress
    records = np.zeros(300, np.dtype([("a", "u1"), ("b", ">u4", (2,)), ("c", "f4")], align=True))
    records["a"], records["b"] = make.poisson(300), make.spectrum(600).reshape(-1, 2)
    yield "dtype-records", records, rcode.compress


def inputs():
    """Files as users have them, by name."""
    image, bits = make.photons(900), make.mask(2500, seed=1)
    table = make.poisson(600, mean=20).reshape(-1, 6)
    cells = sparse.coo_array(make.poisson(900, mean=0.4).reshape(30, 30))
    entries = np.c_[cells.row + 1, cells.col + 1, cells.data]
    banner = f"%%MatrixMarket matrix coordinate integer general\n30 30 {cells.nnz}"
    dated = (
        f"2024-{day // 28 + 1:02}-{day % 28 + 1:02};{count if count else 'NA'}\r\n"
        for day, count in enumerate(make.poisson(200))
    )
    return {
        "csv": text_of(np.c_[np.arange(100), table], header="n,a,b,c,d,e,f", comments=""),
        "decimals": text_of(make.waveform(300).reshape(-1, 3) / 100, "\t", "%8.2f"),
        "exponents": text_of(table[:20], " ", "%.18e"),
        "dates": ("day;count\r\n" + "".join(dated)).encode(),
        "market": text_of(entries, " ", header=banner, comments=""),
        "bit-strings": text_of(bits[:20], ""),
        "prose": b"".join(b"Gate %d saw %d photons. " % pair for pair in enumerate(table[:, 0])),
        "pbm": b"P4\n50 50\n" + np.packbits(bits, axis=1).tobytes(),
        "pgm": b"P5\n# dim\n30 30\n65535\n" + image.astype(">u2").tobytes(),
        "ppm": b"P6 10 20 255\n" + table.tobytes(),
        "plain-pgm": text_of(image, " ", header="P2 30 30 999", comments=""),
        "npz": saved(np.savez, image=image),
        "dump": make.spectrum(1500).tobytes(),
    }


def of_inputs():
    found = inputs()
    for name, data in found.items():
        yield f"input-{name}", data, rcode.compress
    for name in ("csv", "prose", "pgm"):
        yield f"input-{name}-max", found[name], partial(rcode.compress, level="max")
    yield "input-csv-named", found["csv"], partial(rcode.compress, family="poisson")
    raw = RawLayout(np.dtype(">i2"), (-1, 30))
    yield "input-raw", make.waveform(600).astype(">i2").tobytes(), partial(as_raw, layout=raw)
    packed = np.packbits(make.bernoulli(8000)).tobytes()
    yield "input-raw-bits", packed, partial(as_raw, layout=RawLayout(bits=True))


def specimens():
    for group in (
        of_models,
        of_generators,
        of_recipes,
        of_pairs,
        of_frames,
        of_matrices,
        of_bits,
        of_inputs,
        partial(of_codebook, by_model),
        partial(table_specimens.of_tables, by_model),
        partial(layout_specimens.of_layouts, by_model),
    ):
        yield from group()


def forged(size, model, payload, dtype="u1"):
    """A frame of `size` values around any payload, with a checksum of zeros."""
    start = Header(Kind.VECTOR, np.dtype(dtype), (size,)).pack()
    return start + bytes([0x80 | model]) + wire.varint(len(payload)) + bytes(4) + payload


def invalid():
    """Files to refuse. Each is named for words that its error must have, and then for its flaw."""
    sound = rcode.compress(np.arange(3, dtype="u1"))
    nested = Coded(Model.STORED, bytes(3))
    for _ in range(12):
        nested = Coded(Model.TRANSPOSED, nested.nested())
    return {
        # The highest numbers, which will be the last to get a meaning.
        "upgrade.version": sound[:2] + b"\xff" + sound[3:],
        "upgrade.kind": sound[:3] + b"\xf1" + sound[4:],
        "upgrade.dtype": sound[:3] + b"\x1e" + sound[4:],
        "upgrade.model": forged(3, 31, bytes(3)),
        "upgrade.nested-model": forged(3, Model.TRANSPOSED, b"\xff\0"),
        "upgrade.family": forged(3, Model.NAMED, b"\xf0\0"),
        "upgrade.predictor": forged(3, Model.NAMED, b"\x0f\0"),
        "upgrade.recipe": forged(3, Model.MIXING, wire.varint(0, 2**20, 1, 0)),
        "not-rcode.magic": b"\x1f\x8b" + sound[2:],
        "cut-short.payload": sound[:-1],
        "followed-by.junk": sound + b"junk",
        "checksum.zero": forged(3, Model.STORED, b"\1\2\3"),
        "too-deeply.parts": forged(3, *nested),
        "over-the-limit.block": forged(2**40, Model.STORED, b""),
        "too-short.mixing": forged(2**26, Model.MIXING, wire.varint(0, 9, 255, 0)),
    }


def freeze():
    (FROZEN / "invalid").mkdir(parents=True, exist_ok=True)
    digests = json.loads(DIGESTS.read_text()) if DIGESTS.exists() else {}
    for name, data, write in specimens():
        if not (path := FROZEN / f"{name}.rcd").exists():
            path.write_bytes(write(data))
            digests[name] = digest_of(data)
    DIGESTS.write_text(json.dumps(digests, indent=1, sort_keys=True) + "\n")
    for name, blob in invalid().items():
        if not (path := FROZEN / "invalid" / f"{name}.rcd").exists():
            path.write_bytes(blob)


if __name__ == "__main__":
    freeze()
