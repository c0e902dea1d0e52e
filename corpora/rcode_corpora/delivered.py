"""Files as delivered: their size beside xz and zstd, their speed beside bare arrays and zlib."""

import bisect
import contextlib
import functools
import lzma
import zlib
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import numpy as np
import zstandard

import rcode
from rcode.analysis.readers.contents import Contents
from rcode.encoder.files.finds import SPARSE_PARTS
from rcode.encoder.files.joining import grouped
from rcode.encoder.files.segments import segments
from rcode.encoder.files.stores import as_file
from rcode.encoder.files.workspace import FileWorkspace
from rcode.format.transforms.layout.steps import StepKind
from rcode_corpora import generators, timing, writers
from rcode_corpora.corpus import rcode_job
from rcode_corpora.timing import Row, Tables

LEAST_ARRAY_BYTES = 2**12  # smaller ones count as the file's metadata


def _frames(size: int) -> np.ndarray:
    return np.stack([generators.photons(size // 8, seed) for seed in range(8)]).astype(np.uint16)


def _matrix(size: int) -> object:
    from scipy import sparse

    return sparse.csr_array(generators.single_cell(size).astype(np.float32))


def _png(size: int) -> bytes:
    from imagecodecs import png_encode

    return bytes(png_encode(generators.photons(size).astype(np.uint16)))


def _tar(size: int) -> bytes:
    frames = [generators.photons(48**2, seed) for seed in range(max(size // 48**2, 1))]
    return writers.tar(
        {f"{at}.npy": writers.saved(np.save, frame) for at, frame in enumerate(frames)}
    )


SIMULATED: dict[str, Callable[[int], bytes]] = {
    "stack.tif": lambda size: writers.tiff(_frames(size)),
    "lzw.tif": lambda size: writers.tiff(_frames(size), compression="lzw", predictor=True),
    "tiles.tif": lambda size: writers.tiff(_frames(size), compression="zlib", tile=(64, 64)),
    "cube.fits": lambda size: writers.fits(_frames(size)),
    "volume.nii.gz": lambda size: writers.gzipped(writers.nifti(_frames(size).T)),
    "chunks.h5": lambda size: writers.hdf5({"x": _frames(size)}, compression="gzip", shuffle=True),
    "cells.h5ad": lambda size: writers.hdf5({"X": _matrix(8 * size)}),
    "image.png": _png,
    "frames.tar": _tar,
}


def measure(name: str, load: Callable[[], bytes]) -> list[Row]:
    if not (data := load()):
        return []
    ours = timing.run(name, rcode_job(data))
    xz = len(lzma.compress(data))
    is_packed, streams, deflated_bytes = _packing(data)
    row = {
        "file": name,
        "kind": "packed" if is_packed else "plain",
        "bytes": len(data),
        "zstd-3": len(zstandard.compress(data, 3)),
        "xz": xz,
        "rcode": ours.size,
        "over_xz": ours.size / xz,
        "encode_MB/s": len(data) / ours.encode_seconds / 1e6,
        "decode_MB/s": len(data) / ours.decode_seconds / 1e6,
    }
    if streams:
        level, seconds = _zlib_time(streams, deflated_bytes)
        row |= {"zlib_level": level, "encode_over_zlib": seconds / ours.encode_seconds}
        row |= {"decode_over_zlib": seconds / ours.decode_seconds}
    elif not is_packed and (arrays := _arrays(data)):
        bare = [timing.run(name, rcode_job(array)) for array in arrays]
        row["encode_over_arrays"] = sum(one.encode_seconds for one in bare) / ours.encode_seconds
        row["decode_over_arrays"] = sum(one.decode_seconds for one in bare) / ours.decode_seconds
    return [row | {"found": rcode.info(ours.coded).blocks[0].description.partition(";")[0]}]


def _packing(data: bytes) -> tuple[bool, list[np.ndarray], int]:
    """Whether anything is packed, the plain bytes of each deflate stream, and their packed size."""
    is_packed, streams, packed_bytes = False, [], 0
    for segment in segments(as_file(data)):
        workspace = FileWorkspace(segment.data, needs_steps=False)
        workspace.unpacked(segment.units)
        is_packed |= workspace.is_packed
        for step in workspace.steps:
            if step.kind in (StepKind.DEFLATE, StepKind.ZLIB):
                start, stop = (workspace.block_bytes + end for end in step.source)
                streams += np.split(
                    workspace.gather([(start, stop)]), np.cumsum(step.plain_sizes)[:-1]
                )
                packed_bytes += sum(step.packed_sizes)
    return is_packed, streams, packed_bytes


def _zlib_time(streams: list[np.ndarray], packed_bytes: int) -> tuple[int, float]:
    """The level at which zlib comes nearest to the size in the file, and its seconds there."""

    @functools.cache
    def at_level(level: int) -> tuple[int, float]:
        return timing.fastest(lambda: sum(len(zlib.compress(part.data, level)) for part in streams))

    first_smaller = bisect.bisect_left(
        range(10), True, 1, 9, key=lambda level: at_level(level)[0] <= packed_bytes
    )
    level = min(
        {max(first_smaller - 1, 1), first_smaller},
        key=lambda level: abs(at_level(level)[0] - packed_bytes),
    )
    return level, at_level(level)[1]


def _arrays(data: bytes) -> list[Any]:
    """A file's arrays as its usual reader gives them: native, with sparse groups as matrices."""
    found = {}
    with contextlib.suppress(ValueError):
        contents = Contents(data)
        entries = [entry for entry in contents.entries() if entry.array]
        is_stack = {entry.origin.formats[0] for entry in entries} == {"tar"}
        for group in grouped(entries, lambda entry: entry.shape if is_stack else entry.number):
            values = np.atleast_1d(contents.stacked(group).squeeze())
            found[group[0].name] = values.astype(values.dtype.newbyteorder("="))
    matrices = []
    for folder in [name.removesuffix("indptr") for name in found if name.endswith("indptr")]:
        from scipy import sparse

        if all(folder + part in found for part in SPARSE_PARTS):
            matrices.append(
                sparse.csr_array(tuple(found.pop(folder + part) for part in SPARSE_PARTS))
            )
    return matrices + [array for array in found.values() if array.nbytes >= LEAST_ARRAY_BYTES]


def summarize(rows: list[Row]) -> Tables:
    """The rows, and the geometric means of their ratios for plain and for packed files."""
    means = []
    for kind in ("plain", "packed"):
        if files := [row for row in rows if row["kind"] == kind]:
            mean = {
                "kind": kind,
                "files": len(files),
                "worst_over_xz": max(row["over_xz"] for row in files),
            }
            for column in dict.fromkeys(name for row in files for name in row if "over" in name):
                mean[column] = geometric_mean(row[column] for row in files if column in row)
            means.append(mean)
    return {"delivered": rows, "means": means}
