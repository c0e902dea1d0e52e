"""The header of a PBM, PGM or PPM image."""

import re
from typing import NamedTuple

import numpy as np

from rcode.encoder.view import View
from rcode.format import wire

_GAP = rb"(?:\s|#[^\r\n]*[\r\n])++"
_FIELD = _GAP + rb"(\d{1,9})"
_HEADER = re.compile(rb"P([14])%s%s\s|P([2356])%s%s%s\s" % ((_FIELD,) * 5))


class Image(NamedTuple):
    """`view` describes the raster as a raw file holds it. A plain file spells it in digits."""

    view: View
    is_plain: bool


def read_header(data: wire.Bytes) -> Image | None:
    """The image that `data` begins with, if any."""
    match = _HEADER.match(data)
    if match is None:
        return None
    kind, width, height, *most = (int(field) for field in match.groups() if field)
    dtype = np.dtype(bool if not most else "u1" if most[0] < 256 else ">u2")
    row_shape = (width, 3) if kind in (3, 6) else (width,)
    view = View(dtype, row_shape, packed=not most, start=match.end(), rows=height)
    return Image(view, is_plain=kind <= 3)
