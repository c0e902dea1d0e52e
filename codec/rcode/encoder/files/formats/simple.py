""".npy and Netpbm: a short header and then one array, perhaps several times over."""

from collections.abc import Iterator

from rcode.encoder import npy
from rcode.encoder.files import netpbm
from rcode.encoder.files.finds import Find, StoredArray, whole
from rcode.encoder.files.stores import Origin, Region
from rcode.format.transforms.layout.filters import PackedSamples

_NETPBM_HEAD_BYTES = 2**16


def locate_npy(region: Region) -> Iterator[Find]:
    origin = region.origin._replace(path=region.origin.path.removesuffix(".npy"))
    number = 0
    while layout := npy.read_header(region)[1]:  # type: ignore[arg-type]
        shape = layout.shape[::-1] if layout.is_fortran else layout.shape
        array = StoredArray(_nth(origin, number), layout.dtype, shape or (1,))
        array.is_transposed = layout.is_fortran
        yield whole(array, region.tell())
        region.seek(region.tell() + array.nbytes)
        number += 1


def locate_netpbm(region: Region) -> Iterator[Find]:
    start = number = 0
    while (
        image := netpbm.read_header(region.at(start, _NETPBM_HEAD_BYTES))
    ) and not image.is_plain:
        view = image.view
        array = StoredArray(
            _nth(region.origin, number), view.dtype, (view.rows or 0, *view.row_shape)
        )
        if not array.nbytes:
            return
        filters = [PackedSamples(1, *view.row_shape)] if view.packed else []
        yield (chunk := whole(array, start + view.start, *filters))
        start, number = chunk.stop, number + 1


def _nth(origin: Origin, number: int) -> Origin:
    return origin.inside(str(number + 1)) if number else origin
