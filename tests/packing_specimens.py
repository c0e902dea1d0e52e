"""Corrections that were written once, for bytes of frozen/packing/plain.gz.

`python tests/packing_specimens.py` freezes those that are not yet there, and never replaces one.
"""

import gzip
import hashlib
import json
import zlib
from pathlib import Path

import numpy as np

import packed
from packed import by_zlib, unpacked
from rcode.format.packing import Packing, pack

FOLDER = Path(__file__).with_name("frozen") / "packing"
CASES = FOLDER / "cases.json"


def frozen():
    """By name, the arguments of `pack` and the digest of what it must give."""
    plain = gzip.decompress((FOLDER / "plain.gz").read_bytes())
    cases = {}
    for name, case in json.loads(CASES.read_text()).items():
        method, start, history, plain_sizes, packed_sizes, corrections, digest = case
        part = plain[start : start + history + sum(plain_sizes)]
        arguments = (plain_sizes, packed_sizes, bytes.fromhex(corrections), history)
        cases[name] = (Packing(method), part, *arguments), digest
    return cases


def specimens(plain):
    """Names, methods and what was unpacked."""
    short = plain[-2000:]
    streams = {
        **{f"zlib-{level}": by_zlib(plain, level) for level in range(10)},
        **{f"zlib-ng-{level}": packed.by_zlib_ng(plain, level) for level in range(1, 10)},
        **{f"libdeflate-{level}": packed.by_libdeflate(plain, level) for level in range(1, 10)},
        **{f"strategy-{number}": by_zlib(plain, strategy=number) for number in range(1, 5)},
        "small-window": by_zlib(plain[:9000], window=10, memory=1),
        "sync-flush": by_zlib(plain, 2, flush=zlib.Z_SYNC_FLUSH, step=7000),
        "full-flush": by_zlib(plain, flush=zlib.Z_FULL_FLUSH, step=7000),
        "optimal": packed.by_libdeflate(plain[-12_000:], 12),
        "short-optimal": packed.by_libdeflate(short, 12),
        "short-backward": packed.by_zlib_ng(short, 6),
        "short-hopping": packed.by_zlib_ng(short, 9),
        "short-flushed": by_zlib(short, 1, memory=1, flush=zlib.Z_PARTIAL_FLUSH, step=900),
    }
    for name, stream in streams.items():
        yield name, Packing.DEFLATE, unpacked(Packing.DEFLATE, [stream])
    for name, whole, most in (("piece", plain, 40_000), ("short-piece", short, 900)):
        for number, piece in enumerate(packed.pieces_of(by_zlib(whole), most)):
            yield f"{name}-{number}", Packing.DEFLATE, piece
    for method, write in packed.WRITERS.items():
        batch = [write(short[:1200]), write(short[1200:])]
        yield f"short-batch-{method.name.lower()}", method, unpacked(method, batch)
    for method, name in ((Packing.LZW, "tiff_lzw"), (Packing.PACKBITS, "packbits")):
        yield f"libtiff-{name}", method, unpacked(method, packed.by_libtiff(plain, name))
    for name, dtype in (("signed", "<i4"), ("unsigned", "<u4")):
        stream = packed.byte_offset(np.frombuffer(plain, dtype).tolist())
        yield f"byte-offset-{name}", Packing.BYTE_OFFSET, unpacked(Packing.BYTE_OFFSET, [stream])


def freeze():
    FOLDER.mkdir(exist_ok=True)
    if not CASES.exists():
        plain = packed.table(30_000) + packed.labels(40_000) + packed.image(8000)
        plain += np.random.default_rng(0).bytes(1000) + packed.table(1000, seed=1)
        (FOLDER / "plain.gz").write_bytes(gzip.compress(plain, mtime=0))
        CASES.write_text("{}")
    plain = gzip.decompress((FOLDER / "plain.gz").read_bytes())
    cases = json.loads(CASES.read_text())
    for name, method, found in specimens(plain):
        sizes, corrections = (found.plain_sizes, found.packed_sizes), found.corrections()
        digest = hashlib.sha256(pack(method, found.plain, *sizes, corrections, found.history))
        place = (method, plain.index(found.plain.tobytes()), found.history)
        case = (*place, *(size.tolist() for size in sizes), corrections.hex(), digest.hexdigest())
        cases.setdefault(name, case)
    lines = (f"{json.dumps(name)}: {json.dumps(case)}" for name, case in sorted(cases.items()))
    CASES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    freeze()
