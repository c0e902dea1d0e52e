"""NIfTI and MRC: a header of fixed size and then one volume."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcode.encoder.files.finds import Find, StoredArray, whole
from rcode.encoder.files.formats.quiet import quiet
from rcode.encoder.files.stores import Region

_MOST_MRC_MODE = 255  # so a header in the other byte order shows


def locate_nifti(region: Region) -> Iterator[Find]:
    from nibabel import Nifti1Header, Nifti2Header

    kind = Nifti2Header if region.at(4, 3) == b"n+2" else Nifti1Header
    with quiet("nibabel"):
        header = kind(region.at(0, kind.sizeof_hdr), check=False)
        shape, dtype = tuple(map(int, header.get_data_shape())), header.get_data_dtype()
        start = max(header.get_data_offset(), kind.single_vox_offset)
    factor, offset = float(header["scl_slope"]), float(header["scl_inter"])
    array = StoredArray(region.origin, dtype, shape[::-1], is_transposed=True)
    if factor and math.isfinite(factor + offset):
        array.scalings = {"": (factor, offset)}
    yield whole(_checked(array), start)


def locate_mrc(region: Region) -> Iterator[Find]:
    from mrcfile import dtypes, utils

    data = region.at(0, dtypes.HEADER_DTYPE.itemsize)
    headers: Any = (np.frombuffer(data, dtypes.HEADER_DTYPE.newbyteorder(order)) for order in "<>")
    little, big = (header.view(np.recarray).reshape(()) for header in headers)
    is_big = not 0 <= int(little.mode) <= _MOST_MRC_MODE or int(little.machst[0]) == 0x11
    header = big if is_big else little
    dtype, shape = utils.data_dtype_from_header(header), utils.data_shape_from_header(header)
    array = StoredArray(region.origin, dtype, shape)
    yield whole(_checked(array), len(data) + max(int(header.nsymbt), 0))


def _checked(array: StoredArray) -> StoredArray:
    if min(array.shape) < 1 or not array.nbytes:
        raise ValueError(f"its shape is {array.shape}")
    return array
