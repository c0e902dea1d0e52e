"""Damage, in words."""

from rcode.format.container import reordered
from rcode.format.container.salvage import Loss


def describe(loss: Loss) -> str:
    """Which block is damaged, and which bytes or values are missing, counted from 0."""
    cause = f"cannot be read ({loss.lacking})" if loss.lacking else "is damaged or missing"
    block = f"block {loss.number} {cause}"
    header = loss.header
    if header is None:
        return f"{block}: nothing can be read of the frame at compressed byte {loss.offset:,}"
    if header.is_sparse:
        return f"{block}: lost a part of a sparse matrix"
    if header.order:
        lost = reordered.places(header.order, loss.start, loss.stop or header.nbytes)
        return f"{block}: lost {' and '.join(_span('bytes', *span, 1) for span in lost)}"
    places = []
    if header.is_file:
        skip = len(header.npy_header)
        places.append(_span("bytes", skip + loss.start, loss.stop and skip + loss.stop, 1))
    if not header.is_file or (header.is_npy and 0 < (loss.stop or 0) <= header.nbytes):
        if (
            len(header.shape) > 1
            and not header.is_fortran
            and _has_whole_rows(loss, header.row_bytes)
        ):
            places.append(_span("rows", loss.start, loss.stop, header.row_bytes))
        elif header.dtype.itemsize:
            unit = "Fortran-order values" if header.is_fortran else "values"
            places.append(_span(unit, loss.start, loss.stop, header.dtype.itemsize))
    return f"{block}: lost {', which are '.join(places)}"


def _has_whole_rows(loss: Loss, row_bytes: int) -> bool:
    return row_bytes > 0 and loss.start % row_bytes == (loss.stop or 0) % row_bytes == 0


def _span(unit: str, start: int, stop: int | None, unit_bytes: int) -> str:
    last = "the end" if stop is None else f"{(stop - 1) // unit_bytes:,}"
    return f"{unit} {start // unit_bytes:,} to {last}"
