"""Specimens of the layout and entries models, which reach every step and each of its options."""

import zlib
from functools import partial
from unittest import mock

import numpy as np

import delivered
import rcode
from blocks import saved
from rcode.encoder.choice import Settings
from rcode.encoder.files import excerpts, layout, matrices
from rcode.format.transforms.entries import EntryArrays

# The other files of `delivered` use no further step.
_FROZEN = [
    *("tiff-strips", "tiff-tiles", "tiff-lzw", "tiff-packbits", "tiff-floats", "tiff-12-bits"),
    *("png-colour", "png-bits", "hdf5-netcdf", "hdf5-sparse", "fits-table", "cbf", "wav-24-bits"),
    *("bgzip", "tar-gz-of-pngs"),
]


def as_layout(data, block_bytes=2**17):
    """In short pieces, and even where plain bytes would be smaller."""
    with (
        mock.patch.object(excerpts, "BLOCK_BYTES", block_bytes),
        mock.patch.multiple(layout, SMALL_BLOCK_BYTES=0, CLEAR_WIN=99),
    ):
        return rcode.compress(data)


def of_layouts(by_model):
    for name in _FROZEN:
        yield f"layout-{name}", delivered.files(30)[name][0], as_layout
    image = delivered.frames(30, 33)
    volume = np.repeat(delivered.frames(8, 9, 10, dtype="u1") // 32, 600).reshape(-1, 90, 100)
    yield "layout-pieces", delivered.gzipped(delivered.nifti(volume.T)), as_layout
    yield (
        "layout-copies",
        delivered.tar({name: saved(np.save, image) for name in "ab"}),
        as_layout,
    )
    yield (
        "layout-padding",
        b"P4 61 300\n" + np.packbits(volume[:3, :, :64] > 1).tobytes()[:2400],
        as_layout,
    )
    yield "layout-text", zlib.compress(saved(np.savetxt, image, "%d")), as_layout

    yield (
        "frame-reordered",
        delivered.hdf5({"X": delivered.cells(30, 200)}),
        partial(as_layout, block_bytes=2**12),
    )

    matrix = delivered.cells(9)
    for name, arrays in {
        "model-entries": (matrix.data, matrix.indptr),
        "layout-indices": (),
    }.items():
        data = np.frombuffer(b"".join(array.tobytes() for array in (matrix.indices, *arrays)), "u1")
        dtypes = [array.dtype for array in arrays] or [None, None]
        plan = EntryArrays(matrix.indices.dtype, *dtypes, 9, matrix.nnz)
        lengths = np.diff(matrix.indptr).astype(np.int64)
        yield name, data, partial(by_model, partial(matrices.encode, plan, lengths, Settings()))
